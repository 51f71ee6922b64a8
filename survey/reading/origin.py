"""Where rows come from, and what their table says about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from survey.reading.archives import Archive
from survey.reading.options import REQUIRED

BLEND = 0  # the component of a velocity column that stands beside those of two stars


class Indicator(NamedTuple):
    """An activity column of one table."""

    name: str  # in the observations
    heading: str
    kind: str | None  # None if it is only there because the user asked for it
    position: int
    error_position: int | None
    scales: tuple[float, float] | None  # of value and error to m/s, if the table states a velocity unit


class Grouping(NamedTuple):
    """A column that has no role, but divides the rows."""

    heading: str
    position: int
    labels: dict[str, int]


class Line(NamedTuple):
    """The columns of one star, in a table that has those of several side by side."""

    component: int
    rv: int
    err: int
    heading: str = ""
    scales: tuple[float, float] = (1.0, 1.0)  # of velocity and error to m/s


class FluxColumn(NamedTuple):
    """A column of fluxes or magnitudes."""

    heading: str
    is_magnitude: bool
    passband: str  # by its heading
    unit: str  # only one that is relative, such as ppm
    error_unit: str


@dataclass
class Light:
    """What the table of a light curve says. Records refer to `columns`, `sectors` and `passbands` by code."""

    target: str = ""  # the star, by the file's keywords or by the name that its archive gave it
    columns: list[FluxColumn] = field(default_factory=list)
    sectors: dict[str, int] = field(default_factory=dict)
    passbands: dict[str, int] = field(default_factory=dict)
    sector_name: str = ""  # the heading of the sectors
    is_strict: bool = False  # any bit of the quality flag rejects a row
    # From its keywords, for all rows:
    sector: str = ""
    passband: str = ""
    exposure: float | None = None


@dataclass
class Positions:
    """What a table of astrometry says. Records refer to `companions` by code."""

    kind: str = ""  # as `Astrometry` has it
    target: str = ""  # the star, if its file is known to be named after it
    companions: dict[str, int] = field(default_factory=dict)


@dataclass
class Origin:
    """A file, or a table in memory. Records refer to `stars`, `instruments` and the labels of `groupings` by code."""

    path: Path | None
    title: str  # its name in messages
    stars: dict[str, int] = field(default_factory=dict)
    instruments: dict[str, int] = field(default_factory=dict)
    has_stars: bool = False
    scales: tuple[float, float, float] = (1.0, 1.0, 1.0)  # of time to days, and of velocity and error to m/s
    unit_from: str | None = None  # "file" or "option"
    commented_unit: str = ""  # of the velocities, by a header in a comment
    time_name: str = ""
    time_zero: float | None = None  # as the table states it
    archive: Archive = field(default_factory=Archive)
    flag: str = ""  # the heading of the quality flag
    indicators: list[Indicator] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)  # the first is what a single-lined star is read from
    is_binary: bool = False  # its headings, or the user, say that the `lines` are two stars'
    component: int | None = None  # the position of the grouping that is said to tell two stars apart
    pair: tuple[str, str] | None = None  # if it is one of a binary's two files, the title and stem that they share
    light: Light | None = None  # if it holds a light curve instead of velocities
    positions: Positions | None = None  # if it holds astrometry instead
    has_positions_too: bool = False  # in other rows than its velocities, which are read as another origin
    published: int | None = None
    unreadable: str = ""  # the first cell that was no number
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def stem(self) -> str:
        return Path(printable(self.path.name).removesuffix(".gz")).stem if self.path else "default"

    @property
    def has_velocities(self) -> bool:
        return not self.light and not self.positions

    @property
    def is_gaia(self) -> bool:
        """Whether it holds Gaia's positions."""
        return self.positions is not None and self.positions.kind == "gaia"

    @property
    def target(self) -> str:
        """The star, where something other than a column names it."""
        return own.target if (own := self.light or self.positions) else ""

    def for_its_positions(self) -> "Origin":
        """The same table, if it `has_positions_too`, to be read for those."""
        return Origin(self.path, self.title, positions=Positions(target=self.stem))

    def converted(self, records: np.ndarray) -> np.ndarray:
        """Its `records` of one component, changed in place to days and, if the unit is known, m/s."""
        own = (line.scales for line in self.lines if line.component in records["component"][:1] and not self.pair)
        for role, scale in zip(REQUIRED, (self.scales[0], *next(own, self.scales[1:])), strict=True):
            if scale != 1:
                records[role] *= scale
        return records


Part = tuple[Origin, np.ndarray]  # one star's raw records from one file


class DataSet(NamedTuple):
    """One star's clean records from one file, in days and, if the unit is known, m/s."""

    origin: Origin
    records: np.ndarray
    instruments: list[str]  # by the records' codes; empty text where the file names none


def listed(titles: Sequence[str]) -> str:
    """The first few `titles`, for a message."""
    return ", ".join(titles[:3]) + ", ..." * (len(titles) > 3)


def printable(name: str) -> str:
    """A file `name` that can be written out, even if its bytes are not UTF-8."""
    return name.encode(errors="backslashreplace").decode()
