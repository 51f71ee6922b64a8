"""How much of each bin a survey could see, and how that changes with eccentricity."""

import math

import numpy as np

from fit.completeness.injections import STRONGEST, TOP, WEAKEST, recovered
from fit.completeness.recovery import Recovery
from fit.population.bins import Bins
from fit.population.planets import E_MIDDLES

_NODES = 16
_E_CLASSES = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75])  # the first class is circular, and the last has no end
_FEWEST = 10  # injections that a class needs where planets can be found
_LEANING = 20  # injections of its own, with which a bin counts as much as the survey's mean
_COPIES = 14  # of the strongest injections, which takes them beyond any companion
_BLIND = 0.1  # of a bin's best completeness


class Selection:
    """Sums over the stars, which are added one at a time, for these `bins`."""

    def __init__(self, bins: Bins) -> None:
        self._bins, self._nodes, self.stars = bins, bins.nodes(_NODES), 0
        self._seen = np.zeros(self._nodes[0].shape)
        # By bin and class of e: the area recovered, the area expected at any e, that times e, and the injections.
        self._tallies = np.zeros((4, len(bins), len(_E_CLASSES) + 1))

    def add(self, injections: np.ndarray, periods: tuple[float, float], mass: float) -> None:
        """A star of this `mass`, with its `injections` over these `periods`."""
        bins, recovery = self._bins, Recovery(injections, periods, self._bins.by_mass)
        self._seen += recovery(*bins.orbit(*self._nodes, mass))
        self.stars += 1
        area = math.log(periods[1] / periods[0]) * math.log(STRONGEST / WEAKEST) / len(injections)
        strongest = injections[injections["k"] > TOP * injections["k_scale"]]
        copies = np.repeat(strongest, _COPIES)
        copies["k"] *= np.tile((STRONGEST / TOP) ** np.arange(1, _COPIES + 1), len(strongest))
        every = np.concatenate([injections, copies])
        period, k, e = every["period"], every["k"], every["e"]
        number = bins.number(*bins.place(period, k, e, mass))
        expected = recovery(period, k * np.sqrt(1 - e**2) if bins.by_mass else k)
        repeats = np.append(np.ones(len(injections)), np.full(len(copies), _COPIES))
        values = area * recovered(every), area * expected, area * expected * e, expected / repeats
        for tally, own in zip(self._tallies, values, strict=True):
            np.add.at(tally, (number[number >= 0], np.searchsorted(_E_CLASSES, e[number >= 0])), own[number >= 0])

    @property
    def effective_stars(self) -> np.ndarray:
        """(bin,): the planets that would be recovered if each star had one, anywhere in the bin's logarithms."""
        return self._seen.mean(axis=1)

    @property
    def blind_share(self) -> np.ndarray:
        """(bin,): how much of each is seen far less well than its best part."""
        return (self._seen < _BLIND * self._seen.max(axis=1, keepdims=True)).mean(axis=1)

    def by_eccentricity(self, density: np.ndarray) -> np.ndarray | None:
        """(bin, cell of e): the chance of recovery, over its mean for the injections. None if they are too few to tell.

        A bin with few of them leans on the survey's mean, for planets of this `density` (bin,).
        """
        enough = (density > 0) @ self._tallies[3] >= _FEWEST
        if enough.sum() < 3:
            return None
        found, expected, moment, count = self._tallies[:, :, enough]
        e, usual = (density @ each / (density @ expected) for each in (moment, found))
        shares = (count * found / np.maximum(expected, 1e-300) + _LEANING * usual) / (count + _LEANING)
        weights = expected + 1e-9 * (density @ expected)
        shares /= np.maximum(np.average(shares, axis=1, weights=weights), 1e-9)[:, None]
        # Beyond the last class it falls to nothing, as periastron becomes an instant.
        return np.array([np.interp(E_MIDDLES, e, row / np.sqrt(1 - e**2)) for row in shares]) * np.sqrt(
            1 - E_MIDDLES**2
        )
