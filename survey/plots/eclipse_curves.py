"""An eclipsing binary's leading solution as figures and pages show it. This loads without Matplotlib."""

import math

import numpy as np

from emulate import EXACT
from fit import InputError, Observations, Photometry, StarFit
from fit.model.parameters import Orbits
from fit.model.signals.keplerian import Keplerians
from survey.conjunctions import eclipse_windows, phase_at
from survey.plots.curves import leading_draws, listed_outliers, thinned, with_jitter

_DRAWS = 128


def require_solution(fit: StarFit) -> None:
    if not fit.eclipsing:
        raise InputError(f"{fit.name} has no solution of a light curve to plot")


class Ephemeris:
    """The median orbit of a fit's leading solution. Phases are in turns from t0."""

    def __init__(self, fit: StarFit) -> None:
        require_solution(fit)
        draws, names = leading_draws(fit), ("period", "t0", "ecosw", "esinw", "r_sum")
        self.period, self.t0, ecosw, esinw, r_sum = (float(np.median(draws[name])) for name in names)
        e, omega = math.hypot(ecosw, esinw), math.atan2(esinw, ecosw)
        conjunctions = phase_at(np.array([1, -1]) * math.pi / 2, e, omega)
        self.conjunctions = (conjunctions - conjunctions[0]) % 1
        # (star behind, start and end), in turns from that star's conjunction
        self.windows = (eclipse_windows(e, omega, r_sum) - conjunctions[:, None] + 0.5) % 1 - 0.5

    def phase(self, time: np.ndarray, start: float) -> np.ndarray:
        """In the turn that begins at `start`."""
        return start + ((time - self.t0) / self.period - start) % 1


def sector_medians(light: Photometry, values: np.ndarray) -> np.ndarray:
    """For each row. A failed star's may be zero, and is then left out."""
    medians = np.array([np.median(values[light.sector_index == n]) for n in range(len(light.sectors))])
    return np.where(medians == 0, 1, np.abs(medians))[light.sector_index]


class EclipsingVelocities:
    """The data of the leading solution, with each velocity given to the star that it belongs to."""

    def __init__(self, fit: StarFit, data: Observations) -> None:
        self.data, self.draws = data, thinned(leading_draws(fit), _DRAWS)
        self.component = np.where(_exchanged(fit, data), 3 - data.component, data.component)
        self.scatter, self.is_outlier = with_jitter(data, self.draws, self.component), listed_outliers(fit, data)
        elapsed = data.time - float(fit.summary["reference_time"] or 0)
        self._zero = self.draws["offset"][:, data.instrument_index] + self.draws["trend"][:, None] * elapsed
        if data.double_lined:
            self._zero += self.draws["secondary_offset"][:, None] * (self.component == 2)

    def curves(self, time: np.ndarray) -> list[np.ndarray]:
        """(draw, time) for each star that is seen."""
        period, tp, e, omega = (self.draws[name][None] for name in ("period", "tp", "e", "omega"))
        orbits = Orbits(1 / period, (time[0] - tp) / period, e, np.cos(omega), np.sin(omega))
        shape = np.asarray(Keplerians(EXACT).velocity(orbits, time[:, None] - time[0])).T
        amplitudes = [self.draws["k1"], *([-self.draws["k2"]] if self.data.double_lined else [])]
        return [k[:, None] * shape for k in amplitudes]

    def parts(self) -> tuple[np.ndarray, np.ndarray]:
        """The median orbit at each velocity, and the median residual."""
        orbit = np.choose(self.component - 1, self.curves(self.data.time))
        return np.median(orbit, axis=0), np.median(self.data.rv - self._zero - orbit, axis=0)


def _exchanged(fit: StarFit, data: Observations) -> np.ndarray:
    """Which rows are of a spectrum in exchanges.csv."""
    exchanged = np.zeros(len(data), dtype=bool)
    for row in fit.tables.get("exchanges", []):
        away = np.where(data.instrument == row["instrument"], np.abs(data.time - row["time"]), np.inf)
        pair = data.pairs[:, (data.pairs == away.argmin()).any(axis=0)]
        exchanged[pair[pair >= 0]] = True
    return exchanged
