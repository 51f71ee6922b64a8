"""The blind search, on eclipses of uniform spheres: another shape than the one that it fits."""

import numpy as np
import pytest

from fit.eclipse.search.baseline import Baseline
from fit.eclipse.search.curve import prepare
from fit.eclipse.search.sighting import find_eclipses
from fit.spec.photometry import Photometry

pytestmark = pytest.mark.filterwarnings("error")

EPOCH = 1.3


def sector(start=0.0, cadence=1 / 144):
    time = np.arange(0, 27, cadence)
    return start + time[np.abs(time - 13.5) > 0.6]


def nights(count, seed=0):
    rng = np.random.default_rng(seed)
    days = np.arange(1400)
    return np.sort(rng.choice(days[days % 365 < 240], count) + rng.uniform(-0.15, 0.15, count))


def dip(time, period, depth, duration, phase=0.0):
    """The overlap of two equal discs."""
    away = np.minimum(np.abs((time - EPOCH - (phase - 0.5) * period) % period - period / 2) / (duration / 2), 1)
    return depth * 2 / np.pi * (np.arccos(away) - away * np.sqrt(1 - away**2))


def wave(time, period, size, phase=0.0):
    return size * np.cos(2 * np.pi * (time - EPOCH) / period + phase)


def observe(time, flux, noise=1e-3, seed=0):
    """With a scale for each sector, and a drift and a jump for each stretch."""
    rng = np.random.default_rng(seed)
    steps = np.diff(time, prepend=time[0])
    sectors, stretch = np.cumsum(steps > 5), np.cumsum(steps > 0.5)
    flux = flux + noise * rng.normal(size=len(time))
    if np.median(steps) > 0.05:
        return Photometry(time, flux)
    drift = 0.005 * np.sin(time / 4 + stretch) + rng.normal(0, 0.01, stretch[-1] + 1)[stretch]
    return Photometry(time, flux * (1 + drift) * 1000 * (1 + sectors), sector=sectors.astype(str))


def periods(sighting):
    return [ephemeris.period for ephemeris in sighting.ephemerides]


def assert_dip(found, period, depth, duration, phase=0.0):
    assert abs((found.time - EPOCH - (phase - 0.5) * period) % period - period / 2) < 0.02 * duration
    assert found.duration == pytest.approx(duration, rel=0.2)
    assert found.depth == pytest.approx(depth, rel=0.2)


def test_the_baseline_is_the_gaussian_process_that_it_stands_for():
    rng = np.random.default_rng(0)
    time = np.cumsum(rng.uniform(0.1, 0.2, 60))
    curve = prepare(Photometry(time, 1 + 0.01 * rng.normal(size=60)))
    early, late = np.minimum.outer(time, time), np.maximum.outer(time, time)
    covariance = 1e-3 * early**2 * (late / 2 - early / 6) + 1e-4 * early + 1e3 * (1 + np.outer(time, time))
    expected = curve.variance * np.linalg.solve(covariance + np.diag(curve.variance), curve.flux)
    np.testing.assert_allclose(Baseline(curve, curve.variance, 1e-3, 1e-4).residual(curve.flux), expected, atol=1e-6)


def test_an_eccentric_pair_under_spots_flares_and_wild_points():
    time, period = sector(cadence=1 / 720), 4.321
    flux = (1 - dip(time, period, 0.3, 0.2) - dip(time, period, 0.02, 0.3, 0.37)) * (1 + wave(time, 3.1, 0.03))
    flux += sum(0.1 * (time > start) * np.exp(-np.abs(time - start) / 0.02) for start in (3.7, 8.8, 20.4))
    flux[::997] -= 0.2
    photometry = observe(time, flux)
    sighting = find_eclipses(photometry)
    (found,) = sighting.ephemerides
    assert found.period == pytest.approx(period, abs=5e-4)
    assert_dip(found.primary, period, 0.3, 0.2)
    assert_dip(found.secondary, period, 0.02, 0.3, 0.37)
    assert (found.primary.seen, found.secondary.seen) == (6, 6)
    assert find_eclipses(photometry) == sighting


