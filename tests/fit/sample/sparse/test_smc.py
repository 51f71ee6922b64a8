import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

from fit.sample.sparse.smc import Screened, Weight, temper

CENTRES, WIDTHS, SHARES = np.array([[0.2, 0.5, 0.8], [0.015, 0.008, 0.04], [0.5, 0.3, 0.2]])


class Comb:
    """Three teeth of different widths, all scaled by a noise level that the fourth coordinate sets. ln Z = 3."""

    cube, normal = 4, 1

    def noise(self, states):
        return 0.6 + 0.6 * states[3]

    def weight(self, states):
        sd = WIDTHS[:, None] * self.noise(states)
        teeth = np.log(SHARES)[:, None] + stats.norm.logpdf(states[:3, None], CENTRES[:, None], sd).sum(axis=0)
        nearest = teeth.argmax(axis=0)
        precision = (WIDTHS[nearest] * self.noise(states)) ** -2
        # The tilt turns the last coordinate from N(0, 1) into N(1, 1) and keeps the mass.
        log = 3 + special.logsumexp(teeth, axis=0) + states[4] - 0.5
        slope = (CENTRES[nearest] - states[:3]) * precision
        return Weight(log, slope, np.eye(3)[:, :, None] * precision, np.full(slope.shape, 0.2))

    def log_weight(self, states):
        return self.weight(states).log


def test_the_prior_is_weighed_in_parts_so_memory_follows_the_particles():
    class Costly(Comb):
        def log_weight(self, states):
            return np.ones((500, states.shape[1])).sum(axis=0)  # as with 500 epochs

    tracemalloc.start()
    temper(Costly(), 2048, 1, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 500 * 2048 * 8


def misleading_screen(count, rng):
    """Far too fond of the last tooth, and blind to the noise level."""
    cube = rng.random((4, count // 8))
    scores = -0.5 * (((cube[:3, None] - CENTRES[:, None]) / WIDTHS[:, None]) ** 2).sum(axis=0).min(axis=0)
    return Screened(scores, lambda index: (cube[:, index], index))


@pytest.mark.parametrize("screen", [None, misleading_screen])
def test_weights_evidence_and_their_errors(screen):
    runs = [temper(Comb(), 2048, 4, np.random.default_rng(seed), screen) for seed in range(8)]
    log_z, error = np.array([run.evidence for run in runs]).T
    assert log_z.mean() == pytest.approx(3, abs=0.15)
    assert 0.4 < np.std((log_z - 3) / error) < 2
    states = np.hstack([run.states for run in runs])
    np.testing.assert_allclose(np.histogram(states[0], [0, 0.4, 0.6, 1])[0] / states.shape[1], SHARES, atol=0.08)
    assert stats.kstest(states[3], "uniform").statistic < 0.05
    assert states[4].mean() == pytest.approx(1, abs=0.06)
    first = states[:, states[0] < 0.4]
    assert np.std((first[:3] - 0.2) / Comb().noise(first)) == pytest.approx(0.015, rel=0.03)
