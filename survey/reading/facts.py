"""The file of `--stars`: what is known of each star."""

import difflib
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np

from fit.errors import InputError
from fit.settings import PLANET_LIMIT, Settings, StarFacts
from fit.spec.prior_groups import PlanetPriors
from fit.spec.priors import Prior
from survey.reading import units, values
from survey.reading.astrometry.units import milliarcseconds, written_unit
from survey.reading.formats import open_table
from survey.reading.headings import stated_time_zero, time_scale
from survey.reading.names import candidates, matching, simplified
from survey.reading.positions import BLANK, has_positions
from survey.reading.table import RawTable, Wanted
from survey.reading.transits import LIKE_A_TRANSIT, Column, transit_columns, transit_priors

_QUANTITIES = {"mass": ("mass", "mstar", "stmass"), "period": ("period", "per"), "tc": ("tc", "t0")}
_TEMPERATURES = {
    "teff1": (*(f"teff{mark}" for mark in ("", "1", "a", "p", "pri", "primary")), "stteff", "tstar"),
    "teff2": tuple(f"teff{mark}" for mark in ("2", "b", "s", "sec", "secondary")),
}
_OF_A_PAIR = {
    "parallax": ("parallax", "plx", "syplx", "plxvalue", "parallaxmas", "plxmas"),
    "total_mass": ("totalmass", "mtot", "mtotal", "masstot", "masstotal", "systemmass", "msys"),
}
# Catalogues hold these whether or not a fit uses them, so a bad one stops nothing. The range of each, and what it is.
_OPTIONAL = dict.fromkeys(_TEMPERATURES, (500.0, 1e6, "a temperature in kelvin"))
_OPTIONAL |= {"parallax": (1e-4, 1e4, "a parallax in mas"), "total_mass": (1e-6, 1e9, "a mass in suns")}
_NAMES = {name: quantity for quantity, names in (_QUANTITIES | _TEMPERATURES | _OF_A_PAIR).items() for name in names}
_NAMES |= {
    spelling: f"{quantity}_err"
    for name, quantity in _NAMES.items()
    for spelling in (
        f"{name}err",
        f"{name}error",
        f"{name}unc",
        f"{name}sigma",
        f"e{name}",
        f"sigma{name}",
        f"err{name}",
    )
}
_NAMES |= {f"{name}{error}mas": "parallax_err" for name in ("parallax", "plx") for error in ("err", "error")}
_SPELT_OUT = ["mass", "mass_err", "period", "period_err", "tc", "tc_err"]
_TRANSIT = ("inclination", "radius")
_EXPECTED = ", ".join(
    ["star", *_SPELT_OUT, *(name + end for name in (*_TRANSIT, *_OPTIONAL) for end in ("", "_err")), "ra", "dec"]
)
_TIME_SYSTEM = re.compile("(?<=^t[c0])[a-z]{0,2}jd(?:tdb|utc)?")  # as in tc_btjd
_ELEMENTS = "p|porb|orbper|period|per|e|ecc|eccen|orbeccen|eccentricity|k|kamp|rvamp|semiamplitude|w|omega|orblper"
_EPOCHS = "tc|t0|tp|tperi|orbtper|tconj|tmid|tranmid|epoch"
_OTHER_SETTINGS = "m|ms|msun|mass|(?:star|stellar|host)mass|jit|jitter|offset|gamma|dvdt|nplanets|prot|gp.*|teff\\d?"
_KEYS = [simplified(item.name) for item in fields(Settings) if item.name != "star"]
_SETTINGS = "|".join([_ELEMENTS, _EPOCHS, _OTHER_SETTINGS, *_KEYS])
_LIKE_A_SETTING = f"(?:pl|st|e|sigma|min|max)?(?:{_SETTINGS})(?:err\\d?|error|unc|sigma|min|max|lo|hi|prior|deg|days)?"

logger = logging.getLogger(__name__)


