"""How a fit with all defaults grows, on simulated stars, in CPU seconds without compilation."""

import numpy as np
from benchmarks.harness import Bench, Entry, median
from benchmarks.report import Row

from emulate import radial_velocity

# period, tp, e, omega, k
ORBITS = [
    (37.9, 5, 0.2, 1, 25),
    (11.3, 2, 0.1, 4, 18),
    (163, 70, 0.3, 2, 14),
    (4.21, 1, 0, 0, 11),
    (411, 90, 0.1, 5, 9),
]
ERROR, JITTER = 2.0, 1.0
# epochs, baseline, planets
CASES = [(100, 1000, 1), (1000, 1000, 1), (100, 10_000, 1), *((100, 1000, planets) for planets in range(2, 6))]


def run(bench: Bench) -> list[Row]:
    rows: list[Row] = []
    for epochs, baseline, planets in CASES:
        rng, orbits = np.random.default_rng(0), np.array(ORBITS[:planets])
        time = rng.uniform(0, baseline, epochs)
        rv = np.sum(radial_velocity(time[:, None], *orbits.T, model="exact"), axis=1)
        rv += rng.normal(0, np.hypot(ERROR, JITTER), epochs)
        answers = bench.alone(
            Entry("ours", {"time": time, "rv": rv, "error": np.full(epochs, ERROR), "settings": {}}, 3)
        )
        periods, seconds = answers[0]["periods"], median(answers)
        found = len(periods) == planets and np.allclose(periods, np.sort(orbits[:, 0]), rtol=0.05)
        rows.append(
            {
                "Epochs": epochs,
                "Baseline (d)": baseline,
                "Planets": planets,
                "Seconds": seconds,
                "÷ first row": seconds / rows[0]["Seconds"] if rows else 1,
                "Found": bench.report.check(found, f"periods {periods} from {epochs} epochs over {baseline} d"),
            }
        )
    return rows
