"""What the posterior leaves of each epoch, and what would change if no point were discounted."""

import itertools
from dataclasses import replace

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import Orbits, Parameters, join
from fit.model.velocities import PointFit
from fit.sample.checked import check_points
from fit.sample.routes import Inference
from fit.search import starts
from fit.search.greedy import try_starts
from fit.search.modes import importance_draws
from fit.search.record import SearchResult
from fit.stats.quantiles import median

_DRAWS = 512


def typical_fit(inference: Inference, leading: np.ndarray, rng: np.random.Generator) -> PointFit:
    """Each epoch's median residual and variance, and its probability of being sound; with the draw nearest to those.

    They describe the model that `inference` reports: its `leading` draws or, where a companion was sampled and is not
    detected, new ones from `rng` with no planet.
    """
    family, parameters = inference.search.family, inference.draws.parameters
    if inference.key.planets == parameters.planets:
        rows = np.flatnonzero(leading)
        parameters = parameters.take(rows[np.linspace(0, len(rows) - 1, min(len(rows), _DRAWS)).astype(int)])
    else:
        modes = inference.search.best(inference.key.planets)
        parameters = check_points(modes.posterior, importance_draws(modes, rng, _DRAWS // 2)).parameters
    term, epochs = family.velocities.exact().unpadded(), len(family.observations)
    residual, variance = map(np.asarray, term.residuals(parameters))
    inlier = 1 - term.noise.outlier_probability(residual, variance, parameters)[:epochs].mean(axis=1)
    middle, noise = median(residual[:epochs], axis=1), median(variance[:epochs], axis=1)
    nearest = ((inlier / noise) @ (residual[:epochs] - middle[:, None]) ** 2).argmin()
    of_noise = (*term.jitters, *(block.name for block in term.noise.blocks(family.priors)))
    medians = {name: median(parameters[name], axis=1)[:, None] for name in of_noise}
    return PointFit(parameters.take([nearest]).set(**medians), middle, noise, inlier)


def keeping_every_point(
    search: SearchResult, key: ModelKey, typical: PointFit, rng: np.random.Generator
) -> Orbits | None:
    """Rough draws from `rng` of the orbits with no point discounted, under either choice of trend.

    They set out from the `typical` fit of the model `key`, its modes in `search`, and a new look for each planet.
    """
    family = _without_outliers(search.family)
    member = np.asarray(family.velocities.data.member[: len(family.time)])
    scatter = np.sqrt(typical.residual**2 @ member / np.maximum(member.sum(axis=0), 1))[:, None]
    jitters = {name: np.maximum(typical.parameters[name], scatter) for name in family.velocities.jitters}
    start = typical.parameters.set(**jitters)
    variance = np.asarray(family.velocities.variance(start))[: len(member), 0]
    guide = PointFit(start, typical.residual, variance, np.ones_like(variance))
    rests = [starts.without_planet(family, guide, slot) for slot in range(key.planets)]
    afresh: dict[bool, list[Parameters]] = {
        trend: [starts.with_planet(family, rest, slot, trend, rng).take(slice(6)) for slot, rest in enumerate(rests)]
        for trend in family.trends
    }
    known = [search.modes[key].parameters.take(slice(4))] if key in search.modes else []
    fresh = join([start, *known, *afresh.pop(key.trend)])
    result = try_starts(SearchResult(family), fresh, guide, key.trend, rng, list(itertools.chain(*afresh.values())))
    if not result.modes:
        return None
    modes = result.best(key.planets)
    return modes.posterior.parameters(importance_draws(modes, rng, _DRAWS)).orbits.by_period()


def _without_outliers(family: ModelFamily) -> ModelFamily:
    velocities = replace(family.velocities, noise=family.velocities.noise.without_outliers())
    return replace(family, likelihood=replace(family.likelihood, velocities=velocities))
