"""What repeats with every orbit and is not in the model: lasting spots, beaming, a real atmosphere's reflection.

More orbits do not average it away. So it is marginalised, at a size that the data choose.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fit.eclipse.compression import Reduced
from fit.eclipse.curve import Curve

_HARMONICS = np.array([1.0, 0.7, 0.2])  # the relative sizes of the first three
_WAVES, _MARKS = np.geomspace(1e-5, 0.1, 13), np.geomspace(1e-4, 0.1, 10)
_NEEDED = 2.0  # the gain in ln L without which a pattern is left out
_KNOTS = 7  # across an eclipse


@dataclass(frozen=True)
class Patterns:
    """Each shape is (node + 1, source), as `Reduced.allowing` takes it."""

    surface_shapes: np.ndarray  # from the priors on gravity darkening and albedo
    wave_shapes: np.ndarray
    mark_shapes: np.ndarray
    waves: float = 3e-3  # a share of the flux
    marks: float = 1e-3  # a share of the light that is hidden
    least_marks: float = 0.0  # what the star's other variation implies

    @classmethod
    def on(cls, curve: Curve, band: int, nodes: np.ndarray, surface: np.ndarray) -> Self:
        """For `curve` in one `band`, at its `nodes`. `surface` (node, source) has the first shapes."""
        angles = 2 * np.pi * np.outer(nodes, 1 + np.arange(len(_HARMONICS)))
        waves = np.hstack([np.cos(angles) * _HARMONICS, np.sin(angles) * _HARMONICS])
        lost, marks = np.interp(nodes, curve.phases, curve.lost(band)), []
        for start, end in curve.windows:
            along = (nodes - start) % 1 / (end - start)
            bumps = np.exp(-0.5 * ((along[:, None] * (_KNOTS - 1)) - np.arange(_KNOTS)) ** 2)
            marks.append((lost * (along < 1))[:, None] * bumps / np.pi**0.25)
        shapes = surface, waves * curve.splines[band].at(nodes)[:, None], np.hstack(marks)
        return cls(*(np.pad(values, ((0, 1), (0, 0))) for values in shapes))  # type: ignore[arg-type]

    def loading(self, marked: bool = True) -> np.ndarray:
        """Of all the shapes. Unless `marked`, those in the eclipses are zero."""
        marks = marked * np.hypot(self.marks, self.least_marks)
        return np.hstack([self.surface_shapes, self.waves * self.wave_shapes, marks * self.mark_shapes])

    def sized(self, reduced: Reduced, freedom: np.ndarray, changing: float) -> Self:
        """To suit the data of `reduced`, beyond what the binary's own `freedom` (node + 1, source) explains.

        Spots that move the light between the eclipses, or are `changing` their depth, also mark them for good.
        """
        free = reduced.allowing(np.hstack([freedom, self.surface_shapes]))
        shapes = free.matrix @ np.hstack([self.wave_shapes, self.mark_shapes])
        gram, pull = shapes.T @ shapes, shapes.T @ free.aim
        waves, marks = np.meshgrid(np.r_[0, _WAVES], np.r_[0, _MARKS], indexing="ij")
        sizes = np.where(np.arange(len(pull)) < self.wave_shapes.shape[1], waves[..., None], marks[..., None])
        precision = np.eye(len(pull)) + gram * sizes[..., None] * sizes[..., None, :]
        explained = (sizes * pull * np.linalg.solve(precision, (sizes * pull)[..., None])[..., 0]).sum(axis=-1)
        gain = (explained - np.linalg.slogdet(precision)[1]) / 2 - _NEEDED * (1 * (waves > 0) + (marks > 0))
        wave, mark = (float(values.flat[gain.argmax()]) for values in (waves, marks))
        return replace(self, waves=wave, marks=mark, least_marks=float(np.hypot(wave, changing / 2)))

    def likeliest(self, reduced: Reduced, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(node + 1,): in the data of `reduced` after this `change`: the whole pattern, and that without the marks."""
        spread = reduced.matrix @ self.loading()
        pull = spread.T @ (reduced.aim - reduced.matrix @ change)
        numbers = np.linalg.solve(np.eye(len(pull)) + spread.T @ spread, pull)
        return self.loading() @ numbers, self.loading(marked=False) @ numbers
