import numpy as np
import pytest
from astropy.timeseries import LombScargle

from fit.stats.periodogram import false_alarm_level, sine_power


@pytest.mark.parametrize("epochs", [5, 9, 60, 2500])
def test_power_and_false_alarm_level_are_astropys(epochs):
    rng = np.random.default_rng(epochs)
    time, error = rng.uniform(0, 900, epochs), rng.uniform(0.5, 3, epochs)
    series = 40 + rng.normal(size=(2, epochs)) + np.sin(time)
    starts, steps = 0.001 + 0.02 * np.arange(12), 0.002 * np.arange(10)
    for values, power in zip(series, sine_power(time, series, error**-2, starts, steps), strict=True):
        peer = LombScargle(time, values, error)
        np.testing.assert_allclose(power, peer.power(np.add.outer(starts, steps).ravel(), method="slow"), atol=1e-8)
    level = false_alarm_level(time, error**-2, 2.0, 0.01)
    assert peer.false_alarm_probability(level, maximum_frequency=2.0) == pytest.approx(0.01, rel=0.01)


def test_a_constant_series_has_no_power():
    assert not sine_power(np.arange(6.0), np.zeros((1, 6)), np.ones(6), np.array([0.3, 1.0]), np.zeros(1)).any()
