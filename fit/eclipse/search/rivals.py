"""The ephemerides that compete for a light curve: the guesses polished, then their halves, doubles and aliases."""

from collections.abc import Sequence

import numpy as np

from fit.eclipse.ephemeris import Dip
from fit.eclipse.search.contrast import clearest, contrast, next_dips
from fit.eclipse.search.curve import Curve
from fit.eclipse.search.folds import Guess, distinct, guesses, same_period
from fit.eclipse.search.sketch import Noise, Sketch
from fit.eclipse.search.variation import NARROW

ROUNDS = 6
MARGIN = 12.0  # in log likelihood: within it, two ephemerides fit about as well
SECONDARY_CONTRAST = 5.0
OPPOSITE_CONTRAST = 4.0  # half a period from the primary, where there is only one place to look
CLOSE_FOLD = 0.9  # of the best fold's gain
PROMISING = 5.0  # contrast
LEAST_WINDOW = 2.0  # in durations of the primary
MOST_MOVES = 6


class Contest:
    """Every sketch that was tried for a `curve`, with periods within `bounds`."""

    def __init__(self, curve: Curve, bounds: tuple[float, float]) -> None:
        self.curve, self.bounds = curve, bounds
        found = [folds for folds in guesses(curve, *bounds) if folds]
        starts: list[Guess] = []
        for guess in (folds[0] for folds in found):
            if not any(self._repeats(guess, other) for other in starts):
                starts.append(guess)
        # Likelihoods compare only under one limit on the baseline, which the clearest dip sets.
        opening = [Sketch(curve, g.period, g.dips, bounds, _noise_for(g.dips)).polish(2) for g in starts]
        contrasts = [clearest(sketch) for sketch in opening]
        leader = opening[int(np.argmax(contrasts))].polish(2)
        leader.noise = leader.noise._replace(least_window=_noise_for(leader.dips).least_window)
        self.sketches, self.tried = [self._settle(leader)], [(leader.period, len(leader.shapes))]
        # Half of a close pair is often the clearer, but it cannot fit two minima that differ.
        half = self.best
        if half.dips[0].duration > NARROW * half.period and (twins := self.twins(half)) and twins.score > half.score:
            self.sketches.append(self._settle(twins))
        self.others = [(s.period, s.dips) for s, c in zip(opening, contrasts, strict=True) if c > PROMISING]
        hopeful = [folds for folds in found if folds[0] not in starts or contrasts[starts.index(folds[0])] > PROMISING]
        close = [guess for folds in hopeful for guess in folds[1:] if guess.gain > CLOSE_FOLD * folds[0].gain]
        self.others += [(guess.period, list(guess.dips)) for guess in distinct(close, curve.span, 5)]

    @property
    def best(self) -> Sketch:
        return max(self.sketches, key=lambda sketch: sketch.score)

    def challenge(self) -> None:
        """Tries the best sketch's relatives, until none is better."""
        for _ in range(MOST_MOVES):
            best = self.best
            for period, dips in self._relatives(best):
                if self.bounds[0] <= period <= self.bounds[1] and not self._tried(period, dips):
                    self.tried.append((period, len(dips)))
                    # A first round is too rough to judge a neighbouring count of cycles by.
                    sketch = best.varied(period, dips).polish(3 if abs(period / best.period - 1) < 0.02 else 1)
                    if self._hopeful(sketch, 0.2):
                        sketch.polish(1)
                    self.sketches.append(self._settle(sketch) if self._hopeful(sketch, 0.01) else sketch)
            if self.best is best:
                break
            # The winner may only have found a better baseline.
            self.sketches.append(self._settle(self.best.varied(best.period, best.dips)))

    def leaders(self) -> list[Sketch]:
        """Those that fit about as well as the best, in order, and each period once."""
        best = self.best
        kept: list[Sketch] = []
        # Two dips that cannot be told apart leave the half open, whichever baseline fits a little better.
        half = best.period / 2 if _alike(best) else 0.0
        for sketch in sorted(self.sketches, key=lambda sketch: -sketch.score):
            is_half = half and same_period(half, sketch.period, best.dips[0].duration / 2, self.curve.span)
            if (is_half or sketch.score > best.score - MARGIN) and not any(same_orbit(k, sketch) for k in kept):
                kept.append(sketch)
        return kept

    def twins(self, sketch: Sketch) -> Sketch | None:
        """A `sketch` with one dip, as two at twice the period; or None if it has two, or that is out of bounds."""
        if len(sketch.shapes) > 1 or 2 * sketch.period > self.bounds[1]:
            return None
        # At half the period of a close pair, the harmonics may have taken over much of the dip.
        dip = sketch.dips[0]
        starts = [dip, dip._replace(duration=0.35 * sketch.period)][: 1 + (dip.duration > NARROW * sketch.period)]
        pairs = [sketch.varied(2 * sketch.period, [d, d._replace(time=d.time + sketch.period)]) for d in starts]
        return max((pair.polish(ROUNDS) for pair in pairs), key=lambda pair: pair.score)

    def _tried(self, period: float, dips: Sequence[Dip]) -> bool:
        drift = dips[0].duration / 2
        return any(same_period(p, period, drift, self.curve.span) and n >= len(dips) for p, n in self.tried)

    def _repeats(self, guess: Guess, other: Guess) -> bool:
        one, two = guess.dips[0].duration, other.dips[0].duration
        return same_period(guess.period, other.period, two, self.curve.span) and 0.7 < one / two < 1.4

    def _hopeful(self, sketch: Sketch, slack: float) -> bool:
        return sketch.score > self.best.score - 4 * MARGIN - slack * len(self.curve.time)

    def _settle(self, sketch: Sketch) -> Sketch:
        """Polished to the end, with a second dip if and only if it is significant."""
        sketch.polish(ROUNDS)
        if len(sketch.shapes) == 2:
            if self._both_real(sketch):
                return sketch
            clearer = sketch.dips[int(contrast(sketch, 1) > contrast(sketch, 0))]
            sketch = sketch.varied(sketch.period, [clearer]).polish(ROUNDS)
        *anywhere, (hint, opposite) = next_dips(sketch)
        # The harmonics can hide a wide secondary until it is fitted with them.
        hinted = hint > OPPOSITE_CONTRAST - 1 or opposite.duration > NARROW * sketch.period
        trials = [opposite] * hinted + [dip for hint, dip in anywhere if hint > SECONDARY_CONTRAST - 1]
        pairs = [sketch]
        for n, dip in enumerate(trials):
            if all(abs(dip.time - other.time) > other.duration / 2 for other in trials[:n]):
                pair = sketch.varied(sketch.period, [*sketch.dips, dip]).polish(2)
                if pair.score > sketch.score - MARGIN and self._both_real(pair.polish(ROUNDS)):
                    pairs.append(pair)
        return max(pairs, key=lambda pair: pair.score)

    def _both_real(self, sketch: Sketch) -> bool:
        one, two = sketch.dips
        least = OPPOSITE_CONTRAST if _skew(sketch) < 0.25 else SECONDARY_CONTRAST
        separate = _apart(sketch) > (one.duration + two.duration) / 2 and min(one.seen, two.seen) > 0
        return separate and min(contrast(sketch, 0), contrast(sketch, 1)) > least

    def _relatives(self, sketch: Sketch) -> list[tuple[float, list[Dip]]]:
        period, dips = sketch.period, sketch.dips
        first, time = sketch.ephemeris.primary, np.sort(self.curve.time)
        found: list[tuple[float, list[Dip]]] = []
        if len(dips) == 1:
            found.append((2 * period, [first, first._replace(time=first.time + period)]))
        found += [(period / n, [first]) for n in (2, 3)]
        gap = int(np.argmax(np.diff(time)))
        if time[gap + 1] - time[gap] > max(self.curve.span / 3, period):  # a cycle more or less may fit in it
            early, late = time[: gap + 1].mean(), time[gap + 1 :].mean()
            anchored = [dip._replace(time=dip.time + period * np.rint((early - dip.time) / period)) for dip in dips]
            cycles = np.rint((late - early) / period)
            steps = [-1, 1, -0.5, 0.5] if len(dips) == 2 and _skew(sketch) < 0.25 else [-1, 1]  # or the dips swap
            found += [(period * cycles / (cycles + step), anchored) for step in steps if cycles + step > 0]
        return found + self.others


def same_orbit(one: Sketch, other: Sketch) -> bool:
    """Whether `one` sketch and the `other` count the same cycles."""
    return same_period(one.period, other.period, one.ephemeris.primary.duration / 2, one.curve.span)


def _apart(pair: Sketch) -> float:
    one, two = pair.dips
    return abs((one.time - two.time + pair.period / 2) % pair.period - pair.period / 2)


def _skew(pair: Sketch) -> float:
    """How far its dips are from half a period apart, in durations."""
    return (pair.period / 2 - _apart(pair)) / min(dip.duration for dip in pair.dips)


def _alike(sketch: Sketch) -> bool:
    if len(sketch.shapes) < 2:
        return False
    one, two = sketch.dips
    doubt = 4 / max(contrast(sketch, 0), PROMISING)
    return (
        max(abs(np.log(one.depth / two.depth)), abs(np.log(one.duration / two.duration)) / 2, 3 * _skew(sketch)) < doubt
    )


def _noise_for(dips: Sequence[Dip]) -> Noise:
    return Noise(least_window=LEAST_WINDOW * max(dips, key=lambda dip: dip.depth).duration)
