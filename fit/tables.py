"""The catalogue's rows for one star, from its draws (each with draws on the first axis)."""

import math

import numpy as np

from fit import masses
from fit.convergence import effective_size
from fit.observations import Observations
from fit.result import CERTAIN, Row
from fit.settings import StarFacts

Draws = dict[str, np.ndarray]
LISTED_MODE_WEIGHT = 0.01
_PERCENTILES = (50.0, 15.865, 84.135)
_VERDICTS = ((10, "strong"), (3, "moderate"))


def interval(name: str, values: np.ndarray) -> Row:
    return dict(zip((name, f"{name}_lo", f"{name}_hi"), np.percentile(values, _PERCENTILES).tolist(), strict=True))


def planet_rows(
    draws: Draws, chains: int, ess: float, prior_eccentric: list[float], unit: str, facts: StarFacts
) -> list[Row]:
    """For the leading mode alone: a median across aliases would describe no orbit at all."""
    leading = draws["mode"] == 0
    rows = []
    for n, prior in enumerate(prior_eccentric):
        period, k, e, omega, tp, tc = (draws[name][leading, n] for name in ("period", "k", "e", "omega", "tp", "tc"))
        # Periastron means something only in the eccentric draws.
        oriented = e > 0 if (e > 0).sum() >= 20 else e == 0
        row: Row = {"planet": n + 1, "rv_unit": unit, "mode_weight": float(leading.mean())}
        row |= interval("period", period) | interval("k", k) | interval("e", e) | interval("tc", tc)
        if oriented.any():
            row |= _angle_interval("omega_star_deg", omega[oriented]) | interval("tp", tp[oriented])
            if (e[oriented] > 0).all() and (e > 0).mean() < CERTAIN:
                row["conditional"] = "omega_star_deg, tp: if eccentric"
        if prior < 1:
            row |= _eccentricity_odds(draws["e"][:, n] > 0, leading, chains, ess, prior)
        if unit == "m/s":
            row |= _masses(period, k, e, facts)
        rows.append(row)
    return rows


def upper_limits(draws: Draws, planet: int, unit: str, facts: StarFacts) -> Row:
    """For a planet that is known to exist, if its K is within three standard deviations of zero."""
    period, k, e = (draws[name][draws["mode"] == 0, planet] for name in ("period", "k", "e"))
    middle, low, high = np.percentile(k, _PERCENTILES)
    if middle >= 1.5 * (high - low):
        return {}
    row: Row = {"k_limit": float(np.quantile(k, 0.95))}
    if unit == "m/s" and facts.mass is not None:
        companion = masses.minimum_mass(masses.mass_function(period, k, e), _stellar_masses(facts, len(k)))
        row["msini_limit_mjup"] = float(np.quantile(companion, 0.95)) * masses.GM_SUN / masses.GM_JUPITER
    return row


def _stellar_masses(facts: StarFacts, count: int) -> np.ndarray:
    """A normal error, reflected at zero. The fixed seed keeps the result a function of the draws."""
    return np.abs(np.random.default_rng(0).normal(facts.mass or 0, facts.mass_error, count))


def mode_rows(draws: Draws) -> list[Row]:
    weights = np.bincount(draws["mode"]) / len(draws["mode"])
    rows = []
    for mode in np.flatnonzero(weights >= min(LISTED_MODE_WEIGHT, weights[0])).tolist():
        for n in range(draws["period"].shape[1]):
            row: Row = {"mode": mode, "weight": float(weights[mode]), "planet": n + 1}
            for name in ("period", "k", "e"):
                row |= interval(name, draws[name][draws["mode"] == mode, n])
            rows.append(row)
    return rows


def instrument_rows(observations: Observations, draws: Draws) -> list[Row]:
    leading, counts = draws["mode"] == 0, np.bincount(observations.instrument_index)
    if leading.sum() < 20:
        leading[:] = True
    return [
        {
            "instrument": name,
            "n_obs": int(counts[j]),
            **interval("offset", draws["offset"][leading, j]),
            **interval("jitter", draws["jitter"][leading, j]),
            "jitter_limit": float(np.quantile(draws["jitter"][leading, j], 0.95)),
        }
        for j, name in enumerate(observations.instruments)
    ]


def _angle_interval(name: str, radians: np.ndarray) -> Row:
    """The median lies in 0–360°; its bounds may run past either end."""
    centre = np.angle(np.exp(1j * radians).sum())
    degrees = np.degrees(centre + (radians - centre + np.pi) % (2 * np.pi) - np.pi)
    return interval(name, degrees - 360 * np.floor(np.median(degrees) / 360))


def _eccentricity_odds(eccentric: np.ndarray, leading: np.ndarray, chains: int, ess: float, prior: float) -> Row:
    share = float(eccentric[leading].mean())
    flipped = 0 < share < 1
    if flipped and chains > 1:
        ess = effective_size(((eccentric - share) * leading).reshape(chains, -1))
    count = max(ess * leading.mean(), 1.0)
    # Half a draw on each side keeps the odds finite; with no flip they are then a bound.
    probability = (share * count + 0.5) / (count + 1)
    factor = probability / (1 - probability) * (1 - prior) / prior
    side, strength = ("eccentric", factor) if factor > 1 else ("circular", 1 / factor)
    verdict = next((f"{word} {side}" for threshold, word in _VERDICTS if strength > threshold), "ambiguous")
    return {
        "p_eccentric": probability,
        "p_eccentric_err": math.sqrt(probability * (1 - probability) / count),
        "bf_eccentric": factor,
        "eccentricity_verdict": verdict if flipped else f"{verdict} (bound)",
    }


def _masses(period: np.ndarray, k: np.ndarray, e: np.ndarray, facts: StarFacts) -> Row:
    function = masses.mass_function(period, k, e)
    row = interval("mass_function_msun", function)
    if facts.mass is None:
        return row
    star = _stellar_masses(facts, len(k))
    companion = masses.minimum_mass(function, star)
    row |= interval("msini_mjup", companion * masses.GM_SUN / masses.GM_JUPITER)
    return row | interval("a_au", masses.semi_major_axis(period, star + companion))
