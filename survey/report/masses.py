"""How to get the masses that a star's fit lacks."""

import csv
import io
from typing import Any, NamedTuple

from fit import StarFit
from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY, orbit_kinds
from survey.report.commands import Command, Commands
from survey.summaries.quantities import known

TABLE = "masses.csv"


class MassAdvice(NamedTuple):
    words: str
    command: Command | None = None
    table: str = ""  # the lines of `TABLE`


def mass_advice(fit: StarFit, commands: Commands) -> MassAdvice | None:
    """None if it has them, or has nothing to weigh."""
    tables: dict[str, list[dict[str, Any]]] = fit.tables
    rows, kinds = tables.get("planets", []), orbit_kinds(tables)
    if fit.eclipsing and "k2" not in fit.draws:
        return MassAdvice("Masses and radii need both stars' velocities. Put them in the star's folder, and fit again.")
    if (rows or fit.eclipsing) and fit.summary.get("n_obs") and fit.summary["rv_unit"] == UNSTATED:
        words = "Masses need the velocities' unit, which the file does not state. Put m/s or km/s for UNIT."
        return MassAdvice(words, commands.reread("--rv-unit", "UNIT"))
    if fit.summary.get("astrometry") == "imaged" and not fit.summary["n_obs"]:
        return MassAdvice("Images weigh the two bodies together. The companion's own mass needs the star's velocities.")
    unweighed = [not (known(row.get("msini_mjup")) or known(row.get("mass_mjup"))) for row in rows]
    if any(lacking and kind != BINARY for lacking, kind in zip(unweighed, kinds, strict=True)):
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows([("star", "mass"), (fit.name, "MASS")])
        words = (
            f"A companion's mass needs the star's. Save these lines as {TABLE}, with MASS in suns, and fit again. "
            f"For a whole survey, give each star a row and add --stars {TABLE} to its command."
        )
        return MassAdvice(words, commands.refit("--stars", TABLE), table.getvalue().rstrip("\n"))
    if BINARY in kinds and not known(rows[0].get("incl_deg")):
        return MassAdvice("These masses are lower limits. True ones need the inclination, as from a light curve.")
    return None
