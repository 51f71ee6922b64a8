"""One measure of posterior draws for every code. Draws are arrays (chain, draw), by parameter."""

import math
from typing import Any

import arviz
import numpy as np
from scipy.stats import ks_2samp

Draws = dict[str, Any]


def effective_size(draws: Draws) -> float:
    """The smallest bulk ESS over the parameters."""
    return min(float(arviz.ess(np.array(values), method="bulk")) for values in draws.values())


def agree(first: Draws, second: Draws, allowance: float = 0.02) -> bool:
    """Whether no distribution function in both differs by more than `allowance` plus what chance would give."""
    names = first.keys() & second.keys()
    sizes = [effective_size({name: draws[name] for name in names}) for draws in (first, second)]
    chance = 1.95 * math.sqrt(sum(1 / size for size in sizes))  # Kolmogorov's bound for one time in a thousand
    gap = max(ks_2samp(np.ravel(first[name]), np.ravel(second[name]), method="asymp").statistic for name in names)
    return bool(gap <= allowance + chance)


def intervals(draws: Draws) -> dict[str, str]:
    """A table's cells: the median and half the width of the central 68%."""
    cells = {}
    for name, title, digits in (("period", "P (d)", 2), ("k", "K (m/s)", 1), ("e", "e", 3)):
        low, middle, high = np.percentile(draws[name], [16, 50, 84])
        cells[title] = f"{middle:.{digits}f} ± {(high - low) / 2:.{digits}f}"
    return cells
