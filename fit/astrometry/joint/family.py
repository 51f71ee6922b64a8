"""The velocities' models, with the parameters that positions add to them."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from fit.astrometry.joint.terms import SHARE, SkyTerm
from fit.astrometry.model import DEVIATES
from fit.astrometry.positions import JITTER
from fit.astrometry.posterior import STANDARD, SkyStar
from fit.model import bijectors
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.layout import Guide, Layout, Transform
from fit.model.parameters import TURN
from fit.model.scalars import ZERO, Scalars
from fit.model.star_priors import Planet
from fit.sample.routes import Inference
from fit.spec.priors import Prior
from fit.summary.flags import Finding

_ISOTROPIC, _ANY_NODE = Prior.of("uniform", low=-1, high=1), Prior.of("uniform", low=0, high=TURN)
_DARK, _LUMINOUS = Prior.of("fixed", value=1), Prior.of("uniform", low=0, high=1)
_SHARPEST = 1e-4


@dataclass(frozen=True)
class _Nodes(Scalars):
    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        centres = np.ravel(guide.parameters[self.name]).tolist()
        return [bijectors.periodic(centre, TURN, guide.for_sampling) for centre in centres], Transform()

    def monitored(self, value: np.ndarray) -> np.ndarray:
        return np.concatenate([np.cos(value), np.sin(value)])


@dataclass(frozen=True, kw_only=True)
class JointFamily(ModelFamily):
    star: SkyStar
    luminous: int | None  # the slot of a companion that shines

    @classmethod
    def of_both(
        cls, velocities: ModelFamily, star: SkyStar, term: SkyTerm, luminous: int | None = None
    ) -> "JointFamily":
        """The models of `velocities`, with this `term` for the positions of `star`. One slot may be `luminous`."""
        both = replace(velocities, likelihood=replace(velocities.likelihood, others=(term,)))
        return cls(**_fields(both), star=star, luminous=luminous)

    @property
    def term(self) -> SkyTerm:
        (term,) = self.likelihood.others
        assert isinstance(term, SkyTerm)
        return term

    def without_positions(self) -> ModelFamily:
        return replace(ModelFamily(**_fields(self)), likelihood=replace(self.likelihood, others=()))

    def sky_layout(self, planets: int) -> Layout:
        """What the positions add to the model with so many `planets`."""
        priors, orbits = self.star.priors, self.priors.planets(planets)
        if priors.imaged:
            assert priors.mass is not None
            orbits, own = orbits[:1], [Scalars("parallax", priors.parallax), Scalars("mass", priors.mass)]
        else:
            shares = [_LUMINOUS if slot == self.luminous else _DARK for slot in range(planets)]
            deviates = [STANDARD if used else ZERO for used in self.term.positions.used]
            own = [Scalars(SHARE, shares), Scalars(DEVIATES, deviates)]
        incl, node = Scalars("cos_incl", list(map(cos_incl_prior, orbits))), _Nodes("node", [_ANY_NODE] * len(orbits))
        return Layout((incl, node, Scalars(JITTER, priors.jitter, scale=priors.spread), *own))

    def layout(self, key: ModelKey) -> Layout:
        return Layout((*super().layout(key), *self.sky_layout(key.planets)))


class Joint(NamedTuple):
    family: JointFamily
    inference: Inference  # its search is as the velocities' summary takes it, with no term for the positions
    findings: tuple[Finding, ...] = ()


def cos_incl_prior(planet: Planet) -> Prior:
    """Isotropic, unless the `planet` has an inclination from a transit."""
    if planet.incl_deg is None:
        return _ISOTROPIC
    high, middle, low = np.cos(np.radians(planet.incl_deg.quantile(np.array([0.1587, 0.5, 0.8413])))).tolist()
    return Prior.of("normal", mean=middle, sd=max((high - low) / 2, _SHARPEST), low=-1, high=1)


def beside_positions(family: ModelFamily, star: SkyStar, fastest: float) -> ModelFamily:
    """`family`, over the time that it and `star` span, with default priors that allow a K as high as `fastest`.

    Velocities that show little of an orbit have too small a range to bound its K, or their offsets.
    """
    priors, given = family.priors, family.settings.priors
    times, widest = np.r_[family.observations.time, star.rows.time], max(priors.widest, fastest)

    def widened(planet: Planet) -> Planet:
        return planet if given.k or planet.k != priors.blind.k else replace(planet, k=replace(planet.k, high=widest))

    own = (family.settings.instrument.get(name, given).offset for name in family.observations.instruments)
    offsets = tuple(
        prior if mine or given.offset else Prior.of("normal", mean=prior.arguments[0], sd=widest)
        for prior, mine in zip(priors.offsets, own, strict=True)
    )
    known, blind = tuple(map(widened, priors.known)), widened(priors.blind)
    priors = replace(priors, known=known, blind=blind, offsets=offsets, baseline=float(np.ptp(times)))
    velocities = type(family.velocities).of(family.observations, priors, family.forward)
    return replace(family, priors=priors, likelihood=replace(family.likelihood, velocities=velocities))


def _fields(family: ModelFamily) -> dict:
    return {item.name: getattr(family, item.name) for item in fields(ModelFamily)}
