"""The whitening, the scan and the optimiser's algebra against their twins."""

import jax
import numpy as np
import pytest

from fit.search.scan import Scanner
from fit.stats.optimise import positive_factors
from fit.stats.periodogram import explained_on_a_grid

NOISES = ["white", "nightly", "short-lived", "rotation"]


@pytest.mark.parametrize("noise", NOISES)
def test_whitening(posterior_of, twins, noise):
    posterior, points = posterior_of(noise, planets=0)
    term, many, rng = posterior.likelihood.velocities, posterior.parameters(points), np.random.default_rng(0)
    weights = rng.uniform(1e-3, 1, (45, 1)) / term.variance(many)[:45]
    columns, residual = rng.standard_normal((45, 19)), 4 * rng.standard_normal((64, many.lanes))

    def everything():
        one, each = term.whitener(many.take([0]), weights[:, :1]), term.whitener(many, weights)
        doubted = term.noise.outlier_probability(residual, term.variance(many), many)[:45]
        return (
            one(columns),
            one.transposed(columns),
            each.each_lane(columns),
            term.gram(many, weights, columns),
            doubted,
        )

    ours = everything()
    with twins():
        for found, expected in zip(*map(jax.tree.leaves, (ours, everything())), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("noise", NOISES[1:])
def test_columns_whitened_in_single_precision(posterior_of, noise):
    posterior, points = posterior_of(noise, planets=0)
    term, many = posterior.likelihood.velocities, posterior.parameters(points)
    arguments = many, 1 / term.variance(many)[:45], np.random.default_rng(0).standard_normal((45, 6))
    (single, _), (double, _) = (term.gram(*arguments, single) for single in (True, False))
    assert 0 < np.abs(single - double).max() < 1e-6 * np.abs(double).max()


@pytest.mark.parametrize(("double", "tolerance"), [(True, 1e-7), (False, 1e-3)])
@pytest.mark.parametrize("noise", NOISES)
def test_the_scan_is_least_squares(posterior_of, velocity, noise, double, tolerance):
    posterior, points = posterior_of(noise, planets=1, double=double)
    family, base, rng = posterior.family, posterior.point_fit(points[0]), np.random.default_rng(0)
    scan = Scanner(family, base, True, base.weights)
    frequency, anomaly, e = rng.uniform([[0.01], [0], [0]], [[1], [1], [0.9]], (3, 19))
    trials = scan(frequency, anomaly, e, ridge=0.0)
    for n in range(len(e)):
        omega = np.array([0, np.pi / 2])
        curves = velocity(family.time[:, None], 1 / frequency[n], -anomaly[n] / frequency[n], e[n], omega, 1.0)
        white = scan.whitener(np.column_stack([scan.residual, curves, scan.directions]))
        expected = np.linalg.lstsq(white[:, 1:] / np.linalg.norm(white[:, 1:], axis=0), white[:, 0])[0][:2]
        expected /= np.linalg.norm(white[:, 1:3], axis=0)
        np.testing.assert_allclose([trials.k_cos[n], trials.k_sin[n]], expected, atol=tolerance * np.hypot(*expected))


@pytest.mark.parametrize("count", [2, 17, 5000])
def test_the_periodogram(twins, count):
    rng = np.random.default_rng(count)
    time, shares, values = rng.uniform(-2000, 2000, 37), rng.dirichlet(np.full(37, 5)), rng.standard_normal(37)
    arguments = time, shares * (values - shares @ values), shares, np.linspace(0.002, 5, count), 1e-4
    ours = explained_on_a_grid(*arguments)
    with twins():
        np.testing.assert_allclose(ours, explained_on_a_grid(*arguments), atol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 7, 30])
def test_curvatures_of_either_sign(twins, size):
    rng = np.random.default_rng(size)
    matrices, ridge = rng.standard_normal((21, size, size)), rng.uniform(1e-3, 0.1, (21, size))
    matrices += matrices.transpose(0, 2, 1)
    matrices[::3] = matrices[::3] @ matrices[::3]
    matrices[1] = 0
    ours = positive_factors(matrices, ridge)
    with twins():
        np.testing.assert_allclose(ours, positive_factors(matrices, ridge), rtol=1e-3, atol=1e-3)
