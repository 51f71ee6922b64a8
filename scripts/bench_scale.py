#!/usr/bin/env python3
"""Time, memory and disk of `rvemu survey` as the number of sparse stars grows, and with a second worker.

Exits with 1 unless the time per star and the peak memory of the two sizes are within 20% of each
other, and two workers are at least 1.7 times as fast as one. Run it on a quiet machine.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

RVEMU = str(Path(sys.executable).with_name("rvemu"))


class Measurement(NamedTuple):
    stars: int
    workers: int
    seconds: float
    cpu_seconds: float
    driver_bytes: int  # peak resident memory
    worker_bytes: int  # of the largest fitting process
    disk_bytes: int

    def __str__(self) -> str:
        return (
            f"| {self.stars:,} | {self.workers} | {self.seconds:.0f} | {self.seconds / self.stars:.3f} "
            f"| {self.driver_bytes / 1e6:.0f} | {self.worker_bytes / 1e6:.0f} "
            f"| {self.cpu_seconds / 3.6 / self.stars:.3f} | {self.disk_bytes / 1e3 / self.stars:.0f} |"
        )


def cpu_of_children() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def measure(scratch: Path, stars: int, workers: int) -> Measurement:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        simulated, out = Path(name, "simulated"), Path(name, "out")
        simulate = [RVEMU, "simulate", "--stars", str(stars), "--epochs", "4", "12", "--planets", "0", "1"]
        simulate += ["--k", "1", "10"]  # near the noise, as for most stars of a sparse survey
        subprocess.run([*simulate, "--out", simulated], check=True, capture_output=True)
        cpu, started = cpu_of_children(), time.perf_counter()
        command = [RVEMU, "survey", simulated / "velocities.csv", "--out", out, "--workers", str(workers)]
        driver = psutil.Popen(command, stdout=sys.stderr)
        driver_peak = worker_peak = 0
        while driver.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                driver_peak = max(driver_peak, driver.memory_info().rss)
                worker_peak = max([worker_peak, *(child.memory_info().rss for child in driver.children())])
            time.sleep(0.25)
        if driver.returncode:
            sys.exit(f"rvemu survey exited with {driver.returncode}")
        seconds = time.perf_counter() - started
        disk = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    return Measurement(stars, workers, seconds, cpu_of_children() - cpu, driver_peak, worker_peak, disk)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=(1000, 10_000), metavar=("SMALL", "LARGE"))
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()), help="where the runs are written")
    parser.add_argument("--once", action="store_true", help="only the small size on two workers, and no verdict")
    args = parser.parse_args()

    measure(args.scratch, args.sizes[0], 2)  # fills the compilation cache; fewer stars would miss the rare kernels
    print("| stars | workers | s | s a star | driver MB | worker MB | core-hours per 1,000 | disk MB per 1,000 |")
    print("|---" * 8 + "|")
    if args.once:
        print(measure(args.scratch, args.sizes[0], 2))
        return 0
    results = []
    for stars, workers in ((args.sizes[0], 1), (args.sizes[0], 2), (args.sizes[1], 2)):
        results.append(measure(args.scratch, stars, workers))
        print(results[-1], flush=True)

    alone, small, large = results
    growth = {
        "time per star": (large.seconds / large.stars) / (small.seconds / small.stars),
        "driver memory": large.driver_bytes / small.driver_bytes,
        "worker memory": large.worker_bytes / small.worker_bytes,
    }
    speedup = alone.seconds / small.seconds
    print("\nLarge over small: " + ", ".join(f"{name} {ratio:.2f}" for name, ratio in growth.items()))
    print(f"Two workers are {speedup:.2f} times as fast as one")
    million = 1e6 / large.stars
    print(
        f"Estimate for a million such stars: {large.cpu_seconds * million / 3600:.0f} core-hours "
        f"and {large.disk_bytes * million / 1e9:.0f} GB"
    )
    return 0 if speedup >= 1.7 and all(1 / 1.2 <= ratio <= 1.2 for ratio in growth.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
