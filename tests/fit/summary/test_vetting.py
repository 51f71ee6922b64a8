"""Each flag, raised by a star made to deserve it."""

import numpy as np
import pytest

from fit import Observations, Settings, fit_star

ORBIT = (37.3, 11.0, 0.4, 0.0, 25.0)
ONE = Settings(planets=1, trend="no")


@pytest.mark.parametrize(
    ("flag", "orbit", "noise", "settings"),
    [
        ("prior_edge", ORBIT, {}, {"max_period": 37.0}),
        ("sampling_period", (29.53, 0.0, 0.0, 0.0, 20.0), {}, {}),
        ("sampling_period", (0.974, 0.0, 0.0, 0.0, 20.0), {}, {}),
        ("long_period", (700.0, 0.0, 0.0, 2.0, 60.0), {}, {}),
        ("excess_scatter", (37.3, 0.0, 0.0, 0.0, 200.0), {"jitter": 20.0}, {}),
        ("weak_signal", (37.3, 0.0, 0.0, 0.0, 0.0), {}, {}),
    ],
)
def test_flags(star, flag, orbit, noise, settings):
    result = fit_star(star(orbit, **noise), Settings(planets=1, trend="no", **settings))
    assert flag in result.summary["flags"].split(";")
    assert (result.summary["route"] == "diffuse") == (flag == "weak_signal")


def test_an_orbit_seen_only_in_part_is_flagged(star, velocity):
    rng = np.random.default_rng(0)
    time = 50 * rng.integers(0, 12, 32) + rng.uniform(0, 24, 32)
    rv = velocity(time, 50.0, 0.0, 0.0, 1.0, 80.0) + rng.standard_normal(32)
    assert "phase_coverage" in fit_star(Observations(time, rv, np.ones(32)), ONE).summary["flags"]


def flags(observations, settings=ONE):
    return fit_star(observations, settings).summary["flags"].split(";")


def test_velocities_a_thousand_times_too_large_are_suspect(star):
    made = star((300.0, 3.0, 0.2, 1.0, 300e3), error=10e3, baseline=2000)
    assert "suspect_input" in flags(made)
    assert "suspect_input" not in flags(Observations(made.time, made.rv, made.error))


def test_many_wild_points_are_flagged(star):
    made = star(ORBIT)
    wild = made.rv + 300 * (np.arange(32) % 7 == 0) * (-1) ** np.arange(32)
    assert "many_outliers" in flags(Observations(made.time, wild, made.error))


def test_a_signal_just_short_of_detection_is_a_possible_planet(star):
    settings = Settings(max_planets=1, trend="no")
    fits = [fit_star(star((37.3, 0.0, 0.0, 0.0, k)), settings) for k in np.arange(1.0, 2.6, 0.1)]
    verdicts = [2 * fit.summary["n_planets"] + ("possible_planet" in fit.summary["flags"]) for fit in fits]
    assert verdicts == sorted(verdicts) and set(verdicts) == {0, 1, 2}


def test_a_signal_is_doubted_when_each_nights_exposures_share_their_noise(velocity):
    rng = np.random.default_rng(1)
    time = np.repeat(rng.uniform(0, 400, 16), 4) + np.tile(0.01 * np.arange(4), 16)
    curve, nightly = velocity(time, 37.3, 0.0, 0.0, 0.0, 3.0), np.repeat(rng.standard_normal(16), 4)
    shared, separate = 2 * nightly + 0.3 * rng.standard_normal(64), 2 * rng.standard_normal(64)
    settings = Settings(planets=1, trend="no", noise="white", eccentricity="circular", min_period=30, max_period=45)
    assert flags(Observations(time, curve + shared, np.ones(64)), settings) == ["correlated_noise"]
    assert flags(Observations(time, curve + separate, np.ones(64)), settings) == [""]
