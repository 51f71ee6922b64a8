"""Whole fits. Nearly all have 17 to 32 epochs and one instrument, so that they share their compiled kernels."""

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from fit import InputError, Observations, Settings, StarFacts, compare_fits, fit_star

ORBIT = (37.3, 11.0, 0.4, 0.0, 25.0)
ONE = Settings(planets=1, trend="no")


def changed(observations, **columns):
    given = {name: getattr(observations, name) for name in ("time", "rv", "error", "instrument", "unit")}
    return Observations(**given | columns)


def covers(row, name, truth, widths=3.5):
    return abs(row[name] - truth) < widths * (row[f"{name}_hi"] - row[f"{name}_lo"]) / 2


@pytest.fixture(scope="module")
def blind(star):
    return fit_star(star(ORBIT), facts=StarFacts(mass=1.0))


def test_a_blind_fit_finds_the_orbit(blind):
    assert blind.summary.items() >= {"status": "ok", "n_planets": 1, "model": "emulator", "route": "search"}.items()
    assert blind.summary["rhat"] <= 1.01
    assert blind.summary["ess"] >= 400
    assert 0 < blind.summary["max_delta_lnl"] < 0.01
    (row,) = blind.tables["planets"]
    assert all(covers(row, name, truth) for name, truth in (("period", 37.3), ("k", 25), ("e", 0.4)))
    assert row["msini_mjup"] == pytest.approx(25 / 28.43 * (37.3 / 365.25) ** (1 / 3) * (1 - 0.4**2) ** 0.5, rel=0.05)
    assert row["eccentricity_verdict"] == "strong eccentric (bound)"
    assert 100 < row["bf_eccentric"] < np.inf


def test_an_omega_of_zero_has_a_narrow_interval(blind):
    (row,) = blind.tables["planets"]
    assert row["omega_star_deg_hi"] - row["omega_star_deg_lo"] < 10
    assert min(row["omega_star_deg"], 360 - row["omega_star_deg"]) < 8
    assert covers(row, "tp", 11 + 37.3 * round((row["tp"] - 11) / 37.3))


def test_the_stored_draws_reproduce_their_likelihood(star, velocity):
    observations = star(ORBIT)
    draws = fit_star(observations, Settings(planets=1, trend="yes")).draws
    one = {name: values[3, 17] for name, values in draws.items()}
    model = velocity(observations.time, *(one[name][0] for name in ("period", "tp", "e", "omega", "k")))
    model += one["offset"][0] + one["trend"] * (observations.time - np.median(observations.time))
    gaussian = stats.norm.logpdf(observations.rv, model, np.hypot(observations.error, one["jitter"][0])).sum()
    assert one["log_likelihood"] == pytest.approx(gaussian + 32 * np.log(0.99), abs=0.15)


def test_no_jitter_gives_an_upper_limit(blind):
    assert blind.draws["jitter"].min() >= 0
    assert blind.tables["instruments"][0]["jitter_limit"] < 1.2


def test_a_seed_decides_the_draws(star, blind):
    again = fit_star(star(ORBIT), facts=StarFacts(mass=1.0))
    np.testing.assert_array_equal(again.draws["period"], blind.draws["period"])
    other = fit_star(star(ORBIT), Settings(seed=1))
    assert not np.array_equal(other.draws["period"], blind.draws["period"])
    assert compare_fits(other, blind).agree


def test_another_star_of_the_same_shape_compiles_nothing(star, blind, caplog):
    with jax.log_compiles():
        fit_star(star((5.1, 0.0, 0.0, 0.0, 300.0), epochs=23, baseline=900, error=20, seed=4), Settings(max_planets=1))
        assert not caplog.records
        jax.jit(lambda x: x + 1)(1)
        assert caplog.records


def test_the_zero_point_of_time_and_the_velocity_unit_change_nothing(star):
    observations = star(ORBIT)
    moved = changed(
        observations,
        time=observations.time + 2_450_000,
        rv=observations.rv / 1e3 - 33,
        error=observations.error / 1e3,
        unit="unstated",
    )
    (first,), (second,) = (fit_star(data, ONE).tables["planets"] for data in (observations, moved))
    for name, value in (
        ("period", second["period"]),
        ("e", second["e"]),
        ("k", second["k"] * 1e3),
        ("tc", second["tc"] - 2_450_000),
    ):
        assert covers(first, name, value, widths=0.2)
    assert "mass_function_msun" in first
    assert "mass_function_msun" not in second


