import math

import jax.numpy as jnp
import numpy as np
import pytest

from fit.sample.nested.engine import Integrand, Sample, integrate, pool
from fit.stats.importance import Evidence

ROWS = 3


def two_bumps(masses, cube):
    """Normalised Gaussians, one wide and one narrow, on a floor. The last row does nothing."""
    bumps = [
        -0.5 * (((cube[:2] - centre) / sd) ** 2).sum(axis=0) - math.log(2 * math.pi * sd**2)
        for centre, sd in ((0.3, 0.04), (0.7, 0.015))
    ]
    return jnp.logaddexp(jnp.logaddexp(bumps[0] + jnp.log(masses[0]), bumps[1] + jnp.log(masses[1])), masses[2])


def sample(masses, seed):
    integrand = Integrand(two_bumps, np.array(masses), np.array([True, True, False]), np.ones((1, ROWS), dtype=bool))
    return integrate(integrand, np.random.default_rng(seed))


def test_evidence_weights_and_error_of_two_bumps():
    samples = [sample([1.0, 3.0, -np.inf], seed) for seed in range(20)]
    log_z, errors = np.array([each.evidence for each in samples]).T
    assert log_z.mean() == pytest.approx(math.log(4), abs=0.04)
    assert 1 / 1.6 < log_z.std(ddof=1) / errors.mean() < 1.6
    narrow = [each.weights @ (each.points[:, 0] > 0.5) for each in samples]
    assert np.mean(narrow) == pytest.approx(0.75, abs=0.02)


def test_a_flat_likelihood_is_its_own_evidence():
    assert sample([0.0, 0.0, -7.0], 0).evidence == pytest.approx((-7.0, 0.0), abs=1e-9)


def test_runs_that_disagree_widen_the_error_and_count_by_their_evidence():
    runs = [Sample(np.zeros((1, 1)), np.ones(1), Evidence(math.log(z), 0.01)) for z in (1, 1, 1, 9)]
    pooled = pool(runs)
    assert pooled.evidence == pytest.approx((math.log(3), np.std([1, 1, 1, 9], ddof=1) / 2 / 3))
    assert pooled.weights == pytest.approx(np.array([1, 1, 1, 9]) / 12)
