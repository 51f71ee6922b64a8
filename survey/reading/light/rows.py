"""A light curve's cells as numeric records, and what its table says about them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from fit.errors import InputError
from fit.spec.photometry import MAX_POINTS
from fit.spec.time_systems import GAIA, MJD, are_julian_dates, system_name
from survey.reading import quality, values
from survey.reading.designations import require_intact
from survey.reading.headings import describe_time, time_scale
from survey.reading.light import fluxes, missions
from survey.reading.light.columns import Series, find_labels, find_series, numbers_its_rows
from survey.reading.names import matching, simplified, time_unit_in
from survey.reading.options import ReadOptions
from survey.reading.origin import FluxColumn, Light, Origin
from survey.reading.sections import label_every_row
from survey.reading.table import Chunk, OtherDataError, RawTable

# Above the limit on points, since some may yet be dropped.
POINT_LIMIT = 2 * MAX_POINTS
IGNORED = "a light curve, which --no-light-curves leaves out"

_MEASURED = ("time", "value", "err")
_CODED = ("star", "sector", "passband")
_RECORD = np.dtype(
    [
        *((name, float) for name in _MEASURED),
        *((name, "i4") for name in _CODED),
        ("quality", "u4"),
        ("exposure", "f4"),
        ("column", "i2"),
        ("is_limit", bool),
    ],
    align=True,
)
_GOOD = ("g", "good", "ok", "a")
_SECOND = 1 / 86_400


def light_records(table: RawTable, origin: Origin, options: ReadOptions, put_off: bool) -> Iterator[np.ndarray]:
    """The rows of `table`, in chunks and in its own units. `origin` is filled in on the way.

    With `put_off`, the rows of a file that is all one star's are left to be read later, and there is no chunk.
    """
    origin.light = light = Light(target=missions.target_of(table) or missions.target_in(origin.stem))
    if not options.light_curves:
        raise OtherDataError(IGNORED)
    if matching("rawcnts", table.names):
        raise OtherDataError("it is a target-pixel file, which holds images; give the light curve, such as *_lc.fits")
    labels = find_labels(table, options.columns)
    if put_off and origin.path and "star" not in labels:
        return
    first = label_every_row(table, next(table.chunks), [labels[role] for role in _CODED if role in labels])
    labels = find_labels(table, options.columns)  # headings between the rows have become a column
    if "star" in labels and "star" not in options.columns and numbers_its_rows(table, first, labels["star"]):
        del labels["star"]
    series = find_series(table, first, options.columns, labels)
    _describe_time(origin, table, labels["time"], first)
    _describe(origin, light, table, labels, series)
    light.is_strict = bool(options.columns.get("quality"))
    count = 0
    for chunk in chain([first], table.chunks):
        records = _records(chunk, table, labels, series, origin, light)
        count += len(records)
        if count > POINT_LIMIT and not origin.has_stars:
            raise InputError(f"over {POINT_LIMIT:,} rows, and the limit for one star is {MAX_POINTS:,} points")
        yield records
    require_intact(origin.stars)


def _describe_time(origin: Origin, table: RawTable, position: int, sample: Chunk) -> None:
    origin.scales = (describe_time(origin, table, position, sample), 1.0, 1.0)
    first = sample(position)[:100]
    if values.julian_dates(first) is not None or are_julian_dates(values.numbers([first])[0]):
        return
    if origin.time_zero is None and simplified(origin.time_name) in ("time", "gtransittime"):
        mission = missions.mission_of(table)
        origin.time_zero = mission.time_zero if mission else GAIA if matching("transitid", table.names) else None
        if origin.time_zero is not None:
            origin.notes.append(f"its times are taken as {system_name(origin.time_zero)}, as its mission counts them")
    if origin.time_zero == MJD and not matching("[bh]mjd.*|m[bh]jd.*", [origin.time_name]):
        origin.notes.append("an MJD is seldom barycentric, and may shift eclipses by up to 8 minutes")


def _describe(origin: Origin, light: Light, table: RawTable, labels: Mapping[str, int], series: list[Series]) -> None:
    names = table.names
    origin.has_stars = "star" in labels
    origin.flag = names[labels["quality"]] if "quality" in labels else ""
    light.sector_name = names[labels["sector"]] if "sector" in labels else ""
    for own in series:
        unit = fluxes.unit_of(table, own.value)
        error_unit = "" if own.error is None else fluxes.unit_of(table, own.error) or unit
        light.columns.append(FluxColumn(names[own.value], own.is_magnitude, own.passband, unit, error_unit))
    if mission := missions.mission_of(table):
        light.passband, light.sector = mission.passband, missions.sector_of(table)
        if isinstance(cadence := table.keywords.get("TIMEDEL"), float) and 0 < cadence < 1:
            light.exposure = cadence
    elif isinstance(band := table.keywords.get("FILTER"), str):
        light.passband = band.strip()
    if table.header == "none":
        roles = {"time": labels["time"], "mag" if series[0].is_magnitude else "flux": series[0].value}
        roles |= {} if series[0].error is None else {"flux_err": series[0].error}
        listed = ",".join(f"{role}={n + 1}" for role, n in roles.items())
        origin.notes.append(f"no header, so the columns are taken as {listed}")


def _records(
    chunk: Chunk, table: RawTable, labels: Mapping[str, int], series: Sequence[Series], origin: Origin, light: Light
) -> np.ndarray:
    positions = [labels["time"], *(n for own in series for n in (own.value, own.error) if n is not None)]
    numbers = _numbers(chunk, positions)
    # A footer or a second header has no number in any of the columns, and is no fault.
    is_row = np.logical_or.reduce(np.isfinite([*numbers.values()]))
    for n in positions[:2]:
        for word in {str(cell).strip() for cell in chunk(n)[~is_row]} - {table.names[n]} if table.is_typed else ():
            if fluxes.parse(word) or fluxes.times_in([word]):
                raise InputError(f"a second header has {word} under {table.names[n]}; save each table as its own file")

    shared = np.zeros(len(is_row), _RECORD)
    shared["time"] = np.where(is_row, numbers[labels["time"]], np.nan)
    for role, known in zip(_CODED, (origin.stars, light.sectors, light.passbands), strict=True):
        texts, codes = values.labels(chunk(labels[role])) if role in labels else ([""], np.zeros(len(is_row), int))
        shared[role] = values.coded(texts, codes, is_row, known)
    if "quality" in labels:
        shared["quality"] = _flags(chunk(labels["quality"]))
    shared["exposure"] = _exposures(chunk, table, labels["exposure"]) if "exposure" in labels else np.nan

    parts = []
    for code, own in enumerate(series):
        records = shared.copy()
        records["column"], records["value"] = code, numbers[own.value]
        records["err"] = np.nan if own.error is None else numbers[own.error]
        records["is_limit"] = _limits(chunk, table, labels, own, numbers[own.value], len(series) == 1)
        for n in (labels["time"], own.value, own.error or own.value):
            if (bad := is_row & np.isinf(numbers[n]) & ~records["is_limit"]).any():
                origin.unreadable = origin.unreadable or str(chunk(n)[bad][0])
        # With a column for each passband, most cells may be empty. Lines of text are no rows, but empty ones count.
        is_own = ~np.isnan(records["value"]) if len(series) > 1 else True
        parts.append(records[(is_row | (not table.is_typed and not origin.has_stars)) & is_own])
    return np.concatenate(parts)


def _numbers(chunk: Chunk, positions: list[int]) -> dict[int, np.ndarray]:
    """By position. The first is the time."""
    cells = [chunk(n) for n in positions]
    dates = values.julian_dates(cells[0])
    numbers = values.numbers(cells) if dates is None else [dates, *values.numbers(cells[1:])]
    return dict(zip(positions, numbers, strict=True))


def _flags(cells: np.ndarray) -> np.ndarray:
    """The bits of each of the `cells`. A word is 1, unless it means good."""
    texts, codes = values.labels(cells)
    levels = np.nan_to_num(quality.levels(np.array(texts, dtype=object)))
    bits = np.where((levels >= 0) & (levels < 2**32) & (levels % 1 == 0), levels, 1)
    return np.where([text.lower() in _GOOD for text in texts], 0, bits)[codes]


def _exposures(chunk: Chunk, table: RawTable, position: int) -> np.ndarray:
    """In days. Without a unit they are seconds, unless they are too short for that."""
    lengths = values.numbers([chunk(position)])[0]
    name = table.names[position]
    if position in table.units or time_unit_in(name):
        return lengths * time_scale(table, position)
    return np.where(lengths < 0.05, lengths, lengths * _SECOND)


def _limits(
    chunk: Chunk, table: RawTable, labels: Mapping[str, int], series: Series, numbers: np.ndarray, is_alone: bool
) -> np.ndarray:
    """Which rows are upper limits: by a sign, as in ">17.2", or by a column of such signs or of truths."""
    signed = [series.value] * bool(np.isinf(numbers).any())
    signed += matching(f"l{simplified(table.names[series.value])}", table.names)
    if is_alone and not series.is_magnitude:
        signed += matching("mag", table.names)  # ASAS-SN marks only its magnitudes
    found = np.zeros(len(numbers), bool)
    for n in signed:
        found |= np.isin(chunk(n).astype("U1"), [*"<>≤≥"])
    if "limit" in labels:
        found |= _flags(chunk(labels["limit"])) != 0
    return found
