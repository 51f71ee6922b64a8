"""A run's report: the survey's page, and pages for the stars most worth a look."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fit import InputError
from fit.result import Cells
from fit.summary.kinds import ECLIPSING, PLANET, found_kinds, kinds_in_words
from survey import plots
from survey.publication import write_survey_tables
from survey.reading.spelling import require_matches
from survey.report import PAGES
from survey.report.pages import Plot, write_page
from survey.report.star_page import write_star_page
from survey.report.words import flag_meaning
from survey.running.runner import Progress
from survey.store.lock import locked
from survey.store.report_folder import PAGE, REPORT_FOLDER, ReportFolder, star_folder
from survey.store.run import Run, open_run
from survey.summaries import sought_kind

if TYPE_CHECKING:
    import pandas as pd

_LISTED_FOR_REVIEW = 20
_FIRST_FIGURES = ("velocities", "light-curve")
_STAR_TEXT = ("status", "flags", "message", "model", "rv_unit", "spot_check")
_STAR_NUMBERS = ("review_score", "n_obs", "n_fluxes", "n_planets", "rhat", "ess", "max_delta_lnl", "spot_check_shift")
_ORBIT_NUMBERS = tuple(name + end for name in ("period", "k", "e", "r_sum") for end in ("", "_lo", "_hi"))


def write_report(
    folder: str | os.PathLike[str],
    stars: Sequence[str] = (),
    pages: int = PAGES,
    *,
    pdf: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write the report of a run, and return the page to open. A run of one star gets that star's page.

    Pages drawn earlier for the same results are kept.

    Args:
        folder: The run's folder.
        stars: The names of stars that get a page in any case.
        pages: How many stars get a page without being named, with the review list first.
        pdf: Whether to add a PDF beside each PNG.
        progress: Called with the stage, the number of pages drawn, and their total.
    """
    if pages < 0:
        raise InputError(f"the number of pages cannot be negative, as {pages} is")
    open_run(folder)  # the lock would leave a file in a folder that is not a run's
    with locked(Path(folder)):
        run = open_run(folder)
        asked = [stars] if isinstance(stars, str) else list(stars)
        require_matches(asked, run, "asked for a page for", "fitted star")
        report = ReportFolder(run.folder / REPORT_FOLDER)
        report.require_free(PAGE)
        if len(run) == 1 and not run.pending:
            if not _is_drawn(report, "", pdf):
                write_star_page(report, run[next(iter(run))], "", pdf)
            return report.path / PAGE

        table, planets = survey_tables(run)
        wanted = dict.fromkeys([*asked, *table["star"][:pages]])
        missing = [name for name in wanted if not _is_drawn(report, f"{star_folder(name)}/", pdf)]
        for done, name in enumerate(missing):
            if progress:
                progress("drawing", done, len(missing))
            write_star_page(report, run[name], star_folder(name), pdf)
        if progress and missing:
            progress("drawing", len(missing), len(missing))
        write_survey_tables(report, run)
        return write_survey_page(report, table, planets, run.folder.resolve().name, len(run.pending), pdf)


def _is_drawn(report: ReportFolder, prefix: str, pdf: bool) -> bool:
    return prefix + PAGE in report and (not pdf or any(f"{prefix}{name}.pdf" in report for name in _FIRST_FIGURES))


def survey_tables(run: Run) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """The stars, with the review list first and the failed last, and their orbits. The shards are read once."""
    stars, planets = {}, []
    for document in run.documents():
        name, summary = document["name"], document["summary"]
        stars[name] = [name, *(summary.get(key) or "" for key in _STAR_TEXT), *map(summary.get, _STAR_NUMBERS)]
        for row, kind in zip(_orbit_rows(document["tables"]), found_kinds(document["tables"]), strict=True):
            planets.append([name, summary["rv_unit"], row.get("flags") or "", kind, *map(row.get, _ORBIT_NUMBERS)])
    table = _frame([stars[name] for name in run], ("star", *_STAR_TEXT), _STAR_NUMBERS)
    rank = table["review_score"].fillna(0).where(table["status"] != "failed", -1)
    ordered = table.loc[rank.sort_values(ascending=False, kind="stable").index].reset_index(drop=True)
    return ordered, _frame(planets, ("star", "rv_unit", "flags", "kind"), _ORBIT_NUMBERS)


