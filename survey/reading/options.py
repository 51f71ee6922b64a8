"""What the user says about the input."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from numbers import Real

from fit.errors import InputError
from fit.spec.time_systems import UNIX
from survey.reading.passbands import known_passbands, passband_named
from survey.reading.units import is_velocity

REQUIRED = ("time", "rv", "err")
ROLES = ("star", *REQUIRED, "instrument")
_FURTHER_ROLES = ("quality", "rv2", "err2", "component")
_LIGHT_ROLES = ("flux", "mag", "flux_err", "sector", "passband", "exposure")
BY_FILE = "files"  # as the component: each star has a file of its own


@dataclass(frozen=True)
class NewZeroPoint:
    """From `date` on, velocities have a zero point of their own: those of one `instrument` or `star`, or all.

    `date` is an ISO date, a Julian date, or a time as the star's own are counted.
    """

    date: str | float
    instrument: str | None = None
    star: str | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.time):
            raise InputError(f"--new-zero-point needs a date such as 2457170 or 2015-05-27, not {self.date!r}")

    @property
    def time(self) -> float:
        """The date as a number."""
        with suppress(ValueError, TypeError):
            return float(self.date)
        with suppress(ValueError):
            moment = datetime.fromisoformat(str(self.date))
            return UNIX + moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
        return math.nan

    @classmethod
    def parse(cls, text: str) -> "NewZeroPoint":
        """From a `text` such as "2015-05-27" or "2457170,instrument=HARPS,star=HD 1"."""
        date, *limits = (part.strip() for part in text.split(","))
        pairs = {key.strip().lower(): name.strip() for key, _, name in (limit.partition("=") for limit in limits)}
        if not pairs.keys() <= {"instrument", "star"} or not all(pairs.values()) or len(pairs) < len(limits):
            raise InputError(f"--new-zero-point takes DATE[,instrument=NAME][,star=NAME], not {text!r}")
        return cls(date, **pairs)


@dataclass(frozen=True)
class ReadOptions:
    """How to read the input.

    - `columns` maps a role to a column's name or number (from 1). An empty name turns star, instrument or quality off.
      `rv2` and `err2`, or `component`, make a star double-lined, and empty they keep it single-lined.
      `flux` or `mag`, `flux_err`, `sector`, `passband` and `exposure` are a light curve's.
    - `rv_unit` is the unit of files that state none.
    - `activity` names numeric columns to carry along, besides the indicators that are known by their names.
    - `table` is the name or number of the table to read from files that hold several.
    - `new_zero_points` are the dates at which instruments changed, each a `NewZeroPoint` or text that it can parse.
    - `passband`, and `exposure` in seconds, are those of light curves that state none.
    - `light_curves`, if false, leaves light curves out, and `astrometry` likewise positions.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    rv_unit: str | None = None
    activity: tuple[str, ...] = ()
    table: str | None = None
    new_zero_points: tuple[NewZeroPoint, ...] = ()
    passband: str | None = None
    exposure: float | None = None
    light_curves: bool = True
    astrometry: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.columns, Mapping):
            raise InputError("columns must map roles to column names, as in {'time': 'JD'}")
        columns = {role: str(name).strip() for role, name in self.columns.items()}
        for role, name in columns.items():
            if role not in (roles := (*ROLES, *_FURTHER_ROLES, *_LIGHT_ROLES)):
                raise InputError(f"--columns: unknown role {role!r}; the roles are {', '.join(roles)}")
            if not name and role in (*REQUIRED, "flux", "mag"):
                raise InputError(f"--columns: {role} needs a column name")
            others = [other for own, other in columns.items() if own != role and not _may_share(own, role)]
            if name and name in others:
                raise InputError(f"--columns: {name!r} is given for two roles")
        if columns.keys() >= {"flux", "mag"}:
            raise InputError("--columns: give flux or mag, not both")
        if self.passband is not None:
            if not (band := passband_named(str(self.passband))):
                raise InputError(f"--passband must be one of {', '.join(known_passbands())}, not {self.passband!r}")
            object.__setattr__(self, "passband", band)
        if self.exposure is not None and not (isinstance(self.exposure, Real) and 0 <= self.exposure < 86_400):
            raise InputError(f"--exposure is in seconds, from 0 to a day, not {self.exposure!r}")
        if self.rv_unit is not None and not is_velocity(str(self.rv_unit)):
            raise InputError(f"--rv-unit must be m/s, km/s or cm/s, not {self.rv_unit!r}")
        if not isinstance(self.activity, list | tuple) or not all(isinstance(name, str) for name in self.activity):
            raise InputError("activity must be a list of column names")
        if not isinstance(self.new_zero_points, list | tuple):
            raise InputError("new_zero_points must be a list of dates")
        steps = (own if isinstance(own, NewZeroPoint) else NewZeroPoint.parse(str(own)) for own in self.new_zero_points)
        object.__setattr__(self, "new_zero_points", tuple(steps))
        object.__setattr__(self, "table", None if self.table is None else str(self.table))
        object.__setattr__(self, "columns", columns)
        object.__setattr__(self, "rv_unit", None if self.rv_unit is None else str(self.rv_unit))
        object.__setattr__(self, "activity", tuple(self.activity))


def _may_share(role: str, other: str) -> bool:
    """Two stars may share their errors, and light curves and velocities are in different tables."""
    of_light = [own in _LIGHT_ROLES for own in (role, other) if own not in ("star", "time", "quality")]
    return {role, other} == {"err", "err2"} or {*of_light} == {True, False}


DEFAULTS = ReadOptions()


def parse_columns(text: str) -> dict[str, str]:
    """From "time=JD,rv=VHELIO" to {"time": "JD", "rv": "VHELIO"}."""
    columns: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        role, equals, name = pair.partition("=")
        role = role.strip().lower()
        if not equals:
            raise InputError(f"--columns takes ROLE=COLUMN pairs, as in time=JD,rv=VHELIO, not {pair!r}")
        if role in columns:
            raise InputError(f"--columns: {role} is given twice")
        columns[role] = name
    return dict(ReadOptions(columns).columns)
