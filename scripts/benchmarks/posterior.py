"""The posterior of HD 40979 (39 epochs): one Keplerian, a Gaussian likelihood, no trend and uniform priors.

CPU seconds, with warm-up and without compilation. The peers start at the optimum and only sample, as "sampler alone"
does; a whole fit adds the search, the evidence, the exact check and the tables. It makes 4,096 draws, and by default
keeps half. ESS is ArviZ's smallest bulk ESS over the parameters, in the draws that each code returns.
"""

from typing import Any

import numpy as np
from benchmarks.draws import agree, effective_size, intervals
from benchmarks.harness import Bench
from benchmarks.report import DOUBLE, SINGLE, Row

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
    reference, every = peers["NumPyro + jaxoplanet"]["draws"], ours(bench, draws=4096)
    own = {
        "rvemu, sampler alone": every | {"seconds": every["diagnostics"]["sampling_seconds"]},
        "rvemu, whole fit": every,
        "rvemu, whole fit, half the draws kept": ours(bench),
    }
    answers = own | peers

    rows = {}
    for name, answer in answers.items():
        draws, seconds = answer["draws"], answer["seconds"]
        size = effective_size(draws)
        rows[name] = {"Code": name, "Seconds": seconds, "ESS": size, "ESS a second": size / seconds} | intervals(draws)
        if draws is not reference:
            same = agree(draws, reference)
            rows[name]["Agrees with NumPyro"] = bench.report.check(same, f"the posterior from {name}")
    costs = {name: 1000 / row["ESS a second"] for name, row in rows.items()}
    for name in own:
        for against, wanted in zip(peers, (10, 300), strict=True):
            bench.report.target(
                f"ms an effective sample, {name}", against, costs[name], costs[against], wanted, (SINGLE, DOUBLE)
            )
    return list(rows.values())
