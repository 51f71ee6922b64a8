"""What a light curve and positions on the sky have in common."""

import copy
from typing import Self

import numpy as np

from fit.spec.time_systems import system_name


class TimeSeries:
    time: np.ndarray
    time_zero: float | None

    def __len__(self) -> int:
        return self.time.size

    @property
    def baseline(self) -> float:
        return float(np.ptp(self.time)) if len(self) else 0.0

    @property
    def time_system(self) -> str:
        """As for `Observations`."""
        return system_name(self.time_zero)

    def counted_from(self, time_zero: float) -> Self:
        """The same, with its times from another `time_zero`. Its own must be known."""
        assert self.time_zero is not None
        moved = copy.copy(self)
        moved.time, moved.time_zero = self.time + (self.time_zero - time_zero), time_zero
        return moved
