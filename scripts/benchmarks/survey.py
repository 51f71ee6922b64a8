"""`rvemu survey` of the whole folder on two cores, in seconds of waiting, with an empty cache of kernels and again.

Noise is white, as RadVel's is. The emulator's run includes the spot check, which the exact model does not need.
RadVel's time is that for HD 40979, times the number of stars, over two cores; it has no search.
"""

import tempfile
from pathlib import Path

from benchmarks import posterior
from benchmarks.harness import Bench
from benchmarks.report import DOUBLE, SINGLE, Row

from fit import compare_fits
from survey import open_run

CORES = 2
WHITE = ["--noise", "white"]
DIFFERING_SHARE = 0.04  # two fits of a hard star can differ by chance
AGREEING_SHARE = 0.9  # the rest may also have too few effective draws to compare


def run(bench: Bench) -> list[Row]:
    radvel, rows, runs = posterior.peer(bench, "radvel")["seconds"], [], []
    for name, options in (("emulator", WHITE), ("exact", [*WHITE, "--model", "exact"])):
        out = bench.out / f"survey-{name}"
        command = ["survey", bench.archive, "--out", out, "--overwrite", "--workers", str(CORES), *options]
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (bench.rvemu(*command, cache=Path(cache), cores=CORES) for _ in range(2))
        runs.append(results := open_run(out))
        fitted = sum(bool(results[star].draws) for star in results)
        rows.append({"Model": name, "Stars fitted": fitted, "Cold": cold, "Warm": warm, "Compiling": cold - warm})

    (emulated, exact), stars = rows, [*runs[0], *runs[0].pending]
    complete = 0 < len(stars) == emulated["Stars fitted"] == exact["Stars fitted"]
    verdicts = {star: compare_fits(runs[0][star], runs[1][star]).verdict for star in runs[0] if star in runs[1]}
    differing = [star for star, verdict in verdicts.items() if verdict == "disagree"]
    exact["Stars that agree"] = agreeing = list(verdicts.values()).count("agree")
    same = complete and len(differing) <= DIFFERING_SHARE * len(stars) and agreeing >= AGREEING_SHARE * len(stars)
    exact["Warm ÷ emulator"] = exact["Warm"] / emulated["Warm"]
    exact["Stars that differ"] = ", ".join(differing) or "none"
    exact["Agrees"] = bench.report.check(same, "the survey with the emulator and with the exact model")
    for cache, wanted in (("Warm", 25), ("Cold", 12)):
        job = f"Survey of {len(stars)} stars, {cache.lower()}, s"
        bench.report.target(job, "RadVel", emulated[cache], radvel * len(stars) / CORES, wanted, (SINGLE, DOUBLE))
    return rows