def read_facts(path: str | os.PathLike[str]) -> dict[str, StarFacts]:
    """Each star's mass, parallax, temperatures and known planets, from the table at `path`, which has one planet a row.

    A value without an error is fixed.
    """
    path = Path(path).expanduser()
    rows: dict[str, list[dict[str, float]]] = {}
    try:
        with open_table(path, Wanted(_recognise, lambda names: _recognise(names) > 1, numbers_in_a_row=1)) as table:
            star_column, columns = _columns(table.names)
            transit = transit_columns(table) if "period" in columns else {}
            scales = {role: _scale(table, role, n) for role, n in columns.items()}
            scales |= _parallax_scales(table, columns)
            scales |= {role: column.scale or 1.0 for role, column in transit.items()}
            columns |= {role: column.position for role, column in transit.items()}
            for star, row in _rows(table, star_column, columns, scales):
                rows.setdefault(star, []).append(row)
        like = f"{_LIKE_A_SETTING}|{LIKE_A_TRANSIT}" + "|e?radius.*" * ("radius" in columns)
        if unused := [n for n in matching(like, table.names) if n not in columns.values()]:
            logger.warning(
                "%s: not used: %s. Only the columns %s are read; other priors and settings go in --config",
                *(path.name, ", ".join(table.names[n] for n in unused), _EXPECTED),
            )
        time_zero = stated_time_zero(table, columns["tc"]) if "tc" in columns else None
        return {star: _facts(star, own, time_zero, transit) for star, own in rows.items()}
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _role(name: str) -> str | None:
    return _NAMES.get(_TIME_SYSTEM.sub("", simplified(name)))


def _recognise(names: Sequence[str]) -> int:
    return len(set(map(_role, names)) - {None}) + bool(candidates("star", names)) + has_positions(names)


def _columns(names: list[str]) -> tuple[int, dict[str, int]]:
    stars = candidates("star", names)
    columns: dict[str, int] = {}
    for n, name in enumerate(names):
        if role := _role(name):
            if columns.setdefault(role, n) != n and role.startswith(tuple(_OF_A_PAIR)):
                logger.warning("%s is read as the %s, and %s is not used", names[columns[role]], role, name)
            elif columns[role] != n:
                raise InputError(f"{names[columns[role]]} and {name} could each be the {role}")
        elif close := difflib.get_close_matches(name.lower(), _SPELT_OUT, n=1, cutoff=0.8):
            raise InputError(f"unknown column {name!r}; did you mean {close[0]!r}?")
    if len(stars) != 1 or not (columns or has_positions(names)):
        raise InputError(f"expected a header with the columns {_EXPECTED}, or some of them; found {', '.join(names)}")
    return stars[0], columns


def _scale(table: RawTable, role: str, position: int) -> float:
    """To days, or to solar masses. Temperatures are in kelvin."""
    if role.startswith(("teff", "parallax")):
        return 1.0
    if role.startswith("total_mass"):
        return _suns(written_unit(table, position))
    if not role.startswith("mass"):
        return time_scale(table, position)
    if re.search(r"[\[(].*(?:jup|earth|⊕|m_?[je]\b)", table.names[position], re.IGNORECASE):
        raise InputError(f"{table.names[position]} seems to be a planet's; mass is the star's, in solar masses")
    return units.convert(table.units[position], "solMass", role) if position in table.units else 1.0


def _suns(unit: str) -> float:
    """How many solar masses a total mass's `unit` is. An unknown one makes every value a bad one."""
    if not unit or re.search("sun|sol|⊙|☉", unit.lower()):
        return 1.0
    with suppress(InputError):
        return units.convert(unit, "solMass", "mass")
    return np.inf


def _parallax_scales(table: RawTable, columns: dict[str, int]) -> dict[str, float]:
    """To mas. The error shares the unit of the parallax, unless it has its own."""
    scales, unit = {}, "mas"
    for role in filter(columns.__contains__, ("parallax", "parallax_err")):
        unit = written_unit(table, columns[role]) or unit
        scales[role] = milliarcseconds(unit) or np.inf
    return scales


