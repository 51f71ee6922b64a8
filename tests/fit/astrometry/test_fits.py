"""Whole fits of positions alone."""

from dataclasses import replace

import numpy as np
import pytest

from emulate import load_emulator
from fit import (
    InputError,
    Observations,
    Prior,
    RelativeAstrometry,
    Settings,
    StarFacts,
    compare_fits,
    fit_star,
    sky_offsets,
)
from fit.astrometry.paths import scan_fit
from fit.astrometry.posterior import SkyStar
from fit.astrometry.search import with_orbit
from fit.spec.prior_groups import DefaultPriors, PlanetPriors

ORBIT = 212.0, 2_457_900.0, 0.45, 1.0, np.radians(125), np.radians(250), 1.5
KNOWN = StarFacts(total_mass=1.0, total_mass_error=0.05, parallax=50, parallax_error=0.1)
ARC = 365.2569 * 20**1.5, 0.0, 0.3, 1.0, 0.9, 2.0, 1000.0


def fitted(astrometry, settings=None, facts=None):
    return fit_star(Observations.of_astrometry(astrometry), settings, facts=facts)


def holds(row, **truth):
    for name, value in truth.items():
        assert abs(row[name] - value) < 1.8 * (row[f"{name}_hi"] - row[f"{name}_lo"]), name


@pytest.fixture(scope="module")
def binary(sky):
    return fitted(sky.scans(ORBIT, wild=[7]), facts=StarFacts(1.0))


def test_an_orbit_is_found_blind(binary):
    (row,), star = binary.tables["planets"], binary.summary
    assert (star["status"], star["astrometry"], star["sampler"], row.get("k"), row["kind"]) == (
        "ok",
        "orbit",
        "hmc",
        None,
        "companion",
    )
    # The node that is quoted is the other one.
    holds(row, period=212, e=0.45, incl_deg=125, node_deg=70, omega_star_deg=np.degrees(1 + np.pi), a0_mas=1.5)
    holds(star, parallax=20, pmra=30, pmdec=-12, astrometric_jitter=0.03)
    assert row["mass_msun"] ** 3 / (1 + row["mass_msun"]) ** 2 == pytest.approx(
        (1.5 / 20) ** 3 / (212 / 365.25) ** 2, rel=0.1
    )
    assert row["period_hi"] - row["period_lo"] < 1
    assert "dark" in row["conditional"]
    assert [round(each["residual"]) for each in binary.tables["position_outliers"]] == [2]


def test_both_nodes_are_kept_and_fit_alike(binary, sky):
    other = binary.draws["node_deg"].ravel() > 180
    assert (other.mean(), binary.tables["planets"][0]["p_node"]) == (pytest.approx(0.5, abs=0.04), 0.5)
    assert np.median(binary.draws["omega"].ravel()[other]) == pytest.approx(1, abs=0.1)
    for draw in other.argmax(), other.argmin():
        assert np.median(np.abs(scan_fit(binary, draw).residual)) < 0.06
    time = sky.epoch + np.arange(5) * 50
    assert sky_offsets(binary, time, 1).mean(axis=1) == pytest.approx(np.array(sky.place(time, *ORBIT)), abs=0.08)


def test_the_kernel_and_its_gradient_are_the_exact_models(sky):
    star = SkyStar.of(sky.scans(ORBIT, wild=[7]), Settings(), StarFacts(), PlanetPriors())
    rng = np.random.default_rng(0)
    found = with_orbit(replace(star, forward=load_emulator()), False, -np.inf, rng)
    posterior, points = found.posterior, found.modes.sample(rng, 8)
    steps = 1e-4 * rng.standard_normal(points.shape) @ found.modes.roots[0].T
    values, gradients = posterior.target.value_and_gradient(points)
    assert values == pytest.approx(posterior.exact_log_density(points), abs=0.01)
    change = (
        posterior.exact_log_density(points + 100 * steps) - posterior.exact_log_density(points - 100 * steps)
    ) / 200
    assert np.sum(gradients * steps, axis=1) == pytest.approx(change, rel=0.02, abs=3e-6)


@pytest.mark.parametrize(
    ("orbits", "acceleration", "model"),
    [([], (0, 0), "single"), ([], (0.2, -0.1), "acceleration"), ([ORBIT], (0.3, 0.2), "orbit and acceleration")],
)
def test_the_model_is_chosen(sky, orbits, acceleration, model):
    fit = fitted(sky.scans(*orbits, acceleration=acceleration, wild=[3, 40], seed=2))
    assert (fit.summary["astrometry"], fit.summary["n_planets"], fit.summary["status"]) == (model, len(orbits), "ok")
    assert sum(row["probability"] for row in fit.tables["counts"]) == pytest.approx(1)
    assert fit.draws["period"].shape[2] == len(orbits)
    holds(fit.summary, parallax=20, **{"accel_ra": acceleration[0]} if any(acceleration) else {})


