"""A blind fit of HD 40979, in CPU seconds without compilation.

kima and our first row have kima's default priors, a Gaussian likelihood, no trend and at most one planet. Our defaults
also weigh more planets, a trend, outliers and a circular orbit, under other priors, so they need only agree roughly.
Both runs of kima have about 1,000 effective samples by its own count, which ignores autocorrelation. One saves a sample
every 100 steps, as it does by default, and one every 500, as its examples do.
"""

import numpy as np
from benchmarks.draws import agree, costs_and_sizes, intervals, pooled
from benchmarks.harness import Bench, Entry, median
from benchmarks.ours import with_first_orbit
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, SINGLE


def run(bench: Bench) -> list[Row]:
    rv, span = bench.star["rv"], float(np.ptp(bench.star["rv"]))
    priors = {
        "period": {"dist": "loguniform", "low": 1.0, "high": float(np.ptp(bench.star["time"]))},
        "k": {"dist": "uniform", "low": 0.0, "high": span},
        "e": {"dist": "uniform", "low": 0.0, "high": 0.99},
        "offset": {"dist": "uniform", "low": float(rv.min()), "high": float(rv.max())},
        "jitter": {"dist": "modjeffreys", "knee": 1.0, "high": span},
    }
    like = {"max_planets": 1, "trend": "no", "noise": "white", "likelihood": "gaussian", "priors": priors}
    variants = {"rvemu, at most one planet": (like, 0.02), "rvemu, all defaults": ({}, 0.1)}  # with their allowances
    ours = {name: Entry("ours", bench.star | {"settings": settings}, 9) for name, (settings, _) in variants.items()}
    request = bench.star | {"priors": priors}
    kima = {f"kima, every {n}": Entry("peers.kima", request | {"save_interval": n}, 3) for n in (100, 500)}
    runs = bench.in_turn(ours | kima)
    runs |= {name: with_first_orbit(runs[name]) for name in ours}

    rows = {name: {"Code": name} | costs_and_sizes(each) | intervals(each[0]["draws"]) for name, each in runs.items()}
    reference = pooled([answer["draws"] for answer in runs["kima, every 500"]])
    for name, (_, allowance) in variants.items():
        same = len(runs[name][0]["periods"]) == 1 and agree(runs[name][0]["draws"], reference, allowance)
        rows[name]["Agrees with kima"] = bench.report.check(same, f"the blind fits of {name} and of kima")
        for peer in kima:
            seconds = median(runs[name]), median(runs[peer])
            bench.report.target(f"Blind fit, {name}, s", peer, *seconds, 15, (SINGLE, DOUBLE))
    return list(rows.values())
