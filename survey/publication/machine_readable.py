"""A survey's planets as a machine-readable table, in the format of the CDS and of the AAS journals."""

import io
import textwrap
from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY
from fit.summary.masses import EARTHS_A_JUPITER
from survey.parameters.conditions import stated_conditions
from survey.parameters.numbers import last_place
from survey.publication.letters import distinct_names, in_ascii
from survey.publication.planet_rows import codes, flag_in_print, planet_rows
from survey.store.run import Run

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 2000  # astropy holds every cell as a string, several times over
_WIDEST_FIXED = 22  # letters. A wider column has exponents
_RULE = "-" * 80
# By the column of planets.csv: the label, the unit and the explanation. No line of these may start with a number.
_QUANTITIES = {
    "period": ("Per", "d", "Orbital period"),
    "mode_weight": ("PPer", "", "Probability of this period"),
    "k": ("K", "m/s", "Velocity semi-amplitude"),
    "k_limit": ("Kmax", "m/s", "Upper limit on K (2)"),
    "k_unstated": ("Kin", "", "Semi-amplitude in the input's unit, if that was not stated"),
    "k_unstated_limit": ("Kinmax", "", "Upper limit on Kin (2)"),
    "e": ("ecc", "", "Eccentricity; 0 if a circular orbit is the more probable"),
    "p_eccentric": ("Pecc", "", "Probability that the eccentricity is not 0"),
    "omega_star_deg": ("omega", "deg", "Argument of periastron of the star"),
    "tp": ("Tp", "d", "Time of periastron, in TimeSys"),
    "tc": ("Tc", "d", "Time of inferior conjunction, in TimeSys"),
    "a0_mas": ("a0", "mas", "Semi-major axis of the photocentre, or of an imaged companion about its star"),
    "incl_deg": ("incl", "deg", "Inclination; as given, if there is no Node"),
    "node_deg": ("Node", "deg", "Position angle of the ascending node"),
    "p_node": ("PNode", "", "Probability of this node; otherwise Node and omega are half a turn more"),
    "parallax": ("Plx", "mas", "Parallax"),
    "mass_function_msun": ("fM", "solMass", "Mass function"),
    "astrometric_mass_function_msun": ("fMast", "solMass", "Astrometric mass function"),
    "msini_mjup": ("Msini", "jovMass", "Minimum mass"),
    "msini_limit_mjup": ("Msinimax", "jovMass", "Upper limit on Msini (2)"),
    "mass_mjup": ("Mass", "jovMass", "True mass"),
    "mass_limit_mjup": ("Massmax", "jovMass", "Upper limit on Mass (2)"),
    "total_mass_msun": ("Mtot", "solMass", "Mass of the star and the companion together"),
    "radius_rearth": ("Rad", "Rgeo", "Radius, as given"),
    "density_gcm3": ("rho", "g/cm3", "Density"),
    "density_limit_gcm3": ("rhomax", "g/cm3", "Upper limit on rho (2)"),
    "a_au": ("a", "AU", "Semi-major axis"),
    "photocentre_share": ("Share", "", "Size of the photocentre's orbit over the star's"),
}
_SAME_QUANTITY = {"mass_msun": "Mass", "mass_mearth": "Mass", "msini_mearth": "Msini", "mass_limit_mearth": "Massmax"}
_NOTES = (
    "Values are posterior medians in the leading period mode. The errors reach to the 16th and 84th percentiles. "
    "A star's orbits are numbered by period. Kind is planet; companion, if over 13 Jupiter masses; imaged, if its own "
    "mass is not known; or binary, for the orbit of a double-lined binary, whose K is that of star 1.",
    "At 95%, for a known planet that these data do not detect; or, with no limit on K, for an orbit that the "
    "positions do not show.",
    "Reasons for care, separated by semicolons.",
)


class _Column(NamedTuple):
    label: str
    unit: str
    explanation: str
    values: np.ndarray
    missing: np.ndarray
    format: str

    def telling_rows(self) -> list[np.intp]:
        """One that has a word, or those of the least and the greatest number."""
        if self.values.dtype == object:
            return [self.missing.argmin()]
        return [np.nanargmin(self.values), np.nanargmax(self.values)]


def mrt_planet_table(run: Run, planets: "pd.DataFrame | None" = None) -> str:
    """One row for each orbit, as a machine-readable table. A column that would be empty is left out.

    Args:
        run: From `open_run` or `fit_survey`.
        planets: Some rows of `run.planets`, in the order wanted. By default, all.
    """
    rows = planet_rows(run, planets)
    columns = [column for column in _columns(rows) if not column.missing.all()]
    # Astropy takes each column's range and width from the rows that it is given, so every part starts with these.
    telling = np.unique([row for column in columns for row in column.telling_rows()])
    header, _ = _written(columns, telling)
    flags = sorted({code for name in ("flags", "star_flags") for cell in set(rows[name]) for code in codes(cell)})
    header = header.replace("Table:", f"Table: Orbits fitted by rvemu {version('rvemu')}", 1)
    parts = [header.replace("table.dat", "planets.mrt", 1).replace("Notes:", "\n".join(_note_lines(flags)), 1)]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        _, lines = _written(columns, np.r_[telling, start : min(start + _ROWS_AT_ONCE, len(rows))])
        parts += [f"{line.rstrip()}\n" for line in lines[len(telling) :]]
    return "".join(parts)


