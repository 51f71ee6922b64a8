"""One table's cells as numeric records."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.spec.observations import MAX_EPOCHS
from survey.reading import names, quality, values
from survey.reading.archives import archive_of
from survey.reading.astrometry import orbitize
from survey.reading.astrometry.forms import Form, find_form, refuse_unfit_comment, refuse_unsettled
from survey.reading.astrometry.rows import position_records
from survey.reading.binaries.columns import describe_lines, find_component, find_lines
from survey.reading.binaries.tables import stars_are_components
from survey.reading.columns import find_columns
from survey.reading.designations import require_intact
from survey.reading.formats import open_table
from survey.reading.groups import find_groupings
from survey.reading.headings import describe
from survey.reading.indicators import find_indicators
from survey.reading.light.recognition import is_light_curve
from survey.reading.light.rows import light_records
from survey.reading.options import REQUIRED, ROLES, ReadOptions
from survey.reading.origin import Grouping, Origin
from survey.reading.sections import label_every_row
from survey.reading.table import Chunk, RawTable
from survey.reading.wanted import wanted_by

# Rows of one star that are read before giving up. Above the limit on epochs, since some may yet be dropped.
ROW_LIMIT = 4 * MAX_EPOCHS


def read_records(source: Any, origin: Origin, options: ReadOptions, put_off: bool = False) -> Iterator[np.ndarray]:
    """The rows of `source`, a path or a table, in chunks and in its own units. `origin` is filled in on the way.

    They are velocities, unless `origin.light` or `origin.positions` gets set. With `put_off`, one star's light curve
    gives no chunk.
    """
    try:
        with open_table(source, wanted_by(options)) as table:
            if form := _form_of_positions(table, origin, options):
                yield from position_records(table, form, origin, options)
                return
            if is_light_curve(table, options.columns, origin.path.name if origin.path else ""):
                yield from light_records(table, origin, options, put_off)
                return
            refuse_unfit_comment(table)
            first = label_every_row(table, next(table.chunks))
            try:
                columns = _assign_columns(origin, table, first, options)
            except InputError:
                refuse_unsettled(table)
                raise
            count = 0
            for chunk in chain([first], table.chunks):
                records = _records(chunk, columns, origin)
                count += len(records)
                if count > ROW_LIMIT and not origin.has_stars:
                    raise InputError(f"over {ROW_LIMIT:,} rows, and the limit for one star is {MAX_EPOCHS:,} epochs")
                yield _with_other_stars(records, chunk, columns, origin) if origin.lines else records
            require_intact(origin.stars)
            if count < (table.promised_rows or 0):
                origin.warnings.append(f"{count} rows where its header says {table.promised_rows}; is it truncated?")
    except InputError as error:
        raise type(error)(f"{origin.title}: {error}") from None


def _form_of_positions(table: RawTable, origin: Origin, options: ReadOptions) -> Form | None:
    """That of `table`, if it is to be read for positions now. If it has velocities too, only their rows are left."""
    form = find_form(table, options.columns)
    if not form or origin.positions or not orbitize.has_velocities(table, form):
        return form
    if not options.astrometry or not orbitize.has_positions(table, form):
        return None
    return None if orbitize.narrow_to_star_velocities(table, form, origin) else form


def _assign_columns(origin: Origin, table: RawTable, sample: Chunk, options: ReadOptions) -> dict[str, int]:
    lines, origin.is_binary = find_lines(table, options.columns)
    origin.component = find_component(table, options.columns)
    settled = {"rv": lines[0].rv, "err": lines[0].err} if origin.is_binary else {}
    settled |= {"rv2": lines[1].rv, "err2": lines[1].err} if origin.is_binary else {}
    if origin.component is not None:
        settled["component"] = origin.component
    columns = {role: n for role, n in find_columns(table, sample, options.columns, settled).items() if role in ROLES}
    origin.archive = archive_of(table.names)
    describe(origin, table, columns, sample, options)
    if lines and options.columns.get("rv2") != "":
        describe_lines(origin, table, lines, columns)
    if origin.component is None and _stars_are_components(origin, sample, columns, options):
        origin.component, origin.has_stars = columns.pop("star"), False
    flag = quality.find_flag(table, sample, origin.archive, options.columns)
    if flag is not None and ("quality" in options.columns or flag not in columns.values()):
        columns["quality"], origin.flag = flag, table.names[flag]
    taken = {*columns.values(), *(n for line in lines for n in (line.rv, line.err) if origin.is_binary)}
    origin.indicators = find_indicators(table, taken, options.activity)
    if not options.columns.keys() >= {"star", "instrument"}:
        used = {*taken, *(n for own in origin.indicators for n in (own.position, own.error_position))}
        origin.groupings = find_groupings(table, sample, {n for n in used if n is not None}, origin.has_stars)
    if origin.component is not None and all(own.position != origin.component for own in origin.groupings):
        origin.groupings.append(Grouping(table.names[origin.component], origin.component, {}))
    return columns


def _stars_are_components(origin: Origin, sample: Chunk, columns: dict[str, int], options: ReadOptions) -> bool:
    if "star" not in columns or options.columns.keys() & {"star", "component", "rv2"}:
        return False
    if not 1 < len(values.labels(sample(columns["star"]))[0]) <= 4:
        return False
    trial = replace(origin, stars={}, instruments={})
    return stars_are_components(trial, _records(sample, columns, trial))


def _record_type(origin: Origin) -> np.dtype:
    labels = [("star", "i4"), ("instrument", "i4"), ("groups", "i4", (len(origin.groupings),))]
    activity = ("activity", float, (len(origin.indicators), 2))  # a value and its error
    return np.dtype(
        [*((role, float) for role in REQUIRED), *labels, activity, ("failed", bool), ("component", "i1")], align=True
    )


def _records(chunk: Chunk, columns: dict[str, int], origin: Origin) -> np.ndarray:
    cells = [chunk(columns[role]) for role in REQUIRED]
    if (dates := values.julian_dates(cells[0])) is None:
        numbers = values.numbers(cells)
    else:
        numbers = [dates, *values.numbers(cells[1:])]
    records = np.zeros(len(cells[0]), _record_type(origin))
    records["component"] = origin.lines[0].component if origin.lines else 1
    # A footer or a second header has no number in any of the columns, and is no fault.
    is_row = np.logical_or.reduce(np.isfinite(numbers))
    for role, column, text in zip(REQUIRED, numbers, cells, strict=True):
        for word in set(map(str, text[~is_row])):
            if set(names.known_roles([word], {}, REQUIRED)) - {role}:
                raise InputError(f"a second header has {word} in the {role} column; save each table as its own file")
        records[role] = np.where(is_row, column, np.nan)
        if (bad := np.isinf(records[role])).any():
            origin.unreadable = origin.unreadable or str(text[bad][0])
            if bad.mean() > 0.5:
                raise InputError(f"the {role} column holds text such as {origin.unreadable!r}, not numbers")
    if "quality" in columns:
        records["failed"] = is_row & quality.failed(origin.flag, chunk(columns["quality"]))
    records["activity"] = np.nan
    for n, indicator in enumerate(origin.indicators):
        for part, position in enumerate((indicator.position, indicator.error_position)):
            # Whatever is wrong with an indicator costs no velocity. The other columns show the decimal mark.
            with suppress(InputError):
                if position is not None:
                    known = [text[:100] for text in cells[dates is not None :]]
                    records["activity"][:, n, part] = values.numbers([chunk(position), *known])[0]
    for role, known_labels in (("star", origin.stars), ("instrument", origin.instruments)):
        texts, codes = values.labels(chunk(columns[role])) if role in columns else ([""], np.zeros(len(records), int))
        if role == "star" and origin.archive.numbers_bodies:
            texts = [text and origin.stem + f" companion {text}" * (text != "0") for text in texts]
        records[role] = values.coded(texts, codes, is_row, known_labels)
    for n, grouping in enumerate(origin.groupings):
        records["groups"][:, n] = values.coded(*values.labels(chunk(grouping.position)), is_row, grouping.labels)
    return records


def _with_other_stars(records: np.ndarray, chunk: Chunk, columns: dict[str, int], origin: Origin) -> np.ndarray:
    """The `records` of a `chunk`, and one more for each velocity in the columns of a further star."""
    parts, is_row = [records], np.isfinite([records[role] for role in REQUIRED]).any(axis=0)
    known = [chunk(columns[role])[:100] for role in REQUIRED]  # which show the decimal mark
    for line in origin.lines[1:]:
        own, cells = records.copy(), [chunk(line.rv), chunk(line.err)]
        own["component"] = line.component
        own["rv"], own["err"] = values.numbers([*cells, *(text for text in known if text.dtype.kind != "M")])[:2]
        for role, text in zip(("rv", "err"), cells, strict=True):
            origin.unreadable = origin.unreadable or next(map(str, text[is_row & np.isinf(own[role])]), "")
        parts.append(own[is_row & ~np.isnan(own["rv"])])
    return np.concatenate(parts)
