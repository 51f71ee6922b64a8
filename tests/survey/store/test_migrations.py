"""A run that release 0.1.0 stored. Never regenerate it.

Its known planet is the outer one, and has priors on tc and e that were dropped then and are refused now.
"""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import emulate
from fit import InputError, Prior, StarFacts, StarFit
from survey import open_run
from survey.running.jobs import Recipe
from survey.running.spot_check import RefitJob
from survey.store.shards import Record
from survey.store.writer import RunWriter

STORED = Path(__file__).with_name("format-1-pair")


def test_its_priors_come_in_the_order_of_its_draws():
    star = open_run(STORED)["pair"]
    assert [Prior.parse(planet["period"]).low for planet in star.priors["planets"]] == [1, 20]
    assert (star.draws["prior_index"] == [0, 1]).all()
    assert star.priors["noise"] == "robust"


def test_its_numbers_are_as_they_were():
    run = open_run(STORED)
    with (STORED / "planets.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for name in ("period", "k_lo", "tc_hi", "mode_weight"):
        assert list(run.planets[name]) == [float(row[name]) for row in rows]
    assert run.planets.period.tolist() == pytest.approx([7.7, 61], rel=0.01)


def test_it_is_validated_under_the_priors_that_made_it():
    run = open_run(STORED)
    comparison = RefitJob(run.record("pair")).run(Recipe(run.settings, emulate.load_emulator(run.emulator_path)))
    assert comparison.verdict == "passed"


def test_this_release_adds_no_star_to_it_and_harms_nothing(bench):
    folder = shutil.copytree(STORED, bench.out)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=r"rvemu version was 0\.1\.0"):
        bench.run(bench.stars(1))
    assert {path: path.read_bytes() for path in before} == before


def test_its_shards_serve_beside_those_of_today(tmp_path):
    old = open_run(STORED)
    writer = RunWriter(shutil.copytree(STORED, tmp_path / "run"), old.manifest)
    assert writer.begin(["new", "pair"], lambda name: old.record(name).digest, retry_failed=False) == ["new"]
    writer.add([Record(StarFit.failed("new", "too few"), StarFacts(), "")])
    run = writer.finish()
    assert list(run) == ["new", "pair"]
    np.testing.assert_equal(run.draws("pair"), old.draws("pair"))
