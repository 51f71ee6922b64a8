"""The Dask cluster of a run on one machine. It lives in our process and opens no port, so only we can use it."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Scheduler, SpecCluster, Worker
from distributed.comm import inproc

_CONFIG = {
    # To the scheduler, a run that was suspended looks like a dead worker or an idle cluster.
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    "distributed.worker.lifetime.duration": None,
    # Dask's profiler would sample every thread a hundred times a second, on a core that a fit could use.
    "distributed.worker.profile.enabled": False,
    "distributed.worker.use-file-locking": False,
}


class _WithoutHttp:
    """Dask serves its logs and its tasks to anyone on the machine, even with the dashboard off."""

    def start_http_server(self, *arguments: Any, **keywords: Any) -> None:
        return


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    pass


@contextmanager
def local_cluster(workers: int | None) -> Iterator[SpecCluster]:
    """The fits run in child processes, so one Dask worker will do, with a thread for each."""
    # This only labels the addresses. Dask would look for a route to the internet, and warn where there is none.
    inproc.global_manager._ip = getattr(inproc.global_manager, "_ip", None) or "127.0.0.1"
    shared = {"protocol": "inproc://", "dashboard": False}
    worker = shared | {"nthreads": workers or CPU_COUNT, "memory_limit": 0}
    # Dask imports from its scratch folder, which by default is inside one that another user may own.
    with tempfile.TemporaryDirectory(prefix="rvemu-", ignore_cleanup_errors=True) as scratch:
        with dask.config.set(_CONFIG | {"temporary-directory": scratch}):
            cluster = SpecCluster(
                scheduler={"cls": _Scheduler, "options": shared},
                workers={0: {"cls": _Worker, "options": worker}},
                silence_logs=logging.CRITICAL,
            )
        with cluster:
            yield cluster
