"""Time rvemu beside its peers, on one core with the same data and like priors, and print Markdown tables.

The exit code is 1 if any answers disagree. A missed target is printed, and is no failure.
Peers are installed under .venv-peers when first needed; for harv, uv must be able to find or fetch Python 3.12.
"""

import argparse
import importlib
import sys
import time
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import ROOT, STAR_FILE, Bench
from benchmarks.report import print_table

JOBS = ("curve", "gradient", "posterior", "blind", "sparse", "survey", "waits", "growth", "samplers", "eclipse")
JOBS += ("astrometry",)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("archive", type=Path, help=f"a folder of Exoplanet Archive stars that holds {STAR_FILE}")
    parser.add_argument("jobs", nargs="*", metavar="job", help=f"any of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--out", type=Path, default=ROOT / "results" / "bench", help="for logs and the peers' results")
    parser.add_argument("--reuse-peers", action="store_true", help="use a peer's saved result, if its job is the same")
    parser.add_argument("--phoebe", type=Path, metavar="PYTHON", help="the interpreter of an environment with PHOEBE")
    args = parser.parse_intermixed_args()
    if unknown := [job for job in args.jobs if job not in JOBS]:
        parser.error(f"there is no job {unknown[0]!r}; the jobs are {', '.join(JOBS)}")
    if not (star_file := next(args.archive.glob(f"*/{STAR_FILE}"), None)):
        parser.error(f"no star's folder in {args.archive} holds {STAR_FILE}")

    bench = Bench(args.archive.resolve(), star_file.resolve(), args.out.resolve(), args.reuse_peers)
    if args.phoebe:
        bench.pythons["phoebe"] = args.phoebe.absolute()  # resolving its link would leave the environment
    print(", ".join(f"{name} {version(name)}" for name in ("rvemu", "jax", "exoplanet-core", "jaxoplanet", "arviz")))
    for name in args.jobs or JOBS:
        job, started = importlib.import_module(f"benchmarks.{name}"), time.perf_counter()
        print(f"\n## {name}\n\n{job.__doc__.strip()}\n", flush=True)
        print_table(job.run(bench))
        print(f"\nThis job took {time.perf_counter() - started:.0f} s.", flush=True)
    if bench.report.targets:
        print("\n## Targets\n")
        print_table(bench.report.targets)
    print("", *(bench.report.disagreements or ["All answers agree."]), sep="\n")
    return 1 if bench.report.disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
