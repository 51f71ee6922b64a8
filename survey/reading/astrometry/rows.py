"""The cells of a table of positions as numeric records, in days, mas and degrees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np

from fit.errors import InputError
from fit.spec.astrometry import MAX_POSITIONS
from survey.reading import values
from survey.reading.astrometry import datalink, orbitize, units
from survey.reading.astrometry.clocks import NANOSECOND, Clock, find_clock
from survey.reading.astrometry.columns import CORRELATIONS, OFFSETS, POLAR, SCAN, bare, named
from survey.reading.astrometry.forms import ORBITIZE, Form
from survey.reading.cleaning import are_nines
from survey.reading.columns import are_equal, lookup
from survey.reading.designations import require_intact
from survey.reading.light.columns import numbers_its_rows
from survey.reading.names import candidates
from survey.reading.options import ReadOptions
from survey.reading.origin import Origin, Positions
from survey.reading.sections import label_every_row
from survey.reading.table import Chunk, NoRowsError, OtherDataError, RawTable

# Above the limit on positions, since some may yet be dropped.
POSITION_LIMIT = 2 * MAX_POSITIONS
IGNORED = "astrometry, which --no-astrometry leaves out"

# `measured` has the four columns of SCAN, OFFSETS or POLAR, in their order.
_NUMBERS = [("time", float), ("measured", float, (4,))]
_LABELS = [("star", "i4"), ("rejected", bool), ("is_placeholder", bool)]
_SCANS = np.dtype([*_NUMBERS, *_LABELS], align=True)
_IMAGES = np.dtype([*_NUMBERS, ("correlation", float), ("companion", "i4"), ("is_polar", bool), *_LABELS], align=True)
_MEASURED = ("time", *SCAN, *OFFSETS, *POLAR, *CORRELATIONS.values(), "barycentric")


def position_records(table: RawTable, form: Form, origin: Origin, options: ReadOptions) -> Iterator[np.ndarray]:
    """The rows of `table`, which has this `form`, in chunks. `origin` is filled in on the way."""
    origin.positions = positions = origin.positions or Positions()
    positions.kind, positions.target = form.kind, positions.target or datalink.source_in(origin.stem)
    if not options.astrometry:
        raise OtherDataError(IGNORED)
    table.takes_arrays = True
    chunks = _rows(table, form)
    first = next(chunks)
    given = _given("time", table.names, options.columns)
    clock = find_clock(origin, table, given or form.roles["time"], first, form.convention)
    columns = _columns(table, form, first, options.columns) | {"time": clock.position}
    origin.has_stars = "star" in columns
    if table.header == "none":
        origin.notes.append(f"no header, so the columns are taken as ESA's: {', '.join(table.names)}")
    read = partial(_numbers, table, columns, origin, clock)
    scales = _scales(origin, table, form, columns, read(first))
    if form.kind == "gaia":
        _describe_scans(origin, table, columns, clock)
    count = 0
    for chunk in chain([first], chunks):
        written = read(chunk)
        numbers = {role: own * scales.get(role, 1.0) for role, own in written.items()}
        is_row = np.logical_or.reduce(np.isfinite([*numbers.values()]))  # a footer or a second header is no fault
        label = partial(_labels, chunk, columns, is_row)
        if form.kind == "gaia":
            records = _scans(chunk, numbers, columns, clock)
        else:
            records = _images(numbers, form)
            records["companion"] = label("companion", positions.companions)
            if form.convention is ORBITIZE:
                records["rejected"] = records["companion"] == positions.companions.get("0", -1)
        records["is_placeholder"] = np.any([_placeholders(role, written[role]) for role in scales], axis=0)
        records["star"] = label("star", origin.stars)
        count += int(is_row.sum())
        if count > POSITION_LIMIT and not origin.has_stars:
            raise InputError(f"over {POSITION_LIMIT:,} rows, and the limit for one star is {MAX_POSITIONS:,} positions")
        yield records[is_row]
    if not count:
        raise NoRowsError("there is a header but no rows of numbers")
    require_intact(origin.stars)


def _rows(table: RawTable, form: Form) -> Iterator[Chunk]:
    """A row for each position."""
    if form.convention is ORBITIZE:
        return (orbitize.positions_in(form, chunk) for chunk in table.chunks)
    if form.kind == "gaia":
        columns = {n for own in form.roles.values() for n in own}
        return (datalink.per_ccd(table, chunk, form.roles["time"], columns) for chunk in table.chunks)
    return chain([label_every_row(table, next(table.chunks), form.roles.get("companion", ()))], table.chunks)


def _given(role: str, names: Sequence[str], given: Mapping[str, str]) -> list[int]:
    """The column that the user names, if this table has it. A number is meant for the velocities."""
    name = given.get(role, "")
    return [n] if name and not name.isdecimal() and (n := lookup(name, names)) is not None else []


def _columns(table: RawTable, form: Form, sample: Chunk, given: Mapping[str, str]) -> dict[str, int]:
    names = table.names
    unused = {role for measure in (OFFSETS, POLAR) if measure not in form.measures for role in measure}
    columns = {role: own[0] for role, own in form.roles.items() if role not in unused}
    for role in (role for measure in form.measures for role in measure):
        if len(own := form.roles[role]) > 1 and not are_equal(own, sample):
            raise InputError(f"{' and '.join(names[n] for n in own)} could each be the {role}; keep one of them")
    if given.get("star") != "":
        usual = [n for n in named("sourceid", names) or candidates("star", names) if n != columns.get("companion")]
        stars = _given("star", names, given) or [n for n in usual[:1] if not numbers_its_rows(table, sample, n)]
        columns |= {"star": stars[0]} if stars else {}
    return columns


def _numbers(
    table: RawTable, columns: Mapping[str, int], origin: Origin, clock: Clock, chunk: Chunk
) -> dict[str, np.ndarray]:
    """By role. Only the times are converted."""
    cells = {role: chunk(columns[role]) for role in _MEASURED if role in columns}
    dates = values.julian_dates(cells["time"])
    plain = [role for role in cells if role != "time" or dates is None]
    numbers = dict(zip(plain, values.numbers([cells[role] for role in plain]), strict=True))
    numbers["time"] = clock.start + clock.unit * numbers["time"] if dates is None else dates
    is_row = np.isfinite([*numbers.values()]).any(axis=0)
    for role, own in numbers.items():
        name = table.names[columns[role]]
        for word in {str(cell).strip() for cell in cells[role][~is_row]} - {name, ""} if table.is_typed else ():
            if any(bare(word) == bare(table.names[n]) for n in columns.values()):
                raise InputError(f"a second header has {word} under {name}; save each table as its own file")
        if (bad := is_row & np.isinf(own)).any():
            origin.unreadable = origin.unreadable or str(cells[role][bad][0])
            if bad.mean() > 0.5:
                raise InputError(f"the column {name} holds text such as {cells[role][bad][0]!r}, not numbers")
    return numbers


def _placeholders(role: str, written: np.ndarray) -> np.ndarray:
    """A companion may well be 999 mas from its star, so a value needs four nines and an error three."""
    return are_nines(written) & (np.abs(written) >= (999 if role.endswith("error") else 9999))


def _labels(
    chunk: Chunk, columns: Mapping[str, int], is_row: np.ndarray, role: str, known: dict[str, int]
) -> np.ndarray:
    texts, codes = values.labels(chunk(columns[role])) if role in columns else ([""], np.zeros(len(is_row), int))
    coded = np.zeros(len(is_row), np.int32)
    coded[is_row] = values.coded(texts, codes[is_row], is_row[is_row], known)
    return coded


def _scales(
    origin: Origin, table: RawTable, form: Form, columns: Mapping[str, int], sample: Mapping[str, np.ndarray]
) -> dict[str, float]:
    """To mas and degrees, by role."""

    def find(how: Callable[..., list[float]], roles: Sequence[str], numbers: np.ndarray | None) -> dict[str, float]:
        known = None if numbers is None else numbers[np.isfinite(numbers)]
        found = how(origin, table, [columns[role] for role in roles], known, form.convention)
        return dict(zip(roles, found, strict=True))

    if form.kind == "gaia":
        angles = sample["scan_angle"][np.isfinite(sample["scan_angle"])]
        angle = units.scan_angle_scale(origin, table, columns["scan_angle"], angles)
        return find(units.offset_scales, SCAN[:2], None) | {"scan_angle": angle}
    scales: dict[str, float] = {}
    if OFFSETS in form.measures:
        scales |= find(units.offset_scales, OFFSETS, np.hypot(sample["ra"], sample["dec"]))
        if not units.written_unit(table, columns["dec_error"]) and not units.written_unit(table, columns["ra_error"]):
            scales["dec_error"] = scales["dec"]
        elif not units.written_unit(table, columns["dec_error"]):
            scales["dec_error"] = scales["ra_error"]
    if POLAR in form.measures:
        scales |= find(units.offset_scales, POLAR[::2], sample["separation"])
        scales |= find(units.angle_scales, POLAR[1::2], sample["angle"])
    return scales


def _describe_scans(origin: Origin, table: RawTable, columns: Mapping[str, int], clock: Clock) -> None:
    origin.flag = " or ".join(table.names[columns[role]] for role in ("used", "outlier") if role in columns)
    if clock.unit == NANOSECOND and "barycentric" not in columns:
        origin.notes.append("it has no obs_time_bary_corr, so its times may be 8 minutes off")
    elif clock.unit != NANOSECOND and "barycentric" in columns:
        origin.notes.append("its times are not DataLink's nanoseconds, so obs_time_bary_corr is not added to them")
    if clock.unit == NANOSECOND and not origin.flag:
        origin.warnings.append("it has no used_by_agis_al, so the CCDs that ESA rejects are fitted too")


def _scans(chunk: Chunk, numbers: dict[str, np.ndarray], columns: Mapping[str, int], clock: Clock) -> np.ndarray:
    records = np.zeros(len(numbers["time"]), _SCANS)
    records["time"] = numbers["time"]
    if clock.unit == NANOSECOND:
        records["time"][numbers["time"] == clock.start] = np.nan
        records["time"] += NANOSECOND * datalink.as_stored(numbers.get("barycentric", np.zeros(1)))
        numbers |= {role: datalink.as_stored(numbers[role]) for role in ("error", "parallax_factor")}
    records["measured"] = np.transpose([numbers[role] for role in SCAN])
    if "used" in columns:
        records["rejected"] = ~datalink.is_set(chunk(columns["used"]))
    if "outlier" in columns:
        records["rejected"] |= datalink.is_set(chunk(columns["outlier"]))
    return records


def _images(numbers: Mapping[str, np.ndarray], form: Form) -> np.ndarray:
    """A row that has both offsets and a separation is one measurement, and counts by its offsets."""
    records = np.zeros(len(numbers["time"]), _IMAGES)
    records["time"], records["measured"] = numbers["time"], np.nan
    for measure in form.measures:
        measured = np.transpose([numbers[role] for role in measure])
        rows = ~np.isfinite(records["measured"]).all(axis=1) & ~np.isnan(measured).all(axis=1)
        correlation = numbers.get(CORRELATIONS[measure], np.zeros(len(rows)))
        records["measured"][rows], records["is_polar"][rows] = measured[rows], measure is POLAR
        records["correlation"][rows] = np.where(np.isnan(correlation), 0, correlation)[rows]
    return records
