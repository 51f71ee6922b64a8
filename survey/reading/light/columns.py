"""Decide which column of a light curve is which."""

from collections.abc import Mapping
from typing import NamedTuple

from fit.errors import InputError
from survey.reading import values
from survey.reading.columns import are_equal, lookup, position_of
from survey.reading.light import fluxes
from survey.reading.light.fluxes import Heading
from survey.reading.names import ERR, SECTION, candidates, matching, simplified
from survey.reading.table import Chunk, OtherDataError, RawTable

# For each role, patterns from the most telling to the least.
_PATTERNS = {
    "sector": (
        "(?:tess|kepler|k2)?(?:sector|quarter|campaign)(?:id|no|number)?",
        "cam|camera|oid|dataset",  # ZTF has an oid for each field and filter
        "(?:instrument|instr|inst|telescope|tel|observatory|observer|site)(?:name|id|code)?",
        SECTION,
    ),
    "passband": ("(?:phot)?(?:passband|bandpass|band|filter|filt|flt)(?:code|name|id)?",),
    "exposure": ("(?:exp|exposure|int|integration)(?:time)?(?:s|sec|seconds)?|texp|itime",),
    # Gaia's rejected_by_variability marks outliers, as the points in a narrow eclipse are.
    "quality": ("(?:sap)?quality(?:flags?)?|qual|qflag|catflags|rejectedbyphotometry", "flags?|bad"),
    "limit": ("(?:is)?upperlimit|islimit|limitflag",),
}
_ANY_ERROR = f"(?:flux|mag|magnitude|f|m)?{ERR}|{ERR}(?:flux|mag)|1sigma|uncertainties"


class Series(NamedTuple):
    """A column of fluxes or magnitudes. A table may have one for each passband."""

    value: int
    error: int | None
    is_magnitude: bool
    passband: str


def find_labels(table: RawTable, given: Mapping[str, str]) -> dict[str, int]:
    """The position in `table` of the time, and of any star, sector, passband, exposure, quality or limit."""
    usual = {role: _first_match(patterns, table) for role, patterns in _PATTERNS.items()}
    usual |= {"star": candidates("star", table.names), "time": fluxes.times_in(table.names)}
    if table.header == "none":
        usual["time"] = [0]
    # Gaia's DR3 files give each band its own times.
    usual["time"] = matching("gtransittime", table.names) or usual["time"]
    found = {}
    for role, positions in usual.items():
        if (position := _given(role, table, given)) is not None:
            found[role] = position
        elif positions and given.get(role) != "":
            found[role] = positions[0]
    if "time" not in found:
        raise InputError(f"found no time column among {', '.join(table.names)}; name it with --columns time=NAME")
    chosen = {position for role, position in found.items() if _given(role, table, given) is not None}
    return {role: n for role, n in found.items() if n not in chosen or _given(role, table, given) == n}


def find_series(table: RawTable, sample: Chunk, given: Mapping[str, str], labels: Mapping[str, int]) -> list[Series]:
    """The fluxes or magnitudes of `table`, whose first chunk is `sample` and whose `labels` are known."""
    names, found = table.names, fluxes.headings(table)
    if (chosen := fluxes.named_by_user(table, given)) is not None:
        heading = found.get(chosen) or fluxes.parse(names[chosen], "mag") or Heading(False, 0, "")
        found = {chosen: heading._replace(is_magnitude="mag" in given)}
    else:
        if name := given.get("flux") or given.get("mag"):
            position_of(name, names)  # or a slip would quietly leave the default in place
        found = _best(found, table, sample, "passband" in labels)
    if labels["time"] in found:
        raise InputError(f"column {names[labels['time']]} cannot be both time and flux; give --columns time=NAME too")
    series = []
    for n, heading in found.items():
        errors = [own for own in _errors(n, table, given, len(found) == 1) if own not in (*found, *labels.values())]
        series.append(Series(n, next(iter(errors), None), heading.is_magnitude, heading.passband))
    return series


def numbers_its_rows(table: RawTable, sample: Chunk, star: int) -> bool:
    """Whether the `star` column of `table` names frames, by its first chunk, `sample`. A catalogue is refused."""
    cells = sample(star)
    if len(cells) < 2 or len(values.labels(cells)[0]) < len(cells):
        return False
    if simplified(table.names[star]) in ("id", "name"):
        return True
    raise OtherDataError("it seems to be a catalogue, as it has one row for each star")


def _first_match(patterns: tuple[str, ...], table: RawTable) -> list[int]:
    return next(filter(None, (matching(pattern, table.names) for pattern in patterns)), [])


def _given(role: str, table: RawTable, given: Mapping[str, str]) -> int | None:
    """The roles that velocities have too may be meant for those. They count where the table bears them out."""
    if not (name := given.get(role)):
        return None
    if role in ("sector", "passband", "exposure", "flux_err"):
        return position_of(name, table.names)
    if name.isdecimal() and fluxes.named_by_user(table, given) is None:
        return None
    return lookup(name, table.names)


def _best(found: dict[int, Heading], table: RawTable, sample: Chunk, has_band_column: bool) -> dict[int, Heading]:
    """The least treated flux, or else magnitude; or one of these for each passband."""
    names = table.names
    plain, sap, pdc = (matching(name, names) for name in ("flux", "sapflux", "pdcsapflux"))
    # lightkurve's flux is a copy of PDCSAP, until its user has worked on it.
    if plain and sap and pdc and are_equal([plain[0], pdc[0]], sample):
        del found[plain[0]]
    # Beside a plain flux, Tmag is the star's in a catalogue.
    if has_band_column or not all(own.passband for own in found.values()):
        found = {n: own for n, own in found.items() if not own.passband} or found
    if matching("gtransittime", names):
        found = {n: own for n, own in found.items() if own.passband == "Gaia_G"} or found
    best: dict[str, int] = {}
    for n in sorted(found, key=found.__getitem__):
        if found[first := best.setdefault(found[n].passband, n)] == found[n] and first != n:
            role = "mag" if found[n].is_magnitude else "flux"
            raise InputError(f"{names[first]} and {names[n]} could each be meant; choose with --columns {role}=NAME")
    return {n: found[n] for n in best.values()}


def _errors(position: int, table: RawTable, given: Mapping[str, str], is_alone: bool) -> list[int]:
    if given.get("flux_err") == "":
        return []
    for role in ("flux_err", "err") if is_alone else ():
        if (chosen := _given(role, table, given)) is not None:
            return [chosen]
    if table.header == "none":
        return [2] if position == 1 and len(table.names) > 2 else []
    own = fluxes.errors_of(position, table.names)
    # A bare error among several fluxes or magnitudes is that of the one before it.
    rivals = fluxes.headings(table).keys() - {position, *own}
    return own + [n for n in matching(_ANY_ERROR, table.names) if not rivals or n == position + 1]