@pytest.mark.parametrize(("depth", "order"), [(0.4, [2, 1]), (0.01, [1, 2])])
def test_one_dip_may_be_twins_and_a_deep_one_probably_is(depth, order):
    time = sector()
    sighting = find_eclipses(observe(time, 1 - dip(time, 1.7, depth, 0.12)))
    assert periods(sighting) == pytest.approx(1.7 * np.array(order), rel=3e-4)
    assert [len(ephemeris.dips) for ephemeris in sighting.ephemerides] == order


def test_minima_that_differ_a_little_rule_out_the_half():
    time = sector()
    flux = 1 - dip(time, 2.2, 0.4, 0.15) - dip(time, 2.2, 0.38, 0.15, 0.5)
    assert periods(find_eclipses(observe(time, flux))) == pytest.approx([2.2], rel=1e-4)


def test_close_twins_are_not_in_contact():
    time = sector(cadence=1 / 48)
    flux = 1 - dip(time, 0.9, 0.35, 0.19) - dip(time, 0.9, 0.35, 0.19, 0.5) - wave(time, 0.45, 0.05)
    found = find_eclipses(observe(time, flux)).ephemerides[0]
    assert found.period == pytest.approx(0.9, rel=1e-4)
    assert found.primary.duration == pytest.approx(0.19, rel=0.25)


def test_eclipses_that_are_lost_in_the_noise_one_by_one():
    time = sector()
    sighting = find_eclipses(observe(time, 1 - dip(time, 0.83, 0.003, 0.06), noise=2e-3))
    assert any(period == pytest.approx(0.83, rel=1e-3) for period in periods(sighting))


def test_eclipses_that_are_shallower_than_the_pulsations():
    time = sector()
    flux = 1 - dip(time, 3.3, 0.005, 0.2) + wave(time, 0.11, 0.01) + wave(time, 0.083, 0.007) + wave(time, 0.6, 0.01)
    assert periods(find_eclipses(observe(time, flux, noise=3e-4)))[0] == pytest.approx(3.3, rel=1e-3)


def test_long_eclipses_of_a_giant_that_flickers():
    time = np.arange(0, 400, 1 / 24)
    flicker = np.convolve(np.random.default_rng(1).normal(0, 3e-4, len(time)), np.hanning(7), "same")
    flux = 1 - dip(time, 91.0, 0.2, 3.0) - dip(time, 91.0, 0.1, 3.5, 0.7) + flicker
    (found,) = find_eclipses(observe(time, flux, noise=1e-4)).ephemerides
    assert found.period == pytest.approx(91.0, abs=0.01)
    assert_dip(found.secondary, 91.0, 0.1, 3.5, 0.7)


def test_cycles_are_counted_across_two_years():
    time = np.r_[sector(cadence=1 / 48), sector(730, 1 / 48)]
    flux = 1 - dip(time, 2.71828, 0.3, 0.25) - dip(time, 2.71828, 0.2, 0.25, 0.5)
    assert periods(find_eclipses(observe(time, flux))) == pytest.approx([2.71828], abs=2e-5)


def test_a_count_of_cycles_that_the_data_leave_open_is_not_guessed():
    time = np.r_[sector(cadence=1 / 48), sector(730, 1 / 48)]
    sighting = find_eclipses(observe(time, 1 - dip(time, 49.0, 0.3, 0.4)))
    assert (sighting.verdict, sighting.ephemerides) == ("no period", ())
    assert "too many" in sighting.reason


def test_sparse_data_in_two_bands():
    time = nights(700)
    blue = np.arange(700) % 3 == 0
    flux = 1 - dip(time, 1.2345, np.where(blue, 0.6, 0.4), 0.15) - dip(time, 1.2345, 0.2 - 0.1 * blue, 0.15, 0.5)
    flux += np.random.default_rng(1).normal(0, 0.01, 700)
    bands = np.where(blue, "B", "I")
    (found,) = find_eclipses(Photometry(time, flux * (1 + blue), sector=bands, passband=bands)).ephemerides
    assert found.period == pytest.approx(1.2345, abs=5e-6)
    assert_dip(found.primary, 1.2345, 0.4, 0.15)


