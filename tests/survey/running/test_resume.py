import errno
import json
import os

import pytest

import survey.store.writer
from fit import InputError, Observations, StarFacts
from survey import RunError, open_run
from survey.reading import Star
from survey.running.inputs import StarsInMemory
from survey.running.runner import on_dask


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(survey.store.writer, "SHARD_STARS", 2)


def interrupt_at(count):
    def progress(stage, done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_a_finished_run_refits_nothing(bench):
    stars = bench.stars(5)
    bench.run(stars)
    before = snapshot(bench.out)
    assert bench.fitted() == dict.fromkeys(stars, 1)
    bench.run(stars)
    assert not bench.fitted()
    assert snapshot(bench.out) == before


def test_only_changed_and_new_stars_are_fitted_and_departed_ones_leave(bench, caplog):
    stars = bench.stars(["same", "moved", "relabelled", "weighed", "gone"])
    bench.run(stars)
    bench.fitted()
    moved, relabelled = stars["moved"], stars["relabelled"]
    stars["moved"] = Observations(moved.time, moved.rv + 1e-9, moved.error, moved.instrument, "m/s")
    stars["relabelled"] = Observations(relabelled.time, relabelled.rv, relabelled.error, "one", "m/s")
    stars["new"] = stars.pop("gone")
    run = bench.run(stars, facts={"weighed": StarFacts(mass=1.1)})
    assert set(bench.fitted()) == {"moved", "relabelled", "weighed", "new"}
    assert list(run) == list(run.planets.star) == list(stars)
    assert "gone" not in (bench.out / "stars.csv").read_text()
    assert run["weighed"].priors == {"mass": 1.1}
    assert [message.rpartition(": ")[2] for message in caplog.messages] == ["moved and 2 more", "gone"]
    caplog.clear()
    bench.run(stars, facts={"weighed": StarFacts(mass=1.1)})
    assert not caplog.messages


def test_the_largest_stars_are_fitted_first_and_listed_in_their_place(bench):
    stars = bench.stars(["small"]) | bench.stars(["large"], epochs=300) | bench.stars(["middling"], epochs=40)
    assert list(bench.run(stars).stars.star) == ["small", "large", "middling"]
    assert list(bench.fitted()) == ["large", "middling", "small"]


def test_a_run_on_part_of_the_input_loses_no_result(bench):
    bench.run(bench.stars(4))
    bench.run(bench.stars(1))
    bench.fitted()
    assert len(bench.run(bench.stars(4))) == 4
    assert not bench.fitted()


def test_an_interrupt_keeps_every_finished_star(bench):
    stars = bench.stars(7)
    with pytest.raises(KeyboardInterrupt):
        bench.run(stars, progress=interrupt_at(3))
    partial = open_run(bench.out)
    assert (len(partial.stars), len(partial.pending)) == (3, 4)
    run = bench.run(stars)
    assert bench.fitted() == dict.fromkeys(stars, 1)
    bench.assert_equals_undisturbed(run, stars)


def test_an_interrupted_rerun_shows_no_stale_result(bench):
    stars = bench.stars(["kept", "changed", "gone"])
    bench.run(stars)
    with pytest.raises(KeyboardInterrupt):
        bench.run({"kept": stars["kept"], "changed": bench.star(1)}, progress=interrupt_at(0))
    assert list(open_run(bench.out)) == ["kept"]
    assert not list(bench.out.glob("*.csv"))


def test_slow_stars_are_saved_without_waiting_for_a_full_shard(bench, monkeypatch):
    monkeypatch.setattr(survey.store.writer, "SHARD_SECONDS", 0)
    on_disk = []
    bench.run(bench.stars(3), progress=lambda *_: on_disk.append(len(open_run(bench.out))))
    assert on_disk == [0, 1, 2, 3]


def test_a_full_disk_leaves_a_folder_that_opens_and_resumes(bench, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    stars = bench.stars(6)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*shards"):
        bench.run(stars, progress=lambda stage, done, total: done == 3 and patch.setattr(os, "fsync", no_space))
    assert len(open_run(bench.out)) == 2
    bench.assert_equals_undisturbed(bench.run(stars), stars)


@pytest.mark.parametrize("harm", ["truncate", "flip", "delete"])
def test_a_damaged_shard_is_reported_and_its_stars_refitted(bench, caplog, harm):
    stars = bench.stars(6)
    bench.run(stars)
    bench.fitted()
    shard = sorted((bench.out / "shards").iterdir())[1]
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content[:1000] if harm == "truncate" else content)
    if harm == "delete":
        shard.unlink()
    with pytest.raises(InputError, match="damaged or missing"):
        list(open_run(bench.out).values())
    run = bench.run(stars)
    assert shard.name in caplog.text
    assert set(bench.fitted()) == {"s002", "s003"}
    bench.assert_equals_undisturbed(run, stars)


def test_a_lost_result_does_not_bring_back_the_one_it_replaced(bench):
    stars = bench.stars(["raises"])
    bench.run(stars)
    (bench.folder / "cured").touch()
    bench.run(stars, retry_failed=True)
    max((bench.out / "shards").iterdir()).unlink()
    assert bench.run(stars)["raises"].summary["status"] == "ok"


def test_a_damaged_index_is_rebuilt_without_refitting(bench):
    bench.run(bench.stars(3))
    bench.fitted()
    (bench.out / "index.json").write_text("{")
    assert len(bench.run(bench.stars(3))) == 3
    assert not bench.fitted()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"priors": {"jitter": 2.0}}, "priors was unset and is now {'jitter': 2.0}"),
        ({"fingerprint": "xyz"}, "emulator was abc and is now xyz"),
    ],
)
def test_a_different_run_is_refused_by_name_unless_it_overwrites(bench, change, named):
    stars = bench.stars(2)
    bench.run(stars)
    before = snapshot(bench.out)
    with pytest.raises(InputError, match=named):
        bench.run(stars, bench.recipe(**change))
    assert snapshot(bench.out) == before
    bench.run(stars, bench.recipe(**change), overwrite=True)
    bench.run(stars, bench.recipe(**change))
    assert bench.fitted() == dict.fromkeys(stars, 2)


