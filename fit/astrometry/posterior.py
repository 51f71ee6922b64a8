"""A star's astrometry, and each of its models as a sampler's target."""

import math
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from emulate import EXACT, ForwardModel
from fit.astrometry.model import CONSTANTS, DEVIATES, Completed, SkyModel
from fit.astrometry.positions import JITTER, Positions, Scatter
from fit.astrometry.priors import SkyPriors, sky_priors
from fit.astrometry.projections import Projections
from fit.astrometry.sizes import SizePrior, size_of
from fit.model import bijectors
from fit.model.coordinates import Coordinates
from fit.model.key import ModelKey
from fit.model.layout import Block, Guide, Layout, Transform
from fit.model.parameters import Parameters
from fit.model.planets import Planets
from fit.model.scalars import ZERO, Scalars
from fit.runtime.arrays import Array
from fit.runtime.target import Target
from fit.settings import Settings, StarFacts
from fit.spec.astrometry import Astrometry
from fit.spec.prior_groups import PlanetPriors
from fit.spec.priors import Prior

STANDARD = Prior.of("normal", mean=0, sd=1)
_AT_ONCE = 512  # lanes on the host, which stay in the processor's cache


@dataclass(frozen=True)
class SkyStar:
    """What the models of one star share. In a `ModelKey`, the trend is the acceleration."""

    rows: Projections
    priors: SkyPriors
    settings: Settings
    forward: ForwardModel
    reference_time: float

    @classmethod
    def of(cls, astrometry: Astrometry, settings: Settings, facts: StarFacts, own: PlanetPriors) -> "SkyStar":
        """For `astrometry` on the exact model, under `settings`, `facts` and the orbit's `own` priors."""
        astrometry.require_fittable()
        rows = Projections.of(astrometry)
        priors = sky_priors(astrometry, rows, settings, facts, own)
        return cls(rows, priors, settings, EXACT, float(np.median(rows.time)))

    def stored(self) -> dict[str, Any]:
        """Its part of `StarFit.priors`."""
        return {"astrometry": self.priors.stored() | {"epoch": self.rows.epoch, "robust": self.robust}}

    @property
    def baseline(self) -> float:
        return max(float(np.ptp(self.rows.time)), 1.0)

    @property
    def robust(self) -> bool:
        """A few images cannot say which of them is wrong."""
        return self.settings.likelihood == "robust" and not self.priors.imaged

    def positions(self, scatter: Scatter, accelerated: bool) -> Positions:
        """Weighted by this `scatter`, for a star that is `accelerated` or not."""
        return Positions.of(self.rows, self.priors, scatter, accelerated, self.robust, self.reference_time)

    def model(self, scatter: Scatter, accelerated: bool, scales: Prior, size: SizePrior | None = None) -> SkyModel:
        """`scatter` and `accelerated` are as for `positions`, and `scales` and any `size` as for `SkyModel`."""
        return SkyModel.of(self.positions(scatter, accelerated), self.forward, size or size_of(self.priors), scales)


def scales_about(scale: float, factor: float) -> Prior:
    """A prior for the conditional's scale that spreads by this `factor` about `scale`. The weight divides it out."""
    return Prior.of("lognormal", mean=math.log(scale), sd=math.log(factor))


class _Shape(Planets):
    """The plane of e has minus the mean anomaly as its angle, since λ is among the linear terms."""

    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        rows, transform = super().coordinates(guide)
        return [bijectors.fixed(0.0) if n == 1 else row for n, row in enumerate(rows)], transform


