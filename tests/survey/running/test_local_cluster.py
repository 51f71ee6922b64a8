import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle
import psutil
import pytest
from distributed import Client

import survey.running.cluster
from survey import RunError, open_run
from survey.running.inputs import StarsInMemory
from survey.running.runner import on_dask

DRIVER = """
import pickle, sys
import distributed.scheduler
from survey.running.runner import RunOptions, run_survey

distributed.scheduler.heartbeat_interval = lambda workers: 0.05  # a worker may always miss ten
stars, recipe, out = pickle.load(sys.stdin.buffer)
run_survey(stars, out, recipe, RunOptions(workers=1, spot_check=0, time_limit=float(sys.argv[1])), {})
"""


def open_sockets():
    return {each.laddr for each in psutil.Process().net_connections("inet")}


def test_other_users_have_no_way_in(bench):
    before, paths = open_sockets(), set(sys.path)
    opened, imported_from = set(), {}

    def look(*_):
        opened.update(open_sockets() - before)
        for path in set(sys.path) - paths:
            imported_from[path] = [stat.S_IMODE(parent.stat().st_mode) for parent in Path(path).parents[:2]]

    assert len(bench.run(bench.stars(2), where=on_dask, workers=1, progress=look)) == 2
    assert not opened
    # Whoever owns a folder above one that Dask imports from could put their own code there.
    assert all(modes[1] == 0o700 for modes in imported_from.values())


@pytest.mark.parametrize(("worker_ttl", "time_limit"), [("0.5s", 600), ("600s", 3)])
def test_a_suspended_run_goes_on_and_fails_no_star(bench, worker_ttl, time_limit):
    stars = bench.stars(2, epochs=40)
    order = bench.folder / "order"
    order.write_bytes(cloudpickle.dumps((StarsInMemory.of(stars), bench.recipe(pause=1), bench.out)))
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": worker_ttl}
    command = [sys.executable, "-c", DRIVER, str(time_limit)]
    with order.open("rb") as stdin, subprocess.Popen(command, stdin=stdin, env=environment, process_group=0) as driver:
        try:
            bench.wait_for(bench.calls)
            os.killpg(driver.pid, signal.SIGSTOP)
            time.sleep(3.2)
            driver.send_signal(signal.SIGCONT)  # the driver may well wake first
            time.sleep(0.2)
            os.killpg(driver.pid, signal.SIGCONT)
            assert driver.wait(60) == 0
        finally:
            if driver.poll() is None:
                os.killpg(driver.pid, signal.SIGKILL)
    assert list(open_run(bench.out).stars.status) == ["ok", "ok"]


def test_a_local_cluster_without_its_worker_ends_the_run(bench, monkeypatch):
    waits = []

    def lose_the_worker(stage, done, total):
        if done:
            monkeypatch.setattr(Client, "nthreads", lambda client: {})
            waits.append(done)

    monkeypatch.setattr(survey.running.cluster, "POLL_SECONDS", 0.01)
    with pytest.raises(RunError, match="lost its worker"):
        bench.run(bench.stars(4, epochs=40), where=on_dask, workers=1, progress=lose_the_worker)
    assert len(open_run(bench.out)) == waits[-1]
