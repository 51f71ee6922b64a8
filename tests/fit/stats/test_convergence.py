import arviz
import numpy as np
import pytest
from scipy.signal import lfilter

from fit.stats.convergence import rhat_and_ess, without_strays


@pytest.mark.parametrize(("memory", "shift", "stretch"), [(0.0, 0, 1), (0.9, 0, 1), (0.5, 2, 1), (0.5, 0, 4)])
def test_against_arviz(memory, shift, stretch):
    chains = lfilter([1], [1, -memory], np.random.default_rng(1).standard_normal((8, 600)))
    chains[0] = chains[0] * stretch + shift
    (rhat,), (ess,) = rhat_and_ess(chains[:, :, None])
    assert rhat == pytest.approx(float(arviz.rhat(chains)), abs=1e-6)
    assert ess == pytest.approx(float(arviz.ess(chains)), rel=0.05)


def test_only_a_chain_in_a_mode_of_its_own_is_a_stray():
    draws = np.random.default_rng(0).standard_normal((32, 200, 3))
    assert len(without_strays(draws)) == 32
    draws[5, :, 1] += 40
    assert set(range(32)) - set(without_strays(draws)) == {5}


def test_chains_stuck_apart_fail():
    rhat, ess = rhat_and_ess(np.arange(4.0)[:, None, None] * np.ones((4, 100, 1)))
    assert rhat[0] > 2
    assert ess[0] < 10
