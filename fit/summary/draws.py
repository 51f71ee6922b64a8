"""From a sampler's parameters to the draws that astronomers quote."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.star_priors import Planet
from fit.sample.checked import CheckedDraws
from fit.settings import StarFacts
from fit.summary import masses
from fit.summary.binary import Naming
from fit.summary.period_modes import period_modes, period_probabilities
from fit.summary.transits import transit_draws


@dataclass(frozen=True)
class Draws:
    """Each of the values is (draw, ...), with planets by period. So are the other fields."""

    DERIVED: ClassVar = ("msini_mjup", "a_au", "incl_deg", "radius_rearth", "mass_mearth", "density_gcm3")
    PER_PLANET: ClassVar = ("period", "k", "e", "omega", "tp", "tc", *DERIVED)

    values: Mapping[str, np.ndarray]
    leading: Mapping[str, np.ndarray]  # those of the most probable set of periods
    planets: tuple[Planet, ...]  # their priors
    known: tuple[bool, ...]  # whether the user described each
    period_probabilities: np.ndarray
    priors: dict[str, Any]  # all of them, as they are stored
    period_share: float = 1.0  # of the draws that have the leading periods
    naming: Naming | None = None  # of a double-lined binary's stars

    @classmethod
    def of(cls, family: ModelFamily, checked: CheckedDraws, facts: StarFacts, p_trend: float) -> "Draws":
        """From `checked` draws of a model of `family`, in which a trend had the prior probability `p_trend`.

        `facts` may have the star's mass.
        """
        orbits = checked.parameters.orbits
        cycles = np.asarray(orbits.by_period().frequency).T * family.baseline
        mode = by_period = period_modes(cycles)
        naming = Naming.of(family, checked.parameters) if family.double_lined and len(orbits.e) else None
        if naming:
            mode = naming.split(mode)
        slots = _commonest(np.argsort(-orbits.frequency, axis=0).T[mode == 0])
        planets = tuple(family.priors.planets(len(slots))[slot] for slot in slots)
        ordered = replace(family, priors=replace(family.priors, known=planets, p_trend=p_trend, padded=False))
        layout = ordered.layout(ModelKey(len(slots), p_trend > 0))
        values = layout.to_named(checked.parameters.set(orbits=orbits.select(slots)), mode == 0)
        values |= {"mode": mode, "log_likelihood": checked.log_likelihood, "delta_lnl": checked.delta}
        values["log_prior"] = np.asarray(layout.log_prior(layout.columns(values)[0]))
        if naming:
            values["k2"] = values["k"][:, 0] / values["q"]
        values |= (transits := transit_draws(planets, prior_places(values)))
        if family.observations.unit == "m/s" and facts.mass is not None:
            elements = values["period"], values["k"], values["e"]
            values |= masses.companions(*elements, facts.mass, facts.mass_error, values.get("q"), **transits)
        return cls(
            values,
            {name: column[mode == 0] for name, column in values.items()},
            planets,
            tuple(slot < len(family.priors.known) and not family.is_binary(slot) for slot in slots),
            period_probabilities(cycles, mode),
            layout.stored() | family.priors.described(),
            float(np.mean(by_period == by_period[mode.argmin()])),
            naming,
        )


def prior_places(values: Mapping[str, np.ndarray]) -> np.ndarray:
    """(draw, planet): the place among the planets' priors of each orbit in `values`."""
    shape = values["period"].shape
    return values.get("prior_index", np.broadcast_to(np.arange(shape[1]), shape))


def _commonest(rows: np.ndarray) -> list[int]:
    codes = rows @ len(rows.T) ** np.arange(len(rows.T))
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return rows[first[counts.argmax()]].tolist()
