"""What `rvemu train` and `rvemu validate` need for `--physics eclipse`."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any

from survey.errors import RunError


def add_physics_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--physics",
        choices=("kepler", "eclipse"),
        default="kepler",
        help="the emulator of velocities, or of eclipsing binaries' light curves (default: kepler)",
    )


def dask_map(
    scheduler: str | None, workers: int | None, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """`map`, on the scheduler at an address or else on a local cluster, which closes after the last result."""
    from distributed import Client, KilledWorker

    from survey.running.local_cluster import local_cluster

    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(local_cluster(workers))
        try:
            client = stack.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError) as error:
            raise RunError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        # In their order, so that results arrive steadily and progress can be shown.
        futures = [client.submit(function, item, pure=False, priority=-n) for n, item in enumerate(items)]
        stack.callback(client.cancel, futures)
        try:
            yield from (future.result() for future in futures)
        except (KilledWorker, CancelledError) as error:
            raise RunError(f"the cluster could not make the training set: {error}") from error
