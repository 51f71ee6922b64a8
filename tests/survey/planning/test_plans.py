import itertools

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import AltAz, EarthLocation, SkyCoord, get_sun
from astropy.time import Time
from astropy.utils import iers
from scipy.stats import entropy, norm

from fit import InputError, StarFit
from fit.forecast.curves import Forecast
from fit.forecast.information import Information
from survey import Site, plan_velocities, rank_nights, rank_stars
from survey.planning.sky import Sky

LAST = 2_461_000.0
ALIASES = [(10.0, 0.5), (9.0, 0.3), (7.0, 0.2)]
UP_IN_NOVEMBER, UP_IN_MAY = (50.0, -30.0), (235.0, -10.0)


def by_quadrature(time, k):
    """The bits about ALIASES of unit-variance velocities at these times. Three curves span two dimensions."""
    periods, weights = np.transpose(ALIASES)
    curves = -k * np.sin(2 * np.pi * np.outer(1 / periods, time - LAST))
    centres = np.linalg.qr((curves[1:] - curves[0]).T, mode="r").T
    centres = np.pad(centres, ((1, 0), (0, 2 - centres.shape[1])))
    grid = np.arange(-14, 14, 0.25)
    density = sum(
        w * np.outer(norm.pdf(grid - x), norm.pdf(grid - y)) for w, (x, y) in zip(weights, centres, strict=True)
    )
    return entropy(density.ravel(), base=2) + np.log2(0.25**2 / (2 * np.pi * np.e))


def test_the_information_about_the_period_matches_quadrature(made):
    time = LAST + np.array([0.01, 3.0, 8.0, 14.0, 21.0])
    information = Information(Forecast(made(ALIASES, k=2.0)), time)
    for planned in ([], [2], [1, 4]):
        wanted = [n for n in range(len(time)) if n not in planned]
        expected = [by_quadrature(time[[*planned, n]], 2.0) for n in wanted]
        assert information.gains(planned).period_bits[wanted] == pytest.approx(expected, abs=0.04)


def test_a_set_is_nearly_the_best_of_all_sets(made):
    time = LAST + np.arange(1.0, 13)
    chosen = Information(Forecast(made(ALIASES, k=1.5)), time).best_set(np.arange(12), 2)
    best = max(by_quadrature(np.array(pair), 1.5) for pair in itertools.combinations(time, 2))
    assert by_quadrature(time[[index for index, _ in chosen]], 1.5) > 0.97 * best
    assert chosen[-1][1].period_bits == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize(("lines", "leverage"), [(1, 1), (2, 1 + 2**2)])
def test_with_one_period_the_best_times_are_the_quadratures(made, lines, leverage):
    table = plan_velocities(made([(4.0, 1.0)], k_sd=1.0, lines=lines), 2, LAST + 0.6, 4, site="keck", position=(50, 20))
    assert (table["time"] - LAST).tolist() == pytest.approx([1, 3], abs=0.03)
    assert table["orbit_bits"].tolist() == pytest.approx(0.5 * np.log2(1 + leverage * np.array([1, 2])), rel=0.02)
    assert not table["period_bits"].any()


def test_velocities_that_share_their_noise_teach_less_together(made):
    time = LAST + np.array([102.5, 103.0, 152.5])
    gains = Information(Forecast(made(k_sd=1.0, noise=(2.0, 3.0))), time).gains([0]).orbit_bits
    kept, curve = np.exp(-np.abs(time - time[0]) / 3), np.sin(2 * np.pi * (time - LAST) / 10)
    for n in (1, 2):
        shared = 4 * kept[n] * (2 - kept[n])
        both = curve[[0, n]] @ np.linalg.solve([[5, shared], [shared, 5]], curve[[0, n]])
        assert gains[n] == pytest.approx(0.5 * np.log2((1 + both) / (1 + 1 / 5)), rel=0.02)


def test_the_sky_agrees_with_astropy():
    site, dates = Site.of("29.26S, 70.73W"), 2_458_900 + np.linspace(0, 200.9, 9)
    with iers.conf.set_temp("auto_download", False), iers.earth_orientation_table.set(iers.IERS_B.open()):
        times = Time(dates, format="jd")
        frame = AltAz(obstime=times, location=EarthLocation.from_geodetic(-70.73, -29.26))
        star, sun = (each.transform_to(frame).alt.deg for each in (SkyCoord(50, -30, unit=units.deg), get_sun(times)))
    assert Sky(site, dates).altitude((50, -30)) == pytest.approx(star, abs=0.02)
    assert Sky(site, dates).sun_altitude == pytest.approx(sun, abs=0.02)


@pytest.mark.parametrize(("name", "hours"), [("la-silla", (0, 9)), ("siding-spring", (9, 18))])
def test_nights_keep_to_the_limits_and_are_named_after_their_evenings(made, name, hours):
    site = Site.of(name, airmass=1.3)
    table = rank_nights(made(ALIASES), "2025-11-25", 5, site=site, position=UP_IN_NOVEMBER)
    assert sorted(table["night"]) == [f"2025-11-{day}" for day in range(25, 30)]
    assert table["score"].round(4).is_monotonic_decreasing
    assert (table["airmass"] <= 1.3).all()
    for night, date in zip(table["night"], table["date"], strict=True):
        assert int(date[8:10]) - int(night[8:]) == (site.longitude < 0)
        assert hours[0] <= int(date[11:13]) <= hours[1]


def test_with_no_site_times_keep_to_the_usual_hours(made):
    hours = (rank_nights(made([(10.0, 0.5), (0.909, 0.5)]), LAST, 20)["time"] - LAST) % 1
    assert 0.57 < hours.min() < hours.max() < 0.83


def test_stars_are_ranked_and_none_goes_missing(made):
    stars = {"secure": made(k_sd=1), "aliased": made(ALIASES), "set": made(ALIASES), "lost": made()}
    stars["failed"] = StarFit.failed("failed", "too few points")
    for name, star in stars.items():
        star.name = name
    positions = dict.fromkeys(("secure", "aliased", "failed"), UP_IN_NOVEMBER) | {"set": UP_IN_MAY}
    table = rank_stars(stars, "2025-11-28", site="La Silla", positions=positions).set_index("star")
    assert list(table.index) == ["aliased", "secure", "set", "lost", "failed"]
    for name, cause in (("set", "cannot be observed"), ("lost", "no coordinates"), ("failed", "too few points")):
        assert cause in table["left_out"][name]


def test_mistakes_are_named(made):
    mistakes = {
        "did you mean 'paranal'": lambda: Site.of("Paranel"),
        "latitude must be": lambda: Site.of("-155.5 19.8"),
        "both a sign and a side": lambda: Site.of("-29S 70W"),
        "3 velocities need 3 nights": lambda: plan_velocities(made(), 3, "2025-11-25", 2),
        "--time-zero": lambda: rank_nights(made(zero=None), 6170, site="lick", position=UP_IN_NOVEMBER),
        "no instrument 'B'": lambda: rank_nights(made(), LAST, instrument="B"),
    }
    for cause, mistake in mistakes.items():
        with pytest.raises(InputError, match=cause):
            mistake()
