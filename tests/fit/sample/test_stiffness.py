"""The metric that follows gradients, on targets with known answers."""

from dataclasses import replace

import numpy as np
from scipy import stats

from fit.sample import hmc
from fit.sample.hamiltonian import State
from fit.sample.stiffness import fit_metric, walked


def exact_draws(known, rng, count):
    (mean,), (root,) = known.truth.means, known.truth.roots
    return mean + rng.standard_normal((count, len(mean))) @ root.T


def test_a_gaussian_keeps_its_covariance_and_needs_no_walk(known):
    gaussian = known["correlated"]
    metric = fit_metric(gaussian.target(), gaussian.truth, exact_draws(gaussian, np.random.default_rng(0), 768))
    white = np.linalg.solve(gaussian.truth.roots[0], metric.roots[0])
    np.testing.assert_allclose(white @ white.T, np.eye(7), atol=1e-8)
    assert metric.walk is None


def test_strides_follow_the_gradients_where_the_covariance_is_far_wider(known):
    gaussian, widening = known["correlated"], np.where(np.arange(7) == 2, 20.0, 1.0)
    wide = replace(gaussian.truth, roots=gaussian.truth.roots * widening)
    metric = fit_metric(gaussian.target(), wide, exact_draws(gaussian, np.random.default_rng(1), 768))
    strides, walk = (np.linalg.solve(gaussian.truth.roots[0], each) for each in (metric.roots[0], metric.walk))
    assert np.linalg.svd(strides)[1].max() < 2 and np.linalg.svd(strides)[1].min() > 0.9
    assert abs(walk[2]) > 20 > 50 * np.abs(np.delete(walk, 2)).max()


def test_a_walk_moves_chains_and_keeps_their_distribution(known):
    line, rng = known["line"], np.random.default_rng(2)
    target, points = line.target(), exact_draws(line, rng, 4000)
    state = State(points, *target.value_and_gradient(points))
    for _ in range(10):
        state = walked(target, 3 * line.truth.roots[0, 0], state, rng)
    assert np.mean(state.points != points) > 0.9
    assert stats.kstest(line.whiten(state.points)[1][:, 0], "norm").pvalue > 0.01


def test_hmc_draws_a_bent_target_with_that_metric(known):
    bent = replace(known["curved"], bend=1.0)
    samples = hmc.sample(bent.problem(cost=12, rugged=True, effort=3), np.random.default_rng(3))
    assert samples.doubt is None
    assert max(stats.kstest(column, "norm").statistic for column in bent.whiten(samples.points)[1].T) < 0.05
