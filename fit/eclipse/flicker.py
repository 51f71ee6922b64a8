"""A light curve's noise: white, a drift, two kinds of variation, and what changes from one eclipse to the next."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from celerite2 import driver, terms
from scipy.optimize import minimize

LEAST_SCATTER = 2e-5  # no model is better
_MOST_FITTED, _RUN = 45_000, 1500  # points: of more, runs are taken at even intervals
_TIMING_MEMORY = 30.0  # in `eclipse_time`s
_PRECISION = 0.1  # of ln L


class Flicker(NamedTuple):
    """Amplitudes are shares of the flux, and times are in days."""

    white: float  # multiplies each point's scatter
    drift: float  # a damped random walk
    drift_time: float
    granulation: float  # an oscillator with Q = 1/√2
    granulation_time: float
    oscillation: float  # one with a Q of its own: spots, or pulsation
    oscillation_period: float
    oscillation_q: float
    eclipse: float  # a share of the light that is hidden, which spots make uncertain
    timing: float  # of each eclipse: a third star, or apsidal motion
    eclipse_time: float

    def process(self, slower_than: float = 0.0) -> terms.Term:
        """All but the white noise and the eclipses', or only the terms that are `slower_than` so many days."""
        drift, granulation, oscillation = (
            size if time > slower_than else size * 1e-9
            for size, time in (
                (self.drift, self.drift_time),
                (self.granulation, self.granulation_time),
                (self.oscillation, self.oscillation_period),
            )
        )
        return (
            terms.RealTerm(a=drift**2, c=1 / self.drift_time)
            + terms.SHOTerm(sigma=granulation, rho=self.granulation_time, Q=0.5**0.5)
            + terms.SHOTerm(sigma=oscillation, rho=self.oscillation_period, Q=self.oscillation_q)
        )


@dataclass(frozen=True)
class Points:
    """What the noise of a series depends on, each (point,)."""

    time: np.ndarray  # with the stretches far apart
    scatter: np.ndarray
    hidden: np.ndarray  # the light that is hidden, over what is left
    slope: np.ndarray  # of that, in a day

    def take(self, points: np.ndarray | slice) -> Self:
        """Those that the NumPy index `points` picks."""
        return type(self)(self.time[points], self.scatter[points], self.hidden[points], self.slope[points])


class Whitener:
    """The Cholesky factor of the covariance of `points` under some `noise`, in linear time."""

    def __init__(self, noise: Flicker, points: Points) -> None:
        self._time, self._noise = points.time, noise
        own = np.column_stack([noise.eclipse * points.hidden, noise.timing * points.slope])
        variance = (noise.white * points.scatter) ** 2 + own[:, 0] ** 2 + own[:, 1] ** 2
        rates, diagonal, u, v = noise.process().get_celerite_matrices(points.time, variance)
        self._rates = np.r_[rates, 1 / noise.eclipse_time, 1 / (_TIMING_MEMORY * noise.eclipse_time)]
        self._u, v = np.column_stack([u, own]), np.column_stack([v, own])
        self._variance, self._w = driver.factor(points.time, self._rates, diagonal, self._u, v, diagonal, v)
        self.log_det = float(np.log(self._variance).sum())

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """`columns` (point, column), whitened."""
        white = np.array(columns, order="C")
        driver.solve_lower(self._time, self._rates, self._u, self._w, white, white)
        white /= np.sqrt(self._variance)[:, None]
        return white

    def variation(self, residual: np.ndarray) -> np.ndarray:
        """The part of each `residual` that is slower than an eclipse."""
        weights = self(residual[:, None]) / np.sqrt(self._variance)[:, None]
        driver.solve_upper(self._time, self._rates, self._u, self._w, weights, weights)
        return self._noise.process(self._noise.eclipse_time).dot(self._time, np.zeros(len(residual)), weights[:, 0])


