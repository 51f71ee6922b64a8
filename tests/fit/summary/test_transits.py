import numpy as np
import pytest
from astropy import constants, units
from scipy.stats import truncnorm

import survey
from fit import PlanetPriors, Prior, Settings, StarFacts, StarModel, fit_star
from fit.model.star_priors import resolve_priors
from fit.summary.transits import transit_draws
from survey.summaries import star_in_words


def earths(period, k, mass):
    """m sin i of a light planet on a circular orbit."""
    factor = (period * units.day * (mass * constants.M_sun) ** 2 / (2 * np.pi * constants.G)) ** (1 / 3)
    return (k * units.m / units.s * factor / constants.M_earth).decompose().value


def test_mass_and_density_go_to_the_planet_that_transits(star):
    data = star((7.7, 0.0, 0.0, 1.0, 9.0), (61.0, 5.0, 0.0, np.pi / 2, 12.0))
    known = PlanetPriors(period=61, incl_deg=30, radius_rearth=Prior.of("normal", mean=8, sd=0.8))
    result = fit_star(data, Settings(planets=2, noise="white", trend="no"), facts=StarFacts(0.8, 0.0, (known,)))
    inner, outer = result.tables["planets"]
    assert inner["msini_mearth"] == pytest.approx(earths(7.7, inner["k"], 0.8), rel=3e-3)
    assert "mass_mearth" not in inner and "density_gcm3" not in inner
    assert outer["mass_mearth"] == pytest.approx(2 * earths(61, outer["k"], 0.8), rel=3e-3)
    assert outer["mass_mjup"] == pytest.approx(outer["mass_mearth"] / 317.83, rel=1e-4)
    for end, radius in (("_lo", 8.8), ("", 8.0), ("_hi", 7.2)):
        density = outer["mass_mearth"] * constants.M_earth / (4 / 3 * np.pi * (radius * constants.R_earth) ** 3)
        assert outer[f"density_gcm3{end}"] == pytest.approx(density.to_value("g/cm3"), rel=0.03)
    assert "g/cm³" in star_in_words(result) and r"Density $\rho$" in survey.latex_table(result)
    assert StarModel.from_fit(result).log_prior(result.draws) == pytest.approx(result.draws["log_prior"])


def test_they_follow_a_planet_that_changes_places(star):
    known = PlanetPriors(period=20, incl_deg=80), PlanetPriors(period=30, incl_deg=85, radius_rearth=2)
    draws = transit_draws(
        resolve_priors(star(), Settings(), StarFacts(planets=known)).known, np.array([[0, 1], [1, 0]])
    )
    np.testing.assert_equal(draws, {"incl_deg": [[80, 85], [85, 80]], "radius_rearth": [[np.nan, 2], [2, np.nan]]})


def test_the_limits_of_a_planet_that_is_not_detected_are_those_of_a_cut_gaussian(star):
    data, flat = star(), Prior.of("uniform", low=0, high=20)
    known = PlanetPriors(period=3.21, tc=1.0, k=flat, incl_deg=60, radius_rearth=1.5)
    settings = Settings(planets=1, priors={"jitter": 0.5}, noise="white", trend="no", eccentricity="circular")
    (row,) = fit_star(data, settings, facts=StarFacts(1.0, 0.0, (known,))).tables["planets"]
    scatter = np.hypot(data.error, 0.5)
    design = np.column_stack([-np.sin(2 * np.pi * (data.time - 1) / 3.21), np.ones(len(data))]) / scatter[:, None]
    mean, sd = np.linalg.lstsq(design, data.rv / scatter)[0][0], np.linalg.inv(design.T @ design)[0, 0] ** 0.5
    assert row["k_limit"] == pytest.approx(truncnorm.ppf(0.95, -mean / sd, np.inf, mean, sd), rel=0.06)
    assert row["msini_limit_mearth"] == pytest.approx(earths(3.21, row["k_limit"], 1.0), rel=1e-3)
    assert row["mass_limit_mearth"] == pytest.approx(row["msini_limit_mearth"] / np.sin(np.pi / 3), rel=1e-3)
    assert row["density_limit_gcm3"] == pytest.approx(5.495 * row["mass_limit_mearth"] / 1.5**3, rel=1e-3)
