"""First guesses: at each time scale, the folds in which two dips explain most."""

from typing import NamedTuple

import numpy as np

from fit.eclipse.ephemeris import Dip
from fit.eclipse.search import periods
from fit.eclipse.search.baseline import flatten
from fit.eclipse.search.curve import FINEST_BIN, Curve
from fit.stats.scatter import robust_sd

WINDOWS = (0.2, 0.6, 2.0, 6.0, 20.0, 60.0)  # days: what is slower is taken for baseline
BINS_PER_WINDOW = 48
WIDEST = 0.16  # of the period, at half depth
MOST_BINS = 20_000
FAINTEST = 0.01  # of the first dip: a second that is fainter is looked for after the fit
BOX_SHARE = 0.6  # of a dip's duration, that the best box covers
RELATIVES = (2, 3, 1 / 2, 1 / 3, 2 / 3, 3 / 2)


class Guess(NamedTuple):
    gain: float  # in chi-square
    period: float
    dips: tuple[Dip, ...]


class Folder:
    """Folds a `curve`'s `residual` in bins of `step` days, and looks for boxes up to `widest` days long."""

    def __init__(self, curve: Curve, residual: np.ndarray, step: float, widest: float) -> None:
        self.middle, self.step, self.widest = curve.middle, step, widest
        self.time, self.weight = curve.time - self.middle, 1 / curve.variance
        self.loss = -(residual - np.average(residual, weights=self.weight)) * self.weight

    def fold(self, period: float) -> Guess:
        """The best two dips at this `period`."""
        count = int(np.clip(period / self.step, 48, MOST_BINS))
        cycles = self.time / period
        slot = ((cycles - np.floor(cycles)) * count).astype(int).clip(max=count - 1)
        most = max(min(WIDEST, self.widest / period) * count, 2)
        widths = np.unique(np.rint(most / 1.5 ** np.arange(np.log(most) / np.log(1.5))).astype(int))
        sums = []
        for values in (self.loss, self.weight):
            binned = np.bincount(slot, values, count)
            running = np.cumsum(np.concatenate([[0], binned, binned[: widths[-1]]]))
            sums.append(np.array([running[width : width + count] for width in widths]) - running[:count])
        loss, weight = sums
        rest = np.maximum(1 - weight / self.weight.sum(), 0.3)
        depth = np.maximum(loss, 0) / np.maximum(weight * rest, self.weight.min())
        gains, gain = depth * loss, 0.0
        dips: list[Dip] = []
        for _ in range(2):
            row, start = divmod(int(np.argmax(gains)), count)
            centre, width = start + widths[row] / 2, widths[row]
            if gains[row, start] <= gain * FAINTEST**2 and dips:
                break
            # Without its discount, a second dip would let twice the period win by the noise alone.
            gain += gains[row, start] * (0.9 if dips else 1)
            time = self.middle + period * ((centre / count + 0.5) % 1 - 0.5)
            deep = float(np.clip(1.2 * depth[row, start], 1e-6, 0.95))
            dips.append(Dip(time, period * min(width / count / BOX_SHARE, 0.2), deep, 0.2, 0))
            for row, other in enumerate(widths):
                reach = width + other
                gains[row, np.arange(int(centre - other / 2 - reach), int(centre - other / 2 + reach) + 1) % count] = 0
        return Guess(gain, period, tuple(dips))

    def sharpen(self, guess: Guess, shortest: float, longest: float) -> Guess:
        """The best fold within a duration's drift of a `guess`, and from `shortest` to `longest`."""
        for share in (0.6, 0.2):
            drift = share * guess.dips[0].duration / max(np.ptp(self.time), guess.period)
            trials = np.clip(guess.period * (1 + drift * np.array([-1, 1])), shortest, longest)
            guess = max([guess, *map(self.fold, trials)])
        return guess


def guesses(curve: Curve, shortest: float, longest: float) -> list[list[Guess]]:
    """For each time scale of a `curve`, its best folds with periods from `shortest` to `longest`, best first."""
    if np.mean(curve.dense) < 0.5:
        residual = flatten(curve, max(curve.span, WINDOWS[-1]))
        return [_best_folds(curve, residual, FINEST_BIN, np.inf, shortest, longest)]
    found = []
    cadence = float(np.median(np.abs(np.diff(curve.time))))
    for window in (window for window in WINDOWS if 6 * cadence < window < max(len(curve.time) * cadence, 2.5)):
        step = max(window / BINS_PER_WINDOW, cadence / 2, FINEST_BIN)
        coarse = curve.binned(step) if step > 1.5 * cadence else curve
        found.append(_best_folds(coarse, flatten(coarse, window), step, window / 2, shortest, longest))
    return found


def _best_folds(
    curve: Curve, residual: np.ndarray, step: float, widest: float, shortest: float, longest: float
) -> list[Guess]:
    limit = 3 * robust_sd(residual)
    beside = np.minimum(np.r_[0, residual[:-1]], np.r_[residual[1:], 0])
    # Flares go, and low points that their neighbours do not bear out.
    residual = np.clip(residual, np.where(curve.dense, np.minimum(3 * beside, -limit), -np.inf), limit)
    folder, least = Folder(curve, residual, step, widest), min(max(shortest, 8 * step), longest)
    trials = periods.from_harmonics(curve, residual, step, least, longest)
    if np.isfinite(widest):
        trials += periods.from_dips(curve, residual, widest / 2, least)
    if np.isfinite(longest):
        trials += list(np.linspace(shortest, longest, 21))
    if np.isfinite(widest) and longest > 2 * curve.span:
        trials.append(max(min(2.5 * curve.span, longest), shortest))  # eclipses that never recur
    ranked = sorted((folder.fold(period) for period in set(trials) if shortest <= period <= longest), reverse=True)
    trials = [guess.period * ratio for guess in distinct(ranked, curve.span, 3) for ratio in RELATIVES]
    ranked += [folder.fold(period) for period in trials if least <= period <= min(longest, curve.span)]
    ranked = [folder.sharpen(guess, shortest, longest) for guess in distinct(sorted(ranked)[::-1], curve.span, 6)]
    return distinct(sorted(ranked, reverse=True), curve.span, 6)


def same_period(one: float, other: float, duration: float, span: float) -> bool:
    """Whether over a `span`, `one` period and the `other` keep a dip of this `duration` in step."""
    return min(one, other) > span or abs(one - other) * span / one < duration


def distinct(ranked: list[Guess], span: float, most: int) -> list[Guess]:
    """The first `most` of the `ranked` guesses whose periods differ over this `span`."""
    kept: list[Guess] = []
    for guess in ranked:
        if len(kept) < most and not any(same_period(g.period, guess.period, g.dips[0].duration, span) for g in kept):
            kept.append(guess)
    return kept