def _orbit_rows(tables: dict[str, list[Cells]]) -> list[Cells]:
    if found_kinds(tables) == [ECLIPSING]:
        return [row | {"k": row.get("k1")} for row in tables["binaries"]]
    return tables.get("planets", [])


def _frame(rows: list[list[Any]], text: tuple[str, ...], numbers: tuple[str, ...]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and one star's page does without

    return pd.DataFrame(rows, columns=[*text, *numbers], dtype=object).astype(dict.fromkeys(numbers, float))


def write_survey_page(
    report: ReportFolder, stars: "pd.DataFrame", planets: "pd.DataFrame", title: str, pending: int, pdf: bool
) -> Path:
    """From the tables of `survey_tables`."""
    links = {name: page for name in stars["star"] if (page := f"{star_folder(name)}/{PAGE}") in report}
    flags = Counter(code for cell in stars["flags"] for code in cell.split(";") if code)
    limits = "Dashed lines are the limits past which a star is flagged."
    sought = sought_kind(stars["n_obs"].sum(), stars["n_fluxes"].sum())
    figures = [
        *_population_plots(planets, sought),
        Plot("convergence", "Convergence", limits, partial(plots.convergence, stars)),
        Plot(
            "emulator-check",
            "Emulator against exact model",
            "Left: every star that used the emulator, with the limit dashed. Right: those in the spot check."
            + " The limit is that of velocities; light curves are judged by efficiency."
            * bool(stars["n_fluxes"].any()),
            partial(plots.emulator_agreement, stars),
        ),
    ]
    return write_page(
        report,
        "survey.html",
        figures,
        pdf=pdf,
        title=title,
        pending=pending,
        found=kinds_in_words(planets["kind"], sought),
        counts={column: Counter(filter(None, stars[column])) for column in ("status", "model", "spot_check")},
        flags=[(code, count, flag_meaning(code)) for code, count in flags.most_common()],
        review=stars[stars["status"] == "flagged"].head(_LISTED_FOR_REVIEW).to_dict("records"),
        links=links,
        eclipsing=(planets["kind"] == ECLIPSING).any(),
        rows=_rows(stars, planets, links),
    )


def _population_plots(orbits: "pd.DataFrame", sought: str) -> Iterator[Plot]:
    binaries, planets = (orbits[(orbits["kind"] == ECLIPSING) == wanted] for wanted in (True, False))
    if sought == PLANET and (len(planets) or not len(binaries)):
        yield Plot(
            "period-k", "Period and K", "Medians of the leading modes.", partial(plots.period_amplitude, planets)
        )
        caption = "A median of 0 means that a circular orbit is the more probable."
        yield Plot("period-e", "Period and eccentricity", caption, partial(plots.period_eccentricity, planets))
    if len(binaries):
        caption = "The summed radii are over the semi-major axis."
        yield Plot("binaries", "Eclipsing binaries", caption, partial(plots.period_radii, binaries))


def _rows(stars: "pd.DataFrame", planets: "pd.DataFrame", links: dict[str, str]) -> list[list[Any]]:
    """Cells in the order of the template's headings, and then the link."""
    orbits: dict[str, tuple[list, list, list]] = {}
    for name, *elements in planets[["star", "period", "k", "e"]].itertuples(index=False):
        for cell, value, digits in zip(orbits.setdefault(name, ([], [], [])), elements, (6, 3, 2), strict=True):
            cell.append(_rounded(value, digits))
    return [
        [
            *(star.star, star.status, _rounded(star.review_score, 3), _rounded(star.n_obs, 9)),
            len(orbits[star.star][0]) if star.star in orbits else _rounded(star.n_planets, 9),
            *(*orbits.get(star.star, ([], [], [])), star.rv_unit if star.n_obs else ""),
            *(_rounded(star.rhat, 4), _rounded(star.ess, 3), star.model, star.flags.replace(";", " "), star.message),
            links.get(star.star, ""),
        ]
        for star in stars.itertuples()
    ]


def _rounded(value: float, digits: int) -> float | None:
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
