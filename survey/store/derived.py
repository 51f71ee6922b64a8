"""What a reader works out from a sparse star's rounded draws. This is part of the format, and needs no JAX."""

import math
from typing import Any

import numpy as np

from fit.spec.priors import Prior

Draws = dict[str, np.ndarray]


def periastron(draws: Draws) -> np.ndarray:
    """The time of periastron that tc, e and ω imply, in the cycle that `draws["tp"]` is nearest."""
    period, e, omega, tc = (draws[name] for name in ("period", "e", "omega", "tc"))
    true = math.pi / 2 - omega
    eccentric = np.arctan2(np.sqrt(1 - e**2) * np.sin(true), e + np.cos(true))
    lag = (eccentric - e * np.sin(eccentric)) / math.tau
    return tc - period * (lag + np.round((tc - draws["tp"]) / period - lag))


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


def completed(draws: Draws, priors: dict[str, Any]) -> Draws:
    """Rounded `draws` as they were stored, with tp to full precision, and with log_prior if it was left out."""
    missing = {} if "log_prior" in draws else {"log_prior": log_prior(draws, priors)}
    return draws | missing | {"tp": periastron(draws)}


def without_derived(draws: Draws, priors: dict[str, Any]) -> Draws:
    """`draws` without their log_prior, if `completed` would give it back."""
    same = np.allclose(log_prior(draws, priors), draws["log_prior"], rtol=0, atol=1e-9)
    return {name: values for name, values in draws.items() if not (same and name == "log_prior")}
