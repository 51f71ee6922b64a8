"""Several stars at once, with the star as the leading axis of every kernel. It is what keeps a GPU busy.

Each star's fit runs unchanged in a thread of its own. When all are waiting for kernels, the calls that have the same
shapes are stacked and run as one.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from operator import itemgetter
from typing import Any, TypeVar

import jax
import numpy as np

Result = TypeVar("Result")
_PATIENCE = 0.5  # seconds in which no star arrives, after which those that have go ahead
_thread = threading.local()


class Batch:
    def __init__(self, members: int) -> None:
        self._members = self._running = members
        self._busy, self._last_event = 0, time.monotonic()
        self._lock = threading.Lock()
        self._waiting: dict[tuple, list[tuple[tuple, Future]]] = defaultdict(list)

    def call(self, kernel: Callable, arguments: tuple) -> Any:
        """This star's row of `kernel`'s result, for `arguments` stacked with those of the other stars."""
        answer: Future = Future()
        with self._lock:
            self._waiting[kernel, *(array.shape for array in jax.tree.leaves(arguments))].append((arguments, answer))
        self.pause()
        while not wait([answer], _PATIENCE).done:
            # A star that has not come may be waiting for a lock that this one holds.
            self._run_fullest(lambda: not self._busy and time.monotonic() - self._last_event >= _PATIENCE)
        return answer.result()

    def pause(self) -> None:
        """The last thread to stop, whether to wait or for good, runs the fullest kernel while the others fill."""
        with self._lock:
            self._running, self._last_event = self._running - 1, time.monotonic()
        self._run_fullest(lambda: not self._running)

    def _run_fullest(self, is_due: Callable[[], bool]) -> None:
        with self._lock:
            if not self._waiting or not is_due():
                return
            key = max(self._waiting, key=lambda key: len(self._waiting[key]))
            calls = self._waiting.pop(key)
            self._running, self._busy = self._running + len(calls), self._busy + 1
        # Few sizes, since each is compiled. The first call fills the spare rows.
        size = min(4 ** math.ceil(math.log2(len(calls)) / 2), self._members)
        rows = [arguments for arguments, _ in calls] + [calls[0][0]] * (size - len(calls))
        try:
            results = key[0](*jax.tree.map(lambda *arrays: np.stack(arrays), *rows))
        except Exception as error:
            for _, answer in calls:
                answer.set_exception(error)
        else:
            for row, (_, answer) in enumerate(calls):
                answer.set_result(jax.tree.map(itemgetter(row), results))
        finally:
            with self._lock:
                self._busy, self._last_event = self._busy - 1, time.monotonic()


def current() -> Batch | None:
    return getattr(_thread, "batch", None)


def together(fits: Sequence[Callable[[], Result]]) -> list[Result]:
    """The result of each of `fits`. If one raises, the others still finish before its error is passed on."""
    batch = Batch(len(fits))

    def member(fit: Callable[[], Any]) -> Any:
        _thread.batch = batch
        try:
            return fit()
        finally:
            batch.pause()

    with ThreadPoolExecutor(len(fits)) as pool:
        answers = []
        try:
            for fit in fits:
                answers.append(pool.submit(member, fit))
        finally:
            for _ in fits[len(answers) :]:  # those that got no thread must not be waited for
                batch.pause()
    return [answer.result() for answer in answers]
