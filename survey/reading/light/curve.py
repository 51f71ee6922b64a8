"""Put one star's light curves together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit.errors import InputError
from fit.spec.observations import Observations
from fit.spec.photometry import MAX_POINTS, MAX_SECTORS, Photometry, require_whole_flux
from survey.reading.binaries.tables import Remarks
from survey.reading.light.clocks import on_one_clock, zero_beside
from survey.reading.light.repeats import without_repeats
from survey.reading.light.rows import POINT_LIMIT
from survey.reading.light.sectors import Sector, sectors_in
from survey.reading.options import ReadOptions
from survey.reading.origin import Part, listed

_FEWEST = 5  # points in a sector, which has a scale and a noise of its own


class Curve(NamedTuple):
    photometry: Photometry
    flux_columns: dict[str, str]  # the heading that each sector was read from


def light_curve(
    parts: Sequence[Part], velocities: Observations | None, options: ReadOptions, remarks: Remarks
) -> Curve:
    """From one star's raw records in each file (`parts`), to go with its `velocities`. `remarks` are added to.

    Raises InputError if it cannot be fitted.
    """
    titles = listed([origin.title for origin, _ in parts])
    _require_one_star(parts, titles)
    sectors = _usable(_sectors(parts, options, remarks), remarks)
    if not sectors:
        raise InputError(f"{titles}: the light curve has no usable rows")
    zero = on_one_clock(sectors, remarks)
    sectors = without_repeats(sectors, remarks)
    if len(enough := [own for own in sectors if len(own.points) >= _FEWEST]) not in (0, len(sectors)):
        remarks.dropped["sector of too few points"] += _size(sectors) - _size(enough)
        sectors = enough
    remarks.warnings.extend(_doubts(sectors))
    labels, sizes = _distinct_labels(sectors), [len(own.points) for own in sectors]
    time, flux = (np.concatenate([own.points[name] for own in sectors]) for name in ("time", "value"))
    try:
        photometry = Photometry(
            time,
            flux,
            _errors(sectors, remarks.notes),
            np.repeat(labels, sizes),
            passband=np.repeat([own.passband for own in sectors], sizes),
            exposure=np.repeat([own.exposure for own in sectors], sizes),
            time_zero=zero_beside(velocities, time, zero, remarks.notes) if velocities else zero,
        )
        photometry.require_fittable()
    except InputError as error:
        raise InputError(f"{titles}: {error}") from None
    return Curve(photometry, {label: own.column for label, own in zip(labels, sectors, strict=True)})


def _size(sectors: Sequence[Sector]) -> int:
    return sum(len(own.points) for own in sectors)


def _require_one_star(parts: Sequence[Part], titles: str) -> None:
    targets = sorted({origin.light.target for origin, _ in parts if origin.light} - {""})
    catalogues = Counter(target.split()[0] for target in targets)
    if several := [target for target in targets if catalogues[target.split()[0]] > 1]:
        raise InputError(f"{titles} are of several stars ({listed(several)}); give their folder to `rvemu survey`")
    if (rows := sum(len(records) for _, records in parts)) > POINT_LIMIT:
        raise InputError(f"{titles}: {rows:,} rows, and the limit for one star is {MAX_POINTS:,} points")


def _sectors(parts: Sequence[Part], options: ReadOptions, remarks: Remarks) -> list[Sector]:
    """What holds for forty files is said once."""
    sectors: list[Sector] = []
    notes, warnings = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for origin, records in parts:
        if origin.light and (count := len(np.unique(records["sector"]))) > 4 * MAX_SECTORS:
            raise InputError(
                f"{origin.title}: {origin.light.sector_name} gives {count:,} sectors, and the limit for one star is "
                f"{MAX_SECTORS}; ignore that column with --columns sector="
            )
        own = Remarks([*origin.notes], [*origin.warnings], remarks.dropped)
        sectors += (found := sectors_in(origin, records, options, own))
        own.notes.extend(["no usable rows"] * (not found and len(parts) > 1))
        for texts, files in ((own.notes, notes), (own.warnings, warnings)):
            for text in dict.fromkeys(texts):
                files[text.removeprefix(f"{origin.title}: ")].append(origin.title)
    remarks.notes.extend(f"{listed(titles)}: {text}" for text, titles in notes.items())
    remarks.warnings.extend(f"{listed(titles)}: {text}" for text, titles in warnings.items())
    return sectors


def _usable(sectors: list[Sector], remarks: Remarks) -> list[Sector]:
    kept, faults = [], []
    for sector in sectors:
        if len(sector.points) >= _FEWEST and not np.ptp(sector.points["value"]):
            faults.append(f"{sector.origin.title}: {sector.column} is the same in every row of {sector.label}")
            continue
        try:
            require_whole_flux(sector.points["value"], sector.label)
            kept.append(sector)
        except InputError as error:
            advice = "or name its unit in the heading, as in 'flux (ppm)'; give magnitudes as --columns mag=NAME"
            faults.append(f"{sector.origin.title}: {error}, {advice}")
    if faults and not kept:
        raise InputError(faults[0])
    if faults:
        remarks.warnings.extend(f"left out {fault}" for fault in faults)
        remarks.dropped["unusable sector"] += _size(sectors) - _size(kept)
    return kept


def _doubts(sectors: Sequence[Sector]) -> list[str]:
    doubts = [
        f"{own.origin.title}: many points share their time; are the times rounded, or are these several stars, "
        "passbands or cameras? Name such a column with --columns star=, passband= or sector="
        for own in sectors
        if np.count_nonzero(np.diff(own.points["time"]) == 0) > len(own.points) / 5
    ]
    if len(filters := sorted({own.filter for own in sectors} - {""})) > 1:
        doubts.append(f"the passbands {listed(filters)} are not known, and are fitted as one")
    return list(dict.fromkeys(doubts))


def _distinct_labels(sectors: Sequence[Sector]) -> list[str]:
    """Every file has its own scales, so a label that two share is followed by the file's name."""
    counts = Counter(own.label for own in sectors)
    labels = [own.label + f" ({own.origin.title})" * (counts[own.label] > 1) for own in sectors]
    return [label + f" {n + 1}" * (labels.count(label) > 1) for n, label in enumerate(labels)]


def _errors(sectors: Sequence[Sector], notes: list[str]) -> np.ndarray | None:
    """Beside sectors that have errors, one that has none takes its scatter from point to point."""
    lacking = [own for own in sectors if np.isnan(own.points["err"][0])]
    if len(lacking) == len(sectors):
        return None
    for sector in lacking:
        flux = sector.points["value"]
        steps = np.abs(np.diff(flux, prepend=flux[0]))
        scatter = 1.4826 / np.sqrt(2) * np.median(steps) or steps.mean()
        sector.points["err"] = max(scatter, 1e-6 * np.median(flux))
    if lacking:
        notes.append(f"{listed([own.label for own in lacking])}: no errors, so the scatter from point to point is used")
    return np.concatenate([own.points["err"] for own in sectors])
