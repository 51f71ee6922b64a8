import csv
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from fit import InputError, Observations, PlanetPriors, StarFacts
from fit.summary.rows import TABLES, StarRow
from survey import open_run
from survey.store.catalogues import write_catalogues

STORED = Path(__file__).with_name("format-1")
AWKWARD = ["../x", "a/b", "=1+1", "α Cen", "hd 1", "HD 1", "007", "NA", 'say "hi", twice', "'-5", ".", "@home"]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_names_stay_text_everywhere(bench):
    stars = bench.stars(AWKWARD)
    run = bench.run(stars)
    assert list(run) == list(run.stars.star) == AWKWARD
    for name, data in stars.items():
        np.testing.assert_array_equal(run[name].observations.rv, data.rv)
    rows = read_csv(bench.out / "instruments.csv")
    assert [row["star"].removeprefix("'") for row in rows[::2]] == AWKWARD
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@", "+", "-"))]
    assert {path.name for path in bench.folder.iterdir()} == {"out", "calls.log"}


def test_the_csv_files_hold_the_tables_to_the_last_digit(bench):
    run = bench.run(bench.stars(["b", "raises", "a"]))
    for name, row in {"stars": StarRow, **TABLES}.items():
        columns = row.columns()
        written = pd.read_csv(bench.out / f"{name}.csv", dtype=str)
        assert list(written.columns[: len(columns) + 1]) == ["star", *columns]
        assert list(written.star) == list(run.table(name).star)
        numbers = run.table(name).select_dtypes("number")
        np.testing.assert_array_equal(written[numbers.columns].to_numpy(float), numbers.to_numpy(float))
    row = read_csv(bench.out / "stars.csv")[0]
    assert (row["n_obs"], row["rhat"], row["khat"]) == ("6", "", "")


def test_the_review_list_puts_the_highest_score_first(bench):
    run = bench.run(bench.stars(["odd2", "fine", "odd10", "odd3", "raises"]))
    written = [row["star"] for row in read_csv(bench.out / "review.csv")]
    assert written == list(run.table("review").star) == ["odd10", "odd3", "odd2"]


def test_a_record_holds_all_it_takes_to_repeat_the_fit(bench):
    indicator = {"activity": {"s/index": [5, np.nan, 7, 8]}, "activity_error": {"s/index": [1, 2, 3, 4]}}
    data = Observations([3, 1, 2, 4], [1, 2, 3, 4], [1, 1, 2, 2], ["β", "1", "β", "1"], **indicator, time_zero=2450000)
    facts = StarFacts(0.9, 0.1, (PlanetPriors(period={"dist": "normal", "mean": 3, "sd": 0.1}, tc=2.5),))
    recipe = bench.recipe(activity=("s/index",), priors={"k": {"dist": "uniform", "low": 0, "high": 9}})
    bench.run({"x": data}, recipe, {"x": facts})
    run = open_run(bench.out)
    assert (run.settings, run.record("x").facts) == (recipe.settings, facts)
    np.testing.assert_equal(vars(run["x"].observations), vars(data))
    assert read_csv(bench.out / "stars.csv")[0]["time_system"] == "JD-2450000"
    direct = recipe.fit("x", data, facts)
    np.testing.assert_equal(run.draws("x"), direct.draws)
    assert run["x"].tables == direct.tables


def test_draws_export_to_arviz(bench):
    import arviz

    run = bench.run(bench.stars(["α Cen", "raises"]))
    run.export("α Cen", bench.folder / "star.nc")
    posterior = arviz.from_netcdf(bench.folder / "star.nc").posterior
    np.testing.assert_array_equal(posterior.period.sel(planet=1), run.draws("α Cen")["period"][..., 0])
    np.testing.assert_array_equal(posterior.jitter.sel(instrument="a/b"), run.draws("α Cen")["jitter"][..., 1])
    with pytest.raises(InputError, match="no draws"):
        run.export("raises", bench.folder / "none.nc")


def test_a_notebook_shows_names_escaped(bench):
    assert "&lt;b&gt;" in bench.run(bench.stars(["<b>"]))._repr_html_()


def test_a_shard_opens_with_h5py_alone_as_documented(bench):
    run = bench.run(bench.stars(2), bench.recipe(seed=7))
    shard, slot = json.loads((bench.out / "index.json").read_text())["stars"]["s001"]
    with h5py.File(bench.out / "shards" / shard) as file:
        assert json.loads(file["records"][slot])["name"] == "s001"
        assert json.loads(file.attrs["manifest"])["settings"]["seed"] == 7
        np.testing.assert_array_equal(file[f"stars/{slot}/draws/k"], run.draws("s001")["k"])


def test_a_run_stored_in_format_1_still_opens():
    """Never regenerate this folder: it stands for the results that users already hold."""
    run = open_run(STORED)
    assert dict(zip(run.stars.star, run.stars.status, strict=True)) == {"=α/b": "ok", "raises": "failed"}
    assert run.settings.seed == 3
    assert run.record("=α/b").facts.mass == 0.8
    assert run["=α/b"].observations.instruments == ["=1+1", "a/b"]
    period = float(read_csv(STORED / "planets.csv")[0]["period"])
    assert np.median(run.draws("=α/b")["period"]) == run.planets.period[0] == period


def test_a_newer_format_and_a_stray_folder_are_refused(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "newer")
    (folder / "run.json").write_text(json.dumps({"format": "rvemu run", "format_version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*upgrade rvemu"):
        open_run(folder)
    with pytest.raises(InputError, match="not the output folder of a run"):
        open_run(tmp_path)


def test_a_column_that_is_not_declared_is_not_dropped_in_silence(tmp_path):
    document = {"name": "a", "summary": {"status": "ok"}, "tables": {"planets": [{"planet": 1, "albedo": 0.3}]}}
    with pytest.raises(ValueError, match="no column 'albedo'"):
        write_catalogues(tmp_path, ["a"], [document])
