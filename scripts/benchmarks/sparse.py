"""Eight epochs of HD 40979, with one companion under the same priors: CPU seconds to equal accuracy.

The reference is rejection among 2²⁷ draws of the prior. A fit of ours is worth the number of independent draws that
would come as near to it, by the mean Cramér–von Mises distance over seeds in the worst of P, K and e. Each peer rejects
among 2²⁰ draws at a time, and is charged for as many of those runs as would keep that number. Our time is the whole
fit. No time includes compiling. All have the same fixed jitter, added to the errors.
"""

import math
from typing import Any

import numpy as np
from benchmarks.draws import ORBIT, agree, pooled, worth
from benchmarks.harness import Bench, Entry, median
from benchmarks.ours import first_orbit
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, SINGLE

REFERENCE_DRAWS, BATCH = 2**27, 2**20
SEEDS = 64  # which measure the worth to about 10%
BATCHES = 5
MODELS = "emulator", "exact"
JITTER = 20.0  # m/s, about what all the epochs ask for
PRIORS = {  # and everyone's default for e, Kipping's
    "period": {"dist": "loguniform", "low": 2.0, "high": 4096.0},
    "k": {"dist": "halfnormal", "sd": 200.0},
    "offset": {"dist": "normal", "mean": 0.0, "sd": 200.0},
    "jitter": 0,
}
SETTINGS = {
    "planets": 1,
    "trend": "no",
    "noise": "white",
    "likelihood": "gaussian",
    "eccentricity": "free",
    "priors": PRIORS,
}
PEERS = {"The Joker": ("thejoker", DOUBLE), "harv": ("harv", SINGLE)}  # the driver and its precision


def run(bench: Bench) -> list[Row]:
    star = {name: values[::5] for name, values in bench.star.items()}
    star["error"] = np.hypot(star["error"], JITTER)
    long_run = bench.reference("rejection", **star, priors=PRIORS, prior_draws=REFERENCE_DRAWS)
    reference = long_run["draws"]

    def row(name: str, precision: str, seconds: float, size: float, draws: dict[str, Any]) -> Row:
        periods = ", ".join(f"{value:.4g}" for value in np.percentile(draws["period"], [10, 25, 50, 75, 90]))
        cells = {"Code": name, "Precision": precision, "Seconds": seconds, "Independent draws": size}
        cells["P (d) at 10, 25, 50, 75, 90%"] = periods
        if draws is not reference:
            cells["Agrees"] = bench.report.check(agree(draws, reference), f"{name} ({precision}) and the reference")
        return cells

    rows = [row("reference", DOUBLE, "", np.size(reference["period"]), reference)]
    rows[0]["ESS if weighted, not rejected"] = long_run["weighted_size"]
    entries = {model: Entry("ours", star | {"settings": SETTINGS | {"model": model}}, SEEDS) for model in MODELS}
    for name, (driver, _) in PEERS.items():
        entries[name] = Entry(f"peers.{driver}", star | {"priors": PRIORS, "batch": BATCH}, BATCHES)
    runs, sizes = bench.in_turn(entries), {}
    for model in MODELS:
        fits = [first_orbit(answer["draws"], ORBIT) for answer in runs[model]]
        sizes[model] = math.floor(worth(fits, reference))
        rows.append(row(f"rvemu, {model}", SINGLE, median(runs[model]), sizes[model], pooled(fits)))

    wanted, ours = sizes["emulator"], median(runs["emulator"])
    for name, (_, precision) in PEERS.items():
        kept = {key: values[None] for key, values in pooled([batch["draws"] for batch in runs[name]]).items()}
        seconds = median(runs[name]) * len(runs[name]) * wanted / kept["period"].size
        rows.append(row(name, precision, seconds, wanted, kept))
        bench.report.target("Sparse star, s", name, ours, seconds, 30, (SINGLE, precision))
    return rows
