"""Time rvemu beside its peers, on one core with the same data and like priors, and print Markdown tables.

Times are medians of runs that take turns. The exit code is 1 if any answers disagree. A missed target is printed, and
is no failure. Peers are installed when first needed; uv must be able to find or fetch Python 3.13.
"""

import argparse
import importlib
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path

from benchmarks.environments import ROOT
from benchmarks.harness import STAR_FILE, Bench
from benchmarks.report import print_table

from fit import native

JOBS = ("curve", "gradient", "correlated", "posterior", "blind", "rotation", "sparse", "survey", "waits", "growth")
JOBS += ("samplers", "eclipse", "astrometry")


def existing(text: str) -> Path:
    """Absolute, but with its links kept: resolving an interpreter's would leave its environment."""
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"it must be at least 1, not {text}")
    return int(text)


def cores(text: str) -> set[int]:
    if not (chosen := set(map(int, text.split(",")))) <= (allowed := os.sched_getaffinity(0)):
        raise argparse.ArgumentTypeError(f"the cores at hand are {sorted(allowed)}")
    return chosen


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("archive", type=existing, help=f"a folder of Exoplanet Archive stars that holds {STAR_FILE}")
    add("jobs", nargs="*", metavar="job", help=f"any of {', '.join(JOBS)} (default: all that have their data)")
    add("--out", type=Path, default=ROOT / "results" / "bench", help="for logs and the surveys' results")
    add("--cores", type=cores, metavar="N,...", help="a survey runs on all of these, and other jobs on the last")
    add("--most-turns", type=count, metavar="N", help="cut each code's runs to so many, for a rough look")
    add("--peers", type=Path, default=ROOT / ".venv-peers", metavar="DIR", help="keeps the peers' environments")
    add("--phoebe", type=existing, metavar="PYTHON", help="the interpreter of an environment with PHOEBE")
    add = parser.add_argument_group("the job rotation").add_argument
    add("--corot7", type=existing, metavar="FILE", help="the 177 velocities of CoRoT-7, which kima ships as corot7.txt")
    add("--kima-seconds", type=count, default=360, metavar="N", help="kima's budget (default: %(default)s)")
    add = parser.add_argument_group("the jobs survey and waits").add_argument
    add("--release", type=existing, metavar="DIR", help="a checkout of another version, to run in turn with this one")
    add("--survey", type=existing, action="append", metavar="PATH", help="in place of the archive; may be repeated")
    add("--repeats", type=count, default=3, metavar="N", help="of each command (default: %(default)s)")

    options = parser.parse_intermixed_args()
    if unknown := [job for job in options.jobs if job not in JOBS]:
        parser.error(f"there is no job {unknown[0]!r}; the jobs are {', '.join(JOBS)}")
    if "rotation" in options.jobs and not options.corot7:
        parser.error("the job rotation needs --corot7")
    if options.release and not (options.release / "survey" / "cli.py").exists():
        parser.error(f"{options.release} is no checkout of rvemu")
    options.star_file = next(options.archive.glob(f"*/{STAR_FILE}"), None)
    if not options.star_file:
        parser.error(f"no star's folder in {options.archive} holds {STAR_FILE}")
    options.jobs = options.jobs or [job for job in JOBS if job != "rotation" or options.corot7]
    options.out, options.peers = options.out.absolute(), options.peers.absolute()
    return options


def main() -> int:
    options = parse_options()
    if options.cores:
        os.sched_setaffinity(0, options.cores)
    bench = Bench(options)
    print(", ".join(f"{name} {version(name)}" for name in ("rvemu", "jax", "arviz")))
    print("Native kernels:", getattr(native.library(), "__name__", "none"))
    for bench.job in options.jobs:
        job, started = importlib.import_module(f"benchmarks.{bench.job}"), time.perf_counter()
        print(f"\n## {bench.job}\n\n{job.__doc__.strip()}\n", flush=True)
        print_table(job.run(bench))
        print(f"\nThis job took {time.perf_counter() - started:.0f} s.", flush=True)
    if bench.peers_used:
        print("\n## Peers\n")
        print_table([{"Peer": name, "Installed": pins} for name, pins in bench.peers_used.items()])
    if bench.report.targets:
        print("\n## Targets\n")
        print_table(bench.report.targets)
    print("", *(bench.report.disagreements or ["All answers agree."]), sep="\n")
    return 1 if bench.report.disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