def rough_noise(residual: np.ndarray, points: Points, duration: float) -> Flicker:
    """A cautious guess from the `residual` of `points` about a mere sketch, whose eclipses have this `duration`."""
    white, outside = float(np.median(points.scatter)), residual[points.hidden == 0]
    spread = max(float(np.std(outside)) if len(outside) else 0.0, white)
    return Flicker(
        1.0,
        spread,
        30 * duration,
        white / 3,
        duration,
        spread / 2,
        5 * duration,
        1.0,
        0.01,
        1e-3 * duration,
        duration / 2,
    )


def fitted_noise(residual: np.ndarray, points: Points, start: Flicker, *, afresh: bool) -> Flicker:
    """By maximum likelihood on the `residual` of `points`, from `start`. If `afresh`, from the strongest period too."""
    run = np.arange(len(residual)) // _RUN
    share = min(_MOST_FITTED / len(residual), 1.0)
    kept = np.floor(run * share) < np.floor((run + 1) * share)
    residual, points = residual[kept], points.take(kept)
    white, steps = float(np.median(points.scatter)), np.diff(points.time)
    fastest = max(float(np.median(steps)), 1e-4)
    amplitudes, times = (1e-3 * white, 1.0), (2 * fastest, max(100.0, 100 * fastest))
    limits = [
        (max(0.05, LEAST_SCATTER / white), 5.0),
        amplitudes,
        times,
        amplitudes,
        times,
        amplitudes,
        times,
        (0.6, 100.0),
        (1e-5, 0.3),
    ]
    bounds = np.log([*limits, (1e-6 * start.eclipse_time, 0.2 * start.eclipse_time)])

    def noise_at(logs: np.ndarray) -> Flicker:
        return Flicker(*np.exp(logs).tolist(), start.eclipse_time)  # type: ignore[call-arg]

    def cost(logs: np.ndarray) -> float:
        try:
            whiten = Whitener(noise_at(logs), points)
        except driver.LinAlgError:
            return 1e30
        return 0.5 * (float(np.sum(whiten(residual[:, None]) ** 2)) + whiten.log_det)

    starts = [start]
    if afresh:
        for period, amplitude in _strongest_periods(residual, points, times[0]):
            quiet = start._replace(drift=start.drift / 3, eclipse=1e-3)
            starts += [
                quiet._replace(oscillation=amplitude, oscillation_period=period, oscillation_q=q) for q in (1, 9)
            ]
    first = min((np.clip(np.log(each[:-1]), *bounds.T) for each in starts), key=cost)
    # The white level is measured far better than the rest, which a quasi-Newton method would take long to learn.
    units = np.r_[min(3 / np.sqrt(len(residual)), 1), np.ones(len(first) - 1)]
    options = {"eps": 1e-4, "maxiter": 30, "ftol": _PRECISION / 1e6, "gtol": 0.3}
    level = cost(first) - 1e6  # makes the relative tolerance an absolute one
    found = minimize(
        lambda x: cost(x * units) - level,
        first / units,
        method="L-BFGS-B",
        bounds=bounds / units[:, None],
        options=options,
    )
    return noise_at(found.x * units)


def _strongest_periods(residual: np.ndarray, points: Points, shortest: float) -> list[tuple[float, float]]:
    """In the longest stretch, with their amplitudes: the highest peak, and the highest above red noise."""
    pieces = np.split(np.arange(len(residual)), np.flatnonzero(np.diff(points.time) > 5e3) + 1)
    rows = max(pieces, key=len)
    time = points.time[rows] - points.time[rows[0]]
    if (count := int(min(2 * time[-1] / shortest, 1e6))) < 16:
        return []
    even = np.interp(np.linspace(0, time[-1], count), time, residual[rows])
    height = np.abs(np.fft.rfft(even - even.mean(), 4 * count))[4:] * np.sqrt(2) / count
    frequency = np.fft.rfftfreq(4 * count, time[-1] / count)[4:]
    excess = np.maximum(height - 3 * np.median(height), 0)
    return [(1 / frequency[n], float(height[n]) + 1e-9) for n in (height.argmax(), (excess * frequency).argmax())]
