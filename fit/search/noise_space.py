"""The noise's free parameters, in coordinates where their prior is normal, and proposals for them."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.noise.correlated import BLOCK, LABELS
from fit.model.parameters import Parameters
from fit.model.signals.linear import Linear
from fit.stats.mixture import Mixture
from fit.stats.psis import resample

Guess = Mapping[str | int, float]  # by a label of the correlated noise, or an instrument's number for its jitter

_MOST_JITTERS = 4  # those of smaller instruments stay as they are
_GUESS_WIDTH, _PRIOR_WIDTH, _PERIOD_WIDTHS = 0.25, 0.9, (0.3, 0.08, 0.02)
_SCANNED, _SCAN_STEP, _LONGEST_SCAN = 3.2, 0.03, 96  # in the prior's widths; in ln P; in points
_LASTING = 1.2  # in the prior's widths: spots that last show their period best
_MOST_PEAKS, _PEAK_POWER = 6, 0.3  # the scan holds all else fixed, so its heights are only a hint


class PeriodPeaks(NamedTuple):
    """Each (peak,), along the rotation period's coordinate."""

    places: np.ndarray
    widths: np.ndarray
    weights: np.ndarray


class NoiseSpace:
    """For the noise of `family`. Each coordinate is the normal quantile of its prior. The orbits are `fitted`."""

    def __init__(self, family: ModelFamily, fitted: Parameters) -> None:
        priors, sizes = family.priors, np.bincount(family.observations.instrument_index)
        jitters = [(int(j), priors.jitters[j]) for j in np.argsort(-sizes, kind="stable")[:_MOST_JITTERS]]
        listed: list = [*jitters, *zip(LABELS, priors.correlated, strict=False)]
        self.priors = {name: prior for name, prior in listed if not prior.fixed}
        self.period = list(self.priors).index("rotation_period") if "rotation_period" in self.priors else None
        layout = family.layout(ModelKey(0, family.trends[-1]))
        own = {block.name for block in family.velocities.noise.blocks(priors)}
        own |= {signal.name for signal in family.velocities.signals if isinstance(signal, Linear)}
        self._start = Parameters({b.name: b.start() if b.name in own else fitted.blocks[b.name] for b in layout})

    def values(self, points: np.ndarray) -> np.ndarray:
        """(parameter, point), at `points` (point, coordinate)."""
        rows = special.ndtr(np.clip(points.T, -6, 6))
        values = [prior.quantile(row) for prior, row in zip(self.priors.values(), rows, strict=True)]
        return np.reshape(values, rows.shape)

    def __call__(self, points: np.ndarray) -> Parameters:
        parameters = self._start.take(np.zeros(len(points), dtype=int))
        for name, values in zip(self.priors, self.values(points), strict=True):
            block, row = ("jitter", name) if isinstance(name, int) else (BLOCK, LABELS.index(name))
            np.asarray(parameters[block])[row] = values
        return parameters

    def around(self, guesses: Sequence[Guess]) -> Mixture:
        """A component for each of the `guesses`. What one leaves out follows its prior."""
        means = np.zeros((len(guesses), len(self.priors)))
        widths = np.full_like(means, _PRIOR_WIDTH)
        for n, guess in enumerate(guesses):
            for row, (name, prior) in enumerate(self.priors.items()):
                if name in guess:
                    means[n, row] = np.clip(special.ndtri(np.clip(prior.cdf(guess[name]), 0, 1)), -3, 3.5)
                    widths[n, row] = _PERIOD_WIDTHS[1] if row == self.period else _GUESS_WIDTH
        return Mixture(np.full(len(means), 1 / len(means)), means, widths[:, :, None] * np.eye(len(self.priors)))

    def adapted(self, points: np.ndarray, log_weights: np.ndarray, rng: np.random.Generator) -> Mixture:
        """Fitted to `points`, with their `log_weights` flattened until enough of them count. `rng` picks centres."""
        for power in 0.7 ** np.arange(40):
            weights = np.exp(power * (log_weights - log_weights.max()))
            weights /= weights.sum()
            if weights @ weights < 1 / (6 + 1.5 * points.shape[1]):
                break
        mean = weights @ points
        covariance = ((points - mean).T * weights) @ (points - mean)
        covariance = 0.75 * covariance + np.diag(0.4 * np.diag(covariance) + 1e-6)
        if (period := self.period) is None:
            return Mixture(np.ones(1), mean[None], np.linalg.cholesky(covariance)[None])
        # The period has many narrow peaks, so each component sits on a draw of it.
        centres = points[resample(weights, 4 * len(_PERIOD_WIDTHS), rng)]
        means = mean + 0.4 * (centres - mean)
        means[:, period], covariance[period], covariance[:, period] = centres[:, period], 0, 0
        covariances = np.tile(covariance, (len(means), 1, 1))
        covariances[:, period, period] = np.tile(_PERIOD_WIDTHS, 4) ** 2
        return Mixture(np.full(len(means), 1 / len(means)), means, np.linalg.cholesky(covariances))

    def with_lasting_spots(self, point: np.ndarray) -> np.ndarray:
        """`point`, but for their lifetime."""
        return np.where([name == "rotation_turns" for name in self.priors], _LASTING, point)

    def period_peaks(self, point: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray]) -> PeriodPeaks:
        """Those of `log_density`, on a line through `point`. Random draws can miss the highest."""
        low, high = np.log(self.priors["rotation_period"].quantile(special.ndtr(np.array([-_SCANNED, _SCANNED]))))
        count = min(16 * math.ceil((high - low) / _SCAN_STEP / 16), _LONGEST_SCAN)
        (grid, step), points = np.linspace(-_SCANNED, _SCANNED, count, retstep=True), np.tile(point, (count, 1))
        points[:, self.period] = grid
        values = log_density(points)
        padded = np.r_[values[1], values, values[-2]]  # so that an end can be a peak
        slope, bend = (padded[2:] - padded[:-2]) / 2, 2 * values - padded[2:] - padded[:-2] + 1e-12
        tops = np.flatnonzero((values >= padded[:-2]) & (values >= padded[2:]))
        tops = tops[np.argsort(-values[tops])[:_MOST_PEAKS]]
        shift = slope[tops] / bend[tops]
        heights = values[tops] + 0.5 * shift * slope[tops]
        widths = np.minimum(step / np.sqrt(bend[tops]), _PRIOR_WIDTH)
        return PeriodPeaks(grid[tops] + step * shift, widths, special.softmax(_PEAK_POWER * heights))

    def with_peaks(self, mixture: Mixture, peaks: PeriodPeaks, share: float) -> Mixture:
        """`mixture`, with this `share` given to copies of its last component at the periods of `peaks`."""
        lanes = np.r_[np.arange(len(mixture)), np.full(len(peaks.places), -1)]
        means, roots, added = mixture.means[lanes], mixture.roots[lanes], slice(len(mixture), None)
        means[added, self.period], roots[added, self.period, self.period] = peaks.places, peaks.widths
        return Mixture(np.r_[(1 - share) * mixture.weights, share * peaks.weights], means, roots)

    def leaders(self, points: np.ndarray, values: np.ndarray) -> list[int]:
        """The best of `points` by their `values`, and that of up to three other rotation periods."""
        if self.period is None:
            return [int(values.argmax())]
        pool = np.argsort(-values)[: np.sum(values > values.max() - 6)]
        periods, chosen = np.log(self.values(points[pool])[self.period]), list[int]()
        while len(pool) and len(chosen) < 4:
            chosen.append(int(pool[0]))
            apart = np.abs(periods - periods[0]) > 0.15
            pool, periods = pool[apart], periods[apart]
        return chosen
