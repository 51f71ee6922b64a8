"""The long checks fail when there is nothing to judge. The fits here are made up."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

SURVEY = Path(__file__).parents[2] / "data" / "survey"
QUIET, FALSE_PLANET, FAILED = ("ok", 0), ("ok", 1), ("failed", None)


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [([QUIET] * 3, 0), ([QUIET, QUIET, FALSE_PLANET], 1), ([FAILED] * 3, 1), ([QUIET, QUIET, FAILED], 1), ([QUIET], 1)],
    ids=["none found", "one found", "all failed", "one failed", "two missing"],
)
def test_the_false_planet_check_needs_every_star_fitted(script, monkeypatch, tmp_path, outcomes, status):
    check = script("check_calibration", "noise", "--stars", 3, "--out", tmp_path, "--cadences", SURVEY)
    stars = pd.DataFrame(outcomes, columns=["status", "n_planets"]).astype({"n_planets": float})
    monkeypatch.setattr(check, "fit_survey", lambda *_: SimpleNamespace(stars=stars))
    assert check.main() == status


def test_the_archive_check_needs_every_star_fitted(script):
    class Run(dict):
        folder, pending = "results", ()
        stars = property(lambda self: pd.DataFrame(self.items(), columns=["star", "status"]))

    check, published = script("check_archive"), pd.DataFrame({"star": ["a", "b"]})
    assert check.is_complete(published, Run(a="ok", b="flagged"))
    assert not check.is_complete(published, Run(a="ok"))
    assert not check.is_complete(published, Run(a="ok", b="ok", c="failed"))


def test_the_sparse_check_does_not_excuse_a_fit_for_its_few_draws(script, monkeypatch):
    check = script("check_sparse")
    monkeypatch.setattr(check, "rejection_sample", lambda *_: np.full(1000, 30.0))
    for period, ess, status in [(30.0, 1000, 0), (150.0, 1000, 1), (150.0, 2, 1), (150.0, np.nan, 1)]:
        result = SimpleNamespace(draws={"period": np.full(1000, period)}, summary={"ess": ess})
        monkeypatch.setattr(check, "fit_star", lambda *_, result=result: result)
        assert check.main() == status


def test_the_samplers_check_sees_chains_that_stray_together(script):
    stray_chains = script("check_samplers").stray_chains
    periods = np.random.default_rng(0).normal([20, 42], 0.01, (16, 128, 2))
    assert stray_chains(periods) == 0
    periods[:3, :, 1] += 10
    assert stray_chains(periods) == 3
    assert stray_chains(np.nan * periods) == 16


def test_the_eclipse_check_fails_on_a_curve_that_is_off(script, monkeypatch, tmp_path):
    (tmp_path / "johnson_v.txt").write_text("500 1\n600 1\n")
    check = script("check_eclipses", tmp_path)
    monkeypatch.setattr(check.eclipse, "light_curve", lambda *_, **__: np.array([1.0, 0.5]))
    binary = dict.fromkeys([*check.SAME_NAMES, "omega", "incl", "u1a", "u1b", "u2a", "u2b"], 0.0)
    for dip, status in ((3.5, 0), (3.501, 1)):
        (tmp_path / "phoebe.jsonl").write_text(json.dumps(binary | {"phase": [0.2, 0.0], "flux": [7.0, dip]}))
        assert check.main() == status
