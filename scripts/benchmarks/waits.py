"""Seconds that a person waits on one core. The star is HD 40979; a first fit has an empty cache of kernels."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from benchmarks.harness import Bench, Wait
from benchmarks.report import Row

from survey import open_run

COMMANDS = "--help", "fit FILE --no-report", "fit FILE"
RUNS = "First", "Second"
TARGETS = {"First": 9.0, "Second": 3.0}  # of the last command


def first_and_second(bench: Bench, tree: Path, command: str) -> list[Wait]:
    arguments = [bench.options.star_file if word == "FILE" else word for word in command.split()]
    with tempfile.TemporaryDirectory() as folder:
        cache, outs = Path(folder, "cache"), [Path(folder, name) for name in RUNS]
        if "FILE" not in command:
            return [bench.rvemu(tree, *arguments, cache=cache) for _ in RUNS]
        waits = [bench.rvemu(tree, *arguments, "--name", "star", "--out", out, cache=cache) for out in outs]
        planets, again = (open_run(out)["star"].tables.get("planets") for out in outs)
    bench.report.check(bool(planets) and planets == again, f"a first and a second rvemu {command} of {tree}")
    return waits


def run(bench: Bench) -> list[Row]:
    waits = defaultdict(list)
    for _ in range(bench.options.repeats):
        for command in COMMANDS:
            for version, tree in bench.trees.items():
                waits[command, version].append(first_and_second(bench, tree, command))
    rows = []
    for (command, version), repeats in waits.items():
        rows.append({"Command": f"`rvemu {command}`", "Version": version})
        for name, (wall, cpu) in zip(RUNS, np.median(repeats, axis=0), strict=True):
            rows[-1] |= {name: wall, f"{name}, CPU": cpu}
    for name, seconds in TARGETS.items():
        bench.report.target(f"{name} fit with its page, s", "a fixed goal", rows[-1][name], seconds, 1)
    return rows
