"""Eight epochs of HD 40979, with one companion under the same priors, in CPU seconds without compilation.

The peers reject among 2²⁰ draws of the prior, and keep independent ones. Our time is the whole fit, which screens as
many, weighs the best and refines them. All have the same fixed jitter, added to the errors.
"""

from typing import Any

import numpy as np
from benchmarks.draws import agree
from benchmarks.harness import Bench
from benchmarks.report import Row

PRIOR_DRAWS = 2**20
JITTER = 20.0  # m/s, about what all the epochs ask for
PRIORS = {  # and everyone's default for e, Kipping's
    "period": {"dist": "loguniform", "low": 2.0, "high": 4096.0},
    "k": {"dist": "halfnormal", "sd": 200.0},
    "offset": {"dist": "normal", "mean": 0.0, "sd": 200.0},
    "jitter": 0,
}
SETTINGS = {"planets": 1, "trend": "no", "likelihood": "gaussian", "eccentricity": "free", "priors": PRIORS}


def run(bench: Bench) -> list[Row]:
    star = {name: values[::5] for name, values in bench.star.items()}
    star["error"] = np.hypot(star["error"], JITTER)
    request = star | {"priors": PRIORS, "prior_draws": PRIOR_DRAWS}
    peers = {"The Joker": bench.peer("thejoker", **request), "harv": bench.peer("harv", **request)}
    ours = bench.work("ours", star | {"settings": SETTINGS})

    def row(name: str, answer: dict[str, Any], size: float) -> Row:
        periods = ", ".join(f"{value:.4g}" for value in np.percentile(answer["draws"]["period"], [10, 25, 50, 75, 90]))
        return {"Code": name, "Seconds": answer["seconds"], "ESS": size, "P (d) at 10, 25, 50, 75, 90%": periods}

    rows = [row(name, answer, np.size(answer["draws"]["period"])) for name, answer in peers.items()]
    faster = min(peers, key=lambda name: peers[name]["seconds"])
    equal = ours["diagnostics"].get("prior_draws", 0) >= PRIOR_DRAWS
    same = equal and all(agree(ours["draws"], peer["draws"]) for peer in peers.values())
    agrees = bench.report.check(same, "our sparse fit from as many prior draws, and the peers'")
    rows.append(row("rvemu", ours, ours["summary"]["ess"]) | {"Agrees with both": agrees})
    bench.report.target("Sparse star, s", faster, ours["seconds"], peers[faster]["seconds"], 30)
    return rows