@pytest.mark.parametrize("second", [0.0, 0.2])
def test_eclipses_that_do_not_recur_need_a_known_period(second):
    time = sector()
    photometry = observe(time, 1 - dip(time, 40.0, 0.3, 0.5) - dip(time, 40.0, second, 0.5, 0.45))
    assert find_eclipses(photometry).verdict == "no period"
    (found,) = find_eclipses(photometry, 40.0, 40.0).ephemerides
    assert (found.period, found.primary.seen, len(found.dips)) == (40.0, 1, 1 + bool(second))
    assert_dip(found.primary, 40.0, 0.3, 0.5)


def test_two_equal_eclipses_give_a_period_and_say_how_few_they_are():
    time = sector()
    sighting = find_eclipses(observe(time, 1 - dip(time, 17.0, 0.1, 0.3)))
    assert sorted(periods(sighting)) == pytest.approx([17.0, 34.0], rel=1e-3)
    assert sorted(ephemeris.primary.seen for ephemeris in sighting.ephemerides) == [1, 2]


def test_a_known_period_has_no_rivals():
    time = sector()
    (found,) = find_eclipses(observe(time, 1 - dip(time, 1.7, 0.4, 0.12)), 3.39, 3.41).ephemerides
    assert found.period == pytest.approx(3.4, rel=1e-4)
    assert found.secondary.depth == pytest.approx(found.primary.depth, rel=0.02)


@pytest.mark.parametrize("time", [sector(cadence=1 / 48), nights(500)], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("variation", "period"),
    [
        (lambda time: 0 * time, None),
        (lambda time: wave(time, 3.7, 0.03) * (1 + wave(time, 190, 0.4)) + wave(time, 1.85, 0.008, 1), 3.7),
        (lambda time: sum(wave(time, 0.57 / n, 0.2 / n**1.5, np.pi / 2) for n in range(1, 9)), 0.57),
    ],
    ids=["constant", "spots", "sawtooth"],
)
def test_no_eclipse(time, variation, period):
    sighting = find_eclipses(observe(time, 1 + variation(time)))
    assert (sighting.verdict, sighting.ephemerides) == ("no eclipse", ())
    assert sighting.period == (period and pytest.approx(period, rel=0.02))


@pytest.mark.parametrize("time", [np.arange(50) / 720, np.arange(50) / 48, nights(50)], ids=["hour", "day", "years"])
@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_the_least_of_light_curves(time, noise):
    flux = 1 + noise * np.random.default_rng(0).normal(size=50)
    assert find_eclipses(Photometry(time, flux)).verdict == "no eclipse"


def test_a_contact_binary_has_its_full_period():
    time = sector()
    flux = 1 - wave(time, 0.37, 0.01) - wave(time, 0.37 / 2, 0.2) - wave(time, 0.37 / 4, 0.04)
    sighting = find_eclipses(observe(time, flux))
    assert (sighting.verdict, sighting.period) == ("contact", pytest.approx(0.37, rel=1e-4))


def test_scraps_of_a_few_eclipses_do_not_fix_the_period():
    rng = np.random.default_rng(0)
    starts = np.r_[EPOCH + 6.54 * np.array([2, 9, 31]) + 0.02, 6.54 * rng.choice(40, 20, replace=False) + 3.5]
    time = np.add.outer(np.sort(starts), np.arange(0, 0.3, 0.004)).ravel()
    flux = 1 - dip(time, 6.54, 0.3, 0.5) + rng.normal(0, 0.003, len(time))
    assert find_eclipses(Photometry(time, flux)).verdict == "no period"


def test_near_twins_do_not_swap_across_a_gap():
    time, period = np.r_[sector(), sector(1480)], 0.50325
    flux = 1 - dip(time, period, 0.5, 0.1) - dip(time, period, 0.44, 0.1, 0.5) - wave(time, period / 2, 0.04)
    assert periods(find_eclipses(observe(time, flux, noise=2e-4))) == pytest.approx([period], abs=2e-6)
