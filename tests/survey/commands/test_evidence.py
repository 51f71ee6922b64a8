import csv
import json
import math

import h5py
import numpy as np
import pytest

import fit
from fit import InputError
from fit.summary.evidence import CountEvidence, StarEvidence
from survey.cli import execute
from survey.commands.evidence import parse_counts


def fake_evidence(observations, counts, settings, *, name, facts, emulator):
    """ln Z is twice the count; the second estimate disagrees for three planets."""

    def count(n):
        draws = {"period": np.full((8, n), 5.0), "jitter": np.ones((8, 1))}
        return CountEvidence(n, 2.0 * n, 0.1, 2.0 * n + (n == 3), 0.1, None, "emulator", 0.0, 0.0, None, 9.0, draws, {})

    return StarEvidence(name, tuple(map(count, counts)))


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fit, "star_evidence", fake_evidence)
    (tmp_path / "star.csv").write_text("time,rv,err\n1,2,1\n2,4,1\n4,1,1\n7,3,1\n")
    return tmp_path / "out"


def evidence(*options):
    return execute(["evidence", "star.csv", "--out", "out", *options])


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(("text", "counts"), [("0-3", [0, 1, 2, 3]), ("2", [2]), ("3, 0-1,1", [0, 1, 3])])
def test_counts_are_ranges_or_lists(text, counts):
    assert parse_counts(text) == counts


@pytest.mark.parametrize("text", ["", "3-1", "-1", "1.5", "0-11", "1,", "two"])
def test_other_counts_are_refused(text):
    with pytest.raises(InputError, match="--planets takes"):
        parse_counts(text)


def test_tables_draws_and_warning(out, capsys):
    assert evidence("--name", "=A1") == 0
    table = rows(out / "evidence.csv")
    assert list(table[0])[:4] == ["star", "planets", "ln_z", "ln_z_err"]
    assert [(row["star"], row["planets"], float(row["ln_z"])) for row in table] == [
        ("'=A1", str(n), 2 * n) for n in range(4)
    ]
    assert float(table[0]["probability"]) == pytest.approx(1 / sum(math.exp(2 * n) for n in range(4)))
    factors = {(row["planets"], row["against"]): row for row in rows(out / "bayes_factors.csv")}
    assert len(factors) == 6 and float(factors["3", "1"]["ln_bayes_factor"]) == 4
    assert float(factors["1", "0"]["ln_bayes_factor_err"]) == pytest.approx(0.1 * math.sqrt(2))
    with h5py.File(out / "evidence.h5") as file:
        assert file["planets_2/period"].shape == (8, 2) and file.attrs["format_version"] == 1
        assert json.loads(file["about"][()])["star"] == "=A1"
    assert "Warning, planets = 3: the second estimate of ln Z is higher by 1.00" in capsys.readouterr().out


def test_the_count_in_a_configuration_is_the_default(out):
    (out.parent / "c.toml").write_text("planets = 2\n[[planet]]\nperiod = 3\n[[planet]]\nperiod = 5\n")
    assert evidence("--config", "c.toml") == 0
    assert [row["planets"] for row in rows(out / "evidence.csv")] == ["2"]
    assert evidence("--config", "c.toml", "--planets", "0-1", "--overwrite") == 0
    assert [row["planets"] for row in rows(out / "evidence.csv")] == ["0", "1"]
    with h5py.File(out / "evidence.h5") as file:
        assert "planets_2" not in file


def test_other_results_are_kept_unless_overwritten(out, capsys):
    assert evidence() == evidence() == 0
    before = (out / "evidence.csv").read_bytes()
    assert evidence("--planets", "1") == evidence("--seed", "1") == 2
    (out.parent / "star.csv").write_text("time,rv,err\n1,2,1\n2,4,1\n4,1,1\n7,9,1\n")
    assert evidence() == 2
    assert capsys.readouterr().err.count("--overwrite") == 3 and (out / "evidence.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["evidence.csv", "bayes_factors.csv", "evidence.h5"])
def test_files_that_are_not_ours_are_never_replaced(out, name, capsys):
    out.mkdir()
    (out / name).write_text("mine")
    assert evidence("--overwrite") == 2
    assert name in capsys.readouterr().err and (out / name).read_text() == "mine"


def test_a_newer_format_is_refused(out, capsys):
    assert evidence() == 0
    with h5py.File(out / "evidence.h5", "r+") as file:
        file.attrs["format_version"] = 2
    assert evidence("--overwrite") == 2
    assert "upgrade rvemu" in capsys.readouterr().err


def test_a_fits_limit_on_planets_is_not_ignored(out, capsys):
    assert evidence("--max-planets", "2") == 2
    assert "--planets 0-3" in capsys.readouterr().err and not out.exists()


def test_astrometry_is_refused_and_not_left_out(out, capsys):
    (out.parent / "star.csv").write_text(
        "mjd,ra (mas),dec (mas),ra_err (mas),dec_err (mas)\n50000,5,6,1,1\n50100,6,7,1,1\n"
    )
    assert evidence() == 2
    assert "has astrometry" in capsys.readouterr().err
    assert not out.exists()
