"""Rounding a sparse star's draws, whose last digits are noise that no compressor can shrink.

Each draw moves by a small part of the width of its own peak, and is then weighed afresh, so that what is stored is a
set of orbits with their own likelihoods. Steps are powers of two, which leave the low bytes of a double empty.
"""

import math

import numpy as np

import fit
from fit import StarFit

_STEPS_A_WIDTH = 16  # at least, for a parameter with all others held
_STEPS_A_SPREAD = 32  # at least, for its marginal posterior
_LOG_LIKELIHOOD_STEP = 2.0**-9
_STEPS_OF_DELTA = 8  # up to the largest
_LARGEST_CHANGE = 0.25  # of a draw's log likelihood and log prior; one that would change more is kept whole
_CIRCULAR_OMEGA = np.float64(math.pi / 2)
_EXPONENT_BITS = np.uint64(0x7FF << 52)
_LOW_BITS = np.uint64(2**40 - 1)  # of a double: under 2⁻¹² of its value

Draws = dict[str, np.ndarray]


def is_roundable(star: StarFit) -> bool:
    """Whether it took the sparse route, with one orbit that single-lined velocities alone describe."""
    if star.summary.get("route") != "sparse" or not star.observations or "log_prior" not in star.draws:
        return False
    return star.draws["period"].shape[-1] == 1 and not (star.observations.double_lined or star.astrometric)


def rounded_draws(star: StarFit) -> Draws:
    """Those of a `star` that `is_roundable`. Parameters that few sparse stars have stay as they are, as does tp."""
    model, whole = fit.StarModel.from_fit(star), star.draws
    steps = _steps(star)
    draws = whole | {name: _on_grid(whole[name], step) for name, step in steps.items() if name in whole}
    draws["omega"] = _ending_as_circular(draws["omega"], whole["e"] == 0, steps["omega"])
    densities = {"log_likelihood": model.log_likelihood(draws), "log_prior": model.log_prior(draws)}
    draws |= {name: np.asarray(values) for name, values in densities.items()}
    # Such as one that crossed the edge of a prior, or has a periastron passage at an epoch.
    harmed = ~(sum(np.abs(draws[name] - whole[name]) for name in densities) <= _LARGEST_CHANGE)
    for name in (*steps.keys() & whole.keys(), *densities):
        draws[name][harmed] = whole[name][harmed]
    draws["log_likelihood"] = _on_grid(draws["log_likelihood"], _LOG_LIKELIHOOD_STEP)
    draws["delta_lnl"] = _on_grid(whole["delta_lnl"], np.abs(whole["delta_lnl"]).max() / _STEPS_OF_DELTA)
    return draws


def _steps(star: StarFit) -> Draws:
    """The coarsest that will do, for each draw of each parameter."""
    assert star.observations
    draws, data = star.draws, star.observations
    period, k, e, tc, jitter = (draws[name] for name in ("period", "k", "e", "tc", "jitter"))
    weights = 1 / (data.error**2 + jitter[..., data.instrument_index] ** 2)
    noise = weights.sum(axis=-1, keepdims=True) ** -0.5  # of the mean velocity
    angle = math.sqrt(2) * noise / k  # by which the curve can slide, in radians
    phase = angle * (1 - e) / math.tau
    cycles = np.hypot(tc - data.time.mean(), data.time.std()) / period
    # However weak the signal, a parameter keeps a share of its own range.
    shares = {"period": np.minimum(phase / cycles, 1 / 4), "k": np.minimum(noise / k, 1 / 2)}
    widths = {
        "period": period * shares["period"],
        "tc": period * np.minimum(phase, 1 / 4),
        "k": k * shares["k"],
        "e": np.minimum(np.minimum(angle, 1 / 8) * (1 - e), 4 * e),
        "omega": np.minimum(angle, 1 / 2),
        "offset": noise / 2,
        "jitter": jitter / 2,
    }
    if "a_au" in draws:
        widths |= {"a_au": draws["a_au"] * shares["period"] / 2, "msini_mjup": draws["msini_mjup"] * shares["k"]}
    return {
        name: np.minimum(width / _STEPS_A_WIDTH, _spread(draws[name]) / _STEPS_A_SPREAD)
        for name, width in widths.items()
    }


def _spread(values: np.ndarray) -> np.ndarray:
    """Half the range of the middle 68% of `values` (chain, draw, n). It is zero for a fixed parameter."""
    ordered = np.sort(values.reshape(-1, values.shape[-1]), axis=0)
    tail = int(0.16 * len(ordered))
    return (ordered[-1 - tail] - ordered[tail]) / 2


def _on_grid(values: np.ndarray, step: np.ndarray | float) -> np.ndarray:
    """Rounded to the largest power of two within `step`, or not at all where that is zero."""
    unit = (np.asarray(step).view(np.uint64) & _EXPONENT_BITS).view(float)
    with np.errstate(all="ignore"):
        return np.where(unit > 0, np.rint(values / unit) * unit + 0.0, values)  # the sum makes −0 into 0


def _ending_as_circular(omega: np.ndarray, circular: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Circular orbits keep π/2 exactly. Others take its last bits, where those do not matter, to compress with it."""
    alike = (omega.view(np.uint64) | _CIRCULAR_OMEGA.view(np.uint64) & _LOW_BITS).view(float)
    negligible = (omega > 0) & (np.abs(alike - omega) < step / 8)
    return np.where(circular, _CIRCULAR_OMEGA, np.where(negligible, alike, omega) % math.tau)
