"""What the posterior leaves of each epoch, and what would change if no point were discounted."""

import itertools
from dataclasses import replace

import numpy as np

from emulate import EXACT
from fit import starts
from fit.inference import Checked
from fit.keplerian import host_signal
from fit.likelihood import Parameters
from fit.modes import importance_draws
from fit.noise import Robust
from fit.posterior import Solution, Star, join, take
from fit.search import Search


def typical_fit(star: Star, draws: Checked) -> Solution:
    """Each epoch's median residual and variance, and its probability of being sound; with the draw nearest to those."""
    data, parameters, epochs = star.data.unpadded(), draws.parameters, len(star.observations)
    residual = data.velocity - host_signal(EXACT, data.time, parameters.orbits) - data.regressors @ parameters.linear
    residual -= data.member @ (draws.offset - data.zero_point)
    variance = data.variance + data.member @ parameters.jitter**2
    inlier = np.ones(epochs)
    if isinstance(data.noise, Robust):
        inlier -= data.noise.outlier_probability(residual, variance)[:epochs].mean(axis=1)
    middle, noise = np.median(residual[:epochs], axis=1), np.median(variance[:epochs], axis=1)
    nearest = ((inlier / noise) @ (residual[:epochs] - middle[:, None]) ** 2).argmin()
    typical = take(parameters, [nearest])._replace(
        jitter=np.median(parameters.jitter, axis=1, keepdims=True), gp=np.median(parameters.gp, axis=1, keepdims=True)
    )
    return Solution(typical, middle, noise, inlier)


def keeping_every_point(
    star: Star, trend: bool, typical: Solution, others: list[Parameters], rng: np.random.Generator
) -> Parameters | None:
    """Rough draws under Gaussian noise, from the modes near `typical` and `others` and a new look for each planet."""
    assert isinstance(star.data.noise, Robust)
    # A vanishing share of outliers needs no kernel of its own.
    noise = star.data.noise._replace(share=np.full_like(star.data.noise.share, 1e-20))
    trusting, member = replace(star, data=star.data._replace(noise=noise)), star.data.member[: len(star.time)]
    scatter = np.sqrt(typical.residual**2 @ member / np.maximum(member.sum(axis=0), 1))[:, None]
    start = typical.parameters._replace(jitter=np.maximum(typical.parameters.jitter, scatter))
    variance = star.observations.variance() + member @ start.jitter[:, 0] ** 2
    guide = Solution(start, typical.residual, variance, np.ones_like(variance))
    search = Search(trusting, rng)
    rests = [starts.without_planet(trusting, guide, slot) for slot in range(len(start.orbits.e))]
    afresh = {
        choice: [take(starts.with_planet(trusting, rest, n, choice, rng), slice(6)) for n, rest in enumerate(rests)]
        for choice in search.trends
    }
    search.weigh(join([start, *others, *afresh.pop(trend)]), guide, trend, list(itertools.chain(*afresh.values())))
    if not search.models:
        return None
    modes = search.best(len(start.orbits.e))
    return modes.posterior.parameters(importance_draws(modes, rng, 512))
