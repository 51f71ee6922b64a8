import numpy as np
import pytest
from scipy import stats

from fit.stats.least_squares import jacobians
from fit.stats.shear import fit_shear


def log_density(x):
    """A skewed number, one that follows its square closely, and one that follows both still more closely."""
    thin, thinner = x[:, 0] - x[:, 2] ** 2, x[:, 1] - x[:, 0] * x[:, 2]
    return stats.skewnorm.logpdf(x[:, 2], 2) + stats.norm.logpdf(thin, 0, 0.01) + stats.norm.logpdf(thinner, 0, 0.001)


@pytest.fixture(scope="module")
def shear():
    rng = np.random.default_rng(0)
    free = stats.skewnorm.rvs(2, size=4000, random_state=rng)
    thin = rng.normal(free**2, 0.01)
    return fit_shear(np.column_stack([thin, rng.normal(thin * free, 0.001), free]), *np.ones((2, 4000)))


def test_a_thin_curved_cloud_is_learned_whatever_the_order_of_its_coordinates(shear):
    white = np.random.default_rng(1).standard_normal((20_000, 3))
    points, log_det = shear.push(white)
    weights = np.exp(log_density(points) + log_det - stats.norm.logpdf(white).sum(axis=1))
    assert shear.order[0] == 2
    assert weights.mean() == pytest.approx(1, abs=0.02)
    assert weights.mean() ** 2 / np.mean(weights**2) > 0.9


def test_the_stated_jacobian_is_the_true_one(shear):
    widened = shear._replace(flares=np.tril(np.full((3, 3), 0.3), -1))
    white = np.random.default_rng(2).normal(0, 2, (20, 3))
    slopes = jacobians(lambda z: widened.push(z)[0], white, np.full(3, 1e-4))
    assert widened.push(white)[1] == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-3)
