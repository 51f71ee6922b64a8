import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fit import InputError
from survey.reading import read_survey, spool, text

DAYS = np.arange(5) * 3.5


def test_folder_rules(tmp_path, write, write_curve):
    write_curve("HD 1/harps.csv", DAYS)
    write_curve("HD 1/hires.csv", DAYS + 1)
    write("HD 1/notes.txt", "Nights 3 and 4 were cloudy.\nSee the log of 2019 or 2020, page 12\n")
    write_curve("loose.csv", DAYS)
    write("long.csv", "star,time,rv,err\n" + "".join(f"{s},{t},1,1\n" for t in DAYS for s in ("x", "X")))
    write("empty.csv", "")
    write("binary.dat", bytes(range(256)))
    write_curve("short.csv", DAYS[:2])
    write_curve("broken/good.csv", DAYS)
    write("broken/bad.csv", "time,rv,err\n1,2,3\n4,5")
    strays = {
        "README": "1 2 3\n",
        "log.txt": "Nothing.\n",
        "masses.csv": "star,mass,mass_err\nx,1,0.1\n",
        "a.bin": b"\0",
    }
    for name, content in (
        strays | {"out/run.json": "{}", "out/stars.csv": "", "plots/a.png": "", ".DS_Store": ""}
    ).items():
        write(name, content)

    survey = read_survey(tmp_path)
    assert survey.names == ["HD 1", "X", "binary", "broken", "empty", "loose", "short", "x"]
    assert {reason.split(":")[0] for reason in survey.skipped} == {*strays, "out", "plots"}
    stars = {star.name: star for star in survey}
    assert list(stars) == [star.name for star in survey] == survey.names
    assert stars["HD 1"].observations.instruments == ["harps", "hires"]
    assert "notes.txt" in stars["HD 1"].notes[0] and not stars["HD 1"].warnings
    failed = {name: star.problem.split(":")[0] for name, star in stars.items() if star.observations is None}
    assert failed == {"binary": "binary.dat", "empty": "empty.csv", "short": "short.csv"}
    assert len(stars["broken"].observations) == 5 and "left out broken/bad.csv" in stars["broken"].warnings[0]


def test_sources_with_one_name_are_joined(tmp_path, write, write_curve):
    write_curve("a/first.csv", DAYS)
    write_curve("a.csv", DAYS + 1)
    write("long.csv", "star,time,rv,err\n" + "".join(f"a,{t},1,1\n" for t in DAYS + 2))
    (star,) = read_survey(tmp_path)
    assert (len(star.observations), star.observations.instruments) == (15, ["a", "first", "long"])
    assert "joined" in star.notes[0]


def test_an_unknown_table_in_a_stars_folder_casts_doubt(tmp_path, write_curve):
    write_curve("a/first.csv", DAYS)
    write_curve("a/second.csv", DAYS + 1, header="x,y,z")
    assert "second.csv" in read_survey(tmp_path).get("a").warnings[0]


def test_no_stars_and_unknown_stars_are_errors(tmp_path, write, write_curve):
    write("README.md", "Soon.")
    with pytest.raises(InputError, match="no stars"):
        read_survey(tmp_path)
    with pytest.raises(InputError, match="no star named 'b'"):
        read_survey(write_curve("a.csv", DAYS)).get("b")


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_long_table_is_read_once_and_grouped_as_pandas_does(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(text, "CHUNK_ROWS", 70)
    monkeypatch.setattr(spool, "_BLOCK_ROWS", 200)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"star": [f"{n:03}" for n in rng.integers(40, size=1400)], "time": rng.uniform(0, 900, 1400)})
    frame = frame.assign(rv=rng.normal(size=1400), err=1.0, tel=rng.choice(["a", "b"], 1400))
    frame.to_csv(tmp_path / "long.csv", index=False)
    survey = read_survey(tmp_path / "long.csv")
    (tmp_path / "long.csv").unlink()
    for star, (name, rows) in zip(survey, frame.sort_values("time").groupby("star"), strict=True):
        assert (star.name, survey.rough_epochs(name)) == (name, len(rows))
        np.testing.assert_array_equal(star.observations.rv, rows.rv)
        np.testing.assert_array_equal(star.observations.instrument, rows.tel)


def test_rows_are_not_held_in_memory():
    rows = 600_000
    table = {"star": np.arange(rows) // 1000, "time": np.arange(rows) % 1000.0, "rv": 1.0, "err": 1.0}
    tracemalloc.start()
    survey = read_survey(table)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(survey.get("599").observations) == 1000
    assert held < 2 * rows  # bytes; a row takes 32


def test_the_demo_survey():
    survey = read_survey(Path(__file__).parents[3] / "data" / "survey")
    assert survey.get("Simulated_Gaia").observations.astrometry.epochs == 115
    stars = [star for star in survey if star.name != "Simulated_Gaia"]
    found = {star.name: len(star.observations) for star in stars}
    assert (found.pop("Simulated_EB"), len(survey.get("Simulated_EB").observations.photometry)) == (32, 1829)
    assert found == {"51_Peg": 256, "HD_106252": 110, "HD_164922": 400, "K2-24": 32, "Kepler-16": 140}
    assert all(count / 3 < survey.rough_epochs(name) < count * 3 for name, count in found.items())
    assert all(star.observations.unit == "m/s" and not star.warnings for star in stars)
