"""From a sampler's parameters to the elements that astronomers quote."""

from typing import Any

import numpy as np

from fit.chart import TURN, conjunction_anomaly
from fit.likelihood import Parameters
from fit.posterior import Star, by_period

GP_NAMES = ("gp_amplitude", "gp_period", "gp_smoothness", "gp_decay")
_CELLS_A_CYCLE = 12
_BELL = np.exp(-0.5 * np.arange(-4, 5) ** 2)
_VALLEY = 0.2  # of the lower peak: shallower dips do not part two modes


def elements(star: Star, parameters: Parameters) -> tuple[dict[str, np.ndarray], list[int]]:
    """The draws, each (draw, ...) with planets by period; and each planet's usual place among the priors.

    Offsets are not among the draws: they need the curve.
    """
    frequency, anomaly, e, k_cos, k_sin = (values.T for values in by_period(parameters.orbits))
    omega = np.arctan2(k_sin, k_cos)
    # A circular orbit has no periastron; by convention it is put at conjunction.
    anomaly, omega = np.where(e > 0, anomaly, anomaly + omega / TURN - 0.25), np.where(e > 0, omega, TURN / 4)
    mode = period_modes(frequency * star.observations.baseline)
    conjunction = conjunction_anomaly(e, np.cos(omega), np.sin(omega)) - anomaly
    leading = mode == 0
    places = np.argsort(-parameters.orbits.frequency, axis=0).T
    slots = _commonest(places[leading])
    anchor = _anchors(star, slots, frequency[leading], conjunction[leading])
    tc = _passage(conjunction, frequency, anchor)
    first_tp = _passage(-anomaly, frequency, tc)
    lag = _circular_mean(((first_tp - tc) * frequency)[leading], e[leading] + 1e-12)
    draws = {
        "period": 1 / frequency,
        "k": np.hypot(k_cos, k_sin),
        "e": e,
        "omega": omega % TURN,
        "tp": _passage(-anomaly, frequency, tc + lag / frequency) + star.data.reference_time,
        "tc": tc + star.data.reference_time,
        "jitter": parameters.jitter[: len(star.priors.jitters)].T,
        "trend": parameters.linear[0],
        "mode": mode,
    }
    if star.priors.activity:
        draws["activity"] = parameters.linear[1:].T
    if len(set(star.priors.planets(len(slots)))) > 1:
        draws["prior_index"] = np.argsort(slots)[places].astype(np.int8)
    return draws | dict(zip(GP_NAMES, parameters.gp, strict=False)), slots


def _commonest(rows: np.ndarray) -> list[int]:
    codes = rows @ len(rows.T) ** np.arange(len(rows.T))
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return rows[first[counts.argmax()]].tolist()


def period_probabilities(cycles: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """For each planet of the leading mode, the share of all draws that have its period, wherever in their order."""
    shares = []
    for column in cycles.T:
        peaks = _peak_labels(column)
        own = column[peaks == peaks[mode.argmin()]]
        shares.append(((cycles >= own.min()) & (cycles <= own.max())).any(axis=1).mean())
    return np.array(shares)


def period_modes(cycles: np.ndarray) -> np.ndarray:
    """A label for each draw (draw, planet) of cycles a baseline: 0 for the most probable set of periods."""
    labels = np.zeros(len(cycles), dtype=np.int64)
    for column in cycles.T:
        peaks = _peak_labels(column)
        labels = np.unique(labels * (peaks.max() + 1) + peaks, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels].astype(np.int32)


def _peak_labels(cycles: np.ndarray) -> np.ndarray:
    position = np.where(cycles > 1, cycles, 1 + 0.3 * np.log(cycles))
    occupied, index, counts = np.unique(np.floor(position * _CELLS_A_CYCLE), return_inverse=True, return_counts=True)
    # Long empty stretches are shortened, so that the histogram stays small.
    cells = np.concatenate([[1], 1 + np.cumsum(np.minimum(np.diff(occupied), 12))]).astype(int)
    density = np.convolve(np.bincount(cells, counts, cells[-1] + 2), _BELL)[4:-4]
    tops = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    cuts, summit = [], tops[0]
    for top in tops[1:]:
        valley = summit + density[summit:top].argmin()
        if density[valley] < _VALLEY * min(density[summit], density[top]):
            cuts.append(valley)
            summit = top
        elif density[top] > density[summit]:
            summit = top
    return np.searchsorted(cuts, cells)[index]


def _anchors(star: Star, slots: list[int], frequency: np.ndarray, conjunction: np.ndarray) -> np.ndarray:
    """For each planet, the conjunction to report: the user's own, or that nearest the middle of the data."""
    anchors = _circular_mean(conjunction, 1.0) / np.median(frequency, axis=0)
    for n, slot in enumerate(slots):
        if (tc := star.priors.planets(len(slots))[slot].tc) is not None:
            anchors[n] = tc.quantile(0.5) - star.data.reference_time
    return anchors


def _passage(turns: np.ndarray, frequency: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The time nearest to `near` at which the orbit has gone `turns`, give or take whole ones."""
    return (turns + np.round(near * frequency - turns)) / frequency


def _circular_mean(turns: np.ndarray, weights: Any) -> np.ndarray:
    return np.angle((weights * np.exp(1j * TURN * turns)).sum(axis=0)) / TURN
