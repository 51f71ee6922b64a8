"""One measure of posterior draws for every code. Draws are arrays (chain, draw), by parameter."""

import math
from typing import Any

import arviz
import numpy as np
from scipy.stats import ks_2samp

Draws = dict[str, Any]
ORBIT = ("period", "k", "e")
MIN_ESS = 100  # with fewer, chance would excuse almost any difference


def effective_size(draws: Draws) -> float:
    """The smallest bulk ESS over the parameters."""
    return float(np.min([arviz.ess(np.array(values), method="bulk") for values in draws.values()]))


def agree(first: Draws, second: Draws, allowance: float = 0.02) -> bool:
    """Whether no distribution function in both differs by more than `allowance` plus what chance would give.

    Draws that lack part of the orbit, or are too few to tell, do not agree.
    """
    names = first.keys() & second.keys()
    if not names >= set(ORBIT):
        return False
    sizes = [effective_size({name: draws[name] for name in names}) for draws in (first, second)]
    if not all(size >= MIN_ESS for size in sizes):
        return False
    chance = 1.95 * math.sqrt(sum(1 / size for size in sizes))  # Kolmogorov's bound for one time in a thousand
    gap = max(ks_2samp(np.ravel(first[name]), np.ravel(second[name]), method="asymp").statistic for name in names)
    return bool(gap <= allowance + chance)


def pooled(runs: list[Draws]) -> Draws:
    """The orbits of several runs, as chains of one."""
    return {name: np.concatenate([run[name] for run in runs]) for name in ORBIT}


def worth(runs: list[Draws], reference: Draws) -> float:
    """How many independent draws come as near to `reference` as one of these runs, in the worst parameter.

    The squared gap between the distribution function of n independent draws and the true one averages 1/(6n). Bias
    counts against a run as scatter does, and so does the reference's own scatter.
    """
    squares = []
    for name in ORBIT:
        places = np.sort(reference[name], axis=None)
        truth = (np.arange(len(places)) + 0.5) / len(places)
        found = [np.searchsorted(np.sort(run[name], axis=None), places) / np.size(run[name]) for run in runs]
        squares.append(np.mean((np.array(found) - truth) ** 2))
    return float(1 / (6 * max(squares)))


def costs_and_sizes(answers: list[dict[str, Any]]) -> dict[str, float]:
    """A table's cells: the medians of several runs."""
    runs = [(answer["seconds"], effective_size(answer["draws"]), answer["own_ess"]) for answer in answers]
    return dict(zip(("Seconds", "ESS by ArviZ", "ESS by its own count"), np.median(runs, axis=0), strict=True))


def intervals(draws: Draws) -> dict[str, str]:
    """A table's cells: the median and half the width of the central 68%."""
    cells = {}
    for name, title, digits in (("period", "P (d)", 2), ("k", "K (m/s)", 1), ("e", "e", 3)):
        low, middle, high = np.percentile(draws[name], [16, 50, 84])
        cells[title] = f"{middle:.{digits}f} ± {(high - low) / 2:.{digits}f}"
    return cells