def test_high_eccentricity_converges_untuned(star, velocity):
    rng = np.random.default_rng(3)
    time = np.concatenate([rng.uniform(0, 600, 22), 20 + 111.4 * rng.integers(0, 5, 10) + rng.normal(0, 0.8, 10)])
    rv = velocity(time, 111.4, 20.0, 0.93, 5.2, 470.0) + rng.normal(0, 3, 32)
    result = fit_star(Observations(time, rv, np.full(32, 3.0)), ONE)
    (row,) = result.tables["planets"]
    assert "not_converged" not in result.summary.get("flags", "")
    assert covers(row, "e", 0.93)
    assert covers(row, "period", 111.4)


def test_a_circular_orbit_is_called_circular(star):
    (row,) = fit_star(star((9.1, 0.0, 0.0, 0.0, 60.0), seed=2), ONE).tables["planets"]
    assert row["e"] == 0
    assert 0 < row["p_eccentric"] < 0.25


def test_two_planets_come_in_order_of_period_in_every_draw(star):
    result = fit_star(star((61.0, 0.0, 0.1, 1.0, 40.0), (7.7, 2.0, 0.0, 0.0, 12.0), seed=1), Settings(max_planets=2))
    assert [round(row["period"]) for row in result.tables["planets"]] == [8, 61]
    assert (np.ptp(result.draws["period"], axis=(0, 1)) < 1).all()
    assert result.summary["flags"] == "planet_limit;resonant_pair"  # e²K is under the noise


def test_one_signal_is_not_split_into_twins(star):
    result = fit_star(star(ORBIT), Settings(planets=2, trend="no"))
    assert result.summary["status"] == "flagged"
    assert np.median(result.draws["k"].sum(axis=2)) < 30


def test_crossing_orbits_are_flagged(star):
    observations = star((40.0, 0.0, 0.5, 1.0, 40.0), (55.0, 9.0, 0.3, 4.0, 30.0), seed=1)
    known = [{"period": {"dist": "uniform", "low": period - 3, "high": period + 3}} for period in (40, 55)]
    assert "crossing_orbits" in fit_star(observations, Settings(planets=2, planet=known)).summary["flags"]


def test_one_wild_point_neither_makes_a_planet_nor_hides_one(star):
    for orbits in ([], [(13.0, 0.0, 0.0, 0.0, 5.0)]):
        clean = star(*orbits, seed=5)
        result = fit_star(changed(clean, rv=clean.rv + 300 * (np.arange(32) == 9)), Settings(max_planets=1))
        assert [round(row["period"]) for row in result.tables["planets"]] == [13] * len(orbits)
        assert [row["time"] for row in result.tables["outliers"]] == [clean.time[9]]


def test_a_trend_is_not_a_planet(star):
    flat = star(seed=6)
    result = fit_star(changed(flat, rv=flat.rv + 0.05 * flat.time))
    assert result.summary["n_planets"] == 0
    assert covers(result.summary, "trend", 0.05)


def test_a_doubtful_trend_is_averaged_over(star):
    flat = star(ORBIT)
    result = fit_star(changed(flat, rv=flat.rv + 0.006 * flat.time), Settings(planets=1))
    sloped = result.draws["trend"] != 0
    assert 0.1 < result.summary["p_trend"] < 0.9
    assert sloped.mean() == pytest.approx(result.summary["p_trend"], abs=0.06)
    # Both kinds of draw must fit the data, which they would not with each other's offsets.
    assert all(result.draws["log_likelihood"][kind].std() < 2.6 for kind in (sloped, ~sloped))


def test_the_limit_on_k_is_near_the_textbook_value_and_covers_a_missed_signal(star):
    result = fit_star(star((13.0, 0.0, 0.0, 0.0, 0.7), seed=7))
    (row,) = (row for row in result.tables["limits"] if row["period_lo"] < 13 < row["period_hi"])
    assert result.summary["n_planets"] == 0
    assert 0.7 < row["k_limit"] < 8 * np.sqrt(2 / 32)


def test_the_evidence_with_no_planet_matches_quadrature(star):
    observations = star(jitter=2.0)
    priors = {"offset": {"dist": "normal", "mean": 0, "sd": 5}, "jitter": {"dist": "uniform", "low": 0, "high": 10}}
    result = fit_star(observations, Settings(planets=0, trend="no", likelihood="gaussian", priors=priors))

    def density(jitter):
        covariance = np.diag(observations.error**2 + jitter**2) + 25
        return np.exp(stats.multivariate_normal.logpdf(observations.rv, cov=covariance) + 70) / 10

    assert result.summary["ln_z"] == pytest.approx(np.log(integrate.quad(density, 0, 10)[0]) - 70, abs=0.05)


