"""What people call the two stars of a binary, in headings, cells and the names of files."""

import re
from collections.abc import Collection
from typing import NamedTuple


class Marks(NamedTuple):
    first: str
    second: str
    thirds: tuple[str, ...] = ()

    @property
    def are_words(self) -> bool:
        """Letters and numbers count many things, but these can mean only stars."""
        return self.first.startswith("pri")


# Inner pairs come first: of Aa, Ab and B, the lines that move against each other are Aa's and Ab's.
MARKS = (
    Marks("aa", "ab", ("ac", "b", "c")),
    Marks("ba", "bb", ("bc", "a", "c")),
    Marks("a1", "a2", ("a3", "b")),
    Marks("primary", "secondary", ("tertiary", "third")),
    Marks("prim", "sec", ("ter", "tert")),
    Marks("pri", "sec", ("ter", "tert")),
    Marks("1", "2", ("3",)),
    Marks("a", "b", ("c",)),
    Marks("p", "s", ("t",)),
    Marks("i", "ii", ("iii",)),
    Marks("hot", "cool"),
)
SECONDS = {marks.second for marks in MARKS}
_ALL = {mark for marks in MARKS for mark in (marks.first, marks.second, *marks.thirds)}
ANY_MARK = "|".join(sorted(_ALL, key=lambda mark: (-len(mark), mark)))
NOUN = "(?:star|component|comp)"


def mark_in(label: str) -> str:
    """A cell's `label` as MARKS would spell it: "Star A" is "a", and "1.0" is "1". Empty if it is missing."""
    bare = re.sub(r"(?<=\d)[.,]0+(?:e\+00)?$|[^\w+]|_", "", label.lower())
    return "" if bare in ("nan", "nodata") else re.sub(f"^{NOUN}(?=.)|(?<=.){NOUN}$", "", bare)


def pair_among(marks: Collection[str]) -> Marks | None:
    """The two stars that are among these `marks`, if any."""
    return next((pair for pair in MARKS if pair.first in marks and pair.second in marks), None)
