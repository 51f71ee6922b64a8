"""One passband's points, in stretches between which the noise is independent."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from fit.spec.photometry import Photometry

_GAP = 0.25  # days: after so long a break a spacecraft has moved, or it is another night
_RUN = 30  # points, without which a break parts nothing
_LONGEST = 40_000  # points, which bounds the memory
_APART = 1e4  # days: far beyond the noise's memory


@dataclass(frozen=True)
class Series:
    """Each field is (point,), by sector and then by time."""

    row: np.ndarray  # in the photometry
    time: np.ndarray  # from the reference time
    flux: np.ndarray  # over its sector's median
    error: np.ndarray  # on any scale
    exposure: np.ndarray
    sector: np.ndarray  # counted within the band
    stretch: np.ndarray

    @classmethod
    def of(cls, photometry: Photometry, band: str, reference_time: float) -> Self:
        """The points of `photometry` in this `band`, timed from `reference_time`."""
        own = np.flatnonzero(np.array(photometry.passbands) == band)
        members = [np.flatnonzero(photometry.sector_index == n) for n in own]
        row, sector = np.concatenate(members), np.repeat(np.arange(len(own)), list(map(len, members)))
        time, levels = photometry.time[row] - reference_time, [np.median(photometry.flux[rows]) for rows in members]
        error = np.ones(len(row)) if photometry.error is None else photometry.error[row]
        exposure = np.array(photometry.exposures)[own][sector]
        return cls(
            row, time, photometry.flux[row] / np.array(levels)[sector], error, exposure, sector, _cut(time, sector)
        )

    def __len__(self) -> int:
        return len(self.row)

    def take(self, points: np.ndarray | slice) -> Self:
        """Those that the NumPy index `points` picks."""
        return type(self)(*(getattr(self, item.name)[points] for item in fields(self)))

    def spread_time(self) -> np.ndarray:
        """Times that put the stretches far apart, so that one pass treats them all."""
        steps = np.where(np.diff(self.stretch) > 0, _APART, np.diff(self.time))
        return np.r_[0, np.cumsum(steps)]

    def stretches(self) -> list[slice]:
        edges = np.r_[0, np.flatnonzero(np.diff(self.stretch)) + 1, len(self)].tolist()
        return list(map(slice, edges[:-1], edges[1:]))

    def chunks(self) -> Iterator[slice]:
        """Whole stretches of one sector, in pieces of a size to work on."""
        start = 0
        for stretch in self.stretches():
            end = stretch.stop
            if end == len(self) or self.sector[end] != self.sector[start] or end - start > _LONGEST / 8:
                yield slice(start, end)
                start = end

    def by_sector(self, values: np.ndarray, sectors: int) -> list[np.ndarray]:
        """`values` (point,), split among so many `sectors`."""
        return np.split(values, np.searchsorted(self.sector, np.arange(1, sectors)))


def _cut(time: np.ndarray, sector: np.ndarray) -> np.ndarray:
    new_sector = np.diff(sector) > 0
    breaks = np.flatnonzero(new_sector | (np.diff(time) > _GAP))
    runs = np.diff(np.r_[-1, breaks, len(time) - 1])
    starts = np.zeros(len(time), bool)
    starts[1 + breaks[new_sector[breaks] | (np.maximum(runs[:-1], runs[1:]) >= _RUN)]] = True
    since = np.arange(len(time)) - np.maximum.accumulate(np.where(starts, np.arange(len(time)), 0))
    return np.cumsum(since % _LONGEST == 0) - 1
