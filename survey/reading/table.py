"""What every format is reduced to before its columns have a meaning."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from fit.errors import InputError

CHUNK_ROWS = 50_000

# Some rows of a table: a column's position in, its cells out.
Chunk = Callable[[int], np.ndarray]
# How many of a line's cells name a column that is wanted.
Recogniser = Callable[[Sequence[str]], int]


class NotATableError(InputError):
    """An empty or binary file, or prose."""


class ProseError(NotATableError):
    """Text without a table in it."""


class NoRowsError(InputError):
    """A header alone."""


class NotVelocitiesError(InputError):
    """A table of something else, or of velocities under unknown names."""


class OtherDataError(NotVelocitiesError):
    """A table that is known to be something else, such as a light curve."""


@dataclass
class RawTable:
    names: list[str]
    chunks: Iterator[Chunk]  # at least one, which may be empty
    units: dict[int, str] = field(default_factory=dict)  # as the format states them
    header: str = "plain"  # or "comment", or "none"
    descriptions: dict[int, str] = field(default_factory=dict)
    preamble: str = ""  # the comments and titles above a text table
    time_frame: str = ""  # what the file's keywords or comments say of its times
    published: int | None = None  # the year of the paper that the file cites
    promised_rows: int | None = None
    is_typed: bool = False  # its cells are text, which a person may have laid out
    keywords: Mapping[str, Any] = field(default_factory=dict)  # of a FITS header or an astropy Table, in upper case
    takes_arrays: bool = False  # its reader expects cells of several values

    def peek(self) -> Chunk:
        """The first of the `chunks`, which stays among them."""
        first = next(self.chunks)
        self.chunks = chain([first], self.chunks)
        return first


@dataclass(frozen=True)
class Wanted:
    """What a caller looks for in a file."""

    recognise: Recogniser
    suits: Callable[[Sequence[str]], bool]  # whether a table with these names holds it
    numbers_in_a_row: int = 3  # a line of text with fewer is no whole row
    table: str | None = None  # the user's choice among several, by name or number
    will_do: Callable[[Sequence[str]], bool] = lambda names: False  # where no table suits
    has_long_rows: Callable[[Sequence[str]], bool] = lambda names: False  # so that fewer are held at once

    def choose(self, tables: Mapping[str, Sequence[str]]) -> str:
        """Which of a file's `tables`, given as titles with their column names, is meant."""
        if len(tables) == 1:
            return next(iter(tables))
        if self.table is not None:
            if self.table not in tables:
                raise InputError(f"it has no table {self.table!r}; its tables are {', '.join(tables)}")
            return self.table
        fitting = ([title for title, names in tables.items() if test(names)] for test in (self.suits, self.will_do))
        if len(suited := next(filter(None, fitting), [])) > 1:
            raise InputError(
                f"its tables {', '.join(suited)} could each be meant; choose one with --table, "
                "or save each as its own file"
            )
        return suited[0] if suited else max(tables, key=lambda title: self.recognise(tables[title]))


def distinct_titles(titles: Sequence[str | None]) -> list[str]:
    """The `titles` of a file's tables, with its number for one that has none of its own."""
    return [title if title and titles.count(title) == 1 else str(n) for n, title in enumerate(titles, 1)]


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around a parser of tables of this `kind`, which can raise anything when given a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:150]
        raise InputError(f"this {kind} table is damaged or truncated ({reason})") from None
