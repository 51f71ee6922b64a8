"""Feeding jobs to a Dask cluster, a few at a time."""

import logging
import math
import pickle
import queue
import time
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import count, islice

import cloudpickle
from distributed import Client, Future, KilledWorker

from survey.errors import RunError
from survey.running.isolation import Order, end_run, run_batch
from survey.running.jobs import Executor, Job, Outcome, Recipe
from survey.running.local_cluster import local_cluster

BATCH_STARS = 8
BATCH_EPOCHS = 128
QUICK_EPOCHS = 32  # only sparse stars travel together
BATCHES_PER_THREAD = 2  # one running and one waiting
POLL_SECONDS = 1.0

logger = logging.getLogger(__name__)


@contextmanager
def dask_executor(
    recipe: Recipe, scheduler: Client | str | None, workers: int | None, time_limit: float, batch: int = 1
) -> Iterator[Executor]:
    """Run jobs through a client, on the scheduler at an address, or else on a local cluster."""
    order = Order(uuid.uuid4().hex, version("rvemu"), cloudpickle.dumps(recipe), time_limit, batch > 1)
    with ExitStack() as stack:
        if scheduler is None:
            client = stack.enter_context(Client(stack.enter_context(local_cluster(workers)), set_as_default=False))
        elif isinstance(scheduler, str):
            client = stack.enter_context(_connect(scheduler))
        else:
            client = scheduler
        try:
            yield partial(_execute, client, order, batch, scheduler is None)
        finally:
            with suppress(Exception):  # a cluster that is gone has nothing left to stop
                if client.status == "running":
                    client.run(end_run, order.run_id, on_error="ignore", callback_timeout=10)


def _connect(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def batched(jobs: Iterable[Job], size: int = 1) -> Iterator[list[Job]]:
    """Of `size` stars or, if that is one, of as many as are quick together."""
    if size > 1:
        queued = iter(jobs)
        yield from iter(lambda: list(islice(queued, size)), [])
        return
    batch: list[Job] = []
    for job in jobs:
        if job.n_obs > QUICK_EPOCHS:
            yield [job]
            continue
        batch.append(job)
        if len(batch) == BATCH_STARS or sum(member.n_obs for member in batch) >= BATCH_EPOCHS:
            yield batch
            batch = []
    if batch:
        yield batch


def _execute(
    client: Client, order: Order, size: int, local: bool, jobs: Iterable[Job[Outcome]]
) -> Iterator[list[Outcome]]:
    fresh = batched(jobs, size)
    suspects: deque[list[Job]] = deque()
    running: dict[str, tuple[Future, list[Job]]] = {}
    finished: queue.SimpleQueue[str] = queue.SimpleQueue()
    priorities = count(0, -1)  # or Dask would take the last first, of those that come together
    told_of_wait, counted_at = False, -math.inf
    while True:
        if time.monotonic() - counted_at >= POLL_SECONDS:
            threads, counted_at = _count_threads(client), time.monotonic()
        while len(running) < BATCHES_PER_THREAD * max(threads, 1):
            if not (batch := suspects.popleft() if suspects else next(fresh, None)):
                break
            task = partial(run_batch, order, [pickle.dumps(job) for job in batch])
            future = client.submit(task, key=f"rvemu-{uuid.uuid4().hex}", priority=next(priorities))
            running[str(future.key)] = (future, batch)
            future.add_done_callback(lambda done: finished.put(done.key))
        if not running:
            return
        if not threads and local:  # none will ever join
            raise RunError("the local cluster lost its worker; finished stars are saved, so run it again")
        if not threads and not told_of_wait:
            logger.warning("the cluster has no workers; waiting for one")
            told_of_wait = True
        try:
            future, batch = running.pop(finished.get(timeout=POLL_SECONDS))
        except queue.Empty:
            yield []
            continue
        try:
            outcomes = future.result()
        except KilledWorker:
            # Dask blames every task that was on the worker, so each star gets a turn alone.
            if len(batch) > 1:
                suspects.extend([job] for job in batch)
                continue
            outcomes = ["several Dask workers in a row died while they held this star"]
        except RunError:
            raise
        except (Exception, CancelledError) as error:
            raise RunError(f"the cluster could not run a fit: {type(error).__name__}: {error}") from error
        yield [job.give_up(out) if isinstance(out, str) else out for job, out in zip(batch, outcomes, strict=True)]


def _count_threads(client: Client) -> int:
    try:
        return sum(client.nthreads().values())
    except Exception as error:  # which one depends on how far the client has got with closing
        raise RunError(f"lost the Dask scheduler: {error}") from error
