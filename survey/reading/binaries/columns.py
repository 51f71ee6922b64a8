"""Which columns of a table hold a second star's velocities, or say whose velocity a row has."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from fit.errors import InputError
from survey.reading import names as usual
from survey.reading import units
from survey.reading.binaries.marks import ANY_MARK, MARKS, NOUN, pair_among
from survey.reading.columns import lookup, position_of
from survey.reading.headings import stated_unit
from survey.reading.options import BY_FILE
from survey.reading.origin import BLEND, Line, Origin
from survey.reading.table import RawTable

_VELOCITY = f"(?:{usual.RV}|v|vr|vlos|vhel|vrel|rvhel|rvobs|vobs|cz)"
_ERROR = f"(?:s|d|{usual.ERR})"
_MARKED = re.compile(
    f"(?P<stem>{_VELOCITY})??{NOUN}?(?P<mark>{ANY_MARK})(?:obs)?|{NOUN}?(?P<lead>{ANY_MARK})(?P<tail>{_VELOCITY})"
)
_IN_BRACKETS = re.compile(rf"[\[(]({NOUN}? ?(?:{ANY_MARK}))[\])]", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    """As `simplified`, but RV(A) and RV₁ keep their star."""
    return usual.simplified(_IN_BRACKETS.sub(r"\1", unicodedata.normalize("NFKC", name)))


def _velocities(names: Sequence[str]) -> list[tuple[str, int]]:
    """The marks and positions of two stars' velocities among `names`, and of a third's. Empty unless it is plain."""
    stems: dict[str, dict[str, int]] = {}
    for n, name in enumerate(names):
        if match := _MARKED.fullmatch(_bare(name)):
            stem, mark = match["stem"] or match["tail"] or "", match["mark"] or match["lead"]
            # On its own, A or 1 may head anything.
            if stem or len(mark) > 1 or usual.unit_in(name):
                stems.setdefault(stem, {}).setdefault(mark, n)
    found = []
    for stem, own in stems.items():
        if pair := pair_among(own):
            found.append([(mark, own[mark]) for mark in (pair.first, pair.second, *pair.thirds) if mark in own][:3])
        elif stem and (plain := [n for n, name in enumerate(names) if _bare(name) == stem]):
            seconds = [marks.second for marks in MARKS if marks.second in own and marks.second != "s"]
            found += [[("", plain[0]), (mark, own[mark])] for mark in seconds[:1]]
    return found[0] if len(found) == 1 else []


def has_two_stars(names: Sequence[str]) -> bool:
    """Whether `names` include the velocities of both stars of a binary."""
    return bool(_velocities(names))


def _errors_of(mark: str, names: Sequence[str]) -> list[int]:
    star, rv = f"{NOUN}?{mark}", f"{_VELOCITY}?"
    forms = (
        f"{_ERROR}{rv}{star}(?:obs)?",
        f"{rv}{star}{rv}{usual.ERR}",
        f"{rv}{usual.ERR}{star}",
        f"{_ERROR}{star}{rv}",
    )
    fits = re.compile("|".join(forms)).fullmatch
    # S on its own is an activity index, and dRV a drift.
    return [n for n, name in enumerate(names) if fits(_bare(name)) and (mark or not re.match("s$|d", _bare(name)))]


def _errors(stars: list[tuple[str, int]], names: Sequence[str]) -> list[int | None]:
    """For each of `stars`, the column of its errors."""
    own = [_errors_of(mark, names) for mark, _ in stars]
    if all(own[:2]):
        return [
            rv + 1 if rv + 1 in found else next(iter(found), None) for (_, rv), found in zip(stars, own, strict=True)
        ]
    # A heading may stand twice, which pandas reads as err and err.1.
    once = [re.sub(r"\.\d$", "", name) for name in names]
    signs = [n for n, name in enumerate(once) if name in ("±", "+/-")]
    plain = sorted({*_errors_of("", once), *usual.candidates("err", once), *signs})
    if all(rv + 1 in plain for _, rv in stars[:2]):
        return [rv + 1 if rv + 1 in plain else None for _, rv in stars]
    if len(plain) == len(stars):
        return [*plain]
    shared = plain if len(plain) == 1 else []
    return [next(iter(found or shared or own[0]), None) for found in own]


def find_lines(table: RawTable, given: Mapping[str, str]) -> tuple[list[Line], bool]:
    """The columns of each star, if `table` has two stars side by side, and whether their names leave no doubt of it.

    They leave doubt if the table can as well be read as one star's. `given` has the columns that the user named.
    """
    names = table.names
    chosen = {role: position_of(given[role], names) for role in ("rv", "err", "rv2", "err2") if given.get(role)}
    if "rv" in chosen and "rv2" not in chosen and "err2" not in chosen:
        return [], False
    stars = _velocities(names)
    if "rv2" in chosen:
        marks = {n: mark for mark, n in stars}
        others = [n for n in (*marks, *usual.candidates("rv", names), *usual.reductions(names)) if n != chosen["rv2"]]
        if "rv" not in chosen and not others:
            raise InputError("--columns: rv2 needs the first star's column too, as in rv=2,err=3,rv2=4,err2=5")
        positions = chosen["rv"] if "rv" in chosen else others[0], chosen["rv2"]
        stars = [(marks.get(n, re.sub(f"^{_VELOCITY}", "", _bare(names[n]))), n) for n in positions]
    if not stars:
        if "err2" in chosen:
            raise InputError("--columns: err2 needs rv2, the column of the second star's velocities")
        return [], False
    errors = _errors(stars, names)
    if "err" in chosen and "rv2" not in chosen and "err2" not in chosen and errors[0] != errors[1]:
        return [], False  # one star's error picks that star
    errors[0] = chosen.get("err", errors[0])
    errors[1] = chosen.get("err2", errors[0] if errors[1] is None else errors[1])
    if errors[0] is None:
        if "rv2" in chosen or (stars[0][0] and not usual.candidates("rv", names)):
            raise InputError("found no error column for the two stars; say which with --columns err=NAME,err2=NAME")
        return [], False
    lines = [
        Line(n, rv, errors[0] if err is None else err)
        for n, ((_, rv), err) in enumerate(zip(stars, errors, strict=True), 1)
    ]
    if "rv2" in chosen or "err2" in chosen:
        return lines[:2], True
    taken = [line.rv for line in lines]
    has_plain = not stars[0][0] or any(n not in taken for n in usual.candidates("rv", names))
    borrows = lines[0].err == lines[1].err and lines[0].err in usual.velocity_errors(lines[0].rv, names)
    return lines, not has_plain and not borrows


def find_component(table: RawTable, given: Mapping[str, str]) -> int | None:
    """The column of `table` that the user (`given`) or its own name says tells the two stars apart."""
    if "component" in given:
        return position_of(given["component"], table.names) if given["component"] not in ("", BY_FILE) else None
    taken = {lookup(name, table.names) for name in given.values() if name}
    return next((n for n in usual.matching(usual.COMPONENT, table.names) if n not in taken), None)


def describe_lines(origin: Origin, table: RawTable, lines: list[Line], columns: Mapping[str, int]) -> None:
    """Record in `origin` the `lines` of `table` with their units, given the `columns` of its one-star reading."""
    scales = origin.scales[1:]
    stated = [[stated_unit(table, n) for n in (line.rv, line.err)] for line in lines]
    if table.header == "comment":
        stated = [["", ""] for _ in lines]
    named = [unit for own in stated for unit in own if unit]
    if named and not (origin.unit_from and all(map(units.is_velocity, named))):
        if origin.is_binary:
            raise InputError(f"only some of its velocities state their unit ({named[0]}); give it with --rv-unit")
        return
    if lines[0].rv != columns["rv"]:
        origin.lines.append(Line(BLEND, columns["rv"], columns["err"], table.names[columns["rv"]], scales))
    for line, (of_rv, of_err) in zip(lines, stated, strict=True):
        rv = units.metres_per_second(of_rv) if of_rv else scales[0]
        err = units.metres_per_second(of_err) if of_err else scales[1] if rv == scales[0] else rv
        origin.lines.append(line._replace(heading=table.names[line.rv] or str(line.rv + 1), scales=(rv, err)))
