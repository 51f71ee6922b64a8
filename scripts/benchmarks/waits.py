"""Seconds that a person waits on one core. The star is HD 40979; a first fit has an empty cache of kernels."""

import tempfile
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.report import Row

from survey import open_run


def run(bench: Bench) -> list[Row]:
    rows = []
    for options in (["--help"], ["fit", "--help"]):
        with tempfile.TemporaryDirectory() as cache:
            first, second = (bench.rvemu(*options, cache=Path(cache)) for _ in range(2))
        rows.append({"Command": f"`rvemu {' '.join(options)}`", "First": first, "Second": second})
    for options in (["--no-report"], []):
        with tempfile.TemporaryDirectory() as folder:
            outs = [Path(folder, name) for name in ("first", "second")]
            command = ["fit", bench.star_file, "--name", "star", *options]
            first, second = (bench.rvemu(*command, "--out", out, cache=Path(folder, "cache")) for out in outs)
            planets, again = (open_run(out)["star"].tables.get("planets") for out in outs)
        text = " ".join(["rvemu fit FILE", *options])
        same = bench.report.check(bool(planets) and planets == again, f"a first and a second {text}")
        rows.append({"Command": f"`{text}`", "First": first, "Second": second, "Same planet": same})
    return rows
