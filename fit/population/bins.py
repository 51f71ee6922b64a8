"""The bins in which planets are counted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fit.errors import InputError
from fit.summary import masses

X_AXES, Y_AXES = ("period", "a_au"), ("k", "msini_mearth")
_MOST_EDGES = 65


@dataclass(frozen=True)
class Bins:
    """A grid in `x`, one of X_AXES, and `y`, one of Y_AXES. The bins are numbered with y running fastest."""

    x: str
    x_edges: tuple[float, ...]
    y: str
    y_edges: tuple[float, ...]

    @classmethod
    def of(cls, given: Mapping[str, Sequence[float] | None]) -> "Bins":
        """From the edges `given` by name, which must be those of one x and one y."""
        chosen = []
        for names in (X_AXES, Y_AXES):
            if len(named := [name for name in names if given.get(name) is not None]) != 1:
                raise InputError(f"the bins take edges in {names[0]} or in {names[1]}: give one of the two")
            chosen.append((named[0], _checked(named[0], given[named[0]])))
        return cls(*chosen[0], *chosen[1])

    @property
    def by_mass(self) -> bool:
        return self.y == "msini_mearth"

    @property
    def needs_mass(self) -> bool:
        return self.by_mass or self.x == "a_au"

    def __len__(self) -> int:
        return (len(self.x_edges) - 1) * (len(self.y_edges) - 1)

    @property
    def areas(self) -> np.ndarray:
        """Of each bin, in ln x and ln y."""
        return np.outer(np.diff(np.log(self.x_edges)), np.diff(np.log(self.y_edges))).ravel()

    def bounds(self) -> dict[str, np.ndarray]:
        """Of each bin, as the columns of a table."""
        x, y = np.divmod(np.arange(len(self)), len(self.y_edges) - 1)
        sides = (self.x, self.x_edges, x), (self.y, self.y_edges, y)
        return {name + end: np.take(edges, n + up) for name, edges, n in sides for up, end in enumerate(("_lo", "_hi"))}

    def number(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of the bin that holds each `x` and `y`, or −1."""
        column, row = np.searchsorted(self.x_edges, x, "right") - 1, np.searchsorted(self.y_edges, y, "right") - 1
        inside = (column >= 0) & (column < len(self.x_edges) - 1) & (row >= 0) & (row < len(self.y_edges) - 1)
        return np.where(inside, column * (len(self.y_edges) - 1) + row, -1)

    def nodes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """x and y (bin, node) on a grid of `count` by `count` within each bin, even in their logarithms."""
        (x_lo, x_hi, y_lo, y_hi), steps = self.bounds().values(), (np.arange(count) + 0.5) / count
        x = x_lo[:, None] * (x_hi / x_lo)[:, None] ** np.repeat(steps, count)
        return x, y_lo[:, None] * (y_hi / y_lo)[:, None] ** np.tile(steps, count)

    def place(self, period: np.ndarray, k: np.ndarray, e: np.ndarray, mass: float) -> tuple[np.ndarray, np.ndarray]:
        """x and y of orbits with this `period`, `k` and `e`, round a star of this `mass`."""
        if not self.needs_mass:
            return period, k
        values = {"period": period, "k": k, **physical(period, k, e, mass)}
        return values[self.x], values[self.y]

    def orbit(self, x: np.ndarray, y: np.ndarray, mass: float) -> tuple[np.ndarray, np.ndarray]:
        """The period and K of circular orbits at this `x` and `y`, round a star of this `mass`."""
        companion = y * masses.GM_EARTH / masses.GM_SUN if self.by_mass else np.zeros(y.shape)
        period = x
        for _ in range(4 * (self.x == "a_au")):  # given K, the companion's own mass depends on the period
            period = (x / masses.semi_major_axis(np.ones(()), mass + companion)) ** 1.5
            if not self.by_mass:
                companion = masses.minimum_mass(masses.mass_function(period, y, 0 * y), np.array(mass))
        if not self.by_mass:
            return period, y
        return period, np.cbrt(companion**3 / (mass + companion) ** 2 / masses.mass_function(period, 0 * y + 1, 0 * y))


def physical(period: np.ndarray, k: np.ndarray, e: np.ndarray, mass: float) -> dict[str, np.ndarray]:
    """a_au and msini_mearth, of orbits with this `period`, `k` and `e` round a star of this `mass`."""
    companion = masses.minimum_mass(masses.mass_function(period, k, e), np.array(mass))
    axis = masses.semi_major_axis(period, mass + companion)
    return {"a_au": axis, "msini_mearth": companion * masses.GM_SUN / masses.GM_EARTH}


def _checked(name: str, given: Sequence[float] | None) -> tuple[float, ...]:
    try:
        edges = tuple(float(edge) for edge in np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"the edges in {name} must be a list of numbers, not {given!r}") from None
    if not 2 <= len(edges) <= _MOST_EDGES:
        raise InputError(f"the bins in {name} need from 2 to {_MOST_EDGES} edges, not {len(edges)}")
    if not all(0 < edge < math.inf for edge in edges) or (np.diff(edges) <= 0).any():
        raise InputError(f"the edges in {name} must be positive, finite and rising, not {', '.join(map(str, edges))}")
    return edges
