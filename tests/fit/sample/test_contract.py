"""What every sampler promises. A high `cost` holds each to its smallest budget."""

import numpy as np
import pytest
from scipy import stats

from fit.sample import get_sampler
from fit.sample.base import MAX_RHAT, MIN_ESS
from fit.settings import SAMPLERS

pytestmark = pytest.mark.parametrize("name", SAMPLERS)


def trusted(name, problem):
    samples = get_sampler(name)(problem, np.random.default_rng(0))
    assert samples.doubt is None
    chains, draws, dimension = samples.points.shape
    assert chains * draws >= problem.draws
    assert dimension == problem.target.dimension
    assert samples.ess >= MIN_ESS
    assert samples.rhat is None or samples.rhat <= MAX_RHAT
    assert np.isfinite(list(samples.diagnostics.values())).all()
    return samples


def distance(values, cdf=stats.norm.cdf):
    """Kolmogorov's. For MIN_ESS independent draws it exceeds 0.08 one time in a hundred."""
    return stats.kstest(values, cdf).statistic


@pytest.mark.parametrize("target", ["line", "correlated", "curved"])
def test_draws_follow_a_known_distribution_from_a_rough_start(name, known, target):
    _, z = known[target].whiten(trusted(name, known[target].problem()).points)
    assert max(distance(column) for column in z.T) < 0.08
    np.testing.assert_allclose(z.T @ z / len(z), np.eye(z.shape[1]), atol=0.17)


def test_far_apart_modes_get_their_true_weights(name, known):
    labels, z = known["two modes"].whiten(trusted(name, known["two modes"].problem(cost=100)).points)
    assert labels.mean() == pytest.approx(0.3, abs=0.05)
    np.testing.assert_allclose(z[labels == 1].std(axis=0), 1, atol=0.15)


def test_no_draw_is_impossible(name, known):
    """Doubt is allowed here, since to HMC a path that hits the wall has diverged."""
    _, z = known["walled"].whiten(get_sampler(name)(known["walled"].problem(cost=100), np.random.default_rng(0)).points)
    assert z[:, 0].min() > -1
    assert distance(z[:, 0], stats.truncnorm(-1, np.inf).cdf) < 0.08


def test_a_target_beyond_reach_is_doubted(name, known):
    assert get_sampler(name)(known["hairpin"].problem(cost=100), np.random.default_rng(0)).doubt


def test_returns_the_draws_asked_for_and_the_seed_decides_them(name, known):
    problem = known["line"].problem(cost=100, draws=4500)
    first = trusted(name, problem).points
    np.testing.assert_array_equal(first, get_sampler(name)(problem, np.random.default_rng(0)).points)
