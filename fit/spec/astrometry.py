"""One star's positions on the sky: Gaia's along its scans, or those of an imaged companion."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fit.errors import InputError
from fit.spec import arrays
from fit.spec.series import TimeSeries
from fit.spec.time_systems import resolved_zero

MAX_POSITIONS = 20_000
MIN_TRANSITS = 8  # five terms, a jitter, and two to spare
_SAME_TRANSIT = 120 / 86400  # days. A transit takes 45 s, and the next field of view comes 106 minutes later
_SAME_SCAN = 0.1  # degrees


class Astrometry(TimeSeries):
    """Columns of one length, copied and sorted by time. They may be of any kind that `Observations` takes.

    `kind` is "gaia" or "relative". `columns` are the constructor's own arguments, so `type(a)(**a.columns(),
    time_zero=a.time_zero)` equals `a`.
    """

    kind: ClassVar[str]
    UNITS: ClassVar[dict[str, str]]  # of the columns after the time

    def _hold(self, time: ArrayLike, given: Mapping[str, ArrayLike], time_zero: float | None) -> None:
        times, stated_zero = arrays.days(time)
        if len(shape := times.values.shape) != 1:
            raise InputError(f"time must be one-dimensional, not of shape {shape}")
        columns = {"time": times}
        for name, column in given.items():
            columns[name] = _column(column, name, self.UNITS[name], shape)
        kept = ~np.any([column.masked for column in columns.values()], axis=0)
        for name, column in columns.items():
            faults = {"is not finite": ~np.isfinite(column.values)}
            faults |= {"is not positive": column.values <= 0} if name.endswith("error") else {}
            faults |= {"is not between -1 and 1": np.abs(column.values) >= 1} if name == "correlation" else {}
            for fault, rows in faults.items():
                if (rows & kept).any():
                    raise InputError(f"{name} {fault} in row {np.argmax(rows & kept)}")
        # Ties are broken too, so that the order of a file's rows cannot change a fit.
        order = np.lexsort([column.values for column in reversed(columns.values())])
        for name, column in columns.items():
            setattr(self, name, column.values[order[kept[order]]])
        self.time_zero = resolved_zero(self.time, stated_zero, time_zero)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.epochs:,} epochs over {self.baseline:.6g} d)"

    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("time", *self.UNITS)}

    @property
    def epochs(self) -> int:
        return len(self)

    def require_fittable(self) -> None:
        """Raise InputError if there is too little here to fit, or more than the stated limit."""
        if not 0 < len(self) <= MAX_POSITIONS:
            raise InputError(f"there are {len(self):,} positions, and a fit takes from 1 to {MAX_POSITIONS:,}")


class GaiaAstrometry(Astrometry):
    """Gaia's epoch astrometry, with a row for each CCD or for each transit. Leave out the rows that ESA rejects.

    - `time` is barycentric, in days from `time_zero`, as for `Observations`.
    - `position` along the scan, and its `error`, are in mas.
    - `scan_angle` is the direction of the scan, in degrees east of north.
    - `parallax_factor` is that along the scan.
    """

    kind = "gaia"
    UNITS: ClassVar = {"position": "mas", "error": "mas", "scan_angle": "deg", "parallax_factor": ""}

    position: np.ndarray
    error: np.ndarray
    scan_angle: np.ndarray
    parallax_factor: np.ndarray

    def __init__(
        self,
        time: ArrayLike,
        position: ArrayLike,
        error: ArrayLike,
        scan_angle: ArrayLike,
        parallax_factor: ArrayLike,
        *,
        time_zero: float | None = None,
    ) -> None:
        self._hold(time, dict(zip(self.UNITS, (position, error, scan_angle, parallax_factor), strict=True)), time_zero)

    @property
    def transit(self) -> np.ndarray:
        """Each row's transit, counted from 0."""
        turned = np.abs((np.diff(self.scan_angle) + 180) % 360 - 180) > _SAME_SCAN
        return np.cumsum(np.append(0, (np.diff(self.time) > _SAME_TRANSIT) | turned))[: len(self)]

    @property
    def epochs(self) -> int:
        """The number of transits."""
        return int(self.transit[-1]) + 1 if len(self) else 0

    def require_fittable(self) -> None:
        if self.epochs < MIN_TRANSITS:
            raise InputError(f"too few of Gaia's transits: {self.epochs}, and a fit needs {MIN_TRANSITS}")
        super().require_fittable()
        if np.abs(self.scan_angle).max() <= 2 * np.pi:
            raise InputError("no scan angle is beyond 2π, so they seem to be in radians: give them in degrees")
        if not 0 < np.abs(self.parallax_factor).max() < 1.1:
            raise InputError("parallax factors lie between -1 and 1, and are not all zero: check that column")


class RelativeAstrometry(Astrometry):
    """The places of one imaged companion, from its star.

    - `time` is in days from `time_zero`, as for `Observations`.
    - `ra` is its offset to the east (Δα cos δ) and `dec` that to the north, in mas.
    - `ra_error` and `dec_error` are in mas too, and have this `correlation`.
    """

    kind = "relative"
    UNITS: ClassVar = {"ra": "mas", "dec": "mas", "ra_error": "mas", "dec_error": "mas", "correlation": ""}

    ra: np.ndarray
    dec: np.ndarray
    ra_error: np.ndarray
    dec_error: np.ndarray
    correlation: np.ndarray

    def __init__(
        self,
        time: ArrayLike,
        ra: ArrayLike,
        dec: ArrayLike,
        ra_error: ArrayLike,
        dec_error: ArrayLike,
        correlation: ArrayLike = 0.0,
        *,
        time_zero: float | None = None,
    ) -> None:
        self._hold(time, dict(zip(self.UNITS, (ra, dec, ra_error, dec_error, correlation), strict=True)), time_zero)

    @classmethod
    def of_separations(
        cls,
        time: ArrayLike,
        separation: ArrayLike,
        angle: ArrayLike,
        separation_error: ArrayLike,
        angle_error: ArrayLike,
        correlation: ArrayLike = 0.0,
        *,
        time_zero: float | None = None,
    ) -> Self:
        """From each `time`'s `separation` in mas, and position `angle` in degrees east of north.

        Their errors, `separation_error` and `angle_error` with this `correlation`, become an ellipse about each point.
        `time_zero` is as for the class.
        """
        given = separation, angle, separation_error, angle_error, correlation
        polar = _Separations()
        polar._hold(time, dict(zip(polar.UNITS, given, strict=True)), time_zero)
        _, rho, degrees, along, turn, linked = polar.columns().values()
        if (rho <= 0).any():
            raise InputError("a separation is not positive")
        east, north, across = np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), rho * np.radians(turn)
        shared = linked * along * across
        ra_error = np.sqrt((east * along) ** 2 + (north * across) ** 2 + 2 * east * north * shared)
        dec_error = np.sqrt((north * along) ** 2 + (east * across) ** 2 - 2 * east * north * shared)
        covariance = east * north * (along**2 - across**2) + (north**2 - east**2) * shared
        errors = ra_error, dec_error, covariance / (ra_error * dec_error)
        return cls(polar.time, rho * east, rho * north, *errors, time_zero=polar.time_zero)

    @property
    def separation(self) -> np.ndarray:
        """In mas."""
        return np.hypot(self.ra, self.dec)

    @property
    def angle(self) -> np.ndarray:
        """In degrees east of north, from 0 to 360."""
        return np.degrees(np.arctan2(self.ra, self.dec)) % 360

    def require_fittable(self) -> None:
        super().require_fittable()
        if not self.separation.any():
            raise InputError("the companion is at the star's own place in every row")


class _Separations(Astrometry):
    UNITS: ClassVar = {
        "separation": "mas",
        "angle": "deg",
        "separation_error": "mas",
        "angle_error": "deg",
        "correlation": "",
    }


KINDS: dict[str, type[GaiaAstrometry | RelativeAstrometry]] = {
    kind.kind: kind for kind in (GaiaAstrometry, RelativeAstrometry)
}


def _column(given: ArrayLike, name: str, unit: str, shape: tuple[int, ...]) -> arrays.Measured:
    column = arrays.measured(given, name)
    column = column if column.unit is None else column.to(unit, name)
    one_will_do = name.endswith("error") or name == "correlation"
    if column.values.shape != shape and not (one_will_do and not column.values.ndim):
        raise InputError(f"{name} has {column.values.size} values but time has {shape[0]}")
    return arrays.Measured(*(np.broadcast_to(values, shape) for values in column[:2]))
