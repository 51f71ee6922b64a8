"""The inside of a timed process. It needs only NumPy, since peers import it from their own environments."""

import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

# The precision of the work at each epoch. Our phases are formed in double precision either way.
SINGLE, DOUBLE = "single", "double"
DTYPES = {SINGLE: np.float32, DOUBLE: np.float64}

Call = Callable[[], Any]


def serve(turns: Callable[..., Iterable[Any]]) -> None:
    """Call `turns` with the harness's request, and send one more of its answers whenever the harness asks."""
    with Connection(int(sys.argv[1])) as harness, contextlib.suppress(EOFError):
        for answer in turns(**harness.recv()):
            harness.send(answer)
            harness.recv()


def timed(job: Call) -> tuple[Any, float]:
    """The result and its CPU seconds, which on one idle core are also the wait."""
    started = time.process_time()
    return job(), time.process_time() - started


def seeded_turns(prepare: Callable[[int], Call], describe: Callable[[Any], dict]) -> Iterator[dict[str, Any]]:
    """The seconds of the job that `prepare` gives for seed after seed, with what `describe` makes of its result."""
    prepare(0)()  # may compile
    for seed in itertools.count():
        result, seconds = timed(prepare(seed))
        yield describe(result) | {"seconds": seconds}


def short_turns(calls: dict[Any, Call]) -> Iterator[dict[str, Any]]:
    """Turns of each call's median seconds. The first also has the results."""
    results = {"results": {name: np.array(call()) for name, call in calls.items()}}
    while True:
        yield results | {"seconds": {name: _median_seconds(call) for name, call in calls.items()}}
        results = {}


def fastest(calls: list[Call]) -> Call:
    """The quickest of several ways to do one job."""
    return calls[np.median([[_median_seconds(call) for call in calls] for _ in range(5)], axis=0).argmin()]


def _median_seconds(call: Call) -> float:
    """Of ten runs or about 20 ms, after one that brings the call back into the processor's caches."""
    call()
    runs = [timed(call)[1]]
    while len(runs) < 10 and sum(runs) < 0.02:
        runs.append(timed(call)[1])
    return float(np.median(runs))
