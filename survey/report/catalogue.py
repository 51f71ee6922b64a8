"""The two tables of a survey's page, of stars and of orbits: their columns, and each star's rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fit.summary.kinds import ECLIPSING, found_kinds, orbit_heading
from fit.summary.masses import EARTHS_A_JUPITER
from fit.summary.rows import LIMITS
from survey.parameters.conditions import stated_conditions
from survey.parameters.numbers import Number, interval_in, to_digits, upper_limit
from survey.summaries import velocity_unit
from survey.summaries.quantities import known

Cells = dict[str, Any]
Tables = Mapping[str, list[Cells]]


class Column(NamedTuple):
    key: str
    heading: str
    spec: str = ""  # the format of a number; text has none
    ranged: bool = False  # whether the reader can filter by a range of it


class Row(NamedTuple):
    values: Cells  # to sort, filter and plot by
    numbers: dict[str, list[Number]]  # the cells that are rounded as their errors ask

    def cell(self, column: Column) -> str:
        if column.key in self.numbers:
            return "\n".join(number.text for number in self.numbers[column.key]).replace(" -", " −")
        if (value := self.values.get(column.key)) is None:
            return ""
        return f"{float(format(value, column.spec)):,.12g}" if column.spec else value


STAR_COLUMNS = (
    Column("star", "Star"),
    Column("status", "Status"),
    Column("orbits", "Orbits", ".9g", True),
    Column("period", "P (d)", ".6g"),
    Column("k", "K", ".3g"),
    Column("unit", "Unit of K"),
    Column("review_score", "Score", ".3g", True),
    Column("n_obs", "Epochs", ".9g", True),
    Column("n_fluxes", "Fluxes", ".9g"),
    Column("n_positions", "Positions", ".9g"),
    Column("noise", "Noise"),
    Column("astrometry", "Astrometry"),
    Column("rhat", "R-hat", ".3f", True),
    Column("ess", "ESS", ".3g", True),
    Column("model", "Model"),
)
ORBIT_COLUMNS = (
    Column("star", "Star"),
    Column("orbit", "Orbit"),
    Column("period", "P (d)", ".6g", True),
    Column("k", "K", ".3g", True),
    Column("unit", "Unit of K"),
    Column("e", "e", ".2f", True),
    Column("msini_mjup", "m sin i (Jupiters)", ".3g", True),
    Column("mass_mjup", "Mass (Jupiters)", ".3g", True),
    Column("a_au", "a (au)", ".3g", True),
    Column("a0_mas", "a₀ (mas)", ".3g", True),
    Column("q", "M₂/M₁", ".3g", True),
    Column("r_sum", "(R₁ + R₂)/a", ".3g", True),
    Column("mode_weight", "Probability of P", ".2f", True),
    Column("status", "Status"),
)
_ESTIMATES = ("period", "k", "e", "msini_mjup", "mass_mjup", "a_au", "a0_mas", "q", "r_sum")
_OF_STARS = ("review_score", "n_obs", "n_fluxes", "n_positions", "rhat", "ess", "max_delta_lnl", "spot_check_shift")


def star_row(name: str, summary: Cells, orbits: list[Row]) -> Row:
    values = {key: summary[key] for key in _OF_STARS if known(summary.get(key))}
    values |= {key: summary[key] for key in ("noise", "astrometry", "model") if summary.get(key)}
    values |= _shared(name, summary, _codes(summary)) | {"note": summary.get("message") or ""}
    numbers = {}
    for key in ("period", "k"):
        values[key] = [orbit.values[key] for orbit in orbits if key in orbit.values] or None
        numbers[key] = [each._replace(plus="", minus="") for orbit in orbits for each in orbit.numbers.get(key, [])]
    values |= {"orbits": len(orbits)} if summary["status"] != "failed" else {}
    return Row(values | ({"unit": velocity_unit(summary["rv_unit"])} if values["k"] else {}), numbers)


def orbit_rows(name: str, summary: Cells, tables: Tables) -> Iterator[Row]:
    kinds, binaries = found_kinds(tables), tables.get("binaries", [])
    rows = binaries if kinds == [ECLIPSING] else tables.get("planets", [])
    for number, row in enumerate(rows, 1):
        if kinds == [ECLIPSING]:
            row = row | {"k" + end: row.get("k1" + end) for end in ("", "_lo", "_hi")}
        elif binaries and number == 1:  # both stars say more of its masses
            row = {key: value for key, value in (binaries[0] | row).items() if not key.startswith(("msini", "a_au"))}
        values = {key: row[key] for key in (*_ESTIMATES, "mode_weight") if known(row.get(key))}
        numbers = {key: [interval_in(row, key) or to_digits(row[key], 6)] for key in _ESTIMATES if key in values}
        limits = _limits(row)
        values |= limits | {"limits": " ".join(limits)}
        numbers |= {key: [upper_limit(limit)] for key, limit in limits.items()}
        own, every = _codes(row), _codes(summary)
        notes = list(_conditions(row, values))
        if others := ", ".join(code for code in every if code not in own):
            notes.append(f"Its star {'also has' if own else 'has'} {others}.")
        values |= _shared(name, summary, own) | {"tags": " ".join([summary["status"], *every])}
        values |= {"orbit": "Eclipsing binary" if kinds == [ECLIPSING] else orbit_heading(kinds, number)}
        values |= {"note": " ".join(notes)}
        yield Row(values | ({"unit": velocity_unit(summary["rv_unit"])} if "k" in values else {}), numbers)


def shown_columns(columns: tuple[Column, ...], rows: list[Row]) -> list[Column]:
    """Those that have any value. A unit that all share goes into the heading of K."""
    present = {"star", *(key for row in rows for key, value in row.values.items() if value is not None)}
    units = {row.values["unit"] for row in rows if "unit" in row.values}
    if len(units) == 1:
        present.remove("unit")
        columns = tuple(each._replace(heading=f"K ({min(units)})") if each.key == "k" else each for each in columns)
    return [column for column in columns if column.key in present]


def orbit_table(name: str, summary: Cells, tables: Tables) -> tuple[list[str], list[list[str]]]:
    """The headings and the cells of one star's orbits, with each one's own flags."""
    rows = list(orbit_rows(name, summary, tables))
    columns = [each for each in shown_columns(ORBIT_COLUMNS, rows) if each.key not in ("star", "status", "mode_weight")]
    columns += [Column("flags", "Flags")] * any(row.values["flags"] for row in rows)
    return [column.heading for column in columns], [[row.cell(column) for column in columns] for row in rows]


def _shared(name: str, summary: Cells, flags: list[str]) -> Cells:
    status = summary["status"]
    return {"star": name, "status": status, "flags": " ".join(flags), "tags": " ".join([status, *flags])}


def _codes(row: Cells) -> list[str]:
    return [code for code in (row.get("flags") or "").split(";") if code]


def _limits(row: Cells) -> dict[str, float]:
    """The upper ones that take the place of medians, for an orbit that is known but not detected."""
    scales = {"k": ("k", 1.0), "msini_mjup": ("msini_mjup", 1.0), "mass_mjup": ("mass_mearth", EARTHS_A_JUPITER)}
    return {key: row[LIMITS[name]] / scale for key, (name, scale) in scales.items() if known(row.get(LIMITS[name]))}


def _conditions(row: Cells, values: Cells) -> Iterator[str]:
    """A sentence for each thing that these `values` of the `row` rest on."""
    if limits := values["limits"].split():
        yield f"Not {'detected' if 'k' in limits else 'seen in the positions'}, so it has 95% limits."
    for condition, keys in stated_conditions(row).items():
        names = [each.heading.partition(" (")[0] for each in ORBIT_COLUMNS if each.key in keys and each.key in values]
        if names or not keys:
            yield f"{' and '.join(names) or 'All values'}: {condition.brief}."
