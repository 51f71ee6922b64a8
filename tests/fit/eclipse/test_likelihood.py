"""The parts of a light curve's likelihood, each against dense algebra or brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fit import Photometry
from fit.eclipse.clipping import sound_points
from fit.eclipse.compression import SECTOR_DEPTH_SD, Calibration, Comparison
from fit.eclipse.curve import Curve, Periodic
from fit.eclipse.ephemeris import Dip, Ephemeris
from fit.eclipse.flicker import Flicker, Points, Whitener, fitted_noise, rough_noise
from fit.eclipse.patterns import Patterns
from fit.eclipse.series import Series

NOISE = Flicker(1.1, 8e-4, 3.0, 4e-4, 0.3, 6e-4, 1.3, 4.0, 2e-3, 1e-4, 0.1)
EPHEMERIS = Ephemeris(1.7, Dip(0.1, 0.3, 0.3, 0.0, 4), Dip(1.0, 0.25, 0.1, 0.2, 4))
CURVE = Curve.sketched(EPHEMERIS, 1)


def covariance(noise, points):
    apart = np.abs(points.time - points.time[:, None])
    hidden = noise.eclipse**2 * np.outer(points.hidden, points.hidden) * np.exp(-apart / noise.eclipse_time)
    timing = noise.timing**2 * np.outer(points.slope, points.slope) * np.exp(-apart / (30 * noise.eclipse_time))
    return noise.process().get_value(apart) + hidden + timing + np.diag((noise.white * points.scatter) ** 2)


def observed(time, sector="one", curve=CURVE, exposure=0.02, seed=0):
    exposures = np.full(len(time), exposure)
    flux = curve.observed(0, time, exposures) * np.random.default_rng(seed).normal(1, 1e-3, len(time))
    series = Series.of(Photometry(time, flux, None, sector, exposure=exposure), "unstated", 0.0)
    hidden = 1 - EPHEMERIS.flux(series.time)
    return series, Points(series.spread_time(), np.full(len(time), 1e-3), hidden, np.gradient(hidden, series.time))


def compared(series, points, sectors=1):
    return Comparison(series, 0, CURVE, CURVE.nodes(), Calibration(*np.ones((2, sectors))), points, NOISE)


def test_an_exposure_is_the_mean_over_its_length_even_across_the_splines_seam():
    phases = np.sort(np.random.default_rng(0).random(400)) - 0.3
    spline, at = Periodic(phases, np.cos(2 * np.pi * phases)), np.linspace(-3, 3, 101)
    for width in (0.0, 0.01, 0.4):
        assert spline.mean(at, np.full(101, width)) == pytest.approx(np.cos(2 * np.pi * at) * np.sinc(width), abs=1e-5)


def test_whitening_equals_a_dense_cholesky_factor():
    series, points = observed(np.r_[np.arange(0, 3, 0.02), np.arange(4, 6, 0.02)])
    root, whiten = np.linalg.cholesky(covariance(NOISE, points)), Whitener(NOISE, points)
    assert whiten(series.flux[:, None])[:, 0] == pytest.approx(np.linalg.solve(root, series.flux), rel=1e-6)
    assert whiten.log_det == pytest.approx(2 * np.log(np.diag(root)).sum())


def test_the_compressed_likelihood_equals_that_of_every_point():
    time = np.r_[np.arange(-5, -1, 0.02), np.arange(2, 6, 0.02)]
    series, points = observed(time, np.where(time < 0, "a", "b"))
    comparison, flux = compared(series, points, 2), CURVE.observed(0, series.time, series.exposure)
    member = np.eye(2)[series.sector]
    depths = SECTOR_DEPTH_SD * (1 - 1 / flux)[:, None] * (member - 0.5)
    dense = stats.multivariate_normal(cov=covariance(NOISE, points) + member @ member.T + depths @ depths.T)

    other = replace(CURVE, flux=1 + 1.004 * (CURVE.flux - 1), period=CURVE.period + 2e-5)
    nodes = comparison.nodes
    change = np.r_[other.splines[0].at(nodes) - CURVE.splines[0].at(nodes), 2e-5]
    expected = [
        dense.logpdf((series.flux - curve.observed(0, series.time, series.exposure)) / flux) - np.log(flux).sum()
        for curve in (CURVE, other)
    ]
    assert abs(expected[0] - expected[1]) > 0.3
    assert comparison.of_curves([CURVE, other]).log_likelihood() == pytest.approx(expected, abs=1e-3)
    assert comparison.reduced.log_likelihood(change) == pytest.approx(expected[1], abs=0.01)


def test_each_sectors_level_and_third_light_are_found():
    time = np.arange(-20, 20, 0.01)
    series, points = observed(time, np.where(time < 0, "a", "b"))
    depth = np.array([0.95, 1.05])[series.sector]
    series = replace(series, flux=1 + depth * (series.flux - 1))
    found = compared(series, points, 2).recalibrated(np.zeros(len(CURVE.nodes()) + 1))
    assert found.depth == pytest.approx([0.95, 1.05], abs=0.005)


@pytest.mark.parametrize("spots", [0.0, 0.005])
def test_a_wave_that_repeats_with_the_orbit_also_loosens_the_eclipses(spots):
    series, points = observed(np.arange(-20, 20, 0.01))
    series = replace(series, flux=series.flux * (1 + spots * np.sin(2 * np.pi * CURVE.phase(series.time))))
    nodes, reduced = CURVE.nodes(), compared(series, points).reduced
    sized = Patterns.on(CURVE, 0, nodes, np.zeros((len(nodes), 1))).sized(reduced, np.zeros((len(nodes) + 1, 1)), 0.0)
    assert spots / 3 <= sized.waves <= spots
    assert sized.least_marks == sized.waves


def test_a_pulsation_and_the_white_level_are_recovered():
    time, rng = np.arange(0, 20, 0.01), np.random.default_rng(3)
    points = Points(time, np.full(len(time), 1e-3), *np.zeros((2, len(time))))
    residual = rng.normal(0, 1.3e-3, len(time)) + 3e-3 * np.sin(2 * np.pi * time / 0.23)
    noise = fitted_noise(residual, points, rough_noise(residual, points, 0.2), afresh=True)
    assert noise.white == pytest.approx(1.3, rel=0.05)
    assert noise.oscillation_period == pytest.approx(0.23, rel=0.02)


def test_flares_and_wild_points_are_clipped_but_a_misfit_eclipse_is_not():
    series, points = observed(np.arange(0, 10, 0.002))
    time, residual = series.time, np.random.default_rng(4).normal(0, 1e-3, len(series)) + 0.05 * points.hidden
    flare = np.where(time > 2.2, 0.03 * np.exp(-np.abs(time - 2.2) / 0.02), 0)
    residual[700] -= 0.02
    sound = sound_points(series, residual + flare, points.scatter, points.hidden > 0, 0.3)
    assert not sound[700] and not sound[flare > 3e-3].any()
    assert (~sound[flare < 1e-4]).sum() < 5
