import numpy as np
import pytest

from fit.summary.period_modes import period_modes


def test_aliases_get_labels_by_falling_weight():
    rng = np.random.default_rng(0)
    cycles = np.concatenate([rng.normal(centre, 0.08, size) for centre, size in ((40, 200), (41, 700), (900, 100))])
    assert period_modes(cycles[:, None]).tolist() == [1] * 200 + [0] * 700 + [2] * 100


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_long_period_is_one_mode(seed):
    cycles = np.exp(np.random.default_rng(seed).uniform(np.log(0.1), np.log(1.2), (2000, 1)))
    assert not period_modes(cycles).any()
