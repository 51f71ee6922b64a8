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
from fit.model.layout import Block, Guide, Layout, Transform
from fit.model.parameters import TURN
from fit.model.scalars import ZERO, Scalars
from fit.sample.routes import Inference
from fit.spec.priors import Prior
from fit.summary.flags import Finding

_ISOTROPIC, _ANY_NODE = Prior.of("uniform", low=-1, high=1), Prior.of("uniform", low=0, high=TURN)
_DARK, _LUMINOUS = Prior.of("fixed", value=1), Prior.of("uniform", low=0, high=1)


@dataclass(frozen=True)
class _Nodes(Scalars):
    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        pairs = zip(self.listed, guide.parameters[self.name][:, 0], strict=True)
        rows = [
            bijectors.fixed(0) if prior.fixed else bijectors.periodic(float(centre), TURN, guide.for_sampling)
            for prior, centre in pairs
        ]
        return rows, Transform()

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

    def shares(self, planets: int) -> list[Prior]:
        """Of each of so many `planets`' pull, that Gaia's photocentre follows. One that transits is left out."""
        return [
            ZERO if planet.incl_deg else _LUMINOUS if slot == self.luminous else _DARK
            for slot, planet in enumerate(self.priors.planets(planets))
        ]

    def sky_layout(self, planets: int) -> Layout:
        """What the positions add to the model with so many `planets`."""
        priors, blocks = self.star.priors, list[Block]()
        if priors.imaged:
            assert priors.mass is not None
            seen, blocks = [True], [Scalars("parallax", priors.parallax), Scalars("mass", priors.mass)]
        else:
            seen = [share != ZERO for share in self.shares(planets)]
            deviates = [STANDARD if used else ZERO for used in self.term.positions.used]
            blocks = [Scalars(SHARE, self.shares(planets)), Scalars(DEVIATES, deviates)]
        incl = Scalars("cos_incl", [_ISOTROPIC if each else ZERO for each in seen])
        node = _Nodes("node", [_ANY_NODE if each else ZERO for each in seen])
        return Layout((incl, node, Scalars(JITTER, priors.jitter, scale=priors.spread), *blocks))

    def layout(self, key: ModelKey) -> Layout:
        return Layout((*super().layout(key), *self.sky_layout(key.planets)))


class Joint(NamedTuple):
    family: JointFamily
    inference: Inference  # its search is as the velocities' summary takes it, with no term for the positions
    findings: tuple[Finding, ...] = ()


def _fields(family: ModelFamily) -> dict:
    return {item.name: getattr(family, item.name) for item in fields(ModelFamily)}
