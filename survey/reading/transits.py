"""The columns of `--stars` that give a transiting planet's inclination and radius."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fit.errors import InputError
from fit.spec.priors import Prior
from fit.summary.masses import R_EARTH
from survey.reading.names import simplified
from survey.reading.table import RawTable

_JUPITER = 7.1492e7 / R_EARTH  # equatorial
_LARGEST_RADIUS = 10 * _JUPITER
_QUANTITIES = {
    "inclination": "inclination|incl?|plorbincl|i(?=deg|errdeg)",
    "radius": "(?:planet|pl)rad(?:ius)?|r(?:adius)?planet|radius|rp",
}
_SCALES = {
    "inclination": {"°|deg(?:rees?)?": 1.0, "rad(?:ians?)?": 180 / math.pi},
    "radius": {
        "r?(?:e|earth|⊕|geo)|earthrad(?:ius|ii)?|earths": 1.0,
        "r?(?:j|jup|jupiter)|jup(?:iter)?rad(?:ius|ii)?": _JUPITER,
        "km": 1e3 / R_EARTH,
    },
}
_OF_A_STAR = re.compile("sun|sol|☉|⊙|mag", re.IGNORECASE)
_ERROR = "err|error|unc|sigma"
LIKE_A_TRANSIT = r"(?:e|pl)?(?:orb)?inc.*|(?:planet|pl)rad.*"

logger = logging.getLogger(__name__)


class Column(NamedTuple):
    position: int
    scale: float | None  # to degrees or Earth radii; None if it states no unit
    plain: bool  # whether its name could as well be that of a star's radius


def transit_columns(table: RawTable) -> dict[str, Column]:
    """By role: inclination, radius and their _err. Without an inclination, a radius is not read."""
    inclination = _columns_of(table, "inclination")
    return inclination | _columns_of(table, "radius") if inclination else {}


def _columns_of(table: RawTable, quantity: str) -> dict[str, Column]:
    units, found = "|".join(_SCALES[quantity]), list[tuple[str, Column]]()
    pattern = f"(e|{_ERROR})?({_QUANTITIES[quantity]})({units})??({_ERROR})?({units})?"
    for n, name in enumerate(table.names):
        stated = table.units.get(n) or "".join(re.findall(r"[\[(](.*?)[\])]", name))
        bare = simplified(name)
        bare = f"{bare}deg" if bare in ("i", "ierr", "ei") and "deg" in stated else bare
        if (match := re.fullmatch(pattern, bare)) and not _OF_A_STAR.search(stated):
            scale = _scale(quantity, stated or match[3] or match[5], name)
            role = quantity + "_err" * bool(match[1] or match[4])
            found.append((role, Column(n, scale, scale is None and match[2] in ("radius", "rp"))))
    if any(role == quantity and not column.plain for role, column in found):
        beside = any(role == quantity and column.plain for role, column in found)
        found = [(role, column) for role, column in found if not (column.plain and beside)]
    columns: dict[str, Column] = {}
    for role, column in found:
        if columns.setdefault(role, column) != column:
            first, second = (table.names[each.position] for each in (columns[role], column))
            raise InputError(f"{first} and {second} could each be the {role}")
    if (value := columns.get(quantity)) is None:
        return {}
    if value.plain:
        heading = table.names[value.position]
        logger.warning("%s is taken as the planet's, in Earth radii; head it 'radius (Rearth)' to say so", heading)
    return {role: column._replace(scale=column.scale or value.scale) for role, column in columns.items()}


def _scale(quantity: str, unit: str | None, heading: str) -> float | None:
    if not unit:
        return None
    spelt = re.sub(r"[\s_{}$\\]", "", unit.lower()).replace("oplus", "⊕")
    for pattern, scale in _SCALES[quantity].items():
        if re.fullmatch(pattern, spelt):
            return scale
    choices = "deg or rad" if quantity == "inclination" else "Rearth, Rjup or km"
    raise InputError(f"the unit of {heading} is not known; use {choices}")


def transit_priors(planets: Sequence[Mapping[str, float]], columns: Mapping[str, Column]) -> list[dict[str, Prior]]:
    """For each of one star's `planets`, which are rows of these `columns`: its keywords of `PlanetPriors`."""
    radii = [row["radius"] for row in planets if "radius" in row]
    if len(radii) > 1 and len(set(radii)) == 1 and columns["radius"].plain:
        raise InputError("its planets all have one radius, which may be the star's; head a planet's 'radius (Rearth)'")
    return [_priors(row, columns) for row in planets]


def _priors(row: Mapping[str, float], columns: Mapping[str, Column]) -> dict[str, Prior]:
    if (inclination := row.get("inclination")) is None:
        return {}
    if not 0 < inclination < 180:
        raise InputError(f"inclination must be between 0 and 180 degrees, not {inclination:g}")
    if inclination < math.pi and columns["inclination"].scale is None:
        raise InputError(f"an inclination of {inclination:g} may be in radians; put (deg) or (rad) in the heading")
    priors = {"incl_deg": _measured(inclination, row.get("inclination_err"))}
    if (radius := row.get("radius")) is not None:
        if not 0 < radius < _LARGEST_RADIUS:
            raise InputError(f"a radius of {radius:g} Earths is no planet's")
        priors["radius_rearth"] = _measured(radius, row.get("radius_err"))
    return priors


def _measured(value: float, error: float | None) -> Prior:
    return Prior.of("normal", mean=value, sd=error, low=0) if error else Prior.of("fixed", value=value)
