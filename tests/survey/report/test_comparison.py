from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fit
from fit.settings import SAMPLERS
from survey import compare_samplers, plots
from survey.cli import execute
from survey.report.emulator_page import write_emulator_page

TABLE = "time,rv,err\n1,2,1\n2.3,4,1\n4.1,1,1\n7.7,3,1\n"


@pytest.fixture
def star(tmp_path):
    (tmp_path / "star.csv").write_text(TABLE)
    return tmp_path / "star.csv"


@pytest.fixture
def calls(by_hand, monkeypatch):
    """A fit whose first run is slow, whose exact model takes three times as long, and whose emulated VI is wrong."""
    counts = Counter()

    def fake_fit(observations, settings, *, name, facts, emulator):
        key = settings.sampler, settings.model
        counts[key] += 1
        result = by_hand((37.0003 if key == ("vi", "emulator") else 37.0,), name=name)
        result.summary |= {"sampler": settings.sampler, "model": settings.model}
        result.diagnostics = {"sampling_seconds": 100 if counts[key] == 1 else {"emulator": 2, "exact": 6}[key[1]]}
        result.diagnostics |= {"elbo": -51.0} if "vi" in settings.sampler else {"acceptance": 0.8}
        return result

    monkeypatch.setattr(fit, "fit_star", fake_fit)
    return counts


def test_the_table_leaves_out_compilation_and_shows_a_shift(star, calls, tmp_path, capsys, caplog):
    assert execute(["compare", str(star), "--name", "=1<b>", "--out", str(tmp_path / "out")]) == 0
    assert not caplog.records
    table = pd.read_csv(tmp_path / "out/comparison.csv").set_index(["model", "sampler"])
    emulated = table.loc["emulator"]
    assert list(emulated.index) == list(table.loc["exact"].index) == list(SAMPLERS)
    assert set(emulated["speed_up"]) == {3} and set(emulated["ess_per_second"]) == {192}
    np.testing.assert_allclose(emulated["shift_sigma"], [0, 3, 0, 0], atol=0.4)
    assert list(emulated["elbo"].notna()) == [False, True, True, False]
    assert set(table["star"]) == {"'=1<b>"}
    printed = capsys.readouterr().out
    assert printed.count("DISAGREE") == 1 and "DISAGREE for vi" in printed
    assert "<b>" not in (tmp_path / "out/index.html").read_text("utf-8")
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {"fits", "periods", "corner-1"}


def test_what_would_be_lost_is_refused_before_any_fit(star, calls, tmp_path, no_figures):
    command = ["compare", str(star), "--out", str(tmp_path / "out")]
    assert execute(command) == execute([*command, "--overwrite"]) == 0
    calls.clear()
    assert execute(command) == execute([*command, "--overwrite", "--sampler", "vi"]) == 2
    (tmp_path / "out/comparison.csv").write_text("mine")
    assert execute([*command, "--overwrite"]) == 2
    assert (tmp_path / "out/comparison.csv").read_text() == "mine"
    assert not calls


def test_an_emulators_page_does_not_erase_a_comparison(star, calls, tmp_path, no_figures):
    assert execute(["compare", str(star), "--out", str(tmp_path / "out")]) == 0
    with pytest.raises(fit.InputError, match="another report"):
        write_emulator_page(tmp_path / "out", SimpleNamespace(fingerprint="abc", passed=True))
    assert (tmp_path / "out/comparison.csv").exists()


def test_a_sparse_star_is_really_fitted_once_for_each_model_and_says_why(star):
    comparison = compare_samplers(star)
    assert list(comparison.fits) == [("smc", "emulator"), ("smc", "exact")]
    assert [result.summary["model"] for result in comparison.fits.values()] == ["emulator", "exact"]
    assert "whichever is asked for" in str(comparison)
    assert "DISAGREE" not in str(comparison)


def test_positions_alone_are_compared_and_a_sampler_that_gives_way_is_named(star, astrometric, monkeypatch):
    made = astrometric()

    def fake_fit(observations, settings, **_):
        own = {"sampler": settings.sampler if settings.sampler != "vi" else "smc", "model": settings.model}
        return replace(made, summary=made.summary | own)

    monkeypatch.setattr(fit, "fit_star", fake_fit)
    comparison = compare_samplers(star)
    assert comparison.samplers == ["hmc", "flow-vi", "flowmc"]
    assert list(comparison.table["a0_mas_1"]) == pytest.approx([1] * 6, abs=1e-3)
    text = str(comparison)
    assert "vi gave way" in text and "parallax (mas)" in text and "K (" not in text
    assert len(plots.sampler_fits(comparison).axes) == 6
