import numpy as np
import pytest

from fit.stats.quantiles import median, percentile


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (101, 4)])
def test_they_are_numpys(shape, axis):
    values = np.random.default_rng(0).standard_normal(shape).round(1)
    values[:1, 3:4] = np.nan
    np.testing.assert_allclose(median(values, axis), np.median(values, axis), atol=1e-14)
    levels = [0, 15.865, 50, 95, 100]
    np.testing.assert_allclose(percentile(values, levels, axis), np.percentile(values, levels, axis), atol=1e-14)
