"""Where rows come from, and what their table says about them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from survey.reading.archives import Archive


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
    time_name: str = ""
    time_zero: float | None = None  # as the table states it
    archive: Archive = field(default_factory=Archive)
    flag: str = ""  # the heading of the quality flag
    indicators: list[Indicator] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    published: int | None = None
    unreadable: str = ""  # the first cell that was no number
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def stem(self) -> str:
        return Path(printable(self.path.name).removesuffix(".gz")).stem if self.path else "default"


class DataSet(NamedTuple):
    """One star's clean records from one file, in days and, if the unit is known, m/s."""

    origin: Origin
    records: np.ndarray
    instruments: list[str]  # by the records' codes; empty text where the file names none


def printable(name: str) -> str:
    """A file `name` that can be written out, even if its bytes are not UTF-8."""
    return name.encode(errors="backslashreplace").decode()
