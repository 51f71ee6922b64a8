"""The posterior of HD 40979 (39 epochs): one Keplerian, a Gaussian likelihood, no trend and uniform priors.

CPU seconds, with warm-up and without compilation. The peers start at the optimum; our time is the whole fit, with its
search and its exact check. ESS is ArviZ's smallest bulk ESS over the parameters, in the draws that each code returns.
"""

from typing import Any

import numpy as np
from benchmarks.draws import agree, effective_size, intervals
from benchmarks.harness import Bench
from benchmarks.report import Row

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
    "likelihood": "gaussian",
    "priors": {name: {"dist": "uniform", "low": low, "high": high} for name, (low, high) in BOUNDS.items()},
}


def peer(bench: Bench, name: str) -> dict[str, Any]:
    return bench.peer(name, **bench.star, optimum=OPTIMUM, bounds=BOUNDS)


def ours(bench: Bench, **settings: Any) -> dict[str, Any]:
    """With the draws in the peers' basis."""
    answer = bench.work("ours", bench.star | {"settings": SETTINGS | settings})
    draws = answer["draws"]
    root, omega = np.sqrt(draws["e"]), draws.pop("omega")
    draws |= {"secosw": root * np.cos(omega), "sesinw": root * np.sin(omega)}
    return answer


def run(bench: Bench) -> list[Row]:
    peers = {"NumPyro + jaxoplanet": peer(bench, "numpyro"), "RadVel": peer(bench, "radvel")}
    reference, default = peers["NumPyro + jaxoplanet"]["draws"], ours(bench)
    enough = round(np.size(default["draws"]["k"]) * effective_size(reference) / effective_size(default["draws"]))
    matched = f"rvemu, draws = {enough}"
    answers = {"rvemu": default, matched: ours(bench, draws=enough)} | peers

    rows = {}
    for name, answer in answers.items():
        draws, seconds = answer["draws"], answer["seconds"]
        size = effective_size(draws)
        rows[name] = {"Code": name, "Seconds": seconds, "ESS": size, "ESS a second": size / seconds} | intervals(draws)
        rows[name]["Agrees with NumPyro"] = bench.report.check(agree(draws, reference), f"the posterior from {name}")
    costs = {name: 1000 / row["ESS a second"] for name, row in rows.items()}
    for name, job in (("rvemu", "default draws"), (matched, "NumPyro's ESS")):
        for against, wanted in zip(peers, (10, 300), strict=True):
            bench.report.target(
                f"Posterior at {job}, ms an effective sample", against, costs[name], costs[against], wanted
            )
    return list(rows.values())
