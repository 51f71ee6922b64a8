"""One star's light curve."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fit.errors import InputError
from fit.spec import arrays
from fit.spec.series import TimeSeries
from fit.spec.time_systems import resolved_zero

MIN_POINTS = 50
MAX_POINTS = 3_000_000
MAX_SECTORS = 200
MAX_PASSBANDS = 6
UNSTATED_BAND = "unstated"
_LONGEST_CADENCE = 0.05  # days: points that are further apart are taken to be snapshots


class Photometry(TimeSeries):
    """Fluxes of one star, copied and sorted by time. Columns may be of any kind that `Observations` takes.

    - `time` is the middle of each exposure, in days from `time_zero`, as for `Observations`.
    - `flux` and its `error` have any scale. Without errors, the points of a sector weigh the same.
    - `sector` labels the rows that share a scale and an aperture: a TESS sector, a Kepler quarter, one camera.
    - `passband` is a name that `emulate.light_curve` knows, or one for each row. A sector has one.
    - `exposure` is in days, or one for each row. By default it is the cadence of a sector that is evenly sampled.
    """

    def __init__(
        self,
        time: ArrayLike,
        flux: ArrayLike,
        error: ArrayLike | None = None,
        sector: ArrayLike = "default",
        *,
        passband: ArrayLike = UNSTATED_BAND,
        exposure: ArrayLike | None = None,
        time_zero: float | None = None,
    ) -> None:
        times, stated_zero = arrays.days(time)
        if len(shape := times.values.shape) != 1:
            raise InputError(f"time must be one-dimensional, not of shape {shape}")
        columns = {"time": times, "flux": arrays.measured(flux, "flux")}
        if error is not None:
            columns["error"] = arrays.measured(error, "error")
        for name, column in columns.items():
            if column.values.shape != shape:
                raise InputError(f"{name} has {column.values.size} values but time has {times.values.size}")
        kept = ~np.any([column.masked for column in columns.values()], axis=0)
        faults = {f"{name} is not finite": ~np.isfinite(column.values) for name, column in columns.items()}
        errors = columns["error"].values if error is not None else np.ones(shape)
        labels, unlabelled = arrays.labels(sector)
        labels = _for_each_row(labels, "sector", shape)
        for fault, rows in (faults | {"error is not positive": errors <= 0, "sector is missing": unlabelled}).items():
            if (rows & kept).any():
                raise InputError(f"{fault} in row {np.argmax(rows & kept)}")

        order = np.lexsort((errors, columns["flux"].values, labels, times.values))
        order = order[kept[order]]
        self.time: np.ndarray = times.values[order]
        self.flux: np.ndarray = columns["flux"].values[order]
        self.error: np.ndarray | None = None if error is None else errors[order]
        self.time_zero: float | None = resolved_zero(self.time, stated_zero, time_zero)
        names, index = np.unique(labels[order], return_inverse=True)
        self.sectors: list[str] = names.tolist()  # sorted: per-sector values come in this order
        self.sector_index: np.ndarray = index
        bands = _for_each_row(arrays.labels(passband)[0], "passband", shape)[order]
        self.passbands: list[str] = [_one_band(name, bands[index == n]) for n, name in enumerate(self.sectors)]
        self.exposures: list[float] = self._exposures(exposure, shape, order)

    @classmethod
    def of_magnitudes(
        cls, time: ArrayLike, magnitude: ArrayLike, error: ArrayLike | None = None, *arguments: Any, **options: Any
    ) -> "Photometry":
        """From each `time`'s `magnitude` and its `error`. The other `arguments` and `options` are the class's own."""
        values = arrays.measured(magnitude, "magnitude")
        flux = np.ma.array(10 ** (-0.4 * values.values), mask=values.masked)
        if error is not None:
            errors = arrays.measured(error, "error")
            if errors.values.shape != flux.shape:
                raise InputError(f"error has {errors.values.size} values but magnitude has {flux.size}")
            error = 0.4 * np.log(10) * flux * np.ma.array(errors.values, mask=errors.masked)
        return cls(time, flux, error, *arguments, **options)

    def __repr__(self) -> str:
        return f"Photometry({len(self):,} points over {self.baseline:.6g} d, {self.sectors}, {self.bands})"

    @property
    def bands(self) -> list[str]:
        """The passbands, each once, by falling number of points. Per-band results come in this order."""
        counts = dict.fromkeys(sorted(self.passbands), 0)
        for band, count in zip(self.passbands, np.bincount(self.sector_index).tolist(), strict=True):
            counts[band] += count
        return sorted(counts, key=lambda band: -counts[band])

    def require_fittable(self) -> None:
        """Raise InputError if there is too little here to fit, or more than the stated limits."""
        if len(self) < MIN_POINTS:
            raise InputError(f"the light curve has too few points: {len(self)}, and a fit needs {MIN_POINTS}")
        sizes = {"points": (len(self), MAX_POINTS), "sectors": (len(self.sectors), MAX_SECTORS)}
        for what, (count, limit) in (sizes | {"passbands": (len(self.bands), MAX_PASSBANDS)}).items():
            if count > limit:
                raise InputError(f"the light curve has {count:,} {what}, and the limit for one star is {limit:,}")
        if self.baseline == 0:
            raise InputError("all points of the light curve have the same time")
        for n, name in enumerate(self.sectors):
            require_whole_flux(self.flux[self.sector_index == n], name)

    def _exposures(self, given: ArrayLike | None, shape: tuple[int, ...], order: np.ndarray) -> list[float]:
        members = [self.sector_index == n for n in range(len(self.sectors))]
        if given is None:
            return [cadence_of(self.time[rows]) for rows in members]
        days = arrays.measured(given, "exposure")
        lengths = _for_each_row((days if days.unit is None else days.to("d", "exposure")).values, "exposure", shape)
        if not ((lengths[order] >= 0) & (lengths[order] < 1)).all():
            raise InputError("exposure is in days, and must be from 0 to 1")
        return [float(np.median(lengths[order][rows])) for rows in members]


def require_whole_flux(flux: np.ndarray, sector: str) -> None:
    """Raise InputError if the `flux` of this `sector` is measured from some level other than darkness."""
    # Less its mean, a binary with narrow eclipses is slightly positive nearly all the time.
    deep = np.count_nonzero(flux < -np.median(flux))
    if np.mean(flux > 0) < 0.9 or deep > max(2, 0.002 * len(flux)):
        raise InputError(
            f"much of the flux of {sector} is not positive, so the depth of an eclipse cannot be told: "
            "if its mean was subtracted, add it again"
        )


def _for_each_row(values: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if values.ndim and values.shape != shape:
        raise InputError(f"{name} has {values.size} values but time has {shape[0]}")
    return np.broadcast_to(values, shape)


def _one_band(sector: str, bands: np.ndarray) -> str:
    if (bands != bands[0]).any():
        raise InputError(f"{sector} has the passbands {', '.join(np.unique(bands))}; give each a sector of its own")
    return str(bands[0])


def cadence_of(time: np.ndarray) -> float:
    """The usual step between `time`s, if most steps are that one; or else zero."""
    steps = np.diff(time)
    usual = float(np.median(steps)) if len(steps) else 0.0
    return usual if 0 < usual <= _LONGEST_CADENCE and np.mean(np.abs(steps / usual - 1) < 0.05) > 0.8 else 0.0
