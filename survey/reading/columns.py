"""Decide which column is which."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import are_julian_dates
from survey.reading import names as usual
from survey.reading import other_data, values
from survey.reading.designations import are_several_stars
from survey.reading.groups import labels_in, may_be_data_sets
from survey.reading.headings import stated_unit
from survey.reading.names import candidates, known_roles, matching, simplified
from survey.reading.options import REQUIRED, ROLES
from survey.reading.table import CHUNK_ROWS, Chunk, NotVelocitiesError, RawTable
from survey.reading.units import is_velocity

_FILLERS = {"", "±", "+/-", "&", "\\\\"}
_CODE = re.compile(r"[12]?\d(?:\.0*(?:e\+00)?)?")
_MEANING = {"star": "star", "time": "time", "rv": "velocity", "err": "error", "instrument": "instrument"}
_NAMES_LISTED = 40
_NOT_AN_ERROR = "v?sini|vrot|vbroad|berv|bc|oc|.*(?:res|model|fit|drift|width|offset).*"


def find_columns(
    table: RawTable, sample: Chunk, given: Mapping[str, str], settled: Mapping[str, int]
) -> dict[str, int]:
    """Each role's position in `table`, whose first chunk is `sample`. Star and instrument may be absent.

    `given` has the columns that the user named, and `settled` those that are known to be a binary's.
    """
    names = table.names
    if "rv" not in {*given, *settled}:
        other_data.refuse_by_names(table)
    by_number = any(name.isdecimal() for name in given.values())
    is_known = known_roles(names, given, REQUIRED) or usual.reductions(names) or _described("rv", table, ())
    if table.header == "plain" and not (by_number or is_known or "rv" in settled):
        raise NotVelocitiesError(_unsettled("it does not look like a table of velocities", names, REQUIRED))
    found = {role: position_of(name, names) for role, name in given.items() if name and role in ROLES} | {**settled}
    if "rv" not in found:
        found |= _reduction(names, sample, found)
    for role in (role for role in ROLES if role not in {*given, *found}):
        own = usual.velocity_errors(found["rv"], names) if role == "err" and "rv" in found else []
        if matches := [n for n in own or candidates(role, names) if n not in found.values()]:
            found[role] = _choose(role, matches, names, sample)
    for role in REQUIRED if table.header == "plain" else ():
        if role not in found and len(matches := _by_content(role, table, sample, found)) == 1:
            found[role] = matches[0]

    missing = [role for role in REQUIRED if role not in found]
    is_named = "rv" in given or ("rv" in found and not _may_be_a_magnitude(table, found["rv"]))
    if table.header == "none" or (table.header == "comment" and missing):
        found = _by_position(found, names, sample, given)
    elif missing:
        raise InputError(_unsettled(f"found no {' or '.join(_MEANING[r] for r in missing)} column", names, missing))
    if not is_named and values.julian_dates(sample(found["time"])) is None:
        other_data.refuse_by_values(*values.numbers([sample(found[role]) for role in REQUIRED]))
    if not is_named and table.header != "none" and names[found["rv"]] == "V":
        other_data.refuse_magnitudes(_numbers(sample, found["rv"]), _numbers(sample, found["err"]))
    if "star" in found and "star" not in given and _numbers_rows(names[found["star"]], sample(found["star"])):
        del found["star"]
    return found | _unnamed_labels(table, sample, found, given)


def _reduction(names: Sequence[str], sample: Chunk, found: Mapping[str, int]) -> dict[str, int]:
    """The velocity and its error, where no usual name settles them: nobody but the user can choose among several."""
    pairs = {rv: err for rv, err in usual.reductions(names).items() if rv not in found.values()}
    plain = candidates("rv", names)
    rivals = [rv for rv in pairs if not plain or rv in plain or usual.is_corrected(names[rv])]
    if "err" in found and (own := [rv for rv, err in pairs.items() if err == found["err"]]):
        return {"rv": own[0]}
    if len(rivals) > 1 and not are_equal(rivals, sample):
        options = "; ".join(f"rv={names[rv]},err={names[err]}" for rv, err in pairs.items())
        first = options.partition(";")[0]
        first = f"'{first}'" if re.search(r"[^\w=,.-]", first) else first
        both = " (of a binary, name the second star's as rv2)" * (len(pairs) == 2)
        raise InputError(
            f"it holds {len(pairs)} sets of velocities: {options}{both}. Choose one, as in --columns {first}"
        )
    return {"rv": rivals[0]} if rivals and not plain else {}


def _may_be_a_magnitude(table: RawTable, position: int) -> bool:
    return simplified(table.names[position]) == "v" and not stated_unit(table, position)


def _described(role: str, table: RawTable, used: Collection[int]) -> list[int]:
    says = re.compile(usual.DESCRIPTIONS[role], re.IGNORECASE).search
    return [n for n, text in table.descriptions.items() if n not in used and says(text)]


def _by_content(role: str, table: RawTable, sample: Chunk, found: Mapping[str, int]) -> list[int]:
    """The columns that may be the time, velocity or error, by their descriptions, units and values."""
    names = table.names
    unused = [n for n in range(len(names)) if n not in found.values()]
    if role == "time":
        # A catalogue number can look like a Julian date, but has no fraction.
        dates = [n for n in unused if are_julian_dates(days := _numbers(sample, n)) and (days % 1 > 0).any()]
        return (dates or _described(role, table, found.values())) if any(map(usual.is_velocity_like, names)) else []
    speeds = [n for n in unused if is_velocity(stated_unit(table, n))]
    speeds = [n for n in speeds if not usual.indicator_kind(names[n]) and not matching(_NOT_AN_ERROR, [names[n]])]
    if role == "rv":
        return [n for n in _described(role, table, ()) if n in speeds and not re.search("e_|err", names[n])]
    if "rv" not in found:
        return []
    own = usual.velocity_errors(found["rv"], names)
    return own or [n for n in speeds if not usual.is_velocity_like(names[n]) and not (_numbers(sample, n) < 0).any()]


def _numbers(sample: Chunk, position: int) -> np.ndarray:
    with suppress(InputError):
        numbers = values.numbers([sample(position)[:1000]])[0]
        return numbers[np.isfinite(numbers)]
    return np.empty(0)


def _unnamed_labels(
    table: RawTable, sample: Chunk, found: Mapping[str, int], given: Mapping[str, str]
) -> dict[str, int]:
    """The star and the instrument, under names that settle nothing alone."""
    names, labels = table.names, dict[str, int]()
    open_roles = {"star", "instrument"} - {*found, *given}
    if not open_roles:
        return labels
    groups = {n: own for n in range(len(names)) if n not in found.values() and (own := labels_in(sample, n))}
    sources = [n for n in matching("source|src", names) if n not in found.values()]
    if "star" in open_roles:
        described = [n for n in _described("star", table, found.values()) if n in groups or _recurs(sample(n))]
        if stars := [*described, *(n for n, own in groups.items() if are_several_stars(own))]:
            labels["star"] = stars[0]
        elif len(open_roles) == 2 and (open_sources := [n for n in sources if len(values.labels(sample(n))[0]) > 1]):
            name = names[open_sources[0]]
            options = f"--columns star={name} or --columns instrument={name}"
            raise InputError(f"{name} may be the star or the instrument; say so with {options}")
    if "instrument" in open_roles:
        hinted = [*_described("instrument", table, ()), *matching(usual.MAYBE_INSTRUMENT, names), *sources]
        ruled_out = {*labels.values(), *table.units, *matching(f"{usual.NEVER_GROUPS}|{usual.SELDOM_GROUPS}", names)}
        ruled_out |= {n for n, text in table.descriptions.items() if re.match(r"\W*observers?\b", text.lower())}
        if instruments := [n for n in hinted if n not in ruled_out and may_be_data_sets(groups.get(n, ()))]:
            labels["instrument"] = instruments[0]
    return labels


def _recurs(cells: np.ndarray) -> bool:
    return len(values.labels(cells)[0]) < len(cells)


def lookup(name: str, names: Sequence[str]) -> int | None:
    """The column among `names` that the user means: by its exact `name`, else in any spelling, else by its number."""
    for spelling in (str, str.casefold, simplified):
        matches = [n for n, other in enumerate(names) if spelling(other) == spelling(name) != ""]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"several columns are named {name!r}; give the number of the one you mean")
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(names) else None


def position_of(name: str, names: Sequence[str]) -> int:
    """As `lookup`, for a `name` that must be among `names`."""
    if (position := lookup(name, names)) is None:
        raise InputError(f"there is no column {name!r}; the columns are {_listed(names)}")
    return position


def _listed(names: Sequence[str]) -> str:
    """Of a very wide table, the columns that may matter."""
    shown = names
    if len(names) > _NAMES_LISTED:
        telling = "v.*|.*(?:rv|vel|jd|time|date|id|name|inst|tel).*"
        shown = [names[n] for n in matching(telling, names)[:_NAMES_LISTED]] or names[:_NAMES_LISTED]
    more = f" and {len(names) - len(shown)} more" * (len(shown) < len(names))
    return ", ".join(" ".join(name.split()) or "(unnamed)" for name in shown) + more


def _unsettled(cause: str, names: Sequence[str], roles: Sequence[str]) -> str:
    option = ",".join(f"{role}=NAME" for role in roles)
    return f"{cause}; the columns are {_listed(names)}; say which is which with --columns {option}"


def are_equal(positions: Sequence[int], sample: Chunk) -> bool:
    """Whether the columns at these `positions` hold the same numbers in `sample`."""
    first, *others = values.numbers([sample(n) for n in positions])
    return all(np.array_equal(first, other, equal_nan=True) for other in others)


def _choose(role: str, matches: list[int], names: Sequence[str], sample: Chunk) -> int:
    """Several columns with fitting names are no ambiguity if they say the same."""
    if len(matches) == 1:
        return matches[0]
    if role in REQUIRED:
        if are_equal(matches, sample):
            return matches[0]
    else:
        codes = [values.labels(sample(n))[1] for n in matches]
        groups = [len(np.unique(column)) for column in codes]
        # Of a telescope and its spectrographs, the finer division has the zero points.
        if (max if role == "instrument" else min)(groups) == np.unique(codes, axis=1).shape[1]:
            return matches[int(np.argmax(groups))]
    rivals = " and ".join(names[n] for n in matches)
    raise InputError(_unsettled(f"{rivals} could each be the {_MEANING[role]}", names, [role]))


def _numbers_rows(name: str, cells: np.ndarray) -> bool:
    """An "id" or "name" that differs in every row belongs to the spectra, not to a star."""
    return simplified(name) in ("id", "name") and 1 < len(values.labels(cells)[0]) == len(cells) < CHUNK_ROWS


def _by_position(
    found: dict[str, int], names: Sequence[str], sample: Chunk, given: Mapping[str, str]
) -> dict[str, int]:
    """Without names the order is [star] time, velocity, error [instrument], unless the values speak against it."""
    if all(role in given for role in REQUIRED):
        return found
    cells = {n: [str(cell).strip() for cell in sample(n)] for n, name in enumerate(names) if name != usual.SECTION}
    filled = [n for n, column in cells.items() if set(column) - _FILLERS]
    is_text = {n: not any(map(values.is_value, cells[n][:200])) for n in filled}
    order = {"star": filled.pop(0)} if filled and (is_text[filled[0]] or found.get("star") == filled[0]) else {}
    if len(filled) < 3:
        advice = "; if it is a light curve, give --columns flux=2 or mag=2" * (len(filled) == 2)
        raise InputError(f"it has {len(filled)} columns of numbers, and needs time, velocity and error{advice}")
    order |= dict(zip(REQUIRED, filled, strict=False))
    misplaced = any(found.get(role, order[role]) != order[role] or is_text[order[role]] for role in REQUIRED)
    if misplaced or not _plausible(order, filled, sample):
        cause = "the first three columns do not look like time, velocity and error"
        raise InputError(f"{cause}; give their numbers, as in --columns time=2,rv=3,err=4")

    for n in (n for n in filled[3:] if n not in found.values() or n == found.get("instrument")):
        distinct = set(cells[n]) - {""}
        words = is_text[n] and not all(cell.lower().strip("-.") in ("nan", "", "\\nodata") for cell in distinct)
        # Instruments may be numbered, in the fourth column.
        codes = n == filled[3] and (len(filled) == 4 or len(distinct) > 1) and all(map(_CODE.fullmatch, distinct))
        if (words and len(distinct) < len(cells[n])) or (codes and 3 * len(distinct) <= len(cells[n])):
            order["instrument"] = n
            break
    return {role: n for role, n in order.items() if role not in given} | found


def _plausible(order: dict[str, int], filled: list[int], sample: Chunk) -> bool:
    if values.julian_dates(sample(order["time"])) is not None:
        return all(values.julian_dates(sample(n)) is None for n in filled[1:3]) and ":" not in sample(filled[1])[0]
    time, rv, err = values.numbers([sample(order[role]) for role in REQUIRED])
    is_date = [bool(np.mean(np.abs(column - 2.45e6) < 5e4) > 0.5) for column in (time, rv, err)]
    is_counter = len(filled) > 3 and time[0] in (0, 1) and bool(np.all(np.diff(time) == 1))
    is_id = len(filled) > 3 and bool(np.all(time == np.round(time))) and 2 * len(np.unique(time)) <= len(time)
    return not (is_date[1] or is_date[2] or is_counter or is_id or np.mean(err < 0) > 0.25)
