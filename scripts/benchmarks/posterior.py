"""The posterior of HD 40979 (39 epochs): one Keplerian, a Gaussian likelihood, no trend and uniform priors.

CPU seconds, with warm-up and without compilation; medians over seeds. The peers start at the optimum and only sample,
as "sampler alone" does, and NumPyro is also given its metric. A whole fit adds the search, the evidence, the exact
check and the tables. ESS is ArviZ's smallest bulk ESS over the parameters, in the draws that each code returns.
"Sampler alone" is by the fit's own clock, which is not CPU time.
"""

from typing import Any

import numpy as np
from benchmarks.draws import agree, effective_size, intervals
from benchmarks.harness import Bench, Entry, median
from benchmarks.ours import first_orbit
from benchmarks.report import Row
from benchmarks.worker import DOUBLE, DTYPES, SINGLE

# The greatest likelihood, where the peers start.
OPTIMUM = {"period": 268.9, "tc": 2452148.2, "secosw": 0.37, "sesinw": -0.35, "k": 110.2, "offset": 5.1, "jitter": 16.3}
BOUNDS = {
    "period": (OPTIMUM["period"] / 2, OPTIMUM["period"] * 2),
    "k": (0, 1000),
    "e": (0, 0.99),
    "offset": (-1000, 1000),
    "jitter": (0, 100),
}
SETTINGS = {
    "planets": 1,
    "trend": "no",
    "noise": "white",
    "likelihood": "gaussian",
    "priors": {name: {"dist": "uniform", "low": low, "high": high} for name, (low, high) in BOUNDS.items()},
}
TURNS = 9
OURS = {"rvemu, whole fit": {}, "rvemu, whole fit, 4,096 draws": {"draws": 4096}}
# From 16 to 128 vectorised chains give the same rate.
CHAINS = {"one chain": {"chains": 1, "draws": 4096}, "64 vectorised chains": {"chains": 64, "draws": 512}}
REFERENCE = f"NumPyro, one chain, {DOUBLE}"


def in_peers_basis(answer: dict[str, Any]) -> dict[str, Any]:
    draws = first_orbit(answer["draws"])
    root, omega = np.sqrt(draws["e"]), draws.pop("omega")
    return answer | {"draws": draws | {"secosw": root * np.cos(omega), "sesinw": root * np.sin(omega)}}


def run(bench: Bench) -> list[Row]:
    request = bench.star | {"optimum": OPTIMUM, "bounds": BOUNDS}
    peers = {
        f"NumPyro, {name}, {precision}": Entry("peers.numpyro", request | chains | {"precision": precision}, TURNS)
        for name, chains in CHAINS.items()
        for precision in DTYPES
    } | {"RadVel": Entry("peers.radvel", request, 3)}
    ours = {name: Entry("ours", bench.star | {"settings": SETTINGS | own}, TURNS) for name, own in OURS.items()}
    runs = bench.in_turn(ours | peers)
    runs |= {name: list(map(in_peers_basis, runs[name])) for name in ours}
    runs["rvemu, sampler alone"] = [fit | {"seconds": fit["sampling_seconds"]} for fit in runs[[*ours][-1]]]

    rows, costs = [], {}
    for name, answers in runs.items():
        sizes = np.array([effective_size(answer["draws"]) for answer in answers])
        rate, draws = np.median(sizes / [answer["seconds"] for answer in answers]), answers[0]["draws"]
        rows.append({"Code": name, "Seconds": median(answers), "ESS": np.median(sizes), "ESS a second": rate})
        rows[-1] |= intervals(draws)
        if name != REFERENCE:
            same = agree(draws, runs[REFERENCE][0]["draws"])
            rows[-1]["Agrees with NumPyro"] = bench.report.check(same, f"the posterior from {name}")
        costs[name] = 1000 / rate
    for name in ours:
        for against, entry in peers.items():
            wanted, precisions = 300 if against == "RadVel" else 10, (SINGLE, entry.request.get("precision", DOUBLE))
            job = f"ms an effective sample, {name}"
            bench.report.target(job, against, costs[name], costs[against], wanted, precisions)
    return rows
