"""How far an emulator's light curves are from the exact model's, on random binaries that it was not trained on."""

import math
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from .binary import Binary
from .emulator import EclipseEmulator
from .exact import ROCHE
from .model import LightModel
from .passbands import Passband
from .synthetic import random_binaries

LIMITS = {50: 30e-6, 95: 100e-6, 100: 1000e-6}  # for these percentiles, over binaries, of a curve's rms error
_PHASES = 32  # in each eclipse, and as many again all round the orbit
_SEED = 2**32  # beyond those of training


@dataclass(frozen=True, eq=False)
class EclipseReport:
    """Errors as shares of each curve's median flux out of eclipse. NaN counts as an infinite error.

    Attributes:
        fingerprint: Of the weights.
        binaries: Each field has one value for each binary.
        rms: Each binary's root-mean-square error.
        largest: Each binary's largest error.
    """

    fingerprint: str
    binaries: Binary = field(repr=False)
    rms: NDArray = field(repr=False)
    largest: NDArray = field(repr=False)

    @property
    def passed(self) -> bool:
        return all(_percentile(self.rms, rank) <= limit for rank, limit in LIMITS.items())

    def __str__(self) -> str:
        def row(label: str, errors: NDArray) -> str:
            return f"  {label:<34}" + "".join(f"{_percentile(errors, rank) * 1e6:8.0f}" for rank in LIMITS)

        alike = np.abs(np.log(np.divide(self.binaries.t2, self.binaries.t1))) <= math.log(2)
        groups = {"  temperatures within a factor of 2": self.rms[alike], "  the others": self.rms[~alike]}
        return "\n".join(
            [
                f"Eclipse emulator {self.fingerprint} against the exact model, "
                f"{len(self.rms):,} random binaries: {'passed' if self.passed else 'FAILED'}",
                f"  {'in ppm':<34}{'median':>8}{'95%':>8}{'worst':>8}",
                row("rms error of a curve", self.rms),
                *(row(label[1:], errors) for label, errors in groups.items() if len(errors)),
                f"  {'its limit':<34}" + "".join(f"{limit * 1e6:8.0f}" for limit in LIMITS.values()),
                row("largest error of a curve", self.largest),
            ]
        )


def validate(emulator: EclipseEmulator, binaries: int = 2000) -> EclipseReport:
    """Compare `emulator` with the exact model on so many `binaries` and passbands, from the whole of its domain.

    Two thirds of each curve's phases are around its conjunctions, however brief the eclipses.
    """
    if binaries < 1:
        raise ValueError(f"the check needs at least one binary, not {binaries}")
    drawn, bands = random_binaries(np.random.default_rng(_SEED), binaries)
    learned, exact = (np.asarray(_curves(model, drawn, bands, _phases(drawn))) for model in (emulator, ROCHE))
    errors = np.abs(learned - exact) / np.median(exact[:, -_PHASES:], axis=1, keepdims=True)
    errors = np.where(np.isnan(errors), math.inf, errors)
    return EclipseReport(emulator.fingerprint, drawn, np.sqrt(np.mean(errors**2, axis=1)), errors.max(axis=1))


def _percentile(errors: NDArray, rank: float) -> float:
    return float(np.percentile(errors, rank, method="higher"))


def _phases(binary: Binary) -> NDArray:
    """(binary, phase): across each conjunction, and then evenly in true anomaly."""
    e, omega, size = (np.asarray(x)[:, None] for x in (binary.e, binary.omega, np.add(binary.r1, binary.r2)))
    even = np.linspace(-1, 1, _PHASES, endpoint=False) + 1 / _PHASES
    conjunctions = [side * np.pi / 2 - omega for side in (1, -1)]
    windows = [f + even * np.arcsin(1.1 * size * (1 + e * np.cos(f)) / (1 - e * e)) for f in conjunctions]
    f = np.concatenate([*windows, np.pi * even + 0 * e], axis=1)
    anomaly = np.arctan2(np.sqrt(1 - e * e) * np.sin(f), e + np.cos(f))
    return (anomaly - e * np.sin(anomaly)) / (2 * np.pi)


@jax.jit
def _curves(model: LightModel, binaries: Binary, bands: Passband, phases: Array) -> Array:
    return jax.lax.map(lambda row: model.flux(row[2], model.prepare(*row[:2])), (binaries, bands, jnp.asarray(phases)))
