"""The emulator against the exact model under each sampler, in CPU seconds of a whole fit with at most one planet.

Both work in single precision at each epoch. Times are medians over seeds. Each star begins with an empty cache of
kernels, so a row's compiling is for the emulator, and leaves out the kernels that it shares with the rows above.
"""

import tempfile
from pathlib import Path

from benchmarks.draws import agree
from benchmarks.environments import ROOT
from benchmarks.harness import Bench, Entry, series
from benchmarks.report import Row

from fit.settings import SAMPLERS

MODELS = ("emulator", "exact")
SEEDS = 4


def run(bench: Bench) -> list[Row]:
    settings = {"max_planets": 1, "trend": "no", "noise": "white"}
    variants = {f"{s} {model}": settings | {"sampler": s, "model": model} for s in SAMPLERS for model in MODELS}
    rows = []
    for name, star in (("HD 40979", bench.star), ("51 Peg", series(ROOT / "data" / "survey" / "51_Peg.csv"))):
        with tempfile.TemporaryDirectory() as cache:
            (answers,) = bench.alone(Entry("seeds", star | {"variants": variants, "seeds": SEEDS}, cache=Path(cache)))
        for sampler in SAMPLERS:
            emulated, exact = (answers[f"{sampler} {model}"] for model in MODELS)
            same = all(agree(*pair) for pair in zip(emulated["draws"], exact["draws"], strict=True))
            rows.append(
                {
                    "Star": f"{name}, {len(star['time'])} epochs",
                    "Sampler": sampler,
                    "Emulator": emulated["seconds"],
                    "Exact": exact["seconds"],
                    "Ratio": exact["seconds"] / emulated["seconds"],
                    "Compiling": emulated["compiling"],
                    "Agree": bench.report.check(same, f"the emulator and the exact model, {sampler} on {name}"),
                }
            )
    return rows
