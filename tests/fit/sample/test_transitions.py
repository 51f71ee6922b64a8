import jax
import numpy as np

from fit.runtime.padding import pad
from fit.sample.transitions import Ellipsoids
from fit.stats.mixture import Mixture


def test_labels_are_drawn_by_each_components_share_of_the_density():
    rng, count = np.random.default_rng(0), 4000
    mixture = Mixture(rng.dirichlet(np.ones(5)), rng.normal(size=(5, 3)), np.eye(3) + 0.3 * rng.normal(size=(5, 3, 3)))
    point = rng.normal(size=(1, 3))
    (density,) = mixture.log_density(point)
    log_shares = mixture.log_parts(point)[:, 0] - density

    points, given = pad(np.tile(point, (count, 1)), 7, axis=1), np.arange(count) % 5
    uniform = (np.arange(count) + 0.5) / count
    whole, drawn, of_drawn, of_given = jax.jit(Ellipsoids.shares)(Ellipsoids.of(mixture, 7), points, uniform, given)
    np.testing.assert_allclose(whole, density)
    np.testing.assert_allclose(np.bincount(drawn, minlength=5) / count, np.exp(log_shares), atol=0.002)
    np.testing.assert_allclose([of_drawn, of_given], [log_shares[drawn], log_shares[given]], atol=1e-12)
