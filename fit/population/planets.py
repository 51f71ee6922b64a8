"""A reported planet's draws, with its own prior divided out, gathered by bin and by eccentricity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fit.completeness.injections import is_same_signal
from fit.population.bins import Bins
from fit.result import StarFit
from fit.spec.priors import Prior
from fit.summary.masses import EARTHS_A_JUPITER

# Cell 0 holds the circular orbits, and cell n those between edges n − 1 and n. Priors are steepest near zero.
E_EDGES = np.linspace(0, 1, 65) ** 2
E_MIDDLES = np.append(0, (E_EDGES[1:] + E_EDGES[:-1]) / 2)


@dataclass(frozen=True)
class Counted:
    """The draws of one planet that lie in the bins, and by which it would count as recovered.

    Completeness counts no planet that is reported at a wrong period, so neither may the rates.
    """

    star: str
    number: int  # as in planets.csv
    flagged: bool
    converged: bool
    e_prior: Prior
    p_eccentric: float
    draws: int  # all of them
    independent: float  # their effective number, over their number
    # One entry for each pair of a bin and a cell of e that has draws:
    bins: np.ndarray
    cells: np.ndarray
    counts: np.ndarray
    weights: np.ndarray  # summed, where each is one over the prior in ln P and ln K
    squares: np.ndarray

    def share(self, usable: np.ndarray) -> float:
        """The probability that it counts, in the bins that are `usable`."""
        return float(self.counts[usable[self.bins]].sum() / self.draws)

    def by_bin(self, count: int) -> np.ndarray:
        """Its weights in each of `count` bins."""
        return np.bincount(self.bins, self.weights, count)


def counted_planets(
    fit: StarFit, bins: Bins, periods: tuple[float, float], described: Sequence[int] = ()
) -> Iterator[Counted]:
    """Those of `fit` with draws in `bins`, within the `periods` that were injected, except the `described` ones."""
    if not (rows := fit.tables.get("planets")):
        return
    draws = {name: values.reshape(-1, *values.shape[2:]) for name, values in fit.draws.items()}
    if "msini_mjup" in draws:
        draws["msini_mearth"] = draws["msini_mjup"] * EARTHS_A_JUPITER
    period, k, baseline = draws["period"], draws["k"], float(fit.summary["baseline"] or 0)
    of_prior = draws.get("prior_index", np.broadcast_to(np.arange(len(rows)), period.shape))
    free = ~np.isin(of_prior, described) & (period >= periods[0]) & (period <= periods[1])
    number = bins.number(draws[bins.x], draws[bins.y])
    for n, row in enumerate(rows):
        if n in described:
            continue
        # A planet may change places with another whose period is in doubt.
        same = free & is_same_signal(float(row["period"] or 0), float(row["k"] or 0), period, k, baseline)
        slot = np.where(same[:, n], n, same.argmax(axis=1))
        kept = np.flatnonzero((same & (number >= 0))[np.arange(len(slot)), slot])
        if not len(kept):
            continue
        own, prior = (kept, slot[kept]), fit.priors["planets"][n]
        weights = _unweighting(prior, period[own], k[own])
        cells = np.searchsorted(E_EDGES, draws["e"][own])
        pairs, index, counts = np.unique(
            np.stack([number[own], cells]), axis=1, return_inverse=True, return_counts=True
        )
        yield Counted(
            fit.name,
            n + 1,
            bool(row.get("flags")),
            "not_converged" not in str(fit.summary.get("flags")),
            Prior.parse(prior["e"]),
            prior["p_eccentric"],
            len(period),
            min(float(fit.summary["ess"] or 0) / len(period), 1.0),
            pairs[0],
            pairs[1],
            counts,
            np.bincount(index.ravel(), weights),
            np.bincount(index.ravel(), weights**2),
        )


def _unweighting(prior: Mapping[str, Any], period: np.ndarray, k: np.ndarray) -> np.ndarray:
    log_prior = Prior.parse(prior["period"]).log_density(period) + Prior.parse(prior["k"]).log_density(k)
    log_prior = np.where(np.isfinite(log_prior), log_prior + np.log(period * k), np.inf)  # rounded over an edge
    return np.exp(log_prior.min() - log_prior)
