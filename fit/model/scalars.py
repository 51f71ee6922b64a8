"""The usual block: some numbers, each with a prior of its own."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.model import bijectors
from fit.model.layout import Block, Guide, Named, Transform, Variable
from fit.model.parameters import Parameters
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior

ZERO = Prior.of("fixed", value=0)
_NEGLIGIBLE_NOISE = 0.12  # of the scatter: an amplitude is logarithmic only below this


@dataclass(frozen=True)
class Scalars(Block):
    """A block of parameters for a `Signal`, a noise model or a `Term`. Its value is an array (row, lane).

    Args:
        name: Of the value in the parameters, and of the draws.
        priors: One prior, whose draws are (chain, draw); or one for each row, whose draws are (chain, draw, row).
        labels: If given, each row's draws stand apart under its label.
        scale: A positive parameter is sampled in its logarithm below this. By default, everywhere.
        padding: Rows of zeros added, so that stars with different numbers of rows share a kernel.
        multimodal: Rows for which the search should set out from several values, such as a period.
        in_quadrature: Rows that are amplitudes of noise in the velocities. Where one can stand in for another, the
            posterior has a sharp corner in their logarithms, so they are sampled as they are.
    """

    name: str
    priors: Prior | Sequence[Prior]
    _: KW_ONLY
    labels: tuple[str, ...] = ()
    scale: float | None = None
    padding: int = 0
    multimodal: tuple[int, ...] = ()
    in_quadrature: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if any(prior.family == "beta" for prior in self.listed):
            raise InputError(f"{self.name}: beta is for e only")

    @property
    def listed(self) -> list[Prior]:
        return [self.priors] if isinstance(self.priors, Prior) else list(self.priors)

    @property
    def padded(self) -> list[Prior]:
        return self.listed + [ZERO] * self.padding

    def variables(self) -> list[Variable]:
        return [Variable(prior) for prior in self.padded]

    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        rows = [self._bijector(prior) for prior in self.padded]
        for row in self.in_quadrature if guide.for_sampling and guide.scatter else ():
            width = _NEGLIGIBLE_NOISE * max(guide.scatter or 0.0, float(guide.parameters[self.name][row, 0]))
            rows[row] = bijectors.positive(self.listed[row], width)._replace(reach=4.0)
        return rows, Transform()

    def start(self) -> np.ndarray:
        return np.array([prior.quantile(0.5) for prior in self.padded], dtype=float)[:, None]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        if self.labels:
            return dict.fromkeys(self.labels, ())
        return {self.name: () if isinstance(self.priors, Prior) else (len(self.priors),)}

    def defaults(self) -> dict[str, np.ndarray]:
        return {
            name: np.array([[prior.low] for prior in priors])
            for name, priors in self._priors_by_name().items()
            if all(prior.fixed for prior in priors)
        }

    def to_named(self, parameters: Parameters, leading: np.ndarray) -> dict[str, np.ndarray]:
        rows = np.asarray(parameters[self.name][: len(self.listed)])
        if self.labels:
            return dict(zip(self.labels, rows, strict=True))
        return {self.name: rows[0] if isinstance(self.priors, Prior) else rows.T}

    def from_named(self, named: Named) -> dict[str, Any]:
        rows = [named[name] for name in self.shapes()]
        xp = namespace(*rows)
        return {self.name: xp.concat([*rows, xp.zeros((self.padding, rows[0].shape[1]))])}

    def log_prior(self, named: Named) -> Array:
        first, *rest = (
            log_density(prior, values)
            for name, priors in self._priors_by_name().items()
            for prior, values in zip(priors, named[name], strict=True)
        )
        return sum(rest, first)

    def stored(self) -> dict[str, Any]:
        specs = [prior.spec() for prior in self.listed]
        return {self.name: specs[0] if isinstance(self.priors, Prior) else specs}

    def _priors_by_name(self) -> dict[str, list[Prior]]:
        if self.labels:
            return {label: [prior] for label, prior in zip(self.labels, self.listed, strict=True)}
        return {self.name: self.listed}

    def _bijector(self, prior: Prior) -> bijectors.Row:
        if prior.fixed or prior.low < 0:
            return bijectors.signed(prior)
        return bijectors.positive(prior, self.scale or 100 * float(prior.quantile(0.99)))


@dataclass(frozen=True)
class OptionalScalar(Scalars):
    """A signed number that is in the model with this `probability`, and otherwise exactly zero.

    The two cases are sampled apart and then mixed, so the probability matters only to the draws' log prior.
    """

    probability: float = 1.0

    def defaults(self) -> dict[str, np.ndarray]:
        return {self.name: np.zeros((1, 1))} if self.probability < 1 else super().defaults()

    def log_prior(self, named: Named) -> Array:
        if not 0 < self.probability < 1:
            return super().log_prior(named)
        (values,), present = named[self.name], super().log_prior(named) + math.log(self.probability)
        return namespace(values).where(values == 0, math.log1p(-self.probability), present)

    def stored(self) -> dict[str, Any]:
        return super().stored() | {f"p_{self.name}": self.probability}

    def _bijector(self, prior: Prior) -> bijectors.Row:
        return bijectors.signed(prior)


def log_density(prior: Prior, values: Array) -> Array:
    """`prior.log_density` of `values`, with a finite gradient in JAX. A fixed value has probability one."""
    xp = namespace(values)
    if prior.fixed:
        return xp.where(xp.abs(values - prior.low) <= 1e-9 * (1 + abs(prior.low)), 0.0, -np.inf)
    terms, inside = prior.terms(), (values >= prior.low) & (values <= prior.high)
    values = xp.where(inside, values, float(prior.quantile(0.5)))
    with np.errstate(divide="ignore", invalid="ignore"):
        density = terms.log_density(values) + (terms.tail * xp.log1p(-values) if terms.tail else 0.0)
    return xp.where(inside, density, -np.inf)
