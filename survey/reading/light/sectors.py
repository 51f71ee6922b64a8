"""Divide one file's light curve into sectors, each with one scale, one passband and one exposure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fit.spec.photometry import UNSTATED_BAND, cadence_of
from survey.reading.binaries.tables import Remarks
from survey.reading.cleaning import UNREADABLE
from survey.reading.light.cleaning import usable_points
from survey.reading.light.file_names import passband_in
from survey.reading.light.fluxes import FRACTIONS
from survey.reading.light.missions import MISSIONS
from survey.reading.options import ReadOptions
from survey.reading.origin import DataSet, FluxColumn, Light, Origin
from survey.reading.passbands import passband_named
from survey.reading.times import without_stray_dates

SECOND = 1 / 86_400
_ANY_BIT = 2**32 - 1
_BREAK, _FROM_SPACE = 0.3, 2.0  # days: only a spacecraft watches a star for two days without a night's break
_INSTANT = 150 * SECOND  # shorter exposures smear alike: hardly at all


@dataclass
class Sector:
    origin: Origin
    label: str
    column: str  # the heading of its fluxes
    passband: str
    filter: str  # as the file has it, where that is no passband we know
    exposure: float  # in days
    points: np.ndarray  # sorted records, whose values are fluxes

    @property
    def is_from_space(self) -> bool:
        return self.passband in MISSIONS or bool(_long_stretches(self.points["time"]))


def sectors_in(origin: Origin, records: np.ndarray, options: ReadOptions, remarks: Remarks) -> list[Sector]:
    """The sectors of one star's raw `records` from `origin`. The `remarks` that are added do not name the file."""
    light = origin.light
    assert light is not None
    labels, filters = list(light.sectors), list(light.passbands)
    kinds = records["column"].astype(np.int64) * len(filters) + records["passband"]
    has_bands = len(np.unique(kinds[np.isfinite(records["time"])])) > 1
    flagged = f"quality flag {origin.flag}"
    before, sectors = remarks.dropped.copy(), list[Sector]()
    for own in _grouped(records, kinds * len(labels) + records["sector"]):
        column = light.columns[own["column"][0]]
        written = filters[own["passband"][0]] or column.passband or light.passband
        band = _passband(written, origin, options.passband, remarks.notes)
        bits = MISSIONS[band].bad_bits if band in MISSIONS and not light.is_strict else _ANY_BIT
        if not len(points := usable_points(own, column, origin.flag, bits, remarks.dropped)):
            continue
        points["time"] *= origin.scales[0]
        points = without_stray_dates(DataSet(origin, points, []), remarks.dropped, remarks.warnings).records
        _to_flux(points, column)
        label = _label(labels[own["sector"][0]], origin, light)
        label += f" {written}" * (has_bands and bool(written))
        unknown = written if band == UNSTATED_BAND else ""
        whole = Sector(origin, label, column.heading, band, unknown, 0.0, points)
        sectors += _by_exposure(whole, light, options.exposure, remarks)
    if remarks.dropped[UNREADABLE] > before[UNREADABLE]:
        remarks.warnings.append(f"rows were dropped for cells such as {origin.unreadable!r}")
    if 2 * (remarks.dropped[flagged] - before[flagged]) > len(records):
        remarks.warnings.append(f"{origin.flag} marks most rows as bad; if it means otherwise, give --columns quality=")
    if light.sector_name.lower() == "oid" and len(sectors) > len({own.passband for own in sectors}):
        remarks.notes.append("its oids are taken as one star's; if they are several, give --columns star=oid")
    return sectors


def _grouped(records: np.ndarray, keys: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(keys, kind="stable")
    return np.split(records[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def _label(cell: str, origin: Origin, light: Light) -> str:
    if cell:
        return f"{light.sector_name} {cell}" if cell.isdecimal() and not light.sector_name.isdecimal() else cell
    return light.sector or origin.stem


def _passband(written: str, origin: Origin, option: str | None, notes: list[str]) -> str:
    """What the file states comes first, then the user's word, then what the file suggests."""
    if stated := passband_named(written):
        if option not in (None, stated):
            notes.append(f"it states the passband {stated}, so --passband {option} does not apply to it")
        return stated
    if option:
        return option
    if written:
        notes.append(f"the passband {written!r} is not known, so it counts as unstated; --passband gives the nearest")
        return UNSTATED_BAND
    by_time = next((name for name, own in MISSIONS.items() if own.time_zero == origin.time_zero), None)
    for band, source in ((passband_in(origin.stem), "the file's name"), (by_time, "the time system")):
        if band:
            notes.append(f"the passband is taken as {band}, from {source}")
            return band
    notes.append("the passband is unstated; give it with --passband")
    return UNSTATED_BAND


def _to_flux(points: np.ndarray, column: FluxColumn) -> None:
    """In place. Magnitudes and fractions become fluxes around 1."""
    scales = FRACTIONS | {"mmag": 1e-3}
    points["value"] *= scales.get(column.unit, 1.0)
    points["err"] *= scales.get(column.error_unit, 1.0)
    if column.is_magnitude:
        points["value"] = 10 ** (-0.4 * (points["value"] - np.median(points["value"])))
        points["err"] *= 0.4 * np.log(10) * points["value"]
    elif column.unit and np.median(points["value"]) < 0.5:
        points["value"] += 1
    elif column.error_unit in FRACTIONS and not column.unit:
        points["err"] *= np.median(points["value"])


def _by_exposure(sector: Sector, light: Light, option: float | None, remarks: Remarks) -> Iterator[Sector]:
    """The `sector` with its exposure, or in parts if it joins short and long ones."""
    points, time = sector.points, sector.points["time"]
    if (stated := (points["exposure"] >= 0) & (points["exposure"] < 1)).any():
        lengths = np.where(stated, points["exposure"], np.median(points["exposure"][stated])).astype(float)
    elif light.exposure and cadence_of(time) < 1.5 * light.exposure:  # or else it was binned, and kept its header
        lengths = np.full(len(time), light.exposure)
    else:
        lengths = _cadences(time) if option is None else np.full(len(time), option * SECOND)
    classes = np.round(np.log2(np.maximum(lengths / _INSTANT, 1)))
    distinct = np.unique(classes)
    for rows in (classes == own for own in distinct):
        exposure = float(np.median(lengths[rows]))
        if 0 < 1.5 * (cadence := cadence_of(time[rows])) < exposure:
            remarks.warnings.append(
                f"exposures of {exposure / SECOND:.0f} s cannot be {cadence / SECOND:.0f} s apart; is their unit right?"
            )
        label = sector.label + f" at {exposure / SECOND:.0f} s" * (len(distinct) > 1)
        yield replace(sector, label=label, exposure=exposure, points=points[rows])


def _cadences(time: np.ndarray) -> np.ndarray:
    """Each point's exposure, by the cadence around it: TESS has changed its own twice."""
    even = [(own[0], cadence) for own in _long_stretches(time) if (cadence := cadence_of(own))]
    if not even:
        return np.full(len(time), cadence_of(time))
    starts, cadences = np.transpose(even)
    return cadences[np.maximum(np.searchsorted(starts, time, side="right") - 1, 0)]


def _long_stretches(time: np.ndarray) -> list[np.ndarray]:
    edges = np.concatenate([[0], np.flatnonzero(np.diff(time) > _BREAK) + 1, [len(time)]])
    long = np.flatnonzero(time[edges[1:] - 1] - time[edges[:-1]] > _FROM_SPACE)
    return [time[edges[n] : edges[n + 1]] for n in long]
