import numpy as np
import pytest

from fit.stats.least_squares import least_squares


def solve(residuals, starts, **options):
    ones = np.ones(starts.shape[1])
    return least_squares(residuals, starts, ones, 1e-5 * ones, tolerance=1e-12, **({"iterations": 100} | options))


def test_a_valley_a_thousand_times_narrower_than_its_bend_is_followed():
    def valley(x):
        return np.column_stack([1000 * (x[:, 1] - x[:, 0] ** 2), x[:, 0] - 1])

    found = solve(valley, np.array([[-1.0, 1.0], [0.0, 2.0], [2.0, -1.0]]))
    assert found.points == pytest.approx(np.ones((3, 2)), abs=1e-5)


def test_each_start_meets_its_own_aims():
    rng = np.random.default_rng(0)
    design, aims = rng.standard_normal((8, 3)), rng.standard_normal((5, 8))
    found = solve(lambda x: x @ design.T, np.zeros((5, 3)), aims=aims)
    best, squares, *_ = np.linalg.lstsq(design, aims.T)
    assert found.points == pytest.approx(best.T, abs=1e-6)
    assert found.squares == pytest.approx(squares)


def test_an_impossible_start_spoils_no_other():
    found = solve(lambda x: np.where(x > 0, x - 2, np.nan), np.array([[-1.0], [5.0]]))
    assert found.squares[0] == np.inf
    assert found.points[1] == pytest.approx(2)
