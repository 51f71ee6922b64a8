"""A blind fit of HD 40979, in CPU seconds without compilation.

kima and our first row have kima's default priors, a Gaussian likelihood, no trend and at most one planet. Our defaults
also weigh more planets, a trend, outliers and a circular orbit, under other priors, so they need only agree roughly.
Both runs of kima have about 1,000 effective samples by its own count, which ignores autocorrelation. One saves a sample
every 100 steps, as it does by default, and one every 500, as its examples do.
"""

import numpy as np
from benchmarks.draws import agree, effective_size, intervals
from benchmarks.harness import Bench
from benchmarks.report import DOUBLE, SINGLE, Row


def run(bench: Bench) -> list[Row]:
    rv, span = bench.star["rv"], float(np.ptp(bench.star["rv"]))
    priors = {
        "period": {"dist": "loguniform", "low": 1.0, "high": float(np.ptp(bench.star["time"]))},
        "k": {"dist": "uniform", "low": 0.0, "high": span},
        "e": {"dist": "uniform", "low": 0.0, "high": 0.99},
        "offset": {"dist": "uniform", "low": float(rv.min()), "high": float(rv.max())},
        "jitter": {"dist": "modjeffreys", "knee": 1.0, "high": span},
    }
    kima = {n: bench.peer("kima", f"-{n}", **bench.star, priors=priors, save_interval=n) for n in (100, 500)}
    like = {"max_planets": 1, "trend": "no", "noise": "white", "likelihood": "gaussian", "priors": priors}

    def row(name: str, answer: dict, own_ess: float) -> Row:
        sizes = {"ESS by ArviZ": effective_size(answer["draws"]), "ESS by its own count": own_ess}
        return {"Code": name, "Seconds": answer["seconds"]} | sizes | intervals(answer["draws"])

    rows = [row(f"kima, every {n}", answer, answer["own_ess"]) for n, answer in kima.items()]
    for name, settings, allowance in (("at most one planet", like, 0.02), ("all defaults", {}, 0.1)):
        ours = bench.work("ours", bench.star | {"settings": settings})
        same = len(ours["periods"]) == 1 and agree(ours["draws"], kima[500]["draws"], allowance)
        agrees = bench.report.check(same, f"our blind fit with {name}, and kima's")
        rows.append(row(f"rvemu, {name}", ours, ours["summary"]["ess"]) | {"Agrees with kima": agrees})
        for n, answer in kima.items():
            seconds = ours["seconds"], answer["seconds"]
            bench.report.target(f"Blind fit, {name}, s", f"kima, every {n}", *seconds, 15, (SINGLE, DOUBLE))
    return rows
