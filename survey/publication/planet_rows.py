"""The rows of planets.csv, with what a published table must add from their stars."""

from typing import TYPE_CHECKING

from fit import InputError
from fit.summary.flags import Flag
from fit.summary.kinds import orbit_kinds
from survey.store.run import Run

if TYPE_CHECKING:
    import pandas as pd

_OF_THE_STAR = ["time_system", "parallax", "parallax_lo", "parallax_hi"]
_TEXT = ["flags", "star_flags", "conditional", "rv_unit", "eccentricity_verdict", "time_system", "kind"]
_MEANINGS = {flag.code: flag.meaning.partition(". ")[0].removesuffix(".") + "." for flag in Flag}


def planet_rows(run: Run, planets: "pd.DataFrame | None") -> "pd.DataFrame":
    """`planets`, or else all. `star_flags` are those of the star that concern no one orbit. Missing text is empty."""
    keys = ["star", "planet"]
    if planets is not None and (absent := [key for key in keys if key not in planets]):
        raise InputError(f"the planets must be rows of run.planets, but they have no column {absent[0]!r}")
    wanted = (run.planets if planets is None else planets)[keys]
    if wanted.empty:
        raise InputError(f"there is no planet to make a table of, from {run.folder}")
    known = set(zip(run.planets["star"], run.planets["planet"], strict=True))
    for star, planet in wanted.itertuples(index=False):
        if (star, planet) not in known:
            raise InputError(f"{run.folder} has no planet {planet} of a star {star!r}")

    claimed = {(star, code) for star, cell in _flag_cells(run.planets) for code in codes(cell)}
    unclaimed = [[code for code in codes(cell) if (star, code) not in claimed] for star, cell in _flag_cells(run.stars)]
    stars = run.stars[["star", *_OF_THE_STAR]].assign(star_flags=[";".join(each) for each in unclaimed])
    rows = wanted.merge(run.planets, how="left", on=keys).merge(stars, how="left", on="star")
    rows[_TEXT] = rows[_TEXT].astype(object).where(rows[_TEXT].notna(), "")
    for index in rows.index[rows["kind"] == ""]:  # release 0.1.0 did not store it
        (rows.loc[index, "kind"],) = orbit_kinds({"planets": [rows.loc[index].dropna().to_dict()]})
    return rows


def codes(cell: object) -> list[str]:
    return cell.split(";") if isinstance(cell, str) and cell else []


def flag_in_print(code: str) -> str:
    """What it means, without the advice that is for whoever runs the fit."""
    return _MEANINGS.get(code, f"Flagged {code}.")


def _flag_cells(table: "pd.DataFrame") -> "zip[tuple[str, object]]":
    return zip(table["star"], table["flags"], strict=True)
