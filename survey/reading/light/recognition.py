"""Tell a light curve from a table of velocities."""

from collections.abc import Mapping

from fit.errors import InputError
from survey.reading.binaries.columns import has_two_stars
from survey.reading.columns import lookup
from survey.reading.headings import stated_unit
from survey.reading.light import fluxes
from survey.reading.light.file_names import suggests_a_curve, suggests_velocities
from survey.reading.light.missions import mission_of
from survey.reading.names import is_velocity_like
from survey.reading.table import RawTable
from survey.reading.units import is_velocity


def is_light_curve(table: RawTable, given: Mapping[str, str], file_name: str) -> bool:
    """Whether `table` is one, by its names, the columns `given` by the user and, if it has no header, its `file_name`.

    A table that also holds velocities is not: its magnitudes merely describe the star. Columns that are given by
    number may be meant for the star's other files, and do not overrule a heading.
    """
    names, found, chosen = table.names, fluxes.headings(table), fluxes.named_by_user(table, given)
    if table.header == "none":
        return chosen is not None and _is_meant(file_name, "rv" in given)
    if chosen is None and not (found and (fluxes.times_in(names) or given.get("time", "") in names)):
        return False
    if found and mission_of(table):
        return True
    own = {*found}
    if chosen is not None and (names[chosen] in (*given.values(), "V") or not is_velocity_like(names[chosen])):
        own.add(chosen)
    own |= {error for n in own for error in fluxes.errors_of(n, names)}
    if "rv" in given and (velocity := lookup(given["rv"], names)) is not None:
        return given["rv"].isdecimal() and velocity in own
    return not (has_two_stars(names) or any(_may_be_velocity(table, n) for n in range(len(names)) if n not in own))


def _may_be_velocity(table: RawTable, position: int) -> bool:
    name, unit = table.names[position], stated_unit(table, position)
    if unit == "mag" or fluxes.is_colour(name):
        return False
    return is_velocity_like(name) or is_velocity(unit) or "veloc" in table.descriptions.get(position, "").lower()


def _is_meant(file_name: str, has_rival: bool) -> bool:
    """Whether the user's flux column is meant for a file without a header. `has_rival`: so may a velocity column be."""
    if suggests_velocities(file_name):
        return False
    if has_rival and not suggests_a_curve(file_name):
        raise InputError(
            "it has no header, and --columns numbers both velocities and light; "
            "add a header, or put 'rv' or 'lc' in the file's name"
        )
    return True
