"""What a table says of its columns: their units and their time zero."""

from fit.errors import InputError
from fit.spec.time_systems import time_zero_in
from survey.reading import names, units, values
from survey.reading.options import ReadOptions
from survey.reading.origin import Origin
from survey.reading.table import Chunk, RawTable


def stated_unit(table: RawTable, position: int) -> str:
    """The unit of the column at `position` of `table`, or a velocity unit in its name. Empty if it has neither."""
    return table.units.get(position) or names.unit_in(table.names[position]) or ""


def stated_time_zero(table: RawTable, position: int) -> float | None:
    """The time zero of the column at `position` of `table`, by its name, unit, description or file."""
    own = " ; ".join([table.names[position], table.units.get(position, ""), table.descriptions.get(position, "")])
    return time_zero_in(own) or time_zero_in(table.time_frame)


def time_scale(table: RawTable, position: int) -> float:
    """How many days a unit of the column at `position` of `table` is."""
    unit = table.units.get(position) or names.time_unit_in(table.names[position])
    return units.days(unit) if unit else 1.0


def describe(origin: Origin, table: RawTable, columns: dict[str, int], sample: Chunk, options: ReadOptions) -> None:
    """Fill in `origin` from `table`, given the positions of its `columns`, its first chunk and the user's `options`."""
    origin.has_stars, origin.published = "star" in columns, table.published
    if table.header == "none":
        roles = ", ".join(f"{role}={n + 1}" for role, n in sorted(columns.items(), key=lambda item: item[1]))
        origin.notes.append(f"no header, so the columns are taken as {roles}")
    elif table.header == "plain":
        own_errors = names.velocity_errors(columns["rv"], table.names)
        for role, n in columns.items():
            is_usual = names.candidates(role, [table.names[n]]) or n in own_errors
            if role not in options.columns and not is_usual:
                origin.notes.append(f"column {table.names[n] or n + 1} is taken as {role}")
    days = describe_time(origin, table, columns["time"], sample)
    origin.scales = (days, *_velocity_scales(origin, table, columns, options.rv_unit))


def describe_time(origin: Origin, table: RawTable, time: int, sample: Chunk) -> float:
    """Fill in `origin` from the `time` column of `table`, whose first chunk is `sample`. Returns its unit in days."""
    origin.time_name, dates = table.names[time], sample(time)
    if dates.dtype.kind == "f" and dates.dtype.itemsize < 8 and (dates > 1e6).any():
        origin.warnings.append("its Julian dates are in single precision, which rounds them to six hours")
    if values.julian_dates(dates[:100]) is None:
        origin.time_zero = stated_time_zero(table, time) or origin.archive.time_zero
        return time_scale(table, time)
    origin.notes.append("calendar dates are read as Julian dates in UTC, with no barycentric correction")
    return 1.0


def _velocity_scales(
    origin: Origin, table: RawTable, columns: dict[str, int], option: str | None
) -> tuple[float, float]:
    stated = [stated_unit(table, n) for n in (columns["rv"], columns["err"])]
    scales = [units.metres_per_second(unit) for unit in stated if unit]
    given = units.metres_per_second(option) if option else None
    remarked = units.mentioned_in(table.preamble) if not scales else []
    if table.header == "comment" and scales:
        if len(set(scales)) > 1:
            raise InputError(f"a comment gives velocities in {stated[0]} and errors in {stated[1]}; make it the header")
        remarked, scales = [unit for unit in stated if unit], []
        origin.commented_unit = stated[0]
    if given and remarked and given not in map(units.metres_per_second, remarked):
        origin.warnings.append(f"read as {option}, but a comment says {remarked[0]}")
    if scales and given and not stated[0]:
        scales.insert(0, given)
    elif scales and given and given != scales[0]:
        origin.notes.append(f"it states {stated[0]}, so --rv-unit {option} does not apply to it")
    elif scales and not stated[0]:
        raise InputError(f"its errors are in {stated[1]}, but its velocities have no unit; give it with --rv-unit")
    elif not scales and (custom := origin.archive.unit) and given != units.metres_per_second(custom):
        remark = f"{origin.archive.name} tables are in {custom}"
        if given:
            origin.warnings.append(f"read as {option}, but {remark}")
        else:
            origin.notes.append(f"{remark}; for masses, pass --rv-unit {custom}")
    origin.unit_from = "file" if scales else "option" if given else None
    scales = scales or [given or 1.0]
    return scales[0], scales[-1]
