"""The emulator against the exact model under each sampler, in CPU seconds of a whole fit with at most one planet.

Compiling is a first call with an empty cache of kernels, less a warm one.
"""

import tempfile
from typing import Any

from benchmarks.draws import agree
from benchmarks.harness import ROOT, Bench, series
from benchmarks.report import Row

from fit.settings import SAMPLERS


def cold_fit(bench: Bench, star: dict[str, Any], sampler: str, model: str) -> dict[str, Any]:
    settings = {"max_planets": 1, "trend": "no", "sampler": sampler, "model": model}
    with tempfile.TemporaryDirectory() as cache:
        return bench.work("ours", star | {"settings": settings}, cache=cache)


def run(bench: Bench) -> list[Row]:
    rows = []
    for name, star in (("HD 40979", bench.star), ("51 Peg", series(ROOT / "data" / "survey" / "51_Peg.csv"))):
        for sampler in SAMPLERS:
            emulated, exact = (cold_fit(bench, star, sampler, model) for model in ("emulator", "exact"))
            same = agree(emulated["draws"], exact["draws"])
            rows.append(
                {
                    "Star": f"{name}, {len(star['time'])} epochs",
                    "Sampler": sampler,
                    "Emulator": emulated["seconds"],
                    "Exact": exact["seconds"],
                    "Ratio": exact["seconds"] / emulated["seconds"],
                    "Compiling, emulator": emulated["first"] - emulated["seconds"],
                    "Compiling, exact": exact["first"] - exact["seconds"],
                    "Agree": bench.report.check(same, f"the emulator and the exact model, {sampler} on {name}"),
                }
            )
    return rows
