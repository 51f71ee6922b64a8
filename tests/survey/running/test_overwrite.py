"""Results go only once the run that replaces them has worked."""

import itertools
import os
import shutil
from types import SimpleNamespace

import pytest

import emulate
from fit import InputError
from survey import RunError, open_run
from survey.cli import execute
from survey.reading import Star
from survey.running.inputs import StarsInMemory


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def misread(stars, spared=0):
    """As after a typo in --columns."""
    problems = [None] * spared + ["no column 'vrda'"] * (len(stars) - spared)
    return StarsInMemory(
        Star(name, None if problem else data, problem=problem)
        for (name, data), problem in zip(stars.items(), problems, strict=True)
    )


def interrupt_at(count):
    def progress(stage, done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


def test_a_typo_with_overwrite_changes_nothing(bench, capsys):
    (bench.folder / "stars").mkdir()
    table = bench.folder / "stars" / "s000.csv"
    table.write_text("time,vrad,err\n1,2,1\n2.3,4,1\n4.1,1,1\n7.7,3,1\n")
    bench.run(bench.stars(1))
    before = snapshot(bench.out)
    command = ["survey", str(table.parent), "--out", str(bench.out), "--workers", "1", "--overwrite"]
    code = execute([*command, "--columns", "rv=vrda"])
    assert snapshot(bench.out) == before
    assert code == 2
    assert "vrda" in capsys.readouterr().err


def test_a_run_that_fails_most_stars_replaces_nothing_and_keeps_what_it_did(bench):
    stars = bench.stars(5)
    bench.run(stars)
    before = snapshot(bench.out)
    with pytest.raises(RunError, match=r"failed on 3 of 5 stars.*are kept.*vrda"):
        bench.run(misread(stars, spared=2), bench.recipe(seed=1), overwrite=True)
    assert before.items() <= snapshot(bench.out).items()
    bench.fitted()
    run = bench.run(stars, bench.recipe(seed=1), overwrite=True)
    assert set(bench.fitted()) == {"s002", "s003", "s004"}
    assert (run.settings.seed, set(run.stars.status)) == (1, {"ok"})


def test_stars_that_always_failed_do_not_hold_back_a_new_run(bench):
    stars = bench.stars(["raises", "unusable", "fine"])
    bench.run(stars)
    assert bench.run(stars, bench.recipe(seed=1), overwrite=True).settings.seed == 1


def test_a_run_of_other_stars_must_work_too(bench):
    bench.run(bench.stars(2))
    with pytest.raises(RunError, match="failed on 1 of 1"):
        bench.run(bench.stars(["raises"]), overwrite=True)
    assert list(open_run(bench.out)) == ["s000", "s001"]
    assert list(bench.run(bench.stars(["other"]), overwrite=True)) == ["other"]


@pytest.mark.parametrize("done", [0, 2])
@pytest.mark.parametrize("again", [False, True])
def test_an_interrupted_overwrite_keeps_the_old_results_and_resumes(bench, again, done):
    stars, recipe = bench.stars(4), bench.recipe(seed=1)
    bench.run(stars)
    before = snapshot(bench.out)
    bench.fitted()
    with pytest.raises(KeyboardInterrupt):
        bench.run(stars, recipe, overwrite=True, progress=interrupt_at(done))
    assert before.items() <= snapshot(bench.out).items()
    run = bench.run(stars, recipe, overwrite=again)
    assert bench.fitted() == dict.fromkeys(stars, 1)
    fresh = bench.run(stars, recipe, out=bench.folder / "fresh")
    assert run.planets.equals(fresh.planets)
    assert {path.name for path in bench.out.iterdir()} == {path.name for path in fresh.folder.iterdir()}


def test_a_kill_at_any_step_of_an_overwrite_leaves_one_whole_run(bench, monkeypatch):
    stars, recipe = bench.stars(2), bench.recipe(seed=1)
    expected = {0: bench.run(stars).planets, 1: bench.run(stars, recipe, out=bench.folder / "fresh").planets}
    numbers, moments = itertools.count(), []

    def copy_first(step):
        def noted(*arguments, **named):
            moments.append(shutil.copytree(bench.out, bench.folder / f"killed-{next(numbers)}"))
            return step(*arguments, **named)

        return noted

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copy_first(getattr(os, name)))
        bench.run(stars, recipe, overwrite=True)
    seeds = []
    for folder in moments:
        run = open_run(folder)
        seeds.append(run.settings.seed)
        assert run.planets.equals(expected[seeds[-1]])
        assert (folder / "planets.csv").exists() and run.emulator_path.exists()
    assert seeds == sorted(seeds) and set(seeds) == {0, 1}


def test_the_corrected_run_takes_back_the_results_from_before_a_typo(bench):
    stars = bench.stars(3)
    bench.run(stars)
    assert set(bench.run(misread(stars)).stars.status) == {"failed"}
    bench.fitted()
    run = bench.run(stars)
    assert not bench.fitted()
    bench.assert_equals_undisturbed(open_run(run.folder), stars)


def test_the_corrected_run_takes_back_the_results_from_before_an_interrupted_typo(bench):
    stars = bench.stars(3)
    bench.run(stars)
    before = snapshot(bench.out)
    with pytest.raises(KeyboardInterrupt):
        bench.run(misread(stars), overwrite=True, progress=interrupt_at(2))
    bench.run(stars)
    assert bench.fitted() == dict.fromkeys(stars, 1)
    assert snapshot(bench.out) == before


def test_weights_that_fail_their_check_replace_no_others(tmp_path, monkeypatch):
    poor = SimpleNamespace(emulator=emulate.load_emulator(), report=SimpleNamespace(passed=False))
    monkeypatch.setattr(emulate, "train", lambda **_: poor)
    (tmp_path / "weights.h5").write_text("good")
    assert execute(["train", "--out", str(tmp_path / "weights.h5"), "--overwrite"]) == 2
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"good"]


@pytest.mark.parametrize("damage", [b"", b'{"format": "rvemu run", "format_ver', b"\xff\x00\xfe", b"[]", None])
def test_the_shards_stand_in_for_a_damaged_manifest(bench, damage):
    stars, recipe, manifest = bench.stars(2), bench.recipe(seed=5), bench.out / "run.json"
    bench.run(stars, recipe)
    before = snapshot(bench.out)
    bench.fitted()
    manifest.unlink() if damage is None else manifest.write_bytes(damage)
    assert open_run(bench.out).settings.seed == 5
    with pytest.raises(InputError, match="seed was 5"):
        bench.run(stars)
    bench.run(stars, recipe)
    assert not bench.fitted()
    assert snapshot(bench.out) == before


def test_a_damaged_manifest_does_not_lock_a_folder_that_has_no_results_yet(bench):
    with pytest.raises(KeyboardInterrupt):
        bench.run(bench.stars(2), progress=interrupt_at(0))
    (bench.out / "run.json").write_text("")
    assert len(bench.run(bench.stars(2))) == 2
