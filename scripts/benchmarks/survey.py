"""`rvemu survey` on all the cores given, in seconds of waiting and of CPU: with an empty cache of kernels, and again.

Each version has a cache of its own. A cached run that still had to compile is made once more, and the second counts.
The slowest star is by the column `seconds` of stars.csv, which in an empty cache includes compiling.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from benchmarks.harness import Bench, median
from benchmarks.report import Row

EMPTY, CACHED, WHITE = "empty cache", "cached", "cached, `--noise white`"
# Each kind of run: the release's run that it is set against, and the ratio wanted. The release has only white noise.
TARGETS = {EMPTY: (EMPTY, 1.3), CACHED: (CACHED, 1), WHITE: (CACHED, 2)}


def measure(bench: Bench, tree: Path, survey: Path, kind: str, cache: Path, out: Path) -> dict[str, Any]:
    workers, options = len(bench.cores), ["--noise", "white"] if kind == WHITE else []
    command = "survey", survey, "--out", out, "--overwrite", "--workers", str(workers), *options
    before = set(cache.rglob("*"))
    wait = bench.rvemu(tree, *command, cache=cache, cores=workers)
    if kind != EMPTY and set(cache.rglob("*")) - before:
        wait = bench.rvemu(tree, *command, cache=cache, cores=workers)
    seconds = pd.read_csv(out / "stars.csv", index_col=0)["seconds"].dropna()
    return {
        "Stars": len(seconds),
        "Wall": wait.wall,
        "CPU": wait.cpu,
        "Median star": seconds.median(),
        "Slowest star": seconds.max(),
        "Slowest ÷ median": seconds.max() / seconds.median(),
        "Disk (MB)": sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6,
        "Slowest": seconds.idxmax(),
    }


def compare(bench: Bench, survey: Path, label: str) -> list[Row]:
    runs = defaultdict(list)
    order = [(version, kind) for kind in (EMPTY, CACHED) for version in bench.trees] + [("this tree", WHITE)]
    for _ in range(bench.options.repeats):
        with tempfile.TemporaryDirectory() as caches:
            for version, kind in order:
                name = version.replace(" ", "-")
                out = bench.options.out / label.replace("/", "-") / (f"{name}-white" if kind == WHITE else name)
                runs[version, kind].append(measure(bench, bench.trees[version], survey, kind, Path(caches, name), out))
    rows = {}
    for (version, kind), repeats in runs.items():
        medians = {name: median(repeats, name) for name in repeats[0] if name != "Slowest"}
        slowest = ", ".join(dict.fromkeys(str(repeat["Slowest"]) for repeat in repeats))
        rows[version, kind] = {"Survey": label, "Version": version, "Run": kind} | medians | {"Slowest": slowest}
    if "release" in bench.trees:
        for kind, (theirs, wanted) in TARGETS.items():
            walls = rows["this tree", kind]["Wall"], rows["release", theirs]["Wall"]
            bench.report.target(f"{label}, {kind}, s", "the release", *walls, wanted)
    return list(rows.values())


def run(bench: Bench) -> list[Row]:
    surveys = bench.options.survey or [bench.options.archive]
    return [row for survey in surveys for row in compare(bench, survey, "/".join(survey.parts[-2:]))]
