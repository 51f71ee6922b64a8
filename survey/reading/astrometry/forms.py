"""Tell a table of positions from any other, and whose conventions it follows."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import MJD
from survey.reading import values
from survey.reading.astrometry.columns import OFFSETS, POLAR, SCAN, find_roles, may_be_coordinates, named
from survey.reading.astrometry.units import Convention, milliarcseconds, written_unit
from survey.reading.headings import stated_unit
from survey.reading.names import is_velocity_like
from survey.reading.table import NotVelocitiesError, RawTable
from survey.reading.units import is_velocity

GAIA = Convention("Gaia's tables", "mas")
ORBITIZE = Convention("orbitize!'s tables", "mas", "deg", MJD)
OCTOFITTER = Convention("Octofitter's tables", "mas", "rad", MJD)
ORVARA = Convention("orvara's tables", "arcsec", "deg")

_ESA_COLUMNS = [
    *("transit_id", "ccd_id", "obs_time_tcb", "centroid_pos_al", "centroid_pos_error_al"),
    *("parallax_factor_al", "scan_pos_angle", "outlier_flag"),
]
# Of each of those, the least and the greatest that it can be.
_ESA_RANGES = [(1e15, 1e18), (0, 11), (2_456_800, 2_460_800), (-1e6, 1e6), (0, 1e3), (-1.1, 1.1), (-360, 360), (0, 1)]
_STILL = 0.01  # degrees: a star's coordinates change by less


class Form(NamedTuple):
    """How a table holds positions."""

    roles: dict[str, list[int]]  # the columns that suit each
    measures: list[tuple[str, ...]]  # SCAN; or OFFSETS, POLAR or both
    convention: Convention

    @property
    def kind(self) -> str:
        return "gaia" if SCAN in self.measures else "relative"


def measures_in(names: Sequence[str]) -> list[tuple[str, ...]]:
    """The ways of giving a position for which all columns are among `names`."""
    roles = find_roles(names)
    return [measure for measure in (SCAN, OFFSETS, POLAR) if roles.keys() >= {*measure}]


def telling_columns(names: Sequence[str]) -> int:
    """How many of a line's `names` show it to be a header of positions."""
    return 1 + 4 * len(measures) if (measures := measures_in(names)) else 0


def find_form(table: RawTable, given: Mapping[str, str]) -> Form | None:
    """That of `table`, if it holds positions. `given` has the columns that the user named.

    Only orbitize!'s tables hold velocities too. In any other that has them, a separation merely describes the star.
    """
    if table.header == "none" and _is_esa_release(table):
        table.names[:] = _ESA_COLUMNS
    if not (measures := measures_in(table.names)):
        return None
    roles = find_roles(table.names)
    if SCAN in measures:
        convention = GAIA
    elif bodies := _numbered_bodies(table):
        convention, roles = ORBITIZE, roles | {"companion": bodies}
    else:
        convention = _convention_of_images(table.names, roles)
    if convention is not ORBITIZE and (_has_velocities(table) or given.get("rv") in table.names):
        return None
    if OFFSETS in measures and _are_coordinates(table, roles, convention):
        measures.remove(OFFSETS)
    return Form(roles, measures, convention) if measures else None


def refuse_unfit_comment(table: RawTable) -> None:
    """Raise NotVelocitiesError if `table` has no header, but a comment names columns of positions.

    Its first three columns would pass for velocities.
    """
    for line in table.preamble.splitlines() if table.header == "none" else ():
        words = re.findall(r"[^\s,;#]+", line)
        is_no_prose = len(words) <= len(table.names) + 2 and find_roles(words).keys() & {"angle", "scan_angle", "ra"}
        if (is_no_prose or measures_in(words)) and not any(map(is_velocity_like, words)):
            raise NotVelocitiesError(
                f"a comment names columns of positions ({' '.join(words)}), but is no header of its "
                f"{len(table.names)} columns; give each one name, as in 'date sep sep_err pa pa_err'"
            )


def refuse_unsettled(table: RawTable) -> None:
    """Raise NotVelocitiesError, with the cause, if `table` has no `Form` and yet seems to be meant as positions."""
    roles = find_roles(table.names)
    if not roles or _has_velocities(table):
        return
    for measure in (SCAN, POLAR, OFFSETS):
        if measure[0] in roles and (lacking := [role for role in measure if role not in roles]):
            raise NotVelocitiesError(
                f"it seems to hold positions, but has no column {' or '.join(lacking)}; "
                f"the columns are {', '.join(table.names)}"
            )
    ra, dec = (table.names[roles[role][0]] for role in OFFSETS[:2])
    raise NotVelocitiesError(
        f"{ra} and {dec} seem to be coordinates; if they are a companion's offsets from its star, "
        "put their unit in the headings, as in 'ra (mas)'"
    )


def _has_velocities(table: RawTable) -> bool:
    return any(is_velocity_like(name) or is_velocity(stated_unit(table, n)) for n, name in enumerate(table.names))


def _is_esa_release(table: RawTable) -> bool:
    """ESA gave out the positions of Gaia BH3 without a header."""
    if len(table.names) != len(_ESA_COLUMNS):
        return False
    with suppress(InputError):
        columns = values.numbers([table.peek()(n)[:100] for n in range(len(_ESA_COLUMNS))])
        within = [(own >= low) & (own <= high) for own, (low, high) in zip(columns, _ESA_RANGES, strict=True)]
        return bool(2 * np.all(within, axis=0).sum() > len(columns[0]))
    return False


def _numbered_bodies(table: RawTable) -> list[int]:
    """orbitize!'s column `object`, which has 0 for the star and 1, 2... for its companions."""
    if not named("epoch", table.names) or not named("sep|raoff", table.names):
        return []
    numbers = re.compile(r"\d?(?:[.,]0*)?|object").fullmatch
    return [n for n in named("object", table.names) if all(map(numbers, values.labels(table.peek()(n))[0]))]


def _convention_of_images(names: Sequence[str], roles: dict[str, list[int]]) -> Convention:
    errors = {names[n].strip() for role in (*OFFSETS[2:], *POLAR[2:]) for n in roles.get(role, ())}
    if named("epoch", names) and errors <= {"σ_ra", "σ_dec", "σ_sep", "σ_pa"}:
        return OCTOFITTER
    if "separation" in roles and (named("planetid", names) or {*map(str.lower, errors)} == {"err_sep", "err_pa"}):
        return ORVARA
    return Convention()


def _are_coordinates(table: RawTable, roles: dict[str, list[int]], convention: Convention) -> bool:
    ra, dec = (roles[role][0] for role in OFFSETS[:2])
    if not may_be_coordinates(table.names[ra]):
        return False
    if unit := written_unit(table, ra):
        return milliarcseconds(unit) is None
    if convention is not OCTOFITTER:
        return True
    east, north = (own[np.isfinite(own)] for own in values.numbers([table.peek()(ra), table.peek()(dec)]))
    return min(len(east), len(north)) > 1 and bool(max(np.ptp(east), np.ptp(north)) < _STILL)