def test_a_period_near_a_year_is_flagged_and_widens_the_parallax(sky, binary):
    fit = fitted(sky.scans((368.0, *ORBIT[1:]), seed=3))
    assert "parallax_period" in fit.tables["planets"][0]["flags"]
    assert fit.draws["parallax"].std() > 3 * binary.draws["parallax"].std()
    holds(fit.summary, parallax=20)


def test_a_second_orbit_is_not_passed_over(sky):
    fit = fitted(sky.scans(ORBIT, (47.0, 0.0, 0.0, 0, 0.5, 1.0, 0.3), seed=4))
    assert "planet_limit" in fit.summary["flags"]
    assert "near 47" in fit.summary["message"] or "near 46.9" in fit.summary["message"]


def test_a_prior_that_cuts_the_orbit_is_flagged(sky):
    cut = Settings(priors=DefaultPriors(a0_mas=Prior.of("uniform", low=0, high=1.4)))
    assert "prior_edge" in fitted(sky.scans(ORBIT), cut).summary["flags"]


def test_a_declared_period_is_no_planet(sky):
    fit = fitted(sky.scans(ORBIT), Settings(not_planet=[(200, 220)]))
    assert (fit.tables["planets"], round(fit.tables["candidates"][0]["period"])) == ([], 212)


def test_fits_with_no_orbit_are_compared_too(sky):
    first, again = (fitted(sky.scans(seed=5), Settings(seed=seed)) for seed in (0, 1))
    assert compare_fits(first, again).verdict == "agree"
    for other in sky.scans(seed=6), sky.scans(seed=5, acceleration=(0.2, 0)):
        assert compare_fits(first, fitted(other)).verdict == "disagree"


def test_a_short_arc(sky):
    images = sky.images(ARC, np.array([0.0, 400, 900, 1500]), 3.0)
    fit = fitted(images, facts=KNOWN)
    (row,) = fit.tables["planets"]
    assert (fit.summary["sampler"], fit.summary["flags"], row["kind"]) == ("smc", "long_period", "imaged")
    holds(row, a_au=20, incl_deg=np.degrees(0.9), total_mass_msun=1)
    assert np.mean(fit.draws["e"] > 0) == pytest.approx(row["p_eccentric"], abs=1e-3)
    assert (sky_offsets(fit, images.time) - np.array([images.ra, images.dec])[:, None]).std() < 5
    axis, years = fit.draws["a0_mas"][..., 0] / fit.draws["parallax"], fit.draws["period"][..., 0] / 365.2569
    assert axis**3 / years**2 == pytest.approx(fit.draws["total_mass"], rel=1e-5)


def test_images_that_scatter_more_than_they_say_get_a_jitter(sky):
    columns = sky.images(ARC, np.array([0.0, 400, 900, 1500]), 30.0, seed=1).columns()
    fit = fitted(RelativeAstrometry(**columns | {"ra_error": 6, "dec_error": 6}), facts=KNOWN)
    assert "excess_scatter" in fit.summary["flags"]
    holds(fit.summary, astrometric_jitter=30)


@pytest.mark.parametrize(
    ("imaged", "settings", "facts", "cause"),
    [
        (True, Settings(), StarFacts(1.0), "needs the star's parallax"),
        (True, Settings(planets=0), KNOWN, "give one orbit"),
        (True, Settings(priors=DefaultPriors(total_mass=1.0, parallax=50)), None, "total_mass .* cannot be fixed"),
        (True, Settings(priors=DefaultPriors(a_au=Prior.of("uniform", low=0, high=2))), KNOWN, "a_au ends at 2"),
        (False, Settings(planets=2), None, "give one orbit"),
        (False, Settings(planet=[{"period": 9.0, "tc": 0.0}]), None, "not on tc"),
        (False, Settings(priors=DefaultPriors(parallax=20)), None, "must be normal"),
    ],
)
def test_what_cannot_be_honoured_is_refused(sky, imaged, settings, facts, cause):
    with pytest.raises(InputError, match=cause):
        fitted(sky.images(ARC, np.array([0.0, 400]), 3.0) if imaged else sky.scans(), settings, facts)
