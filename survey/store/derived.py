"""What a reader works out from a sparse star's rounded draws. This is part of the format, and needs no JAX."""

import math
from typing import Any

import numpy as np

from fit.spec.priors import Prior

Draws = dict[str, np.ndarray]

_CYCLES = "tp_cycles"


def _lag(draws: Draws) -> np.ndarray:
    """Of conjunction after periastron, in periods, from −½ to ½."""
    e, true = draws["e"], math.pi / 2 - draws["omega"]
    eccentric = np.arctan2(np.sqrt(1 - e**2) * np.sin(true), e + np.cos(true))
    return (eccentric - e * np.sin(eccentric)) / math.tau


def log_prior(draws: Draws, priors: dict[str, Any]) -> np.ndarray:
    """Of one orbit of uniform phase and ω, with offsets and jitters. It holds for no model with more in it."""
    (planet,), (period, k, e) = priors["planets"], (draws[name][..., 0] for name in ("period", "k", "e"))
    terms = [(planet["period"], period), (planet["k"], k)]
    terms += [(prior, draws[name][..., n]) for name in ("offset", "jitter") for n, prior in enumerate(priors[name])]
    eccentricity = Prior.parse(planet["e"])
    share = planet["p_eccentric"] if eccentricity.high else 0.0
    with np.errstate(all="ignore"):
        shape = np.where(e > 0, np.log(share / math.tau) + eccentricity.log_density(e), np.log1p(-share))
    return sum(Prior.parse(prior).log_density(values) for prior, values in terms) + shape - np.log(period)


def completed(stored: Draws, priors: dict[str, Any]) -> Draws:
    """The draws that `without_derived` left as `stored`."""
    draws = {name: values for name, values in stored.items() if name != _CYCLES}
    draws["tp"] = draws["tc"] - draws["period"] * (_lag(draws) + stored[_CYCLES])
    return draws if "log_prior" in draws else draws | {"log_prior": log_prior(draws, priors)}


def without_derived(draws: Draws, priors: dict[str, Any]) -> Draws:
    """`draws` with only the cycle of tp, and without their log_prior if `completed` would give it back."""
    same = np.allclose(log_prior(draws, priors), draws["log_prior"], rtol=0, atol=1e-9)
    cycles = np.rint((draws["tc"] - draws["tp"]) / draws["period"] - _lag(draws)).astype(np.int32)
    dropped = ("tp", "log_prior") if same else ("tp",)
    return {name: values for name, values in draws.items() if name not in dropped} | {_CYCLES: cycles}
