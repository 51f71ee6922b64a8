import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import EllipseCollection

from fit import InputError, RelativeAstrometry, StarFit
from fit.astrometry.projections import Projections
from survey import plots
from survey.error_ellipses import polar_errors
from survey.plots.sky_draws import star_terms
from survey.plots.sky_power import circular_power
from survey.simulation import scanning


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_polar_errors_undo_the_ellipses():
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.1, 5, (2, 20))
    images = RelativeAstrometry.of_separations(np.arange(20), *rng.uniform(1, 360, (2, 20)), *errors, 0.4)
    np.testing.assert_allclose(polar_errors(images), errors)


@pytest.mark.parametrize("kind", ["orbit", "imaged"])
def test_the_orbit_passes_through_the_positions_with_east_to_the_left(astrometric, kind):
    figure = plots.sky_orbit(fit := astrometric(kind))
    assert {"eccentric (75% of draws)", "circular (25% of draws)"} <= set(legend(figure))
    for axes in figure.axes:
        assert axes.xaxis_inverted() and not axes.yaxis_inverted() and axes.get_aspect() == 1
    axes = figure.axes[1]
    points = max((line.get_xydata() for line in axes.lines), key=len)
    assert len(points) == fit.summary["n_positions"]
    # The draws at either node trace the same ellipse.
    for orbit in axes.collections[0].get_segments():
        distance = np.linalg.norm(points[:, None] - orbit, axis=2).min(axis=1)
        assert np.median(distance) < 0.08 * fit.tables["planets"][0]["a0_mas"]


def test_error_ellipses_are_one_sigma(astrometric):
    images = (fit := astrometric("imaged")).observations.astrometry
    (drawn,) = (each for each in plots.sky_orbit(fit).axes[1].collections if isinstance(each, EllipseCollection))
    a, b, turn = drawn.get_widths() / 2, drawn.get_heights() / 2, np.radians(drawn.get_angles())
    np.testing.assert_allclose(np.hypot(a * np.cos(turn), b * np.sin(turn)), images.ra_error)
    covariance = images.correlation * images.ra_error * images.dec_error
    np.testing.assert_allclose((a**2 - b**2) * np.sin(turn) * np.cos(turn), covariance, atol=1e-9)


def test_the_parallax_ellipse_is_found_from_the_factors(astrometric):
    """Its long axis is the parallax, and its short one that times the sine of the ecliptic latitude."""
    fit, (time, angle, factor) = astrometric("single"), scanning.transits(90, 23.44 + 30)
    transits = Projections(time, time, time, np.sin(np.radians(angle)), np.cos(np.radians(angle)), factor, time[0])
    ellipse = star_terms(fit, transits, time[0] + np.arange(366), np.array([0]))["parallax"][:, 0]
    np.testing.assert_allclose(np.ptp(ellipse, axis=1) / 2 / fit.summary["parallax"], [1.01, 0.505], atol=0.015)


def test_the_power_is_that_of_least_squares(astrometric):
    transits = Projections.of(astrometric().observations.astrometry)
    weight, angle, star = transits.variance**-0.5, 2 * np.pi * transits.time / 33, transits.star_basis()[:, :5]
    waves = [wave(angle) * side for wave in (np.cos, np.sin) for side in (transits.east, transits.north)]
    single, orbit = (
        np.linalg.lstsq(basis * weight[:, None], transits.position * weight)[1][0]
        for basis in (star, np.column_stack([star, *waves]))
    )
    assert circular_power(transits, transits.position, weight, np.array([1 / 33])) == pytest.approx(1 - orbit / single)


@pytest.mark.parametrize("kind", ["orbit", "single", "acceleration", "imaged"])
def test_every_figure_of_a_star_is_made_or_refused_in_words(astrometric, kind):
    fit = astrometric(kind)
    assert len(plots.positions(fit).axes) == {"single": 1, "imaged": 4}.get(kind, 2)
    assert ("outlier" in legend(plots.sky_orbit(fit))) == (kind != "imaged")
    assert plots.periodogram(fit).axes[-1].get_xlabel().startswith("Period")
    labels = {axes.get_ylabel().partition("\n")[0] for axes in plots.traces(fit).axes}
    assert ("Accel. east" in labels, "e1" in labels) == (kind == "acceleration", bool(fit.summary["n_planets"]))
    with pytest.raises(InputError, match="no velocities"):
        plots.phase_folds(fit)
    with pytest.raises(InputError, match="no orbit of a planet 2"):
        plots.sky_orbit(fit, 2)
    failed = StarFit.failed("a", "too odd", fit.observations)
    assert len(plots.positions(failed).axes) == 1 + (kind == "imaged")
    with pytest.raises(InputError, match="too odd"):
        plots.sky_orbit(failed)


def test_a_corner_plot_folds_the_two_nodes_into_one(astrometric):
    ranges = {axes.get_xlabel(): axes.get_xlim() for axes in plots.corner(astrometric()).axes}
    assert np.ptp(ranges["Ω (deg)"]) < 1 and np.ptp(ranges["ω, star (deg)"]) < 1
    assert 0 < ranges["Ω (deg)"][0] < 180
    assert "Parallax\n(mas)" in [axes.get_xlabel() for axes in plots.corner(astrometric("single")).axes]


def test_a_survey_without_velocities(astrometric):
    planets = pd.DataFrame(astrometric(seed=seed).tables["planets"][0] | {"flags": ""} for seed in range(3))
    masses = plots.period_mass(planets).axes[1].lines[0].get_ydata()
    np.testing.assert_allclose(masses, planets.mass_mjup)
    assert plots.period_amplitude(planets).axes[0].texts[0].get_text() == "No orbit has velocities"


def test_a_planet_that_is_not_detected_is_drawn_at_its_limit():
    ends = {f"{name}{end}": [1.0, 2.0] for name in ("period", "k") for end in ("", "_lo", "_hi")}
    planets = pd.DataFrame(ends | {"k_limit": [None, 9.0], "rv_unit": "m/s", "flags": ""})
    assert [list(line.get_ydata()) for line in plots.period_amplitude(planets).axes[0].lines] == [[9.0], [1.0]]
