import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import cloudpickle
import psutil
import pytest
from distributed import Client

from fit import StarFacts
from survey import RunError, open_run
from survey.reading import Star
from survey.running.cluster import BATCH_STARS, batched, dask_executor, local_cluster
from survey.running.inputs import StarsInMemory, fit_job
from survey.running.isolation import Order, run_batch
from survey.running.jobs import Recipe, Together
from survey.running.runner import on_dask

# Dies with half of its third shard written. It has no `if __name__` guard, and needs none.
DRIVER = """
import os, pathlib, pickle, sys
import survey.store.writer
from survey.running.runner import RunOptions, run_survey

def write_or_die(path, content, write=pathlib.Path.write_bytes):
    if "0000002-" in path.name:
        write(path, content[: len(content) // 2])
        os.kill(os.getpid(), 9)
    write(path, content)

pathlib.Path.write_bytes = write_or_die
survey.store.writer.SHARD_STARS = 2
stars, recipe, out = pickle.load(sys.stdin.buffer)
run_survey(stars, out, recipe, RunOptions(workers=2, spot_check=0), {})
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def jobs_of(stars):
    return (fit_job(Star(name, data), StarFacts()) for name, data in stars.items())


@pytest.mark.parametrize("batch", [1, 3])
def test_a_hang_or_a_crash_costs_only_its_own_star(bench, batch):
    stars = bench.stars(["first", "hangs", "chatty", "crashes", "raises", "last"])
    run = bench.run(stars, where=on_dask, workers=1, time_limit=2, batch=batch)
    assert list(run.stars.status) == ["ok", "failed", "ok", "failed", "failed", "ok"]
    assert run["hangs"].summary["message"] == "stopped at the time limit of 2 s"
    assert "died 2 times (signal 9)" in run["crashes"].summary["message"]
    assert all(is_gone(pid) for pid, _, _ in bench.calls())
    if batch == 1:
        assert bench.fitted() == dict.fromkeys(stars, 1) | {"crashes": 2}


def test_a_batch_for_a_gpu_is_fitted_at_once_and_keeps_its_order(bench, monkeypatch):
    stars, usual, everyone = bench.stars(["a", "raises", "c"]), bench.recipe(), threading.Barrier(3, timeout=60)

    def fit_star(*args, **keywords):
        everyone.wait()
        return usual.fit_star(*args, **keywords)

    monkeypatch.setattr("emulate.compiling.on_cpu", lambda: False)
    records = Together([pickle.dumps(job) for job in jobs_of(stars)]).run(replace(usual, fit_star=fit_star))
    statuses = [(each.name, json.loads(each.document)["summary"]["status"]) for each in records]
    assert statuses == [("a", "ok"), ("raises", "failed"), ("c", "ok")]


def test_a_killed_fitting_process_changes_no_result(bench):
    stars = bench.stars(12, epochs=40) | bench.stars(["sparse", "sparser"])
    killed = []

    def kill_one(stage, done, total):
        if done and not killed:
            killed.append(bench.calls()[-1][0])
            os.kill(killed[0], signal.SIGKILL)

    run = bench.run(stars, bench.recipe(pause=0.1), where=on_dask, workers=2, progress=kill_one)
    assert killed
    bench.assert_equals_undisturbed(run, stars)


def test_a_driver_killed_in_mid_write_resumes_to_the_same_results(bench):
    stars = bench.stars(["hangs"], epochs=40) | bench.stars(10, epochs=40)
    for name in ("fit.py", "survey.py", "emulate.py"):
        (bench.folder / name).write_text("raise SystemExit('the wrong module')")
    order = cloudpickle.dumps((StarsInMemory.of(stars), bench.recipe(), bench.out))
    driver = subprocess.run([sys.executable, "-P", "-c", DRIVER], input=order, cwd=bench.folder, timeout=120)
    assert driver.returncode == -signal.SIGKILL
    assert list((bench.out / "shards").glob(".rvemu-partial-*"))
    bench.wait_for(lambda: all(is_gone(pid) for pid, _, _ in bench.calls()))
    saved = set(open_run(bench.out))
    assert len(saved) == 4

    bench.fitted()
    (bench.folder / "cured").touch()
    run = bench.run(stars)
    assert set(bench.fitted()) == stars.keys() - saved
    assert not list(bench.out.rglob(".rvemu-partial-*"))
    bench.assert_equals_undisturbed(run, stars)


@contextmanager
def dask_process(*arguments, cwd):
    """In a folder of its own, beside a user's fit.py, and with none of our thread settings."""
    cwd.mkdir()
    (cwd / "fit.py").write_text("raise SystemExit('the wrong module')")
    command = [Path(sys.executable).with_name("dask"), *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"PJRT_NPROC": "4", "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    with subprocess.Popen(command, cwd=cwd, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_real_dask_processes_and_the_death_of_a_worker_then_of_the_scheduler(bench):
    stars = bench.stars(40)
    contact = bench.folder / "scheduler.json"
    with ExitStack() as stack:
        arguments = ("scheduler", "--port", "0", "--scheduler-file", contact)
        scheduler = stack.enter_context(dask_process(*arguments, cwd=bench.folder / "scheduler"))
        bench.wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        arguments = ("worker", address, "--no-nanny", "--nthreads", "1")
        workers = [stack.enter_context(dask_process(*arguments, cwd=bench.folder / name)) for name in "ab"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)

        def kill_a_worker(stage, done, total):
            if done:
                workers[0].kill()

        run = bench.run(stars, bench.recipe(pause=0.03), where=on_dask, scheduler=address, progress=kill_a_worker)
        assert run["s000"].diagnostics == {"threads": 1}
        assert {path.name for name in "ab" for path in (bench.folder / name).iterdir()} == {"fit.py"}
        bench.assert_equals_undisturbed(run, stars)

        def kill_the_scheduler(stage, done, total):
            if done > len(stars):
                scheduler.kill()

        with Client(address, timeout=2) as client, pytest.raises(RunError):
            more = bench.stars(100)
            bench.run(more, bench.recipe(pause=0.03), where=on_dask, scheduler=client, progress=kill_the_scheduler)
        assert len(stars) < len(open_run(bench.out)) < len(more)


def test_submission_waits_for_the_workers_and_a_users_client_stays_open(bench):
    taken = []
    jobs = (taken.append(job) or job for job in jobs_of(bench.stars(30, epochs=40)))
    with local_cluster(1) as cluster, Client(cluster) as client:
        with dask_executor(bench.recipe(), client, None, 60) as execute:
            done = 0
            for records in execute(jobs):
                done += len(records)
                assert len(taken) - done <= 2
        assert done == 30
        assert client.submit(abs, -1).result() == 1


def test_workers_that_cannot_start_end_the_run_and_blame_no_star(bench):
    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_package_that_the_worker_lacks",)

    usual = bench.recipe()
    with pytest.raises(RunError, match="a_package_that_the_worker_lacks"):
        bench.run(bench.stars(3), Recipe(usual.settings, usual.emulator, Unloadable()), where=on_dask, workers=1)
    assert len(open_run(bench.out).pending) == 3


def test_a_worker_with_another_version_of_rvemu_fits_nothing():
    with pytest.raises(RunError, match=r"the driver has 0\.0\.1"):
        run_batch(Order("run", "0.0.1", b"", 60), [b""])


def test_sparse_stars_travel_together_and_rich_ones_alone(bench):
    stars = bench.stars(["rich"], epochs=200) | bench.stars(BATCH_STARS + 1, epochs=4)
    assert [len(batch) for batch in batched(jobs_of(stars))] == [1, BATCH_STARS, 1]


def test_stars_start_in_order_of_their_epochs(bench):
    sizes = [5, 40, 33, 7, 60, 6, 41, 35]
    stars = {f"s{epochs}": bench.star(epochs=epochs) for epochs in sizes}
    bench.run(stars, where=on_dask, workers=1)
    assert [name for _, _, name in bench.calls()] == [f"s{epochs}" for epochs in sorted(sizes, reverse=True)]
