import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from fit import Prior
from survey import Binaries, Population, simulate
from survey.cli import execute
from survey.reading import ReadOptions, read_survey


def velocity(time, period, k, e, omega, tp):
    mean = 2 * np.pi * ((time - tp) / period % 1)
    eccentric = np.array([optimize.brentq(lambda x, m=m: x - e * np.sin(x) - m, -1, 7) for m in mean])
    true = 2 * np.arctan(np.sqrt((1 + e) / (1 - e)) * np.tan(eccentric / 2))
    return k * (np.cos(true + omega) + e * np.cos(omega))


def test_velocities_are_the_true_orbits_plus_the_stated_noise():
    residuals, wild = [], []
    for star in simulate(30, Population(epochs=(20, 300), planets=(0, 3), outlier_share=0.1)):
        data = star.observations
        model = star.offset[0] + sum(velocity(data.time, *orbit) for orbit in star.orbits)
        residuals.extend((data.rv - model) / np.hypot(data.error, star.jitter[0]))
        wild.extend(np.isin(data.time, star.outlier_times))
    assert np.mean(wild) == pytest.approx(0.1, abs=0.02)
    assert stats.kstest(residuals / np.where(wild, 10, 1), "norm").pvalue > 0.001


def test_binaries_have_their_masses_their_exchanges_and_planets_around_both():
    binaries, residuals = Binaries(share=0.5, exchanged=0.25, mass=Prior.parse(1.5)), []
    stars = [star for star in simulate(120, Population(epochs=(12, 12), binaries=binaries)) if star.secondary]
    for star in stars:
        data, (orbit, *planets), second = star.observations, star.orbits, star.secondary
        assert len(second.exchanged_times) == 3
        assert all(planet.period >= 4 * orbit.period for planet in planets)
        own, is_second = (
            velocity(data.time, *orbit),
            (data.component == 2) != np.isin(data.time, second.exchanged_times),
        )
        model = np.where(is_second, second.offset - own / second.q, own) + sum(velocity(data.time, *p) for p in planets)
        jitter = np.where(is_second, second.jitter, star.jitter)
        residuals.extend((data.rv - star.offset - model) / np.hypot(data.error, jitter))
    assert 40 < len(stars) < 80
    assert stats.kstest(residuals, "norm").pvalue > 0.001
    (period, k, e, *_), q = np.transpose([star.orbits[0] for star in stars]), np.array([s.secondary.q for s in stars])
    sin_cubed = 1.036149e-16 * (1 - e**2) ** 1.5 * (k + k / q) ** 2 * k / q * period / 1.5
    assert stats.kstest(np.sqrt(1 - sin_cubed ** (2 / 3)), "uniform").pvalue > 0.001


def test_orbits_follow_the_priors_given():
    population = Population(epochs=(3, 4), planets=(1, 1), k=Prior.of("rayleigh", sd=7), circular_share=0.5)
    stars = list(simulate(400, population))
    period, k, e, omega, tp = np.transpose([star.orbits[0] for star in stars])
    assert {len(star.observations) for star in stars} == {3, 4}
    assert np.mean(e == 0) == pytest.approx(0.5, abs=0.08)
    assert stats.kstest(k, stats.rayleigh(scale=7).cdf).pvalue > 0.001
    assert stats.kstest(period, stats.loguniform(2, 1000).cdf).pvalue > 0.001
    for turns in (omega / (2 * np.pi), tp / period % 1):
        assert stats.kstest(turns, "uniform").pvalue > 0.001


def test_real_cadences_are_kept_and_made_up_ones_have_seasons(bench):
    real = bench.star(epochs=9)
    (star,) = simulate(1, Population(cadences=[real]))
    for column in ("time", "error", "instrument"):
        np.testing.assert_array_equal(getattr(star.observations, column), getattr(real, column))
    (star,) = simulate(1, Population(epochs=(1000, 1000), planets=(0, 0)))
    assert np.sum(np.diff(star.observations.time) > 100) == 4


def test_the_command_writes_what_the_reader_reads_back(tmp_path, capsys):
    command = ["simulate", "--stars", "12", "--epochs", "4", "9", "--seed", "5", "--out", str(tmp_path)]
    assert execute(command) == 0
    expected = list(simulate(20, Population(epochs=(4, 9)), seed=5))[:12]
    for star, made in zip(read_survey(tmp_path, ReadOptions()), expected, strict=True):
        assert (star.name, star.observations.unit, star.warnings) == (made.name, "m/s", [])
        np.testing.assert_allclose(star.observations.rv, made.observations.rv, rtol=1e-14)
    truth = pd.read_csv(tmp_path / "truth.csv")
    assert truth.star.nunique() == 12
    np.testing.assert_allclose(truth.period.dropna(), [orbit.period for star in expected for orbit in star.orbits])
    assert execute(command) == 2
    assert "--overwrite" in capsys.readouterr().err
