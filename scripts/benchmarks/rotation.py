"""A blind fit of CoRoT-7 with rotation, against kima's GP model, in CPU seconds without compilation.

Ours has `noise="rotation"` and all other defaults. kima has its damped oscillator from S+LEAF, which is its cheapest
kernel with a period, and priors like ours but narrower: at most three planets of 0.5 d to the baseline, and rotation of
5 to 90 d. It stops when its budget is spent. ESS is the lesser of the code's own count and ArviZ's smallest over the
jitter, the rotation period, and the period and K of the signal nearest to each of b and c. The ratio of seconds is a
lower bound if kima then lacks a planet or has the smaller ESS. If it has both, ESS a second says what it would need.
"""

from typing import Any

import numpy as np
from benchmarks.draws import effective_size
from benchmarks.harness import Bench, Entry, median, series
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, SINGLE

PLANETS = {"b": 0.85359, "c": 3.697}  # days
NEAR = 0.02  # of the period, which takes in the aliases of the seasons
MOST_PLANETS = 3


def described(answer: dict[str, Any]) -> Row:
    draws, row = answer["draws"], {"Seconds": answer["seconds"]}
    followed = {"jitter": draws["jitter"].reshape(draws["rotation_period"].shape), "rotation": draws["rotation_period"]}
    for name, period in PLANETS.items():
        if not draws["period"].size:
            row[f"Share with {name}"] = 0.0
            continue
        slot = np.nan_to_num(np.abs(draws["period"] - period), nan=np.inf).argmin(axis=-1, keepdims=True)
        nearest, k = (np.take_along_axis(draws[key], slot, axis=-1)[..., 0] for key in ("period", "k"))
        followed |= {f"period {name}": nearest, f"k {name}": k}
        row[f"Share with {name}"] = float(np.mean(np.abs(nearest / period - 1) < NEAR))
        row[f"Nearest to {name}"] = f"{np.median(nearest):.5g} d, {np.median(k):.1f} ± {np.std(k):.1f} m/s"
    sizes = {"ESS by ArviZ": effective_size(followed), "ESS by its own count": answer["own_ess"]}
    sizes["ESS"] = min(sizes.values())  # ArviZ would count every copy of a sample that has all the weight
    return row | sizes | {"Rotation (d)": np.median(followed["rotation"])}


def has_both(row: Row) -> bool:
    return all(row[f"Share with {name}"] > 0.5 for name in PLANETS)


def run(bench: Bench) -> list[Row]:
    star = series(bench.options.corot7)
    budget = {"planets": MOST_PLANETS, "seconds": bench.options.kima_seconds}
    entries = {"rvemu": Entry("ours", star | {"settings": {"noise": "rotation"}}, 3)}
    fits, (kima,) = bench.in_turn(entries | {"kima": Entry("peers.kima_gp", star | budget)}).values()

    ours = []
    for seed, answer in enumerate(fits):
        periods = ", ".join(f"{period:.5g}" for period in answer["periods"])
        row = {"Code": f"rvemu, seed {seed}"} | described(answer) | {"Planets": periods, "Notes": answer["flags"]}
        ours.append(row | {"Has b and c": bench.report.check(has_both(row), f"our fit of CoRoT-7, seed {seed}")})
    counts = zip(*np.unique(kima["draws"]["planets"], return_counts=True), strict=True)
    shares = ", ".join(f"{count:.0f} in {times / kima['draws']['planets'].size:.0%}" for count, times in counts)
    theirs = {"Code": "kima"} | described(kima) | {"Planets": shares}
    theirs["Notes"] = f"{kima['steps']:,} steps, {kima['levels']} levels"
    theirs["Has b and c"] = "yes" if has_both(theirs) else "no"

    seconds, size, precisions = median(ours, "Seconds"), median(ours, "ESS"), (SINGLE, DOUBLE)
    if not has_both(theirs) or theirs["ESS"] < size:
        bench.report.target("CoRoT-7, s: a lower bound", "kima, unfinished", seconds, kima["seconds"], 20, precisions)
    if has_both(theirs):
        costs = seconds / size, kima["seconds"] / theirs["ESS"]
        bench.report.target("CoRoT-7, s an effective sample", "kima", *costs, 20, precisions)
    return [*ours, theirs]
