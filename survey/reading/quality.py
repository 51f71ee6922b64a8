"""The column by which an archive marks the rows that are not to be used."""

from collections.abc import Mapping

import numpy as np

from survey.reading import values
from survey.reading.archives import Archive
from survey.reading.columns import position_of
from survey.reading.names import PASSED, REJECTED, STARFLAG, matching
from survey.reading.table import Chunk, RawTable

# BAD_PIXELS, VERY_BRIGHT_NEIGHBOR, BAD_RV_COMBINATION, RV_REJECT and RV_FAIL. Its other bits only warn.
_BAD_STARFLAG = sum(1 << bit for bit in (0, 3, 18, 19, 22))
_WORDS = dict.fromkeys(("false", "f", "no", "n", "falsch", "faux"), 0.0) | dict.fromkeys(("", "-", "--", "nan"), np.nan)


def find_flag(table: RawTable, sample: Chunk, archive: Archive, given: Mapping[str, str]) -> int | None:
    """The position of the quality flag in `table`, by the user's word (`given`), its name or its `archive`.

    `sample` is the table's first chunk.
    """
    if "quality" in given:
        return position_of(given["quality"], table.names) if given["quality"] else None
    found = matching("|".join(filter(None, [PASSED, REJECTED, STARFLAG, archive.flag])), table.names)
    # A CDS table may mean anything by f_RV, and says what. Undescribed and mostly 0, it is cut from RVBank.
    for n in matching("frv", table.names):
        if not table.descriptions.get(n) and 2 * np.count_nonzero(levels(sample(n)) == 0) > len(sample(n)):
            found.append(n)
    return next(iter(found), None)


def failed(name: str, cells: np.ndarray) -> np.ndarray:
    """Which `cells` of the flag of this `name` reject their row. An empty one does not."""
    numbers = levels(cells)
    if matching(PASSED, [name]):
        return numbers == 0
    numbers = np.nan_to_num(numbers)
    return (numbers.astype(np.int64) & _BAD_STARFLAG if matching(STARFLAG, [name]) else numbers) != 0


def levels(cells: np.ndarray) -> np.ndarray:
    """Of `cells`: numbers as they are, false as 0, any other word as 1, and NaN for none."""
    texts, codes = values.labels(cells)
    numbers = values.numbers([np.array([text.replace(",", ".") for text in texts], dtype=object)])[0]
    words = [_WORDS.get(text.lower(), 1.0) for text in texts]
    return np.where(np.isfinite(numbers), numbers, words)[codes]
