"""A survey's page, and the files from which it loads the rows that are looked at."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from fit.sample.base import MAX_RHAT, MIN_ESS
from fit.summary.exact_check import MAX_DELTA
from fit.summary.flags import Flag
from fit.summary.kinds import found_kinds, kinds_in_words
from survey.report.advice import ADVICE
from survey.report.catalogue import ORBIT_COLUMNS, STAR_COLUMNS, Column, Row, orbit_rows, shown_columns, star_row
from survey.report.charts.spec import Axis, Guides, Layer
from survey.report.commands import survey_commands
from survey.report.packing import pack
from survey.report.pages import whole_page
from survey.report.site import DataFolder
from survey.store.report_folder import PAGE, ReportFolder
from survey.store.shards import Document
from survey.summaries import sought_kind

ROWS_A_FILE = 200
_FAILURES_NAMED = 10
_SEARCHED = ("star", "status", "flags", "note", "orbit", "noise", "astrometry", "model")


class Overview:
    """The rows of a run's `documents`, which are read once. Stars to review come first, and the failed last.

    Within that they keep the order of `names`.
    """

    def __init__(self, names: Iterable[str], documents: Iterable[Document]) -> None:
        stars, orbits = {}, {}
        self.kinds, self.spot_checks, self.catalogues = Counter[str](), Counter[str](), Counter[str]()
        for document in documents:
            name, summary, tables = document["name"], document["summary"], document["tables"]
            orbits[name] = list(orbit_rows(name, summary, tables))
            stars[name] = star_row(name, summary, orbits[name])
            self.kinds.update(found_kinds(tables))
            self.spot_checks.update(filter(None, [summary.get("spot_check")]))
            self.catalogues.update({table: len(rows) for table, rows in tables.items()})
        self.orbits = [row for name in names for row in orbits[name]]
        self.stars = sorted((stars[name] for name in names), key=_rank)
        self.names: list[str] = [row.values["star"] for row in self.stars]
        self.statuses = self.tally("status")
        self.catalogues.update(stars=len(stars), review=self.statuses["flagged"])

    def tally(self, key: str) -> Counter[str]:
        """Of the words in this column of the stars."""
        return Counter(word for row in self.stars for word in row.values.get(key, "").split())


def _rank(row: Row) -> tuple[int, float]:
    return ("flagged", "ok", "failed").index(row.values["status"]), -row.values.get("review_score", 0)


@dataclass(frozen=True)
class Scatter:
    """A plot of two columns of a table, in which each point leads to its star."""

    title: str
    caption: str
    table: str
    keys: tuple[str, str]
    x: Axis
    y: Axis
    layers: Sequence[Layer] = ()
    unit: str | None = None  # that of the only rows to be shown


class File(NamedTuple):
    link: str
    words: str


@dataclass(frozen=True)
class Extras:
    """What a survey's page shows besides its rows."""

    folder: Path  # the run's
    pending: int = 0
    files: Sequence[File] = ()
    completeness: Sequence[str] = ()
    completeness_lines: Sequence[Layer] = ()


def write_survey_page(report: ReportFolder, data: DataFolder, overview: Overview, extras: Extras) -> Path:
    plots = list(_plots(overview, extras))
    tables = {}
    for name, columns, rows in (("stars", STAR_COLUMNS, overview.stars), ("planets", ORBIT_COLUMNS, overview.orbits)):
        shown = shown_columns(columns, rows)
        plotted = {key for plot in plots if plot.table == name for key in (*plot.keys, "unit", "limits")}
        _write_table(data, name, shown, rows, plotted)
        tables[name] = {"columns": [column._asdict() for column in shown], "count": len(rows)}
    flags, failed = overview.tally("flags"), overview.stars[len(overview.stars) - overview.statuses["failed"] :]
    sought = sought_kind(*(sum(row.values.get(key, 0) for row in overview.stars) for key in ("n_obs", "n_fluxes")))
    page = whole_page(
        "survey.html",
        title=extras.folder.name,
        commands=survey_commands(extras.folder),
        extras=extras,
        overview=overview,
        found=kinds_in_words(overview.kinds.elements(), sought),
        undetected=sum("k" in row.values["limits"].split() for row in overview.orbits),
        models=overview.tally("model"),
        failed=[row.values for row in failed[:_FAILURES_NAMED]],
        flags=[(flag, flags[flag.code], ADVICE[flag]) for flag in Flag if flags[flag.code]],
        plots=plots,
        tables=tables,
        packed=pack({"data": data.name, "rows_a_file": ROWS_A_FILE, "tables": tables, "plots": plots}),
    )
    return report.write(PAGE, page)


