"""Do two series of velocities belong to two stars in orbit, or to one star measured twice?

With s = v₁ + v₂ and d = v₁ − v₂, a binary has |s − 2γ| = c |d| with c = |1 − q| / (1 + q) < 1, whichever star is
filed first. Two reductions of one star have a constant d, and all of the star's motion in s.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fit.spec.spectra import pair_rows
from fit.spec.time_systems import JD, are_julian_dates
from survey.reading.cleaning import clean
from survey.reading.origin import Origin
from survey.reading.repeats import WINDOW

RESOLVED = 1000.0  # m/s: no spectrum shows two sets of lines that are never further apart
_SLOPES = np.linspace(0, 0.7, 71)[:, None]  # of c, down to q = 0.18
_BEYOND_CHANCE = {3: 0.9999, 4: 0.998, 5: 0.99, 6: 0.98}  # correlations, by the number of epochs
_MOST_TESTED = 1000


@dataclass(frozen=True)
class Motion:
    """Both velocities, at the times that have both."""

    first: np.ndarray
    second: np.ndarray
    instrument: np.ndarray
    error: float  # of a sum or a difference
    in_metres: bool
    share: float  # of the shorter series, that these times make up

    def __len__(self) -> int:
        return len(self.first)

    @property
    def _resolved(self) -> float:
        return RESOLVED if self.in_metres else RESOLVED / 1000  # an unstated unit may be km/s

    def is_opposite(self) -> bool:
        """Whether the two plainly move against each other. A binary of long period need not."""
        if len(self) < (3 if self.in_metres else 4) or self.share < 0.5:
            return False
        total, gap = self.first + self.second, self.first - self.second
        spread = _size(gap - np.median(gap))
        less, more = sorted([np.ptp(self.first), np.ptp(self.second)])
        if np.ptp(gap) < self._resolved or spread < 4 * self.error or less < more / 20:
            return False
        if np.corrcoef(self.first, self.second)[0, 1] < -_BEYOND_CHANCE.get(len(self), 0.95):
            return True
        # Without a unit, the jitter of two stars could be such motion, and a few epochs fit it by chance.
        if less < more / 8 or (len(self) < 8 and not self.in_metres):
            return False
        # Exchanges spoil the correlation. The widest spectrum fixes γ for each c, but for a sign.
        gap, widest = np.abs(gap), np.argmax(np.abs(gap))
        centres = (total[widest] + sign * _SLOPES * gap[widest] for sign in (-1, 1))
        misfit = min(_size(np.abs(total - centre) - _SLOPES * gap).min() for centre in centres)
        return bool(spread > 15 * self.error and misfit < 0.1 * spread + 1.5 * self.error)

    def is_steady(self) -> bool:
        """Whether the two keep their distance, as two reductions with their own zero points would."""
        apart = np.abs(self.first - self.second)
        return bool(len(self) > 2 and _size(self._centred(apart)) < 4 * self.error < 2 * _size(apart))

    def sign_of_one_star(self, with_offset: bool = True) -> str | None:
        """What shows the two to be reductions of one star, if anything does.

        Those `with_offset` look like a binary of long period in which a third body moves both stars.
        """
        total, gap = self.first + self.second, self.first - self.second
        if not len(self) or self.is_opposite():
            return None
        if _size(gap) < 2 * self.error and np.abs(gap).max() < 10 * self._resolved:
            return "agree within their errors"
        if _size(total - np.median(total)) > 2 * _size(gap):
            return "move together"
        if (widest := np.abs(gap).max()) < self._resolved:
            return f"are never more than {widest:.3g}{' m/s' * self.in_metres} apart"
        freedom = len(self) - len(set(self.instrument.tolist()))
        if with_offset and not self.in_metres and self.is_steady():
            return "differ by a constant, which without a unit may be a few m/s"
        if not with_offset or freedom < 2:
            return None
        common, own = (float(_size(self._centred(values))) for values in (total, gap))
        # Reductions share their photons, and so even their noise.
        if own < 10 * self.error and common > (3 * max(own, self.error) if freedom < 8 else 3 * own):
            return "move together, at a constant offset"
        if common > 30 * own > 0 and freedom >= 4:
            return "move together, at a constant offset"
        if own < 10 * self.error and min(_size(self.first), _size(self.second)) < 0.01 * _size(gap):
            return "differ by a constant, as absolute and relative velocities do"
        return None

    def _centred(self, values: np.ndarray) -> np.ndarray:
        centres = {code: np.median(values[self.instrument == code]) for code in set(self.instrument.tolist())}
        return values - [centres[code] for code in self.instrument.tolist()]


def _size(values: np.ndarray) -> np.ndarray:
    """The root mean square along the last axis, without the largest tenth, which may be outliers."""
    count = values.shape[-1]
    return np.sqrt(np.sort(values**2)[..., : count - count // 10].mean(axis=-1))


def motion_of(first: tuple[Origin, np.ndarray], second: tuple[Origin, np.ndarray]) -> Motion:
    """From the raw records of the `first` and the `second` series, each with its origin."""
    one, two = _usable(*first), _usable(*second)
    zeros = [JD if are_julian_dates(own[0]) else origin.time_zero for own, (origin, _) in ((one, first), (two, second))]
    if zeros[0] is not None and zeros[1] is not None:
        two[0] += zeros[1] - zeros[0]
    time, rv, error, instrument, star = np.hstack(
        [np.vstack([own, np.full(own.shape[1], n)]) for n, own in ((1, one), (2, two))]
    )
    order = np.argsort(time, kind="stable")
    rows = pair_rows(time[order], np.zeros(len(time)), star[order], WINDOW / 86_400)  # or they would pass for repeats
    a, b = order[rows[:, (rows >= 0).all(axis=0)]]
    share = len(a) / max(min(one.shape[1], two.shape[1]), 1)
    a, b = (own[:: len(own) // _MOST_TESTED + 1] for own in (a, b))
    typical = float(np.median(np.hypot(error[a], error[b]))) if len(a) else 0.0
    return Motion(rv[a], rv[b], instrument[a], typical, bool(first[0].unit_from and second[0].unit_from), share)


def _usable(origin: Origin, raw: np.ndarray) -> np.ndarray:
    """(4, time): time, velocity, error and instrument."""
    records = clean(raw, origin.flag, Counter())
    records = origin.converted(records[np.unique(records["time"], return_index=True)[1]])
    return np.array([records[name] for name in ("time", "rv", "err", "instrument")])
