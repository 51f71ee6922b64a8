"""Light that is given twice: in a copy, at another cadence, or by another pipeline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fit.spec.photometry import MIN_POINTS, UNSTATED_BAND
from survey.reading.binaries.tables import Remarks
from survey.reading.light.missions import MISSIONS
from survey.reading.light.sectors import SECOND, Sector

REPEATED = "repeat of another sector"
_SAME_TIME = 10 * SECOND  # an HJD and a BJD differ by up to 4 s
_GAP = 0.5  # days: what one pipeline has in a shorter gap of another's is what that one rejected


def without_repeats(sectors: Sequence[Sector], remarks: Remarks) -> list[Sector]:
    """The best of the `sectors` stays whole, and each later one loses what an earlier one has."""
    kept: list[Sector] = []
    for sector in sorted(sectors, key=_rank):
        repeated, sources = np.zeros(len(sector.points), bool), []
        for earlier in kept:
            if (own := _repeats(sector, earlier)).any():
                repeated |= own
                sources.append(earlier.origin.title)
        if sources:
            # A few points at the edges could not fix a scale of their own.
            repeated |= np.count_nonzero(~repeated) < min(max(MIN_POINTS, len(repeated) / 10), repeated.sum())
            remarks.dropped[REPEATED] += int(repeated.sum())
            share = "it is" if repeated.all() else "that part is"
            remarks.notes.append(f"{sector.origin.title}: {sector.label} repeats {sources[0]}, so {share} left out")
        if not repeated.all():
            kept.append(replace(sector, points=sector.points[~repeated]))
    return kept


def _rank(sector: Sector) -> tuple[float, bool, bool, int, str]:
    """Two minutes resolve any eclipse, at a sixth of the cost of 20 seconds. Then errors count, flags, and length."""
    distance = abs(np.log2(max(sector.exposure, SECOND) / (120 * SECOND)))
    order = round(distance) if sector.exposure > 150 * SECOND else 0.5 * (sector.exposure < 40 * SECOND)
    return order, bool(np.isnan(sector.points["err"][0])), not sector.origin.flag, -len(sector.points), sector.label


def _repeats(sector: Sector, earlier: Sector) -> np.ndarray:
    time, known = sector.points["time"], earlier.points["time"]
    bands = {own.filter or own.passband for own in (sector, earlier)} - {UNSTATED_BAND}
    if len(bands) > 1 or time[0] > known[-1] + _SAME_TIME or known[0] > time[-1] + _SAME_TIME:
        return np.zeros(len(time), bool)
    padded = np.concatenate([[-np.inf], known, [np.inf]])
    after = np.searchsorted(padded, time)
    same = np.minimum(padded[after] - time, time - padded[after - 1]) < _SAME_TIME
    if bands <= MISSIONS.keys() and sector.is_from_space and earlier.is_from_space:
        return same | (padded[after] - padded[after - 1] < _GAP)
    # Two telescopes may watch together. A copy has the other's times throughout, and comes in another file.
    shared = (time >= known[0] - _SAME_TIME) & (time <= known[-1] + _SAME_TIME)
    return same & (sector.origin is not earlier.origin and same.sum() > 0.8 * min(shared.sum(), len(known)))
