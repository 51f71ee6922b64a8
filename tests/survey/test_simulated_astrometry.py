import erfa
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fit import InputError, Observations, Prior
from fit.astrometry.paths import sky_orbit
from fit.astrometry.projections import STAR_TERMS, Projections
from survey import GaiaStars, ImagedCompanions, Population, simulate
from survey.cli import execute
from survey.reading import read_facts, read_survey
from survey.simulation import scanning, sky_orbits


def fitted_offsets(star, time):
    """Of the star from the centre of mass, by the fit's formulae."""
    return sky_orbit(time, star.orbits[0]._asdict() | star.sky.values())[:, 0] if star.orbits else np.zeros((2, 1))


def test_the_scanning_law_finds_real_transits():
    """Some of Gaia BH3's, as ESA published them. The spin's phase is not the real one, which moves each by hours."""
    real = [(2456958.1, -59.05, 0.708), (2457547.0, 107.03, 0.394), (2458234.0, 120.21, 0.713)]
    planned = np.transpose(scanning.transits(294.82786, 14.93098))
    for transit in real:
        assert (np.abs(planned - transit) < (0.7, 0.7, 0.012)).all(axis=1).any()


def test_the_scanning_law_has_two_fields_and_covers_the_sky_unevenly():
    rng = np.random.default_rng(0)
    longitude, latitude = rng.uniform(0, 2 * np.pi, 150), np.arcsin(rng.uniform(-1, 1, 150))
    stars = [scanning.transits(*place) for place in np.degrees(erfa.eceq06(erfa.DJ00, 0, longitude, latitude)).T]
    counts, latitude = np.array([len(star.time) for star in stars]), np.degrees(np.abs(latitude))
    assert counts.mean() == pytest.approx(2 * 4 * 2005 * np.sin(np.radians(0.345)), rel=0.08)
    assert counts[np.abs(latitude - 42) < 5].mean() > 1.8 * counts[latitude < 15].mean()
    minutes = 1440 * np.concatenate([np.diff(star.time) for star in stars])
    assert set(np.round(minutes[minutes < 300] * 2) / 2) == {106.5, 253.5}
    assert max(np.abs(star.parallax_factor).max() for star in stars) == pytest.approx(1.03 * np.sqrt(0.5), abs=0.01)


def test_thiele_innes_constants_agree_with_the_fit_and_with_the_velocities():
    population = Population(gaia=GaiaStars(1, orbit_share=1, e=Prior.of("uniform", low=0, high=0.98)))
    for star in simulate(20, population):
        (orbit,), other = star.orbits, star.sky.companion
        time = orbit.tp + orbit.period * np.arange(4096) / 4096
        east, north = other.a0_mas * sky_orbits.offsets(time, orbit, other.incl, other.node)
        np.testing.assert_allclose([east, north], fitted_offsets(star, time), atol=1e-8 * other.a0_mas)
        # The star's depth follows from its distance from the line of nodes, and its velocity is the slope of that.
        depth = (east * np.cos(other.node) - north * np.sin(other.node)) * np.tan(other.incl) / star.sky.parallax
        speed = np.diff(depth) * 1.495978707e11 / 86400 / np.diff(time)
        assert np.median(np.abs(speed - sky_orbits.velocity((time[1:] + time[:-1]) / 2, orbit))) < 1e-4 * orbit.k


def test_gaia_positions_are_the_truth_plus_the_stated_noise():
    among, scaled, wild = GaiaStars(1, acceleration_share=0.5, wild_ccd_share=0, outlier_share=0.1), [], []
    stars = list(simulate(40, Population(gaia=among)))
    for star in stars:
        transits, truth = Projections.of(star.observations.astrometry), star.sky.values()
        east, north = fitted_offsets(star, transits.time)
        model = transits.star_basis() @ [truth[name] for name in STAR_TERMS] + east * transits.east
        scaled.extend(
            (transits.position - model - north * transits.north) / np.sqrt(transits.variance + star.sky.jitter**2)
        )
        wild.extend((np.abs(transits.time[:, None] - star.sky.outlier_times) < 1e-3).any(axis=1))
        assert len(star.observations.astrometry) == 9 * len(transits.time)
    assert {star.sky.values()["astrometry"] for star in stars} == {
        "single",
        "orbit",
        "acceleration",
        "orbit and acceleration",
    }
    assert np.mean(wild) == pytest.approx(0.1, abs=0.02)
    assert stats.kstest(scaled / np.where(wild, 10, 1), "norm").pvalue > 0.001