def test_interchangeable_planets_count_every_ordering(star):
    observations = star((61.0, 0.0, 0.1, 1.0, 40.0), (7.7, 2.0, 0.0, 0.0, 12.0), seed=1)
    inner, outer, both = (
        {"period": {"dist": "loguniform", "low": a, "high": b}} for a, b in ((2, 20), (20, 200), (2, 200))
    )
    apart = fit_star(observations, Settings(planets=2, trend="no", planet=[inner, outer]))
    shared = fit_star(observations, Settings(planets=2, trend="no", priors=both))
    # Each period's prior is half as dense, and there are two orderings.
    assert shared.summary["ln_z"] - apart.summary["ln_z"] == pytest.approx(np.log(2 / 4), abs=0.25)


def test_a_fixed_ephemeris_gives_the_linear_answer(star):
    observations = star((4.2, 1.0, 0.0, np.pi / 2, 6.0))
    priors = {"jitter": 0, "k": {"dist": "uniform", "low": 0, "high": 50}}
    settings = Settings(
        planets=1, trend="no", likelihood="gaussian", priors=priors, planet=[{"period": 4.2, "tc": 1.0, "e": 0}]
    )
    result = fit_star(observations, settings)
    design = (
        np.column_stack([-np.sin(2 * np.pi * (observations.time - 1) / 4.2), np.ones(32)]) / observations.error[:, None]
    )
    covariance = np.linalg.inv(design.T @ design)
    k, sd = (covariance @ design.T @ (observations.rv / observations.error))[0], np.sqrt(covariance[0, 0])
    (row,) = result.tables["planets"]
    np.testing.assert_allclose([row["k_lo"], row["k"], row["k_hi"]], [k - sd, k, k + sd], atol=0.1 * sd)
    assert (row["tc"], row["period"], row["e"]) == pytest.approx((1.0, 4.2, 0))


@pytest.mark.parametrize(
    ("planet", "cause"), [({"tc": 2_455_000.0}, "same time system"), ({"tp": 3.0, "e": 0}, "no periastron")]
)
def test_a_senseless_ephemeris_is_refused(star, planet, cause):
    with pytest.raises(InputError, match=cause):
        fit_star(star(), Settings(planet=[{"period": 4.2, **planet}]))


def test_priors_as_wide_as_an_orbit_do_not_cut_the_posterior(star):
    wide = {"omega": {"dist": "uniform", "low": 0, "high": 6.283}, "tp": {"dist": "uniform", "low": 11, "high": 400}}
    settings = (Settings(planets=1, trend="no", max_period=300, planet=[table]) for table in (wide, {}))
    given, plain = (fit_star(star(ORBIT), each) for each in settings)
    np.testing.assert_array_equal(given.draws["omega"], plain.draws["omega"])


@pytest.mark.parametrize("seed", range(3))
def test_a_transit_time_with_no_period_finds_the_period(star, seed):
    observations = star((3.217, 5.0, 0.0, np.pi / 2, 20.0), baseline=3000, seed=seed)
    settings = Settings(planets=1, trend="no", likelihood="gaussian", planet=[{"tc": 5.0, "e": 0}])
    assert fit_star(observations, settings).tables["planets"][0]["period"] == pytest.approx(3.217, abs=1e-4)


def test_with_everything_fixed_the_evidence_is_the_likelihood(star):
    observations = star()
    settings = Settings(planets=0, trend="no", likelihood="gaussian", priors={"offset": 0, "jitter": 0})
    expected = stats.norm.logpdf(observations.rv, 0, observations.error).sum()
    assert fit_star(observations, settings).summary["ln_z"] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("model", ["activity", "gp"])
def test_activity_is_weighed_against_a_planet(star, model):
    quiet = star(baseline=120, seed=8)
    spots = np.sin(2 * np.pi * quiet.time / 11)
    active = Observations(quiet.time, quiet.rv + 6 * spots, quiet.error, activity={"unused": quiet.rv, "s": spots})
    described = {"activity": ["s"], "gp": {"amplitude": 5, "period": 11, "smoothness": 1, "decay": 300}}
    choices = {"noise": "white"}, {model: described[model]}
    fooled, warned = (fit_star(active, Settings(max_planets=1, **choice)) for choice in choices)
    assert (fooled.summary["n_planets"], warned.summary["n_planets"]) == (1, 0)
    assert warned.tables["instruments"][0]["jitter"] < 1


def test_the_search_adds_no_planet_that_the_epochs_cannot_support(star):
    orbits = [(period, 0.0, 0.0, 0.0, k) for period, k in ((91.0, 3000.0), (23.0, 300.0), (7.0, 30.0), (3.1, 8.0))]
    assert fit_star(star(*orbits, epochs=18)).summary["n_planets"] <= 2
