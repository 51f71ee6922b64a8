"""The inside of a timed process. It needs only NumPy, since peers import it from their own environments."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def serve(function: Callable[..., Any]) -> None:
    """Call `function` with the JSON request on standard input, and write its answer to the file named."""
    request = json.load(sys.stdin)
    arguments = {name: np.array(value) if isinstance(value, list) else value for name, value in request.items()}
    Path(sys.argv[1]).write_text(to_json(function(**arguments)))


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda array: np.asarray(array).tolist())


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    """The result and its CPU seconds, which on one idle core are also the wait."""
    started = time.process_time()
    return job(), time.process_time() - started


def first_and_warm(job: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    """The result, the time of a first call, which may compile, and the best of up to five more."""
    first, warm = timed(job)[1], []
    while len(warm) < 5 and sum(warm) < 3:
        result, seconds = timed(job)
        warm.append(seconds)
    return result, {"first": first, "seconds": min(warm)}


def until_kept(prepare: Callable[[int], Callable[[], dict]], wanted: int) -> dict[str, Any]:
    """The draws and the CPU seconds of a rejection sampler, run from seed after seed until it has kept `wanted`.

    `prepare(seed)` is not timed, and gives the job that is. The time of any surplus is taken off.
    """
    prepare(0)()  # may compile
    batches, seconds = [], 0.0
    while (kept := sum(len(batch["period"]) for batch in batches)) < wanted:
        batch, taken = timed(prepare(len(batches) + 1))
        if not len(batch["period"]):
            sys.exit("the sampler kept no draw")
        batches.append(batch)
        seconds += taken
    draws = {name: np.concatenate([batch[name] for batch in batches])[None] for name in batches[0]}
    return {"draws": draws, "seconds": seconds * wanted / kept}


def best_times(jobs: dict[Any, Callable[[], Any]], rounds: int) -> dict[Any, float]:
    """Each short job's fastest run in CPU seconds. They take turns, so that a busy spell slows all alike."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            best[name] = min(best[name], *(timed(job)[1] for _ in range(3)))
    return best


def median_times(jobs: dict[Any, Callable[[], Any]], rounds: int) -> dict[Any, float]:
    """Each job's median run in CPU seconds. They take turns, of ten runs or about 20 ms."""
    runs: dict[Any, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            turn = [timed(job)[1]]
            while len(turn) < 10 and sum(turn) < 0.02:
                turn.append(timed(job)[1])
            runs[name] += turn
    return {name: float(np.median(seconds)) for name, seconds in runs.items()}
