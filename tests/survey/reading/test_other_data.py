"""Light curves that are not named as such, and transit times, are not velocities."""

import numpy as np
import pytest

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey

rng = np.random.default_rng(3)
CYCLES = np.array([0, 1, 2, 5, 6, 9, 13, 14])
DELAYS = rng.normal(0, 0.002, 8)
TRANSITS = 2458125.8 + 37.3 * CYCLES + DELAYS
NIGHT, SECTOR = 2458300 + np.arange(240) / 720, 2458300 + np.arange(240) / 48
OTHER = {
    "transits of planet 1": ("", TRANSITS, rng.uniform(3e-4, 9e-4, 8), 1),
    "transits with two errors": ("", TRANSITS, rng.uniform(3e-4, 9e-4, 8), 6e-4),
    "delays in minutes": ("", TRANSITS, DELAYS * 1440, 0.7),
    "named transits": ("epoch tc err", CYCLES, TRANSITS, 6e-4),
    "relative flux": ("", NIGHT, rng.normal(1, 9e-4, 240), 9e-4),
    "counts from space": ("", SECTOR, rng.normal(5e4, 30, 240), 30),
    "magnitudes": ("", NIGHT, rng.normal(12.3, 0.01, 240), 0.01),
    "V magnitudes": ("HJD V e_V", NIGHT, rng.normal(12.3, 0.01, 240), 0.01),
    "named in a comment": ("# bjd mag", NIGHT[::9] * 1.0, rng.normal(12.3, 0.01, 27), 0.01),
    "folded": ("phase flux err", NIGHT % 1, rng.normal(5e4, 30, 240), 30),
}


def save(path, header, *columns):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.transpose(np.broadcast_arrays(*columns)), "%.6f", header=header, comments="")
    return path


@pytest.mark.parametrize("kind", OTHER)
def test_other_data_are_never_fitted(tmp_path, dates, noise, kind):
    other = save(tmp_path / "star" / "mock.dat", *OTHER[kind])
    with pytest.raises(InputError, match=r"seems to be a (light curve|list of transit times)"):
        read_star(other)
    velocities = save(tmp_path / "star" / "mock.vels", "", dates, 9 * noise, 2)
    (loose,), (nested,) = read_survey(tmp_path / "star"), read_survey(tmp_path)
    for star in (loose, nested, read_star([other, velocities])):
        assert star.observations.time == pytest.approx(dates, rel=0, abs=1e-6)
    assert not nested.warnings


def test_velocities_that_resemble_them(tmp_path, dates, noise):
    night_of_exposures = ("", NIGHT, rng.normal(0, 3, 240), 1)
    weekly = ("", 2458000.7 + 7 * np.arange(40) + noise / 50, np.abs(noise) / 100 + 1e-3, 0.002)
    for columns in (night_of_exposures, weekly, ("# time series, V mag = 7.1, T0 = 2458000", dates, noise, 1)):
        assert len(read_star(save(tmp_path / "a.dat", *columns)).observations) == len(columns[1])
    near_one = ("", dates, 1 + noise / 100, 0.002)
    assert read_star(save(tmp_path / "a.dat", *near_one), ReadOptions({"rv": "2"})).observations
    assert read_star(save(tmp_path / "a.dat", "bjd rv err", *near_one[1:])).observations


def test_a_column_v_that_may_be_magnitudes_is_a_question(tmp_path, dates, noise):
    path = save(tmp_path / "a.dat", "HJD V e_V", dates, 11.3 + noise / 30, 0.03)
    with pytest.raises(InputError, match="--columns rv=V"):
        read_star(path)
    assert len(read_star(path, ReadOptions({"rv": "V"})).observations) == 40
    assert len(read_star(save(path, "HJD V e_V", dates, 11.3 + 9 * noise, 0.03)).observations) == 40
