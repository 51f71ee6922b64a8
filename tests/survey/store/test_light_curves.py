import json

import h5py
import jax
import numpy as np
import pytest

from emulate import eclipse, load_emulator
from fit import InputError, Observations, Photometry, StarFacts, StarFit
from survey import open_run
from survey.cli import build_parser
from survey.commands.options import emulator_from, light_emulator_from, settings_from
from survey.running.cluster import batched
from survey.running.jobs import FitJob, Recipe
from survey.store import writer
from survey.store.manifest import Manifest
from survey.store.shards import Record, pack, read_record, write_shard


@pytest.fixture
def other_weights():
    return jax.tree.map(lambda values: 1.01 * values, eclipse.load_emulator())


def assert_same_light_curve(found, expected):
    np.testing.assert_equal(vars(found.photometry), vars(expected.photometry))
    assert (len(found), found.time_zero) == (len(expected), expected.time_zero)


@pytest.mark.parametrize("lines", [0, 2])
def test_a_solution_comes_back_from_a_run(bench, eclipsing, light_recipe, lines):
    made, facts = eclipsing(lines=lines), StarFacts(teff1=6100, teff1_error=80)
    run = bench.run({"eb": made.observations} | bench.stars(1), light_recipe, {"eb": facts})
    stored = run["eb"]
    assert_same_light_curve(stored.observations, made.observations)
    assert run.record("eb").facts == facts
    assert stored.light.keys() == made.light.keys() and stored.light["used"].dtype == bool
    for name, values in made.light.items():
        np.testing.assert_allclose(stored.light[name], values, rtol=1e-7)
    assert (run["s000"].light, run["s000"].observations.photometry) == ({}, None)
    assert run.table("sectors").sector.tolist() == ["s1", "=$s2$"]
    assert "'=$s2$" in (run.folder / "sectors.csv").read_text()
    assert run.table("solutions").r_sum.tolist() == pytest.approx([0.16], abs=1e-3)

    run.export("eb", bench.folder / "eb.nc")
    with h5py.File(bench.folder / "eb.nc") as file:
        assert "planet" not in file["posterior"]
        assert file["posterior/third_light"].dims[2][0].asstr()[()].tolist() == ["TESS", "V"]


def test_a_failed_star_keeps_its_exposure_and_its_time_zero(tmp_path):
    light = Photometry(np.arange(9.0), np.ones(9), exposure=0.02, time_zero=2_457_000)
    data = Observations([1, 2], [0, 0], [1, 1], time_zero=2_450_000, photometry=light)
    record = Record(StarFit.failed("x", "few", data), StarFacts(), "")
    path = write_shard(tmp_path, 0, [pack(record)], Manifest({}, "", {}))
    assert_same_light_curve(read_record(path, 0).fit.observations, data)


def test_light_curves_count_toward_a_shard_and_a_batch(bench, eclipsing, light_recipe, monkeypatch):
    data = eclipsing(lines=0).observations
    assert len(list(batched([FitJob(name, data, StarFacts(), "") for name in "ab"]))) == 2
    monkeypatch.setattr(writer, "SHARD_BYTES", 8_000)
    run = bench.run({"flat": data} | bench.stars(1), light_recipe)  # the first has no draws
    assert len(list((run.folder / "shards").iterdir())) == 2


def test_a_run_keeps_its_light_weights_and_refuses_others(bench, eclipsing, light_recipe, other_weights):
    stars, shipped = {"eb": eclipsing(lines=0).observations}, eclipse.load_emulator().fingerprint
    other = Recipe(light_recipe.settings, light_recipe.emulator, light_recipe.fit_star, other_weights)
    run = bench.run(stars, light_recipe)
    assert run["eb"].priors["weights"] is None
    assert run.manifest.light_emulator == eclipse.load_emulator(run.light_emulator_path).fingerprint == shipped
    with pytest.raises(
        InputError, match=f"light curve's emulator was {shipped} and is now {other_weights.fingerprint}"
    ):
        bench.run(stars, other)
    run = bench.run(stars, other, overwrite=True)
    assert run["eb"].priors["weights"] == eclipse.load_emulator(run.light_emulator_path).fingerprint != shipped


def test_a_run_without_that_entry_resumes_and_gains_it(bench):
    bench.run(bench.stars(1))
    stored = json.loads((bench.out / "run.json").read_text())
    fingerprint = stored.pop("light_emulator")
    (bench.out / "run.json").write_text(json.dumps(stored))
    assert open_run(bench.out).light_emulator_path is None
    assert bench.run(bench.stars(2)).manifest.light_emulator == fingerprint
    assert bench.fitted() == {"s000": 1, "s001": 1}


def test_the_command_tells_weights_apart_by_their_files(tmp_path, other_weights):
    for name, weights in (("a", other_weights), ("b", load_emulator()), ("c", other_weights)):
        weights.save(tmp_path / name)

    def parsed(names):
        options = [f"--emulator={tmp_path / name}" for name in names]
        return build_parser("fit").parse_args(["fit", "star", "--out", "out", "--model", "exact", *options])

    assert light_emulator_from(parsed("b")) is None
    assert light_emulator_from(parsed("ba")).fingerprint == other_weights.fingerprint
    assert emulator_from(parsed("ab"), settings_from(parsed(""))).fingerprint == load_emulator().fingerprint
    with pytest.raises(InputError, match="both for --physics eclipse"):
        light_emulator_from(parsed("ac"))
