"""The scan, for velocities of which some may have either sign: those of twin stars, filed under either name."""

import numpy as np

from fit.model.parameters import Orbits
from fit.search.scan import Scanner, Trials

_ANGLES = np.pi * np.arange(4) / 4  # the values of ω from which the signs are first guessed
_POINTS = 32_768  # epochs × trials at a time


class UnsignedScanner(Scanner):
    """Looks at what `signed` does, but the `free` epochs take whichever sign suits a trial. Nothing adjusts."""

    def __init__(self, signed: Scanner, free: np.ndarray) -> None:
        vars(self).update(vars(signed))
        pulls = self.weights * self.residual
        self._fixed, self._free, self.chi2 = pulls * ~free, np.abs(pulls) * free, float(pulls @ self.residual)

    def __call__(self, frequency: np.ndarray, anomaly: np.ndarray, e: np.ndarray, ridge: float | None = None) -> Trials:
        size = max(_POINTS // len(self.weights), 256)
        shapes = np.split(np.stack([frequency, anomaly, e]), range(size, len(e), size), axis=1)
        return self._solved(*np.hstack([self._equations(each) for each in shapes]), ridge=ridge)

    def _equations(self, shapes: np.ndarray) -> np.ndarray:
        keplerians, time = self.family.velocities.keplerians, self.family.epochs.time
        one, zero = np.ones_like(shapes[:1]), np.zeros_like(shapes[:1])
        c, s = (keplerians.velocity(Orbits._make([*shapes[:, None], *k]), time) for k in ((one, zero), (zero, one)))
        cc, cs, ss = (self.weights @ product for product in (c * c, c * s, s * s))
        fixed = np.stack([self._fixed @ c, self._fixed @ s])

        def of_free(k_cos: np.ndarray, k_sin: np.ndarray) -> np.ndarray:
            signs = np.sign(k_cos * c + k_sin * s)
            return np.stack([self._free @ (signs * c), self._free @ (signs * s)])

        guesses = [of_free(np.cos(angle), np.sin(angle)) for angle in _ANGLES]
        tried = self._solved(cc, cs, ss, *np.stack([fixed + side * each for each in guesses for side in (1, -1)], 1))
        best = tried.gain.argmax(axis=0), np.arange(len(cc))
        return np.vstack([cc, cs, ss, fixed + of_free(tried.k_cos[best], tried.k_sin[best])])
