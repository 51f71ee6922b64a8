"""Whole fits of positions with velocities."""

import numpy as np
import pytest

from fit import InputError, Observations, Settings, StarFacts, StarModel, fit_star

WHITE = Settings(noise="white")
PERIOD, E, OMEGA, INCL, NODE = 420.0, 0.3, 1.0, np.radians(150), np.radians(250)


def truth(mass, period=PERIOD, incl=INCL):
    """The star's own axis in au, and its K, beside a companion of this mass. The star is a sun."""
    axis = mass * np.cbrt((period / 365.2569 / (1 + mass)) ** 2)
    return axis, 2 * np.pi * axis * 1.495978707e11 * np.sin(incl) / (period * 86400 * np.sqrt(1 - E**2))


@pytest.fixture(scope="module")
def observed(sky, velocity):
    def observations(mass, share=1.0, incl=INCL, span=1500, further=()):
        (axis, k), rng = truth(mass, incl=incl), np.random.default_rng(0)
        scans = sky.scans((PERIOD, sky.epoch, E, OMEGA, incl, NODE, 20 * axis * share), *further)
        time, error = sky.epoch + 100 + rng.uniform(0, span, 32), np.full(32, k * span / 45_000 if mass else 5.0)
        rv = rng.normal(velocity(time, PERIOD, sky.epoch, E, OMEGA, k), error)
        return Observations(time, rv, error, unit="m/s", astrometry=scans)

    return observations


def holds(row, **values):
    for name, value in values.items():
        assert abs(row[name] - value) < 1.8 * (row[f"{name}_hi"] - row[f"{name}_lo"]), name


def test_gaia_weighs_a_planet_of_the_velocities(observed):
    data = observed(0.02)
    fit = fit_star(data, WHITE, facts=StarFacts(1.0))
    (row,) = fit.tables["planets"]
    assert (fit.summary["status"], row["p_node"], row["kind"]) == ("ok", 1, "companion")
    holds(row, mass_msun=0.02, incl_deg=150, node_deg=250, k=truth(0.02)[1], a0_mas=20 * truth(0.02)[0])
    assert row["msini_mjup"] < 13 < row["mass_mjup_lo"]
    assert "dark" in row["conditional"]
    assert len(fit.observations.astrometry) == len(data.astrometry)
    assert np.std(StarModel.from_fit(fit).residuals() / data.error) < 1.3


def test_a_companion_that_shines_is_not_taken_for_dark(observed):
    fit = fit_star(observed(0.6, share=0.5), WHITE, facts=StarFacts(1.0))
    (row,) = fit.tables["planets"]
    assert fit.summary["flags"] == "luminous_companion"
    holds(row, mass_msun=0.6, photocentre_share=0.5, incl_deg=150)


def test_a_pair_of_stars_seen_face_on_is_no_brown_dwarf(observed):
    fit = fit_star(observed(0.6, share=0.1, incl=np.radians(3)), WHITE, facts=StarFacts(1.0))
    assert "luminous_companion" in fit.summary["flags"]
    assert fit.tables["planets"][0]["mass_msun"] > 0.08


def test_velocities_of_a_few_days_do_not_bound_k(observed):
    (row,) = fit_star(observed(0.5, span=2), WHITE, facts=StarFacts(1.0)).tables["planets"]
    holds(row, mass_msun=0.5, incl_deg=150)


def test_an_orbit_that_is_left_over_is_flagged(observed):
    fit = fit_star(observed(0.05, further=[(130.0, 0.0, 0.0, 0, 0.5, 1.0, 0.25)]), WHITE)
    assert "planet_limit" in fit.summary["flags"]


def test_a_transit_gives_the_inclination(observed):
    known = Settings(noise="white", planet=[{"period": PERIOD, "incl_deg": 89.0}])
    fit = fit_star(observed(0.03, incl=np.radians(89)), known, facts=StarFacts(1.0))
    holds(fit.tables["planets"][0], node_deg=250, mass_msun=0.03)
    assert fit.draws["incl_deg"].std() < 0.01


def test_a_planet_that_gaia_misses_gets_only_a_limit(observed):
    """It is Gaia's own, so a lighter planet has the same."""
    rows = [fit_star(observed(mass), WHITE, facts=StarFacts(1.0)).tables["planets"][0] for mass in (2e-4, 2e-5)]
    assert not [name for name in ("incl_deg", "node_deg", "mass_mjup") if rows[0].get(name)]
    # A circle of radius a moves 60 transits of 0.06 mas by 6σ when a is 0.06 × 6 / √30 mas.
    expected = 332_946 * 0.06 * 6 / 30**0.5 / 20 / (PERIOD / 365.25) ** (2 / 3)
    assert [row["mass_limit_mearth"] for row in rows] == pytest.approx([1.3 * expected] * 2, rel=0.3)


def test_a_star_with_no_orbit_has_both_results(observed):
    fit = fit_star(observed(0.0), WHITE)
    assert (fit.summary["astrometry"], fit.summary["n_planets"], fit.summary["n_obs"]) == ("single", 0, 32)
    holds(fit.summary, parallax=20)
    assert fit.draws["parallax"].shape == fit.draws["mode"].shape


def test_a_trend_weighs_an_imaged_companion(sky, velocity):
    period, incl, rng = 30_000.0, np.radians(60), np.random.default_rng(1)
    axis, k = truth(0.05, period, incl)
    images = sky.images((period, -4000, E, OMEGA, incl, NODE, 50 * axis * 21), np.array([0.0, 700, 1500, 2500]), 5.0)
    time = rng.uniform(0, 2500, 32)
    data = Observations(
        time, rng.normal(velocity(time, period, -4000, E, OMEGA, k), 3), [3] * 32, unit="m/s", astrometry=images
    )
    fit = fit_star(data, WHITE, facts=StarFacts(1.0, 0.1, parallax=50))
    (row,) = fit.tables["planets"]
    assert (fit.summary["sampler"], "not_converged" in fit.summary["flags"]) == ("smc", False)
    holds(row, mass_msun=0.05, incl_deg=60, period=period)
    assert np.std(StarModel.from_fit(fit).residuals()) < 4


def test_velocities_need_a_unit(observed):
    data = observed(0.02)
    with pytest.raises(InputError, match="need a unit"):
        fit_star(Observations(data.time, data.rv, data.error, astrometry=data.astrometry))


def test_two_velocities_are_left_out(observed):
    data = observed(0.0)
    with pytest.warns(UserWarning, match="fewer than 3 velocities"):
        assert fit_star(data.take(np.arange(32) < 2)).summary["n_obs"] == 0
