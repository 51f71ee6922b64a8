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
    def observations(mass, share=1.0):
        (axis, k), rng = truth(mass), np.random.default_rng(0)
        time, scans = (
            sky.epoch + rng.uniform(0, 1500, 32),
            sky.scans((PERIOD, sky.epoch, E, OMEGA, INCL, NODE, 20 * axis * share)),
        )
        error = np.full(32, max(k / 30, 1e-3) if mass else 5.0)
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
    assert fit.observations.astrometry is data.astrometry
    assert np.std(StarModel.from_fit(fit).residuals() / data.error) < 1.3


def test_a_companion_that_shines_is_not_taken_for_dark(observed):
    fit = fit_star(observed(0.6, share=0.5), WHITE, facts=StarFacts(1.0))
    (row,) = fit.tables["planets"]
    assert fit.summary["flags"] == "luminous_companion"
    holds(row, mass_msun=0.6, photocentre_share=0.5, incl_deg=150)


def test_a_planet_that_gaia_misses_gets_only_a_limit(observed):
    (row,) = fit_star(observed(2e-4), WHITE, facts=StarFacts(1.0)).tables["planets"]
    assert not [name for name in ("incl_deg", "node_deg", "mass_mjup") if row.get(name)]
    assert 2e-4 < row["mass_limit_mearth"] / 332_946 < 2e-3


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
