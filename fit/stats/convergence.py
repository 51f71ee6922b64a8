"""Rank-normalised split R̂ and bulk ESS (Vehtari et al. 2021), tested against ArviZ.

BlackJAX's take 0.8 s to compile for each length of chain; these take 6 ms for 16 × 256 draws of 8 quantities.
"""

from functools import lru_cache

import numpy as np
from scipy import special


def rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `draws` (chain, draw, quantity), one value a quantity. A constant quantity gives 1 and the draw count."""
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1).copy()
    rhat, ess = np.ones(len(split)), np.full(len(split), float(split[0].size if len(split) else 0))
    for index, chains in enumerate(split):
        if np.ptp(chains) > 0:
            order = np.argsort(chains, axis=None)
            ordered = chains.ravel()[order]
            distance = np.abs(ordered - (ordered[len(ordered) // 2 - 1] + ordered[len(ordered) // 2]) / 2)
            outwards = np.argsort(distance, kind="stable")  # which only has to merge two runs
            bulk = _normal_scores(ordered, order).reshape(chains.shape)
            folded = _normal_scores(distance[outwards], order[outwards]).reshape(chains.shape)
            rhat[index], ess[index] = max(_rhat(bulk), _rhat(folded)), effective_size(bulk)
    return rhat, ess


def without_strays(draws: np.ndarray) -> np.ndarray:
    """The indices of the chains of `draws` (chain, draw, quantity) left after dropping those that sit in a tail.

    At most a quarter of them, rounded up, are dropped.
    """
    kept = np.arange(len(draws))
    while len(kept) > 0.75 * len(draws):
        low, high = np.percentile(draws[kept], [5, 95], axis=(0, 1))
        outside = ((draws[kept] < low) | (draws[kept] > high)).mean(axis=1).max(axis=1)
        if outside.max() < 0.65:
            break
        kept = np.delete(kept, outside.argmax())
    return kept


def effective_size(chains: np.ndarray) -> float:
    """Of the mean of `chains` (chain, draw), by Geyer's initial monotone sequence."""
    length = chains.shape[1]
    size = 1 << (2 * length - 1).bit_length()
    power = np.abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), size)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0), size)[:length] / length
    total = covariance[0] + (chains.mean(axis=1).var(ddof=1) if len(chains) > 1 else 0.0)
    if total <= 0:
        return float(chains.size)
    correlation = 1 - (covariance[0] * length / (length - 1) - covariance) / total
    correlation[0] = 1.0
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
    return float(chains.size / max(time, 1 / np.log10(chains.size)))


def tied_ranks(values: np.ndarray) -> np.ndarray:
    """From 1, over all of `values`, with equal ones sharing their mean rank.

    For 4,096 values this takes 0.13 ms. SciPy's `rankdata` takes 0.41 ms, and 0.6 s to import.
    """
    order, ranks = np.argsort(values, axis=None), np.empty(values.size)
    ranks[order] = _twice_the_ranks(values.ravel()[order]) / 2
    return ranks.reshape(values.shape)


def _twice_the_ranks(ordered: np.ndarray) -> np.ndarray:
    edges = np.concatenate([[0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, [len(ordered)]])
    return np.repeat(edges[1:] + edges[:-1] + 1, edges[1:] - edges[:-1])


def _normal_scores(ordered: np.ndarray, places: np.ndarray) -> np.ndarray:
    scores = np.empty(len(ordered))
    scores[places] = _scores_by_half_rank(len(ordered))[_twice_the_ranks(ordered)]
    return scores


@lru_cache(4)
def _scores_by_half_rank(count: int) -> np.ndarray:
    return special.ndtri((np.arange(2 * count + 1) / 2 - 0.375) / (count + 0.25))


def _rhat(chains: np.ndarray) -> float:
    length = chains.shape[1]
    within, between = chains.var(axis=1, ddof=1).mean(), chains.mean(axis=1).var(ddof=1)
    if within < 1e-20:
        return 1.0 if between < 1e-20 else np.inf
    return float(np.sqrt((length - 1) / length + between / within))