def test_another_rvemu_version_is_refused(bench):
    bench.run(bench.stars(1))
    manifest = json.loads((bench.out / "run.json").read_text())
    manifest["versions"]["rvemu"] = "0.0.1"
    (bench.out / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"rvemu version was 0\.0\.1"):
        bench.run(bench.stars(1))


def test_a_folder_in_use_is_refused(bench):
    refusals = []

    def intrude(*_):
        with pytest.raises(RunError, match="in use") as refusal:
            bench.run(bench.stars(1), overwrite=True)
        refusals.append(refusal)

    assert len(bench.run(bench.stars(2), progress=intrude)) == 2
    assert refusals


def test_overwriting_leaves_other_files_alone(bench):
    (bench.out / "shards").mkdir(parents=True)
    theirs = [bench.out / name for name in ("notes.csv", "draws.h5", "shards/1.h5", "shards/mine.tmp")]
    for path in theirs:
        path.write_text("mine")
    bench.run(bench.stars(1))
    bench.run(bench.stars(1), overwrite=True)
    assert {path.read_text() for path in theirs} == {"mine"}


@pytest.mark.parametrize("name", ["stars.csv", "run.json", "emulator.h5"])
def test_a_users_file_under_one_of_our_names_is_never_replaced(bench, name):
    bench.out.mkdir()
    (bench.out / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        bench.run(bench.stars(1), overwrite=True)
    assert snapshot(bench.out) == {bench.out / name: b"{}"}


def test_failures_keep_their_reason_and_are_retried_only_on_request(bench):
    stars = bench.stars(["raises", "unusable", "nan", "fine"])
    assert list(bench.run(stars).stars.message) == [
        "ZeroDivisionError: oh no",
        "too odd",
        "FloatingPointError: the draws of e are not all finite",
        "",
    ]
    bench.fitted()
    (bench.folder / "cured").touch()
    assert list(bench.run(stars).stars.status) == ["failed", "failed", "failed", "ok"]
    assert list(bench.run(stars, retry_failed=True).stars.status) == ["ok", "ok", "failed", "ok"]
    assert bench.fitted() == {"raises": 1, "unusable": 1, "nan": 1}


def test_what_the_reader_says_reaches_the_catalogue(bench):
    doubtful = Star("doubtful", bench.star(), dropped={"blank": 2, "repeat": 1}, warnings=["odd dates"])
    rows = bench.run(StarsInMemory([doubtful, Star("unread", problem="no time column")])).stars
    assert list(rows.status) == ["flagged", "failed"]
    assert (rows["flags"][0], rows.n_dropped[0], rows.dropped[0]) == ("suspect_input", 3, "blank: 2; repeat: 1")
    assert "odd dates" in rows.message[0]
    assert rows.message[1] == "no time column"


def test_misspelt_names_are_caught_before_anything_is_written(bench):
    with pytest.raises(InputError, match="'s01', which matches no star; did you mean 's001'"):
        bench.run(bench.stars(2), facts={"s01": StarFacts(mass=1)})
    with pytest.raises(InputError, match="'a/B', which matches no instrument"):
        bench.run(bench.stars(2), bench.recipe(instrument={"a/b": {"jitter": 1}, "a/B": {"jitter": 1}}))
    assert not bench.out.exists()


def test_components_reach_the_store_and_decide_a_refit(bench):
    def binary(component):
        return {"sb2": Observations([1, 1, 2, 2, 3, 4], [1, 2, 3, 4, 5, 6], [1] * 6, component=component)}

    bench.run(binary([1, 2, 1, 2, 1, 1]), where=on_dask, workers=1)
    assert open_run(bench.out)["sb2"].observations.component.tolist() == [1, 2, 1, 2, 1, 1]
    bench.run(binary([1, 2, 1, 2, 1, 1]))
    assert bench.fitted() == {"sb2": 1}
    assert bench.run(binary([1, 2, 1, 2, 1, 2]))["sb2"].observations.component.tolist() == [1, 2, 1, 2, 1, 2]
    assert bench.fitted() == {"sb2": 1}
