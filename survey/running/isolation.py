"""What runs on a Dask worker. Each of its threads hands stars to a child process of its own.

A fit that hangs in compiled code can only be stopped by ending its process, and a crash then points
at one star. The child also starts with our thread settings, however the worker was launched.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple, cast

from survey.environment import fit_environment
from survey.errors import RunError
from survey.running.jobs import Together

ATTEMPTS = 2  # the first death may be no fault of the star's
START_SECONDS = 600.0
TICK_SECONDS = 0.25


class Order(NamedTuple):
    """What a worker needs to know of a run."""

    run_id: str
    rvemu_version: str
    recipe: bytes
    time_limit: float
    together: bool = False  # whether a batch's stars are fitted at once


class ChildDied(Exception):
    pass


class Child:
    def __init__(self) -> None:
        # -P keeps a user's own fit.py or survey.py in the working folder from hiding our packages.
        command = [sys.executable, "-P", "-m", "survey.running.child"]
        environment = os.environ | fit_environment()
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._overdue = False

    def ask(self, request: bytes, seconds: float) -> object:
        return self.answer(seconds, [request])

    def answer(self, seconds: float, requests: Sequence[bytes] = ()) -> object:
        """Send any further `requests`, and wait for the reply to the oldest that has had none."""
        assert self.process.stdin and self.process.stdout
        answered, self._overdue = threading.Event(), False
        threading.Thread(target=self._watch, args=(seconds, answered), daemon=True).start()
        try:
            with contextlib.suppress(BrokenPipeError):  # it may have answered some before it died
                self.process.stdin.write(b"".join(map(pickle.dumps, requests)))
                self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.close()
            if self._overdue:
                raise TimeoutError(f"stopped at the time limit of {seconds:g} s") from None
            code = self.process.returncode
            raise ChildDied(f"signal {-code}" if code < 0 else f"exit code {code}") from None
        finally:
            answered.set()

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:  # closes the pipes and waits
            pass

    def _watch(self, seconds: float, answered: threading.Event) -> None:
        """Counts in ticks, so that the time for which a run is suspended is not held against its star."""
        while seconds > 0:
            started = time.monotonic()
            if answered.wait(min(seconds, TICK_SECONDS)):
                return
            seconds -= min(time.monotonic() - started, 2 * TICK_SECONDS)
        self._overdue = True
        self.process.kill()


_lock = threading.Lock()
_children: dict[int, tuple[str, Child]] = {}  # by thread: the run it last served, and its child
_ended_runs: set[str] = set()


def run_batch(order: Order, jobs: list[bytes]) -> list[Any]:
    """Each job's outcome, or a string that says why it has none."""
    if order.together and len(jobs) > 1:
        with contextlib.suppress(TimeoutError, ChildDied):  # each star then has a turn alone, to find the culprit
            return cast(list, _child_for(order).ask(pickle.dumps(Together(jobs)), len(jobs) * order.time_limit))
    outcomes: list[Any] = []
    deaths = 0  # on the first job that has no outcome
    while left := jobs[len(outcomes) :]:
        child = _child_for(order)
        try:
            # All are sent at once, so that the child never waits for this process. It takes them in order.
            for number in range(len(left)):
                outcomes.append(child.answer(order.time_limit, () if number else left))
                deaths = 0
        except TimeoutError as error:
            outcomes.append(str(error))
            deaths = 0
        except ChildDied as cause:
            deaths = (deaths + 1) % ATTEMPTS
            if not deaths:
                died = f"the process fitting this star died {ATTEMPTS} times ({cause})"
                outcomes.append(f"{died}; it may have run out of memory")
    return outcomes


def end_run(run_id: str) -> None:
    with _lock:
        _ended_runs.add(run_id)
        for thread, (served, child) in list(_children.items()):
            if served == run_id:
                child.close()
                del _children[thread]


def _child_for(order: Order) -> Child:
    """Failing to start is no star's fault, so it ends the run."""
    for _ in range(ATTEMPTS):
        with _lock:
            if order.run_id in _ended_runs:
                raise RunError("the run has ended")
            if known := _children.get(threading.get_ident()):
                served, child = known
                if served == order.run_id and child.process.poll() is None:
                    return child
                child.close()
            if order.rvemu_version != version("rvemu"):
                raise RunError(f"a worker has rvemu {version('rvemu')}, and the driver has {order.rvemu_version}")
            child = Child()
            _children[threading.get_ident()] = (order.run_id, child)
        try:
            problem = child.ask(order.recipe, START_SECONDS)
        except (ChildDied, TimeoutError) as error:
            problem = error
        if problem is None:
            return child
        child.close()
    raise RunError(f"a worker could not start its fitting process: {problem}")