def _columns(rows: "pd.DataFrame") -> Iterator[_Column]:
    # A number comes first, so that no star's name can be read as a rule or a comment.
    yield _integers("Seq", "Row number", np.arange(1, len(rows) + 1))
    yield _words("Star", "Name of the star, in ASCII", rows["star"].map(distinct_names(rows["star"], in_ascii)))
    yield _integers("Orbit", "Number of the orbit (1)", rows["planet"].to_numpy(int))
    yield _words("Kind", "Kind of companion (1)", rows["kind"])
    rows = _as_published(rows)
    for name, (label, unit, explanation) in _QUANTITIES.items():
        values = _floats(rows[name])
        if f"{name}_lo" not in rows:
            least = values[values > 0].min(initial=0.01)  # of a limit or a probability, which gets three digits
            yield _decimals(label, unit, explanation, values, int(np.floor(np.log10(least))) - 2)
            continue
        low, high = _floats(rows[f"{name}_lo"]), _floats(rows[f"{name}_hi"])
        place = _finest_place(values, low, high)
        yield _decimals(label, unit, f"{explanation} (1)", values, place)
        yield _decimals(f"E_{label}", unit, f"Upper error on {label}", high - values, place)
        yield _decimals(f"e_{label}", unit, f"Lower error on {label}", values - low, place)
    yield _words("TimeSys", "How the times are counted", rows["time_system"].map(in_ascii))
    yield _words("Verdict", "Strength of the evidence on the eccentricity", rows["eccentricity_verdict"])
    yield _words("Cond", "Columns that hold only under a condition, and the condition", rows["conditional"])
    yield _words("Flags", "Flags of this orbit (3)", rows["flags"])
    yield _words("SFlags", "Flags of the star as a whole (3)", rows["star_flags"])


def _as_published(rows: "pd.DataFrame") -> "pd.DataFrame":
    """With one unit to a column, and conditions that name this table's labels."""
    unstated = rows["rv_unit"] == UNSTATED
    cells: dict[str, pd.Series] = {}
    for end in ("", "_lo", "_hi", "_limit"):
        cells |= {f"k{end}": rows[f"k{end}"].mask(unstated), f"k_unstated{end}": rows[f"k{end}"].where(unstated)}
    # Those of a single-lined orbit would mislead, where binaries.csv has both stars' masses.
    single_lined = (name for name in rows if name.startswith(("msini", "mass_mjup", "a_au", "density")))
    cells |= {name: rows[name].mask(rows["kind"] == BINARY) for name in single_lined}
    cells["mass_limit_mjup"] = rows["mass_limit_mearth"] / EARTHS_A_JUPITER
    cells["eccentricity_verdict"] = rows["eccentricity_verdict"].str.removesuffix(" (bound)")
    cells["conditional"] = rows["conditional"].map({cell: _relabelled(cell) for cell in set(rows["conditional"])})
    return rows.assign(**cells)


def _relabelled(conditional: str) -> str:
    labels = {name: label for name, (label, _, _) in _QUANTITIES.items()} | _SAME_QUANTITY
    clauses = []
    for condition, names in stated_conditions({"conditional": conditional}).items():
        named = ", ".join(dict.fromkeys(labels.get(name, name) for name in names))
        clauses.append(f"{named or 'all'}: {condition.brief}")
    return in_ascii("; ".join(clauses).replace("°", " deg"))


def _floats(column: "pd.Series") -> np.ndarray:
    values = column.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _finest_place(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> int:
    """The power of ten of the last digit that any row needs. A fixed value keeps up to twelve digits."""
    places = [0]
    for value, *bounds in np.stack([values, low, high], axis=1)[np.isfinite(values + low + high)].tolist():
        if (place := last_place(value, *bounds)) is None:
            digits, _, power = f"{value:.11e}".partition("e")
            place = int(power) - len(digits.rstrip("0").partition(".")[2])
        places.append(place)
    return min(places)


def _decimals(label: str, unit: str, explanation: str, values: np.ndarray, place: int) -> _Column:
    finite, decimals = values[np.isfinite(values)], max(-place, 1)
    size = max(len(f"{extreme:.{decimals}f}") for extreme in (finite.min(initial=0), finite.max(initial=0)))
    if size > _WIDEST_FIXED:
        return _Column(label, unit, explanation, values, np.isnan(values), "22.14e")
    # Rounded first, so that the range in the header holds what is written.
    return _Column(label, unit, explanation, values.round(decimals) + 0.0, np.isnan(values), f"{size}.{decimals}f")


def _integers(label: str, explanation: str, values: np.ndarray) -> _Column:
    return _Column(label, "", explanation, values, np.zeros(len(values), bool), f"{len(str(values.max()))}d")


def _words(label: str, explanation: str, cells: "pd.Series") -> _Column:
    values = cells.to_numpy(object)
    return _Column(label, "", explanation, values, values == "", f"{max(map(len, cells))}s")


def _written(columns: list[_Column], rows: np.ndarray) -> tuple[str, list[str]]:
    """The header and the lines of these `rows`."""
    from astropy import table, units  # slow to import, and one star's table does without

    chosen = table.Table()
    for column in columns:
        values, missing = column.values[rows], column.missing
        if values.dtype == object:
            values = values.astype(f"U{column.format[:-1]}")
        unit = units.Unit(column.unit, format="cds") if column.unit else None
        about = {"unit": unit, "description": column.explanation, "format": column.format}
        chosen[column.label] = (
            table.MaskedColumn(values, mask=missing[rows], **about) if missing.any() else table.Column(values, **about)
        )
    text = io.StringIO()
    chosen.write(text, format="ascii.mrt")
    header, rule, data = text.getvalue().partition(f"Notes:\n{_RULE}\n")
    return header + rule, data.splitlines()


def _note_lines(flags: list[str]) -> Iterator[str]:
    for number, note in enumerate(_NOTES, 1):
        yield from textwrap.wrap(f"Note ({number}): {note}", 80, subsequent_indent=" " * 4)
    for code in flags:
        yield from textwrap.wrap(f"    {code} = {in_ascii(flag_in_print(code))}", 80, subsequent_indent=" " * 8)
