"""Activity indicators: which columns they are, and which of their values were measured."""

from collections.abc import Collection, Sequence

import numpy as np

from survey.reading import names, units
from survey.reading.cleaning import are_placeholders, far_from_the_rest
from survey.reading.columns import lookup
from survey.reading.headings import stated_unit
from survey.reading.origin import DataSet, Indicator
from survey.reading.table import RawTable

Columns = dict[str, np.ndarray]


def find_indicators(table: RawTable, used: Collection[int], asked: Sequence[str]) -> list[Indicator]:
    """Those `asked` for that `table` has, under the user's names, then the others that it has, under their usual ones.

    The `used` columns have another role.
    """
    headings = ["" if n in used else name for n, name in enumerate(table.names)]
    usual = {
        kind: found[0] for kind, pattern in names.INDICATORS.items() if (found := names.matching(pattern, headings))
    }
    # Beside S, as the Keck tables have it, H is no magnitude.
    if names.matching("s", headings) and (found := names.matching("h", headings)):
        usual.setdefault("halpha", found[0])
    kinds = {position: kind for kind, position in usual.items()}
    positions = {}
    for name in asked:
        position = lookup(name, table.names)
        if (position := usual.get(names.indicator_kind(name) or "") if position is None else position) is not None:
            positions[name] = position
    taken = {*map(names.indicator_kind, asked), *map(kinds.get, positions.values())}
    positions |= {kind: position for kind, position in usual.items() if kind not in taken}
    return [_indicator(table, headings, name, n, kinds.get(n)) for name, n in positions.items()]


def _indicator(table: RawTable, headings: list[str], name: str, position: int, kind: str | None) -> Indicator:
    heading = table.names[position]
    errors = names.errors_of(names.simplified(heading), headings) if names.simplified(heading) else []
    errors = errors or (names.errors_of(names.INDICATORS[kind], headings) if kind else [])
    stated = [stated_unit(table, n) for n in (position, *errors[:1])]
    scales = [units.metres_per_second(unit) for unit in stated if units.is_velocity(unit) and stated[0]]
    return Indicator(
        name, heading, kind, position, errors[0] if errors else None, (scales[0], scales[-1]) if scales else None
    )


def gather_indicators(sets: Sequence[DataSet], asked: Sequence[str]) -> tuple[Columns, Columns]:
    """The values and the errors for all rows of `sets`, NaN where not measured.

    One that is never measured, or never varies, is left out unless it was `asked` for.
    """
    if not any(data.origin.indicators for data in sets):
        return {}, {}
    ends = np.cumsum([len(data.records) for data in sets])
    scales: dict[str, list[tuple[float, float] | None]] = {}
    for indicator in (indicator for data in sets for indicator in data.origin.indicators):
        scales.setdefault(indicator.name, []).append(indicator.scales)
    columns = {name: np.full((2, ends[-1]), np.nan) for name in scales}
    for data, end in zip(sets, ends, strict=True):
        for n, indicator in enumerate(data.origin.indicators):
            value, error = data.records["activity"][:, n].T
            value, error = _measured(value, error, indicator.kind)
            # Files that all state their units are brought to the first one's.
            if indicator.scales and (first := scales[indicator.name][0]) and None not in scales[indicator.name]:
                value, error = value * (indicator.scales[0] / first[0]), error * (indicator.scales[1] / first[0])
            columns[indicator.name][:, end - len(value) : end] = value, error
    kept = {name: both for name, both in columns.items() if name in asked or varies(both[0])}
    errors = {name: error for name, (_, error) in kept.items() if (error > 0).any()}
    return {name: value for name, (value, _) in kept.items()}, errors


def varies(values: np.ndarray) -> bool:
    """Whether the measured `values` are not all the same."""
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _measured(value: np.ndarray, error: np.ndarray, kind: str | None) -> tuple[np.ndarray, np.ndarray]:
    missing = ~np.isfinite(value)
    # A column of whole numbers that the user chose may mean -1 and 0 as they are.
    if kind or (value[~missing] % 1).any():
        missing |= value == -1
    known = value[~missing]
    missing[~missing] = are_placeholders(known)
    if kind and (value == 0).any():
        known = value[~missing]
        # Zero is a placeholder too, unless the values lie on both sides of it or it is among them.
        one_sided = kind != "bisector" and (known.min() == 0 or known.max() == 0)
        missing[~missing] = known == 0 if one_sided else far_from_the_rest(known, known == 0)
    value = np.where(missing, np.nan, value)
    error = np.where(missing | ~(error > 0) | (error >= 9999), np.nan, error)
    if kind == "log_rhk" and 0 < np.fmax.reduce(value) < 0.01:  # R'HK itself, as RVBank gives it
        value = np.where(value > 0, value, np.nan)
        return np.log10(value), error / (value * np.log(10))
    return value, error
