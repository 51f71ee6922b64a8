"""Starting values for the optimiser: for no planet, for one more, and for one fewer."""

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import Orbits, Parameters, join
from fit.model.scalars import Scalars
from fit.model.velocities import PointFit
from fit.search.binary import binary_starts
from fit.search.candidates import (
    Candidates,
    find_candidates,
    from_ephemeris,
    long_period_candidates,
)
from fit.search.modes import MAX_MODES
from fit.search.scan import Scanner
from fit.stats.quantiles import median
from fit.stats.scatter import MAD_TO_SD


def without_planets(family: ModelFamily) -> tuple[Parameters, PointFit]:
    """For `family`, with jitters from the rms and the median deviation; and a guide that discounts wild points."""
    data, errors, index = family.velocities.data, family.observations.error, family.observations.instrument_index
    residual, jitter = np.asarray(data.velocity[: len(errors), 0]), np.ones((len(data.medians), 2))
    for j in range(len(family.priors.jitters)):
        deviation, typical = np.abs(residual[index == j]), median(errors[index == j])
        scatter = np.array([MAD_TO_SD * median(deviation), np.sqrt(np.mean(deviation**2))])
        jitter[j] = np.sqrt(np.maximum(scatter**2 - typical**2, 0.25 * typical**2))
    layout = family.layout(ModelKey(0, family.trends[0]))
    starts = layout.start().take([0, 0]).set(**dict.fromkeys(family.velocities.jitters, jitter))
    variance = errors**2 + jitter[index, 0] ** 2
    guide = PointFit(starts.take([0]), residual, variance, 1.0 * (residual**2 < 25 * variance))
    spread = [
        _spread(guide.parameters, block, row)
        for block in layout
        if isinstance(block, Scalars)
        for row in block.multimodal
        if not block.listed[row].fixed
    ]
    return join([starts, *spread]), guide


def _spread(start: Parameters, block: Scalars, row: int) -> Parameters:
    """Copies of a start, across the prior of one row."""
    many = start.take(np.zeros(8, dtype=int))
    values = np.array(many[block.name])
    values[row] = block.listed[row].quantile(np.linspace(0.1, 0.9, 8))
    return many.set(**{block.name: values})


def with_planet(family: ModelFamily, base: PointFit, slot: int, trend: bool, rng: np.random.Generator) -> Parameters:
    """`base`, a fit from `family`, with a candidate inserted as planet number `slot` in each lane.

    The scan for them lets the `trend` adjust, if that is true, and draws shapes from `rng`.
    """
    if family.is_binary(slot):
        return binary_starts(family, base.parameters, rng)
    planet = family.priors.planets(slot + 1)[slot]
    weightings = [base.weights]
    # What the present model calls outliers may be the periastron of the next planet.
    if np.sum((base.inlier < 0.5) * base.residual**2 / base.variance) > max(0.5 * len(family.time), 30):
        weightings.append(1 / base.variance)
    starts = []
    for weights in weightings:
        scan = Scanner(family, base, trend, weights)
        if planet.ephemeris is None:
            found = find_candidates(scan, planet, weights * base.residual**2, rng, MAX_MODES // len(weightings))
        else:
            found = from_ephemeris(scan, planet, rng)
        starts.append(_insert(family, base.parameters, slot, found))
    return join(starts)


def instead_of_trend(family: ModelFamily, base: PointFit) -> Parameters:
    """`base`, a fit from `family`, with a long orbit in place of its trend."""
    slot = len(base.parameters.orbits.e)
    found = long_period_candidates(Scanner(family, base, False, base.weights), family.priors.planets(slot + 1)[slot])
    return _insert(family, base.parameters.set(trend=np.zeros((1, 1))), slot, found)


def as_resonant_pairs(family: ModelFamily, base: Parameters) -> list[Parameters]:
    """To first order, an eccentric orbit is a circular one with a second planet at half the period.

    These are the starts that take each orbit of `base`, a fit from `family`, for such a pair.
    """
    pairs = []
    for n in range(len(family.priors.known), len(base.orbits.e)):
        frequency, anomaly, e, k_cos, k_sin = (value[n : n + 1] for value in base.orbits)
        if 0.03 < e.item() < 0.7:
            rounder = np.array(base.orbits.e)
            rounder[n] *= 0.3
            inner = Orbits(2 * frequency, 2 * anomaly, 0 * e, 0.7 * e * k_cos, 0.7 * e * k_sin)
            outer = base.set(orbits=base.orbits._replace(e=rounder))
            pairs.append(_insert(family, outer, len(rounder), Candidates(inner, np.ones(1))))
    return pairs


def without_planet(family: ModelFamily, full: PointFit, slot: int) -> PointFit:
    """`full`, a fit from `family`, with the planet in `slot` back in the residuals and the noise raised to match."""
    orbits = full.parameters.orbits
    curve = np.asarray(family.velocities.keplerians.velocity(orbits.select([slot]), family.epochs.time))[:, 0]
    rest = orbits.select(np.arange(len(orbits.e)) != slot)
    parameters = full.parameters.set(orbits=rest, jitter=np.sqrt(full.parameters["jitter"] ** 2 + curve.var()))
    return PointFit(parameters, full.residual + curve, full.variance + curve.var(), full.inlier)


def _insert(family: ModelFamily, base: Parameters, slot: int, found: Candidates) -> Parameters:
    many = base.take(np.zeros(len(found.noise), dtype=int))
    orbits = Orbits(*(np.insert(old, slot, new[0], axis=0) for old, new in zip(many.orbits, found.orbits, strict=True)))
    error = family.velocities.data.averaging @ family.velocities.data.variance + 1e-300
    jitter = np.sqrt(np.maximum((many["jitter"] ** 2 + error) * found.noise - error, 0.25 * error))
    return many.set(orbits=orbits, jitter=jitter)
