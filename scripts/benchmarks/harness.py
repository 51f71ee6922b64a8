"""Run the contestants in turn, each in a process of its own, on one core."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from benchmarks.environments import PEERS, ROOT, command_variables, installed, our_variables, peer_variables
from benchmarks.report import Report

from survey.reading import read_star

STAR_FILE = "UID_0028767_RVC_002.tbl"  # HD 40979
SHORT_TURNS = 15


class Entry(NamedTuple):
    """A contestant: the driver `benchmarks.<module>`. A peer's is `peers.<name>` or `peers.<name>_<job>`."""

    module: str
    request: dict[str, Any]
    turns: int = 1
    cache: Path | None = None  # of our kernels, in place of the user's


class Timing(NamedTuple):
    seconds: float
    result: np.ndarray


class Wait(NamedTuple):
    wall: float
    cpu: float


def series(path: Path) -> dict[str, Any]:
    """The velocities of a file from one instrument, as every driver takes them."""
    observations = read_star(path).observations
    return {"time": observations.time, "rv": observations.rv, "error": observations.error}


def median(answers: Iterable[dict[str, Any]], name: str = "seconds") -> float:
    return float(np.median([answer[name] for answer in answers]))


def timings(drivers: Iterable[list[dict[str, Any]]]) -> dict[Any, Timing]:
    """Each call's median, from the answers of `drivers` that serve `short_turns`."""
    return {
        call: Timing(median([turn["seconds"] for turn in turns], call), result)
        for turns in drivers
        for call, result in turns[0]["results"].items()
    }


def schedule(turns: dict[str, int]) -> list[str]:
    """An order that spreads each one's `turns` evenly over the whole, so that a busy spell slows all alike."""
    places = [((turn + 0.5) / count, name) for name, count in turns.items() for turn in range(count)]
    return [name for _, name in sorted(places, key=lambda place: place[0])]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.report, self.job = options, Report(), "bench"
        self.cores = sorted(os.sched_getaffinity(0))
        self.peers_used: dict[str, str] = {}
        options.out.mkdir(parents=True, exist_ok=True)

    @cached_property
    def star(self) -> dict[str, Any]:
        return series(self.options.star_file)

    @cached_property
    def trees(self) -> dict[str, Path]:
        """The versions of rvemu whose commands are timed, with their bytecode written as an installation's is."""
        trees = ({"release": self.options.release} if self.options.release else {}) | {"this tree": ROOT}
        packages = [tree / name for tree in trees.values() for name in ("emulate", "fit", "survey")]
        subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)
        return trees

    def in_turn(self, entries: dict[str, Entry]) -> dict[str, list[Any]]:
        """Each entry's answers, one a turn. A process sleeps between its turns, and so compiles only once."""
        turns = {name: min(entry.turns, self.options.most_turns or entry.turns) for name, entry in entries.items()}
        answers: dict[str, list[Any]] = {name: [] for name in entries}
        with ExitStack() as stack:
            drivers = {name: stack.enter_context(self._driver(name, entry)) for name, entry in entries.items()}
            for name in schedule(turns):
                answers[name].append(next(drivers[name]))
        return answers

    def alone(self, entry: Entry) -> list[Any]:
        return self.in_turn({entry.module: entry})[entry.module]

    def short_calls(self, requests: dict[str, dict[str, Any]]) -> dict[Any, Timing]:
        """The calls of drivers that serve `short_turns`, given the `requests` by module."""
        entries = {module: Entry(module, request, SHORT_TURNS) for module, request in requests.items()}
        return timings(self.in_turn(entries).values())

    def reference(self, module: str, **request: Any) -> Any:
        """The answer of `benchmarks.<module>`. It is not timed, so it is saved with all that decides it."""
        saved, driver = self.options.out / f"{module}.json", Path(__file__).with_name(f"{module}.py")
        job = _to_json([driver.read_text(encoding="utf-8"), request])
        if not saved.exists() or json.loads(saved.read_text())["job"] != job:
            saved.write_text(_to_json({"job": job, "answer": self.alone(Entry(module, request))[0]}))
        return json.loads(saved.read_text())["answer"]

    def rvemu(self, tree: Path, *arguments: Any, cache: Path, cores: int = 1) -> Wait:
        """The seconds of a command, and of all its processes. If it fails, for even one star, so does the benchmark."""
        command = self._pinned([Path(sys.executable).with_name("rvemu"), *arguments], cores)
        cpu, started = _cpu_of_children(), time.perf_counter()
        with self._log("rvemu").open("wb") as log:
            if subprocess.run(command, env=command_variables(tree, cache), stdout=log, stderr=log).returncode:
                self._fail("rvemu")
        return Wait(time.perf_counter() - started, _cpu_of_children() - cpu)

    @contextmanager
    def _driver(self, name: str, entry: Entry) -> Iterator[Iterator[Any]]:
        """Its answers. The process starts at its first turn, so as not to disturb another's."""
        python, variables = sys.executable, our_variables(entry.cache)
        if entry.module.startswith("peers."):
            python, variables = self._python(re.split("[._]", entry.module)[1]), peer_variables()

        def answers(stack: ExitStack) -> Iterator[Any]:
            (ours, theirs), folder = Pipe(), stack.enter_context(tempfile.TemporaryDirectory())
            command = self._pinned([python, "-m", f"benchmarks.{entry.module}", str(theirs.fileno())], 1)
            with theirs, self._log(name).open("wb") as log:
                streams = {"stdout": log, "stderr": log, "pass_fds": [theirs.fileno()]}
                process = stack.enter_context(subprocess.Popen(command, env=variables, cwd=folder, **streams))
            stack.callback(process.terminate)
            try:
                stack.enter_context(ours).send(entry.request)
                while True:
                    yield ours.recv()
                    ours.send(None)
            except (EOFError, ConnectionError):
                process.wait()  # for its traceback
                self._fail(name)

        with ExitStack() as stack:
            yield answers(stack)

    def _python(self, peer: str) -> Path:
        if peer == "phoebe" and self.options.phoebe:
            return self.options.phoebe
        self.peers_used[peer] = PEERS[peer][1]
        return installed(peer, self.options.peers)

    def _pinned(self, command: list[Any], cores: int) -> list[Any]:
        return ["taskset", "--cpu-list", ",".join(map(str, self.cores[-cores:])), *command]

    def _log(self, name: str) -> Path:
        return self.options.out / (re.sub(r"\W+", "-", f"{self.job} {name}") + ".log")

    def _fail(self, name: str) -> NoReturn:
        sys.exit(f"{name} failed: see {self._log(name)}")


def _to_json(value: Any) -> str:
    return json.dumps(value, default=lambda array: np.asarray(array).tolist())


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