def test_images_are_the_truth_plus_the_stated_noise():
    scaled = []
    for star in simulate(60, Population(imaged=ImagedCompanions(1, velocity_share=0.5, jitter=Prior.parse(2)))):
        rows, truth = Projections.of(star.observations.astrometry), star.sky.values()
        east, north = -fitted_offsets(star, rows.time)
        scaled.extend((rows.position - east * rows.east - north * rows.north) / np.sqrt(rows.variance + 4))
        assert truth["a_au"] ** 3 / (star.orbits[0].period / 365.25) ** 2 == pytest.approx(
            truth["total_mass_msun"], 1e-4
        )
        assert (star.facts.mass is None) == (len(star.observations) == 0) == (star.facts.total_mass is not None)
    assert stats.kstest(scaled, "norm").pvalue > 0.001


def test_orbits_follow_the_priors_given_and_are_isotropic():
    among = GaiaStars(1, orbit_share=1, circular_share=0.5, a0_mas=Prior.of("rayleigh", sd=2))
    truth = pd.DataFrame(star.orbits[0]._asdict() | star.sky.values() for star in simulate(200, Population(gaia=among)))
    assert np.mean(truth.e == 0) == pytest.approx(0.5, abs=0.12)
    assert stats.kstest(truth.a0_mas, stats.rayleigh(scale=2).cdf).pvalue > 0.001
    for turns in ((1 + np.cos(np.radians(truth.incl_deg))) / 2, truth.node_deg / 360, truth.tp / truth.period % 1):
        assert stats.kstest(turns, "uniform").pvalue > 0.001
    function = (truth.a0_mas / truth.parallax) ** 3 / (truth.period / 365.25) ** 2
    np.testing.assert_allclose(truth.mass_msun**3 / truth.total_mass_msun**2, function, rtol=1e-4)


@pytest.mark.parametrize("zero", [None, 2_400_000.5])
def test_borrowed_epochs_become_true_dates(zero):
    cadence = Observations(58000 + np.arange(5.0), np.zeros(5), np.ones(5), time_zero=zero)
    (star,) = simulate(1, Population(cadences=[cadence], gaia=GaiaStars(1, velocity_share=1)))
    np.testing.assert_allclose(star.observations.time, 2_458_000 + np.arange(5.0), atol=0.5, rtol=0)


def test_the_command_writes_positions_facts_and_truth(tmp_path, capsys):
    command = ["simulate", "--stars", "14", "--gaia", "0.4", "--imaged", "0.4", "--velocities", "0.5"]
    assert execute([*command, "--out", str(tmp_path)]) == 0
    assert f"--stars {tmp_path / 'facts.csv'}" in capsys.readouterr().out
    population = Population(gaia=GaiaStars(0.4, velocity_share=0.5), imaged=ImagedCompanions(0.4, velocity_share=0.5))
    truth, facts = pd.read_csv(tmp_path / "truth.csv", index_col="star"), read_facts(tmp_path / "facts.csv")
    headings, stars = set(), read_survey(tmp_path / "stars")
    for star in (star for star in simulate(14, population) if star.sky):
        headings.add(pd.read_csv(tmp_path / "stars" / star.name / "astrometry.csv").columns[1])
        read, made = stars.get(star.name), star.observations
        assert (len(read.observations), read.warnings, facts[star.name]) == (len(made), [], star.facts)
        for name, column in read.observations.astrometry.counted_from(0.0).columns().items():
            np.testing.assert_allclose(column, getattr(made.astrometry, name), atol=1e-5, rtol=0)
        assert truth.parallax[star.name] == pytest.approx(star.sky.parallax)
        for orbit in star.orbits:
            assert truth.tp[star.name] + read.observations.time_zero == pytest.approx(orbit.tp, abs=1e-6)
    assert headings == {"ccd_id", "ra (mas)", "sep (mas)"}
    assert execute(["simulate", "--stars", "1", "--out", str(tmp_path), "--overwrite"]) == 0
    assert not list((tmp_path / "stars").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [("--orbits 1", "pass --gaia too"), ("--gaia 0.7 --imaged 0.7", "more than 1"), ("--gaia 1 --a0 0", "positive")],
)
def test_mistaken_options(options, message, tmp_path, capsys):
    assert execute(["simulate", "--stars", "1", "--out", str(tmp_path), *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_parallax_that_can_be_negative_is_refused():
    with pytest.raises(InputError, match="parallax must be positive"):
        ImagedCompanions(parallax=Prior.of("normal", mean=1, sd=1))
