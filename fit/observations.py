"""One star's measurements."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fit.errors import InputError

MIN_EPOCHS = 3
MAX_EPOCHS = 50_000
MAX_INSTRUMENTS = 64
UNSTATED = "unstated"


class Observations:
    """Velocities of one star, copied and sorted by time.

    `time` is in days, on any zero point. `unit` is "m/s", or "unstated" when the scale of `rv` and
    `error` is unknown. `instrument` has one label a row; each label gets its own offset and jitter.
    `activity` maps the names of activity indicators to one value a row.
    """

    def __init__(
        self,
        time: ArrayLike,
        rv: ArrayLike,
        error: ArrayLike,
        instrument: ArrayLike | None = None,
        unit: str = UNSTATED,
        activity: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        if unit not in ("m/s", UNSTATED):
            raise InputError(f"unit must be 'm/s' or '{UNSTATED}', not {unit!r}: convert the velocities first")
        times = np.asarray(time, dtype=float)
        if times.ndim != 1:
            raise InputError(f"time must be one-dimensional, not of shape {times.shape}")
        labels = np.asarray("default" if instrument is None else instrument, dtype=str)
        if labels.ndim == 0:
            labels = np.full(times.shape, labels)
        columns = {"time": times, "rv": np.asarray(rv, dtype=float), "error": np.asarray(error, dtype=float)}
        indicators = {name: np.asarray(values, dtype=float) for name, values in (activity or {}).items()}
        for name, values in [*columns.items(), *indicators.items(), ("instrument", labels)]:
            if values.shape != times.shape:
                raise InputError(f"{name} has {values.size} values but time has {times.size}")
            if values is not labels and not np.isfinite(values).all():
                raise InputError(f"{name} is not finite in row {np.argmin(np.isfinite(values))}")
        if (columns["error"] <= 0).any():
            raise InputError(f"error is not positive in row {np.argmax(columns['error'] <= 0)}")

        # Ties are broken too, so that the order of a file's rows cannot change a fit.
        order = np.lexsort((columns["error"], columns["rv"], labels, times))
        self.time: np.ndarray = times[order]
        self.rv: np.ndarray = columns["rv"][order]
        self.error: np.ndarray = columns["error"][order]
        self.instrument: np.ndarray = labels[order]
        self.activity: dict[str, np.ndarray] = {name: values[order] for name, values in indicators.items()}
        self.unit = unit
        names, index = np.unique(self.instrument, return_inverse=True)
        self.instruments: list[str] = names.tolist()  # sorted: per-instrument results come in this order
        self.instrument_index: np.ndarray = index  # each row's position in `instruments`

    def __len__(self) -> int:
        return self.time.size

    def __repr__(self) -> str:
        return f"Observations({len(self)} epochs over {self.baseline:.6g} d, {self.instruments}, unit={self.unit!r})"

    @property
    def baseline(self) -> float:
        return float(np.ptp(self.time)) if len(self) else 0.0

    def with_activity(self, names: Sequence[str]) -> "Observations":
        """With only these indicators, in this order."""
        for name in names:
            if name not in self.activity:
                raise InputError(f"the activity column {name!r} is not in the data")
        activity = {name: self.activity[name] for name in names}
        return Observations(self.time, self.rv, self.error, self.instrument, self.unit, activity)

    def standardised_activity(self) -> np.ndarray:
        """(epoch, indicator), centred within each instrument, since an indicator's zero point is the instrument's."""
        index, columns = self.instrument_index, np.zeros((len(self), len(self.activity)))
        for column, (name, values) in zip(columns.T, self.activity.items(), strict=True):
            centred = values - (np.bincount(index, values) / np.bincount(index))[index]
            if centred.std() <= 1e-12 * np.abs(values).max():
                raise InputError(f"the activity column {name!r} is constant")
            column[:] = centred / centred.std()
        return columns

    def require_fittable(self) -> None:
        """Raise InputError if there is too little here to fit, or more than the stated limits."""
        if len(self) < MIN_EPOCHS:
            raise InputError(f"too few points: {len(self)}, and a fit needs {MIN_EPOCHS}")
        if len(self) > MAX_EPOCHS:
            raise InputError(f"{len(self):,} epochs, and the limit for one star is {MAX_EPOCHS:,}")
        if len(self.instruments) > MAX_INSTRUMENTS:
            raise InputError(f"{len(self.instruments):,} instruments, and the limit for one star is {MAX_INSTRUMENTS}")
        if self.baseline == 0:
            raise InputError("all points have the same time")
        if len(self) == len(self.instruments):
            raise InputError("every point has its own instrument, so the offsets absorb all of the data")