def _write_table(data: DataFolder, name: str, columns: list[Column], rows: list[Row], plotted: set[str]) -> None:
    """Once by rows, to be shown, and once by columns, to be sorted, searched and plotted."""
    for start in range(0, len(rows), ROWS_A_FILE):
        some = rows[start : start + ROWS_A_FILE]
        cells = [[*map(row.cell, columns), row.values["flags"], row.values["note"]] for row in some]
        data.write(f"{name}/rows-{start // ROWS_A_FILE}", {"": cells})
    for key in sorted({"tags", *plotted, *(column.key for column in columns)}):
        data.write(f"{name}/{key}", {"": [_rounded(row.values.get(key)) for row in rows]})
    data.write(f"{name}/words", {"": ["\n".join(row.values.get(key, "") for key in _SEARCHED) for row in rows]})


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_rounded, value))
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _plots(overview: Overview, extras: Extras) -> Iterator[Scatter]:
    for plot in _possible_plots(overview, extras):
        rows = overview.stars if plot.table == "stars" else overview.orbits
        if any(plot.keys[0] in row.values and _is_drawable(row.values.get(plot.keys[1]), plot.y) for row in rows):
            yield plot


def _is_drawable(value: float | None, axis: Axis) -> bool:
    return value is not None and (value > 0 or not axis.log)


def _possible_plots(overview: Overview, extras: Extras) -> Iterator[Scatter]:
    def by_period(title: str, key: str, y: Axis, caption: str = "") -> Scatter:
        return Scatter(title, caption, "planets", ("period", key), Axis("Period", "d", log=True), y)

    for unit in sorted({row.values["unit"] for row in overview.orbits if "unit" in row.values}, reverse=True):
        plot = by_period("Period and K", "k", Axis("K", unit, log=True), "Medians of the leading period modes.")
        yield replace(plot, unit=unit, layers=extras.completeness_lines if unit == "m/s" else ())
    caption = "A median of 0 means that a circular orbit is the more probable."
    yield by_period("Period and eccentricity", "e", Axis("Eccentricity", limits=(-0.03, 1)), caption)
    yield by_period("Period and minimum mass", "msini_mjup", Axis("m sin i", "Jupiters", log=True))
    yield by_period("Period and size on the sky", "a0_mas", Axis("a₀", "mas", log=True))
    yield by_period("Period and mass", "mass_mjup", Axis("Mass", "Jupiters", log=True))
    yield by_period("Eclipsing binaries", "r_sum", Axis("(R₁ + R₂)/a"))
    ess, caption = (
        Axis("Effective sample size", log=True),
        "A star is flagged above or to the left of the dashed lines.",
    )
    limits = [Guides([MIN_ESS], "limit", dashed=True), Guides([MAX_RHAT], "limit", level=True, dashed=True)]
    yield Scatter("Convergence", caption, "stars", ("ess", "rhat"), ess, Axis("R-hat"), limits)
    caption = "The dashed limit is that of velocities; light curves are judged by efficiency."
    change, limits = Axis("Largest |Δ ln L|", log=True), [Guides([MAX_DELTA], "limit", level=True, dashed=True)]
    yield Scatter("Emulator against exact model", caption, "stars", ("ess", "max_delta_lnl"), ess, change, limits)