class SkyPosterior:
    """One model, in coordinates that suit the posterior near one fit.

    Args:
        star: Its data and priors.
        accelerated: Whether the model has an acceleration.
        near: That fit. The model has an orbit if it has.
        scatter: What it leaves.
        for_sampling: False for the optimiser, which holds the linear terms at their best and has no spike at e = 0.
    """

    def __init__(
        self, star: SkyStar, accelerated: bool, near: Parameters, scatter: Scatter, for_sampling: bool = True
    ) -> None:
        self.star, self.key, self.scatter = star, ModelKey(near.planets, accelerated), scatter
        scale = float(near.orbits.k[0, 0]) if near.planets else 1.0
        scales = scales_about(scale, 5.0)
        self.model = star.model(scatter, accelerated, scales)
        positions, priors = self.model.positions, star.priors
        free = [*positions.used, *[True] * (CONSTANTS * near.planets)]
        blocks: list[Block] = [
            _Shape((replace(priors.orbit, k=scales),) * near.planets, star.reference_time, star.baseline, 1e4 * scale),
            Scalars(JITTER, priors.jitter, scale=priors.spread),
            Scalars("parallax", priors.parallax),
            Scalars(DEVIATES, [STANDARD if used and for_sampling else ZERO for used in free]),
        ]
        if not near.planets and priors.jitter.fixed:  # the optimiser needs something to move
            blocks[-1] = Scalars(DEVIATES, [STANDARD if used else ZERO for used in free])
        guide = Guide(near, 2 * math.sqrt(2 / positions.weights.sum()), for_sampling)
        self.coordinates = Coordinates.around(Layout(tuple(blocks)), guide)
        cost = len(positions.time) / 32 * (0.5 + 1.5 * near.planets)
        self.target = Target(_log_density, (self.model, self.coordinates), self.coordinates.free, cost, plain=True)

    @property
    def reach(self) -> np.ndarray:
        return np.asarray(self.coordinates.rows.reach)[self.coordinates.free, 0]

    def points(self, parameters: Parameters) -> np.ndarray:
        """(points, dimension) for `parameters`, with the linear terms at their best."""
        deviates = np.zeros((self.model.positions.terms + CONSTANTS * parameters.planets, parameters.lanes))
        return self.coordinates.encode(parameters.set(**{DEVIATES: deviates}))[self.coordinates.free].T

    def decode(self, points: np.ndarray) -> tuple[Parameters, Array]:
        """The parameters of `points`, and their log prior density in these coordinates."""
        return self.coordinates.decode_free(points)

    def exact_log_density(self, points: np.ndarray) -> np.ndarray:
        """The target's value at `points` under the exact model, with no kernel to compile."""
        parameters, log_prior = self.decode(points)
        total = log_prior + complete_on_host(self.model.exact(), parameters).log_weight
        return np.nan_to_num(total, nan=-np.inf, neginf=-np.inf)

    def monitor(self, points: np.ndarray) -> np.ndarray:
        """(points, quantity): what must converge among `points`."""
        parameters = self.decode(points)[0]
        rows = monitored(parameters, complete_on_host(self.model, parameters))
        return rows[np.ptp(rows, axis=1) > 1e-12 * np.abs(rows).max(axis=1)].T


def monitored(parameters: Parameters, completed: Completed) -> np.ndarray:
    """(quantity, lane): what is reported of `parameters` once `completed`, free of wrapping."""
    rows = [parameters[JITTER], completed.star[4:]]
    if (orbit := completed.orbit) is not None:
        rows += [parameters.orbits.frequency, parameters.orbits.e, orbit.axis, orbit.cos_incl, *orbit]
    return np.vstack(rows)


def complete_on_host(model: SkyModel, parameters: Parameters) -> Completed:
    """`model.complete`, for any number of lanes of `parameters`."""
    starts = range(0, parameters.lanes, _AT_ONCE)
    with np.errstate(all="ignore"):
        parts = [model.complete(parameters.take(slice(start, start + _AT_ONCE))) for start in starts]
    return jax.tree.map(lambda *values: np.concatenate(values, axis=-1), *parts)


def _log_density(arguments: tuple[SkyModel, Coordinates], x: jax.Array) -> Array:
    model, coordinates = arguments
    parameters, log_prior = coordinates.decode(x)
    return log_prior + model.complete(parameters).log_weight
