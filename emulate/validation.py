"""How far an emulator's curves and gradients are from the exact solver's."""

import math
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from .emulator import Emulator
from .exact import EXACT
from .model import ForwardModel, true_anomaly_slopes
from .synthetic import curves_at, eccentricities_at

TOLERANCE = 2e-5  # largest velocity error, in units of K
GRADIENT_TOLERANCE = 1e-4  # largest error of a derivative, as a share of its largest value on the same orbit
_MAP_PHASES = 200


@dataclass(frozen=True, eq=False)
class ValidationReport:
    """The largest errors over an emulator's domain, each for the worst ω. NaN counts as an infinite error.

    Attributes:
        fingerprint: Of the weights.
        points: How many were compared.
        max_error: Of the velocity, in units of K.
        worst_eccentricity: Where that error is.
        worst_phase: Likewise, in turns from periastron.
        max_phase_gradient_error: Of ∂v/∂M, which carries the gradients in period and time of periastron.
        max_eccentricity_gradient_error: Of ∂v/∂e.
        phases: The centres of equal bins over [−0.5, 0.5] turns.
        eccentricities: Evenly spaced in artanh e.
        errors: (phases, eccentricities): the largest velocity error / K in each bin.
    """

    fingerprint: str
    points: int
    max_error: float
    worst_eccentricity: float
    worst_phase: float
    max_phase_gradient_error: float
    max_eccentricity_gradient_error: float
    phases: NDArray = field(repr=False)
    eccentricities: NDArray = field(repr=False)
    errors: NDArray = field(repr=False)

    @property
    def passed(self) -> bool:
        gradient_error = max(self.max_phase_gradient_error, self.max_eccentricity_gradient_error)
        return self.max_error <= TOLERANCE and gradient_error <= GRADIENT_TOLERANCE

    def __str__(self) -> str:
        return "\n".join(
            [
                f"Emulator {self.fingerprint} against the exact solver, "
                f"{self.points:,} points with e ≤ {self.eccentricities[-1]:g}: {'passed' if self.passed else 'FAILED'}",
                f"  velocity  {self.max_error:.1e} K (limit {TOLERANCE:.0e}), "
                f"at e = {self.worst_eccentricity:.4f} and phase {self.worst_phase:.5f}",
                f"  ∂v/∂M     {self.max_phase_gradient_error:.1e} of its peak (limit {GRADIENT_TOLERANCE:.0e})",
                f"  ∂v/∂e     {self.max_eccentricity_gradient_error:.1e} of its peak (limit {GRADIENT_TOLERANCE:.0e})",
            ]
        )


def quick_error(emulator: ForwardModel) -> float:
    """The largest velocity error / K of `emulator` on a modest grid over its domain; infinite if any value is NaN."""
    e = eccentricities_at(np.linspace(0, 1, 100), emulator.max_eccentricity)
    curves = curves_at(e, np.linspace(0, np.pi, 100)[:, None])
    # These curves are exact by construction, which spares compiling the solver.
    cos_f, sin_f = map(np.asarray, _shape(emulator, curves.phase, e))
    return _largest(np.hypot(cos_f - np.cos(curves.true_anomaly), sin_f - np.sin(curves.true_anomaly)))


def validate(emulator: Emulator) -> ValidationReport:
    """Compare `emulator` with the solver, on a dense grid that includes both apsides and both ends of its domain."""
    e = eccentricities_at(np.linspace(0, 1, 500), emulator.max_eccentricity)
    crowded = curves_at(e, np.linspace(0, np.pi, 250)[:, None]).phase
    even = np.broadcast_to(np.linspace(0, 0.5, 500)[:, None], (500, len(e)))
    phase = np.concatenate([crowded, even, -crowded, -even])
    errors, by_phase, by_e = (np.nan_to_num(x, nan=math.inf, posinf=math.inf) for x in _errors(emulator, phase, e))

    bins = np.clip(((phase + 0.5) * _MAP_PHASES).astype(int), 0, _MAP_PHASES - 1)
    error_map = np.zeros((_MAP_PHASES, len(e)))
    np.maximum.at(error_map, (bins, np.arange(len(e))), errors)
    worst = np.unravel_index(errors.argmax(), errors.shape)
    return ValidationReport(
        fingerprint=emulator.fingerprint,
        points=errors.size,
        max_error=float(errors[worst]),
        worst_eccentricity=float(e[worst[1]]),
        worst_phase=float(phase[worst]),
        max_phase_gradient_error=float(by_phase.max()),
        max_eccentricity_gradient_error=float(by_e.max()),
        phases=(np.arange(_MAP_PHASES) + 0.5) / _MAP_PHASES - 0.5,
        eccentricities=e,
        errors=error_map,
    )


def _largest(errors: NDArray) -> float:
    return float(errors.max()) if np.isfinite(errors).all() else math.inf


@jax.jit
def _shape(model: ForwardModel, phase: Array, e: Array) -> tuple[Array, Array]:
    return model.shape(phase, model.prepare(e))


def _curve_and_slopes(model: ForwardModel, phase: Array, e: Array) -> tuple[Array, Array, Array]:
    """w = exp(if) + e, ∂w/∂M and ∂w/∂e. As v/K = Re[exp(iω) w], the modulus of an error is its worst case over ω."""
    cos_f, sin_f = _shape(model, phase, e)
    by_mean_anomaly, by_e = true_anomaly_slopes(cos_f, sin_f, e)
    direction = cos_f + 1j * sin_f
    return direction + e, 1j * direction * by_mean_anomaly, 1j * direction * by_e + 1


@jax.jit
def _errors(emulator: Emulator, phase: Array, e: Array) -> tuple[Array, Array, Array]:
    (curve, *slopes), (true_curve, *true_slopes) = (_curve_and_slopes(model, phase, e) for model in (emulator, EXACT))
    by_phase, by_e = (
        jnp.abs(slope - truth) / jnp.abs(truth).max(axis=0) for slope, truth in zip(slopes, true_slopes, strict=True)
    )
    return jnp.abs(curve - true_curve), by_phase, by_e
