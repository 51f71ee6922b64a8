"""A binary's exact light curve, solved on one grid of phases and interpolated to any exposures."""

import numpy as np
from scipy.interpolate import CubicSpline

from emulate import light_curve
from survey.simulation.truth import Detached

_BLOCK = 256  # phases in one call of the model, so that it compiles once
_IN_ECLIPSE = 6 * _BLOCK
_AROUND = 2 * _BLOCK


def depths(binary: Detached) -> np.ndarray:
    """Of star 1's minimum and star 2's, as shares of the flux just outside them, third light included."""
    start, end = binary.windows.T
    flux = _exact(binary, np.linspace(start, end, _BLOCK // 2, axis=1))
    flux = binary.third_light + (1 - binary.third_light) * flux
    return 1 - flux.min(axis=1) / flux[:, [0, -1]].mean(axis=1)


class ExactCurve:
    """The flux of a `binary`, without its third light."""

    def __init__(self, binary: Detached) -> None:
        self._period, self._tp, self._windows = binary.period, binary.tp, binary.windows
        (start1, end1), (start2, end2) = self._windows
        edges = start1 + np.array([0, end1 - start1, (start2 - start1) % 1, (end2 - start1) % 1, 1])
        pieces = zip(edges[:-1], edges[1:], (_IN_ECLIPSE, _AROUND // 2) * 2, strict=True)
        phase = np.concatenate([np.linspace(*piece, endpoint=False) for piece in pieces])
        flux = _exact(binary, phase)
        self._spline = CubicSpline(np.append(phase, edges[-1]), np.append(flux, flux[0]), bc_type="periodic")

    def flux(self, time: np.ndarray, exposure: float = 0.0) -> np.ndarray:
        """Its mean over an `exposure` in days, centred on each `time`."""
        phase, half = (time - self._tp) / self._period, exposure / self._period / 2
        if not half:
            return self._spline(phase)
        integral, start = self._spline.antiderivative(), self._spline.x[0]
        turns, rest = np.divmod(np.stack([phase - half, phase + half]) - start, 1)
        before, after = (turns - turns[0]) * integral(start + 1) + integral(start + rest)
        return (after - before) / (2 * half)

    def hidden(self, star: int, time: np.ndarray, exposure: float) -> np.ndarray:
        """About the flux of that `star`, 0 or 1, which its companion hides: the dip below a chord across it."""
        start, end = self._windows[star]
        phase = start + ((time - self._tp) / self._period - start) % 1
        chord = np.interp(phase, (start, end), self._spline((start, end)))
        return np.where(phase < end, np.maximum(chord - self.flux(time, exposure), 0), 0)


def _exact(binary: Detached, phase: np.ndarray) -> np.ndarray:
    given: dict = binary.keywords() | {"period": 1.0, "tp": 0.0, "model": "exact"}
    return np.reshape([light_curve(block, **given) for block in phase.reshape(-1, _BLOCK)], phase.shape)
