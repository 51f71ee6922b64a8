"""One star's measurements."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fit.errors import InputError
from fit.spec import arrays
from fit.spec.astrometry import Astrometry
from fit.spec.photometry import Photometry
from fit.spec.spectra import pair_rows
from fit.spec.time_systems import resolved_zero, system_name

MIN_EPOCHS = 3
MAX_EPOCHS = 50_000
MAX_INSTRUMENTS = 64
UNSTATED = "unstated"

_Series = TypeVar("_Series", Photometry, Astrometry)


class Observations:
    """Velocities of one star, copied and sorted by time.

    Each column may be a plain, masked, pandas or astropy array. A row whose time, velocity or error is masked is
    left out.

    - `time` is in days, or is a quantity, an astropy Time or NumPy dates. `time_zero` is the Julian date from which
      it counts, such as 2400000.5 for MJD. Dates and whole Julian dates need none. It is None if unknown.
    - `rv` and `error` are converted to m/s if they carry units. For plain numbers, `unit` is "m/s" or "unstated".
    - `instrument` has one label a row; each label gets its own offset and jitter.
    - `activity` maps the names of activity indicators to one value a row, and `activity_error` maps some of those
      names to their errors. NaN, or a mask, means not measured.
    - `component` has 1 or 2 for each row of a double-lined binary: the star that the velocity is filed under.
    - `photometry` is the star's light curve, and `astrometry` its positions. Their times are moved to the velocities'
      zero, where both are known.
    """

    def __init__(
        self,
        time: ArrayLike,
        rv: ArrayLike,
        error: ArrayLike,
        instrument: ArrayLike | None = None,
        unit: str = UNSTATED,
        activity: Mapping[str, ArrayLike] | None = None,
        *,
        activity_error: Mapping[str, ArrayLike] | None = None,
        time_zero: float | None = None,
        component: ArrayLike | None = None,
        photometry: Photometry | None = None,
        astrometry: Astrometry | None = None,
    ) -> None:
        times, stated_zero = arrays.days(time)
        shape = times.values.shape
        if len(shape) != 1:
            raise InputError(f"time must be one-dimensional, not of shape {shape}")
        velocities, errors, self.unit = _velocities(rv, error, unit)
        columns = {"time": times, "rv": velocities, "error": errors}
        labels, unlabelled = arrays.labels("default" if instrument is None else instrument)
        if labels.ndim == 0:
            labels = np.full(shape, labels)
        indicators, indicator_errors = _indicators(activity or {}, activity_error or {})
        stars = np.ones(shape) if component is None else arrays.measured(component, "component").values
        sized = [("rv", velocities.values), ("error", errors.values), ("instrument", labels), ("component", stars)]
        for name, values in [*sized, *indicators.items(), *indicator_errors.items()]:
            if values.shape != shape:
                raise InputError(f"{name} has {values.size} values but time has {times.values.size}")

        kept = ~(times.masked | velocities.masked | errors.masked)
        faults = {f"{name} is not finite": ~np.isfinite(column.values) for name, column in columns.items()}
        faults |= {"error is not positive": errors.values <= 0, "instrument is missing": unlabelled}
        faults["component is neither 1 nor 2"] = (stars != 1) & (stars != 2)
        for fault, rows in faults.items():
            if (rows & kept).any():
                raise InputError(f"{fault} in row {np.argmax(rows & kept)}")

        # Ties are broken too, so that the order of a file's rows cannot change a fit.
        order = np.lexsort((errors.values, velocities.values, stars, labels, times.values))
        order = order[kept[order]]
        self.time: np.ndarray = times.values[order]
        self.rv: np.ndarray = velocities.values[order]
        self.error: np.ndarray = errors.values[order]
        self.instrument: np.ndarray = labels[order]
        # Either star on its own is single-lined.
        self.double_lined: bool = bool((stars[order] == 1).any() and (stars[order] == 2).any())
        self.component: np.ndarray = stars[order].astype(np.int8) if self.double_lined else np.ones(len(order), np.int8)
        self.activity: dict[str, np.ndarray] = {name: values[order] for name, values in indicators.items()}
        self.activity_error: dict[str, np.ndarray] = {name: values[order] for name, values in indicator_errors.items()}
        self.time_zero: float | None = resolved_zero(self.time, stated_zero, time_zero)
        names, index = np.unique(self.instrument, return_inverse=True)
        self.instruments: list[str] = names.tolist()  # sorted: per-instrument results come in this order
        self.instrument_index: np.ndarray = index  # each row's position in `instruments`
        self.photometry: Photometry | None = self._aligned(photometry, "light curve's")
        self.astrometry: Astrometry | None = self._aligned(astrometry, "positions'")

    @classmethod
    def of_photometry(cls, photometry: Photometry) -> "Observations":
        """Of a star that has this `photometry` and no velocities."""
        return cls([], [], [], photometry=photometry)

    def with_photometry(self, photometry: Photometry | None) -> "Observations":
        """The same velocities, with this `photometry` or with none."""
        both = copy.copy(self)
        both.photometry = both._aligned(photometry, "light curve's")
        return both

    @classmethod
    def of_astrometry(cls, astrometry: Astrometry) -> "Observations":
        """Of a star that has this `astrometry` and no velocities."""
        return cls([], [], [], astrometry=astrometry)

    def with_astrometry(self, astrometry: Astrometry | None) -> "Observations":
        """The same velocities, with this `astrometry` or with none."""
        both = copy.copy(self)
        both.astrometry = both._aligned(astrometry, "positions'")
        return both

    def __len__(self) -> int:
        return self.time.size

    def __bool__(self) -> bool:
        return bool(len(self) or self.photometry or self.astrometry)

    def __repr__(self) -> str:
        epochs = f"{self.epochs} {'double-lined ' * self.double_lined}epochs"
        own = f"Observations({epochs} over {self.baseline:.6g} d, {self.instruments}, unit={self.unit!r})"
        others = [repr(series) for series in (self.photometry, self.astrometry) if series]
        return " and ".join([own, *others] if len(self) or not others else others)

    @cached_property
    def pairs(self) -> np.ndarray:
        """(2, epoch): the rows of the first and second star in each spectrum, by time; −1 for one that is lacking."""
        return pair_rows(self.time, self.instrument_index, self.component)

    @property
    def epochs(self) -> int:
        """The number of spectra. One that shows both stars has two rows."""
        return self.pairs.shape[1] if self.double_lined else len(self)

    @property
    def baseline(self) -> float:
        return float(np.ptp(self.time)) if len(self) else 0.0

    @property
    def time_system(self) -> str:
        """How `time`, and every time in a result, is counted: "JD", "MJD", "JD-2450000" and so on, or "unstated"."""
        return system_name(self.time_zero)

    def repeated(self) -> np.ndarray:
        """Which rows have the time, velocity, error, instrument and component of the row before."""
        columns = self.time, self.rv, self.error, self.instrument_index, self.component
        return np.append(False, np.all([np.diff(column) == 0 for column in columns], axis=0))[: len(self)]

    def take(self, rows: np.ndarray) -> "Observations":
        """Those that the mask `rows` picks."""
        values, errors = (
            {name: each[rows] for name, each in of.items()} for of in (self.activity, self.activity_error)
        )
        columns = self.time[rows], self.rv[rows], self.error[rows], self.instrument[rows]
        taken = Observations(
            *columns, self.unit, values, activity_error=errors, time_zero=self.time_zero, component=self.component[rows]
        )
        return taken.with_photometry(self.photometry).with_astrometry(self.astrometry)

    def plus(self, signal: np.ndarray) -> "Observations":
        """With this `signal` added to the velocities, row by row."""
        changed = copy.copy(self)
        changed.rv = self.rv + signal
        return changed

    def with_activity(self, names: Sequence[str]) -> "Observations":
        """With only the indicators of these `names`, in that order. One that the star lacks is nowhere measured."""
        if lacking := [name for name in names if name not in self.activity]:
            warnings.warn(f"the data have no activity column {lacking[0]!r}, so it has no effect", stacklevel=2)
        narrowed = copy.copy(self)
        narrowed.activity = {name: self.activity.get(name, np.full(len(self), np.nan)) for name in names}
        narrowed.activity_error = {name: self.activity_error[name] for name in names if name in self.activity_error}
        return narrowed

    def standardised_activity(self) -> np.ndarray:
        """(epoch, indicator), centred within each instrument, since an indicator's zero point is the instrument's.

        The measured values have unit variance. The others are 0, as is all of an indicator that does not vary.
        """
        columns = np.zeros((len(self), len(self.activity)))
        for column, values in zip(columns.T, self.activity.values(), strict=True):
            known = ~np.isnan(values)
            index, values = self.instrument_index[known], values[known]
            centred = values - np.bincount(index, values)[index] / np.bincount(index)[index]
            if known.any() and centred.std() > 1e-12 * np.abs(values).max():
                column[known] = centred / centred.std()
        return columns

    def variance(self) -> np.ndarray:
        """Each velocity's variance: its error's, and that of the activity terms that cannot be worked out for it.

        Where an indicator was not measured, the activity is still in the velocity, and would pass for a planet. Its
        size comes from the rows that were measured. An instrument that never measured it has its jitter for that.
        """
        variance, index = self.error**2, self.instrument_index
        for values, column in zip(self.activity.values(), self.standardised_activity().T, strict=True):
            known = ~np.isnan(values)
            unknown = ~known & np.isin(index, index[known])
            if unknown.any() and column.any():
                own, rv, column = index[known], self.rv[known], column[known]
                rv = rv - np.bincount(own, rv)[own] / np.bincount(own)[own]
                slope = np.mean(rv * column)
                chance = np.sum((rv - slope * column) ** 2) / max(len(rv) - len(set(own)) - 1, 1) / len(rv)
                # Less what chance gives at 2σ, or a large planet would take the weight from these rows.
                variance = variance + unknown * max(slope**2 - 4 * chance, 0)
        return variance

    def require_fittable(self) -> None:
        """Raise InputError if there is too little here to fit, or more than the stated limits."""
        others = [series for series in (self.photometry, self.astrometry) if series is not None]
        if len(others) > 1:
            raise InputError("a light curve and astrometry cannot be fitted together: give the star one of them")
        for series in others:
            series.require_fittable()
        if others and not len(self):
            return
        if self.epochs < MIN_EPOCHS:
            raise InputError(f"too few points: {self.epochs}, and a fit needs {MIN_EPOCHS}")
        if len(self) > MAX_EPOCHS:
            raise InputError(f"{len(self):,} epochs, and the limit for one star is {MAX_EPOCHS:,}")
        if len(self.instruments) > MAX_INSTRUMENTS:
            raise InputError(f"{len(self.instruments):,} instruments, and the limit for one star is {MAX_INSTRUMENTS}")
        if self.baseline == 0:
            raise InputError("all points have the same time")
        if len(self) == len(self.instruments):
            raise InputError("every point has its own instrument, so the offsets absorb all of the data")

    def _aligned(self, series: _Series | None, whose: str) -> _Series | None:
        """`series` on the velocities' time system. With no velocities, its own becomes the star's."""
        if series is None:
            return None
        if not len(self):
            self.time_zero = series.time_zero
        elif self.time_zero is not None and series.time_zero is not None:
            return series.counted_from(self.time_zero)
        elif self.time_zero != series.time_zero:
            raise InputError(
                f"the velocities' times are {self.time_system} and the {whose} are {series.time_system}, "
                "so they cannot be put together; name both zero points in the headings, as in 'BJD-2457000'"
            )
        return series


def _velocities(rv: ArrayLike, error: ArrayLike, unit: str) -> tuple[arrays.Measured, arrays.Measured, str]:
    if unit not in ("m/s", UNSTATED):
        raise InputError(f"unit must be 'm/s' or '{UNSTATED}', not {unit!r}: convert the velocities first")
    velocities, errors = arrays.measured(rv, "rv"), arrays.measured(error, "error")
    if velocities.unit is None and errors.unit is None:
        return velocities, errors, unit
    if velocities.unit is None or errors.unit is None:
        raise InputError("only one of rv and error has a unit; give one to both, or to neither")
    return velocities.to("m/s", "rv"), errors.to("m/s", "error"), "m/s"


def _indicators(
    activity: Mapping[str, ArrayLike], activity_error: Mapping[str, ArrayLike]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Values and errors, each error in the unit of its value."""
    indicators = {name: arrays.measured(column, name) for name, column in activity.items()}
    errors = {}
    for name, column in activity_error.items():
        if name not in indicators:
            raise InputError(f"activity_error has {name!r}, but activity does not")
        error = arrays.measured(column, f"the error of {name}")
        if error.unit is not None and indicators[name].unit is not None:
            error = error.to(indicators[name].unit, f"the error of {name}")
        errors[name] = np.where(np.isfinite(error.values) & (error.values > 0), error.values, np.nan)
    return {name: np.where(np.isfinite(own.values), own.values, np.nan) for name, own in indicators.items()}, errors