def _rows(
    table: RawTable, star_column: int, columns: dict[str, int], scales: dict[str, float]
) -> Iterator[tuple[str, dict[str, float]]]:
    for chunk in table.chunks:
        stars, codes = values.labels(chunk(star_column))
        cells = [chunk(n) for n in columns.values()]
        numbers = values.numbers(cells)
        for n, code in enumerate(codes):
            row = {}
            for role, column, text in zip(columns, numbers, cells, strict=True):
                if np.isinf(column[n]) or (np.isnan(column[n]) and not BLANK.fullmatch(str(text[n]).strip())):
                    if not role.startswith(tuple(_OPTIONAL)):
                        raise InputError(f"{stars[code]}: {role} is {text[n]!r}, which is not a number")
                    row[role] = np.inf
                elif not np.isnan(column[n]):
                    row[role] = float(column[n]) * scales[role]
            if row.get("parallax", 1) <= 0:  # as Gaia measures for a distant star
                del row["parallax"]
            if row and not stars[code]:
                raise InputError("a row has values but no star")
            if stars[code]:
                yield stars[code], row


def _facts(star: str, rows: list[dict[str, float]], time_zero: float | None, transit: dict[str, Column]) -> StarFacts:
    try:
        for row in rows:
            for quantity in (*_QUANTITIES, *_TRANSIT):
                if (error := row.get(f"{quantity}_err")) is not None and (quantity not in row or error < 0):
                    raise InputError(f"{quantity}_err needs a {quantity}, and cannot be negative")
            if "tc" in row and "period" not in row:
                raise InputError("tc needs a period")
            if ("inclination" in row and "period" not in row) or (
                "radius" in row and "inclination" not in row and "period" in row
            ):
                logger.warning(
                    "%s: a row is not used for a mass or density, which need a period and an inclination", star
                )
        masses = {row["mass"] for row in rows if "mass" in row}
        errors = {row["mass_err"] for row in rows if "mass_err" in row}
        if len(masses) > 1 or len(errors) > 1:
            raise InputError("its rows give different masses")
        known = sorted((row for row in rows if "period" in row), key=lambda row: row["period"])
        if len({row["period"] for row in known}) < len(known):
            raise InputError("two rows give the same period")
        if len(known) > PLANET_LIMIT:
            raise InputError(f"{len(known)} planets, and the limit is {PLANET_LIMIT}")
        if known and known[0]["period"] <= 0:
            raise InputError("period must be positive")
        planets = tuple(
            PlanetPriors(period=_prior(row, "period"), tc=_prior(row, "tc"), **measured)
            for row, measured in zip(known, transit_priors(known, transit), strict=True)
        )
        return StarFacts(next(iter(masses), None), next(iter(errors), 0.0), planets, time_zero, **_optional(star, rows))
    except InputError as error:
        raise InputError(f"{star}: {error}") from None


def _optional(star: str, rows: list[dict[str, float]]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, (low, high, meaning) in _OPTIONAL.items():
        given, errors = ({row[key] for row in rows if key in row} for key in (name, f"{name}_err"))
        if not given:
            continue
        value, error = min(given), max(errors, default=0.0)
        if len(given) > 1:
            logger.warning("%s: %s is not used, as its rows give different ones", star, name)
        elif not (low <= value <= high and 0 <= error < (high if name == "parallax" else value)):
            logger.warning("%s: %s is not used, as it or its error is not %s", star, name, meaning)
        else:
            found |= {name: value, f"{name}_error": error}
    return found


def _prior(row: dict[str, float], quantity: str) -> Prior | None:
    if quantity not in row:
        return None
    if sd := row.get(f"{quantity}_err"):
        return Prior.of("normal", mean=row[quantity], sd=sd)
    return Prior.of("fixed", value=row[quantity])
