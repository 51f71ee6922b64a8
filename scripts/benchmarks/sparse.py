"""Eight epochs of HD 40979, with one companion under the same priors, in CPU seconds without compilation.

The peers reject among 2²⁰ draws of the prior, and keep independent ones. Our time is the whole fit, which refines its
prior draws by sequential Monte Carlo: once as a user gets it, and once made to start from as many as the peers.
All have the same fixed jitter, added to the errors.
"""

from typing import Any
from unittest.mock import patch

import numpy as np
from benchmarks import ours
from benchmarks.draws import agree
from benchmarks.harness import Bench
from benchmarks.report import Row
from benchmarks.worker import serve

PRIOR_DRAWS = 2**20
JITTER = 20.0  # m/s, about what all the epochs ask for
PRIORS = {  # and everyone's default for e, Kipping's
    "period": {"dist": "loguniform", "low": 2.0, "high": 4096.0},
    "k": {"dist": "halfnormal", "sd": 200.0},
    "offset": {"dist": "normal", "mean": 0.0, "sd": 200.0},
    "jitter": 0,
}
SETTINGS = {"planets": 1, "trend": "no", "likelihood": "gaussian", "eccentricity": "free", "priors": PRIORS}


def with_equal_draws(**request: Any) -> dict[str, Any]:
    """No setting gives the number of prior draws, so this reaches inside."""
    from fit import dense, smc

    with patch.object(smc, "_PRIOR_DRAWS", PRIOR_DRAWS // dense._ROUNDS[0][0]):
        return ours.measure(**request)


def run(bench: Bench) -> list[Row]:
    star = {name: values[::5] for name, values in bench.star.items()}
    star["error"] = np.hypot(star["error"], JITTER)
    request = star | {"priors": PRIORS, "prior_draws": PRIOR_DRAWS}
    peers = {"The Joker": bench.peer("thejoker", **request), "harv": bench.peer("harv", **request)}
    fits = {"default prior draws": bench.work("ours", star | {"settings": SETTINGS})}
    fits["2²⁰ prior draws"] = bench.work("sparse", star | {"settings": SETTINGS})

    def row(name: str, answer: dict[str, Any], size: float) -> Row:
        periods = ", ".join(f"{value:.4g}" for value in np.percentile(answer["draws"]["period"], [10, 25, 50, 75, 90]))
        return {"Code": name, "Seconds": answer["seconds"], "ESS": size, "P (d) at 10, 25, 50, 75, 90%": periods}

    rows = [row(name, answer, np.size(answer["draws"]["period"])) for name, answer in peers.items()]
    faster = min(peers, key=lambda name: peers[name]["seconds"])
    for name, answer in fits.items():
        same = answer["summary"]["sampler"] == "smc" and all(agree(answer["draws"], p["draws"]) for p in peers.values())
        agrees = bench.report.check(same, f"our sparse fit with {name}, and the peers'")
        rows.append(row(f"rvemu, {name}", answer, answer["summary"]["ess"]) | {"Agrees with both": agrees})
        bench.report.target(f"Sparse star, {name}, s", faster, answer["seconds"], peers[faster]["seconds"], 30)
    return rows


if __name__ == "__main__":
    serve(with_equal_draws)
