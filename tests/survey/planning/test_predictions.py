import csv
import datetime
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.time import Time

from fit import GaiaAstrometry, InputError, Observations
from survey import open_run, predict, rank_nights
from survey.cli import execute

LAST = 2_461_000.0
RELEASED = Path(__file__).parents[1] / "store" / "format-1-pair"


def test_each_mode_has_its_own_velocity_and_the_whole_spans_them(made):
    table = predict(made([(10.0, 0.75), (4.0, 0.25)], k_sd=0.5), LAST + 3).set_index("mode")
    expected = 3 - 5 * np.sin(2 * np.pi * 3 / np.array([10, 4]))
    assert table.loc[["0", "1"], "rv"].tolist() == pytest.approx(expected, abs=0.25)  # 3σ of 60 draws
    assert table["weight"].tolist() == [1, 0.75, 0.25]
    assert table.loc["0", "rv_hi"] - table.loc["0", "rv_lo"] == pytest.approx(0.95, rel=0.15)
    assert table.loc["all", ["rv_lo", "rv_hi"]].tolist() == pytest.approx(expected, abs=0.6)
    assert table["scatter"].tolist() == pytest.approx([1.0] * 3)


def test_every_way_to_write_a_date_is_the_same_time_of_the_star(made):
    when = "2025-11-23T06:00"
    dates = [when, "2025-11-23T03:00-03:00", 2461002.75, "2461002.75", "MJD61002.25", "BTJD 4002.75", 11002.75]
    dates += [datetime.datetime(2025, 11, 23, 6), np.datetime64(when), Time(when)]
    table = predict(made(zero=2_450_000), dates)
    assert table["time"].tolist() == pytest.approx([Time(when).jd - 2_450_000] * len(dates), abs=1e-8)
    assert table["rv"].tolist() == pytest.approx([3 - 5 * np.sin(2 * np.pi * 0.275)] * len(dates))
    assert set(table["date"]) == {when}


def test_a_time_system_is_never_guessed(made):
    star = made(zero=None)
    assert predict(star, 6170.0)["date"].isna().all()
    assert predict(star, "2025-11-23T12:00", time_zero="BKJD")["time"].item() == pytest.approx(6170)
    for dates in ("2025-11-23", LAST):
        with pytest.raises(InputError, match="--time-zero"):
            predict(star, dates)
    for dates, cause in ((61002.25, "over a century"), ("23/11/2025", "not a date"), ("JD 5", "era"), ([], "no dates")):
        with pytest.raises(InputError, match=cause):
            predict(made(), dates)


@pytest.mark.parametrize("wild", [0, 200])
def test_correlated_noise_follows_the_dense_formula_and_no_outlier(made, wild):
    residual = 2 * np.sin(np.arange(12) / 2)
    star = made(noise=(2.0, 3.0), rv=residual + wild * (np.arange(12) == 11))
    time, new = star.observations.time[: 11 if wild else 12], LAST + np.array([0.5, 2.0, 90.0])

    def kernel(first, second):
        kept = np.exp(-np.abs(first[:, None] - second) / 3)
        return 4 * kept * (2 - kept)

    gain = np.linalg.solve(kernel(time, time) + np.eye(len(time)), kernel(time, new)).T
    sd = np.sqrt(4 - np.sum(gain * kernel(new, time), axis=1))
    table, orbit = predict(star, new), 3 - 5 * np.sin(2 * np.pi * (new - LAST) / 10)
    assert table["rv"].to_numpy() == pytest.approx(orbit + gain @ residual[: len(time)], abs=0.01)
    assert (table["rv_hi95"] - table["rv"]).to_numpy() == pytest.approx(1.96 * sd, rel=0.01)


def test_both_stars_of_a_binary(made):
    table = predict(made(lines=2), LAST + 2.5)
    assert table[["component", "rv"]].to_numpy() == pytest.approx(np.array([[1, 3 - 5], [2, 3 + 7 + 10]]))


def test_an_eclipsing_binary_needs_velocities(eclipsing, caplog):
    star = eclipsing()
    data = star.observations
    assert predict(star, data.time[:1])["rv"].sort_values().tolist() == pytest.approx(sorted(data.rv[:2]), abs=30)
    assert not caplog.text
    predict(star, "2020-06-10T12:00")
    assert "barycentric" in caplog.text
    with pytest.raises(InputError, match="only a light curve"):
        predict(eclipsing(lines=0), LAST)


def with_positions(star, data):
    """With the further draws of a fit to Gaia's positions."""
    each, orbits = np.ones(star.draws["mode"].shape), np.ones(star.draws["k"].shape)
    names = "parallax", "astrometric_jitter", "ra_offset", "dec_offset", "pmra", "pmdec", "accel_ra", "accel_dec"
    draws = star.draws | dict.fromkeys(names, each)
    draws |= dict.fromkeys(("incl_deg", "node_deg", "a0_mas", "photocentre_share"), orbits)
    positions = GaiaAstrometry(LAST - np.arange(9.0), np.zeros(9), 0.1, 40 * np.arange(9), np.full(9, 0.5))
    return replace(star, draws=draws, observations=data.with_astrometry(positions))


def test_the_draws_of_positions_change_no_prediction_or_plan(made):
    star = made(((10.0, 0.5), (9.0, 0.5)), k_sd=1)
    both = with_positions(star, star.observations)
    assert predict(both, LAST + 2).equals(predict(star, LAST + 2))
    assert rank_nights(both, LAST, 2).equals(rank_nights(star, LAST, 2))


def test_positions_without_velocities_are_refused(made):
    star = with_positions(made(), Observations([], [], []))
    for forecast in (predict, rank_nights):
        with pytest.raises(InputError, match="star has only astrometry"):
            forecast(star, LAST)


def test_a_companion_that_may_not_exist_says_so_and_counts_for_less(made):
    sure, doubtful = made(k_sd=1), made(k_sd=1)
    doubtful.summary |= {"n_planets": 0, "p_companion": 0.25}
    assert "if there is a companion, which has 25%" in predict(doubtful, LAST)["conditional"].item()
    scores = [rank_nights(star, LAST, 2)["score"][0] for star in (sure, doubtful)]
    assert scores[1] == pytest.approx(scores[0] / 4)


def test_the_commands_on_a_run_of_the_first_release(tmp_path, capsys):
    data, path = open_run(RELEASED)["pair"].observations, tmp_path / "table.csv"
    command = ["predict", str(RELEASED), "--dates", *map(str, data.time[:8]), "--out", str(path)]
    assert execute(command) == 0
    with path.open() as file:
        rows = [row for row in csv.DictReader(file) if row["mode"] == "all"]
    assert [float(row["rv"]) for row in rows] == pytest.approx(data.rv[:8], abs=3 * float(rows[0]["scatter"]))
    assert execute(command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert execute(["plan", str(RELEASED), "--from", str(data.time[-1]), "--nights", "3", "--velocities", "2"]) == 0
    assert "pair: the best times for 2 more" in capsys.readouterr().out
    assert execute(["plan", str(RELEASED), "--site", "-29.26", "-70.73"]) == 2
    assert "--stars" in capsys.readouterr().err
