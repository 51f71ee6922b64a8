"""The orbit of an imaged companion, from its positions alone."""

from dataclasses import replace

import numpy as np

from fit.astrometry.positions import JITTER, Scatter, first_scatter
from fit.astrometry.posterior import SkyStar, scales_about
from fit.astrometry.sampling import SkyDraws, draw, from_the_prior
from fit.astrometry.search import exceeds, solve, with_orbit, with_the_rest
from fit.astrometry.tempering import ROUNDS, SkyProposal
from fit.model.parameters import join
from fit.sample.sparse.smc import temper
from fit.spec.priors import Prior

_IMAGED_ESS = 8000  # holds the error of P(eccentric) near 0.005
_FEWEST_FOR_SCAN = 10  # rows
_REJECTED = 0.005  # the chance of so high a χ², below which the errors of images are not believed


def draw_imaged(star: SkyStar, rng: np.random.Generator, aim: float = _IMAGED_ESS) -> tuple[SkyStar, SkyDraws]:
    """The orbit of the imaged companion of `star`, from `rng`; and the star, with a jitter if its errors need one.

    Draws from the prior are worth about `aim` independent ones.
    """
    draws = _draw_imaged(star, aim, rng)
    if trusts_errors(star) and errors_are_rejected(star, np.asarray(draws.checked()[0].residual)):
        star = with_jitter(star)
        draws = _draw_imaged(star, aim, rng)
    return star, draws


def trusts_errors(star: SkyStar) -> bool:
    """Whether the images of `star` have no jitter, and only by default."""
    return star.priors.jitter.fixed and star.settings.priors.astrometric_jitter is None


def errors_are_rejected(star: SkyStar, residual: np.ndarray) -> bool:
    """Whether the draws that leave each `residual` (row, draw) fit `star` too badly for its stated errors."""
    from scipy.special import chdtrc

    variance = star.rows.variance
    # Averaged over the posterior, χ² has as many degrees of freedom as there are rows.
    return bool(chdtrc(len(variance), np.median((1 / variance) @ residual[: len(variance)] ** 2)) < _REJECTED)


def with_jitter(star: SkyStar) -> SkyStar:
    """`star`, whose images have a jitter."""
    jitter = Prior.of("lomax", knee=2 * float(np.median(star.rows.variance)) ** 0.5, high=star.priors.spread)
    return replace(star, priors=replace(star.priors, jitter=jitter))


def _draw_imaged(star: SkyStar, aim: float, rng: np.random.Generator) -> SkyDraws:
    scatter = first_scatter(star.rows, star.priors, False)
    found = with_orbit(star, False, -np.inf, rng) if len(star.rows.time) >= _FEWEST_FOR_SCAN else None
    cycles = found is not None and found.peaks.orbits.frequency[0, 0] * star.baseline > 1
    if found and cycles:
        return draw(found, rng) if not found.diffuse else draw(found, rng, from_the_prior(found.proposal(), aim, rng))
    # An arc has separate solutions, nearer and further than the star, of which the scan may see only one.
    scatter = found.posterior.scatter if found else scatter
    model = star.model(scatter, False, scales_about(star.priors.spread / 1.5, 2.5))
    proposal = SkyProposal(star, model, None, np.zeros(0))
    if found and not found.diffuse:
        glance = temper(proposal, *ROUNDS[1], rng)
        if not exceeds(glance.evidence, found.in_modes) and not (sampled := draw(found, rng)).doubt:
            return sampled
    tempered = from_the_prior(proposal, aim, rng)
    if found is None and not tempered.doubt:
        return tempered
    if found is None or tempered.doubt:
        starts = join([tempered.parameters.take(slice(16)), *([found.peaks] if found else [])])
        scatter = Scatter(float(np.median(starts[JITTER])), scatter.inlier)
        found = with_the_rest(solve(star, False, starts, scatter, rng), rng)
    return draw(replace(found, narrow=False), rng, tempered)
