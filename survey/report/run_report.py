"""A run's report: the survey's page, a page for every star, and any figures for papers."""

import os
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from fit import InputError
from survey.kernel_cache import caching_kernels
from survey.publication import latex_table, write_survey_tables
from survey.reading.spelling import require_matches
from survey.report import FIGURE_STARS
from survey.report.completeness import ShownCompleteness
from survey.report.packing import pack
from survey.report.pages import whole_page
from survey.report.site import DataFolder, star_link, write_assets
from survey.report.star_page import Surroundings, star_page
from survey.report.star_pages import write_star_frame, write_star_pages
from survey.report.survey_page import Extras, File, Overview, write_survey_page
from survey.running.runner import Progress, RunOptions
from survey.store.catalogues import catalogue_paths
from survey.store.lock import locked
from survey.store.report_folder import PAGE, POPULATION_FOLDER, REPORT_FOLDER, ReportFolder, star_folder
from survey.store.run import Run, open_run
from survey.summaries.quantities import counted

GALLERY = "figures.html"


def write_report(
    folder: str | os.PathLike[str],
    stars: Sequence[str] = (),
    pages: int | None = None,
    *,
    figures: bool = False,
    pdf: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Path:
    """Write the report of a run, and return the page to open. A run of one star gets that star's page.

    Every star has a page, which the browser draws. Matplotlib figures are saved only if `stars`, `pages`, `figures` or
    `pdf` asks for them. What was written earlier for the same results is kept.

    Args:
        folder: The run's folder.
        stars: The names of stars whose figures are wanted.
        pages: How many more stars get figures, with the review list first. By default 20, unless stars are named.
        figures: Whether to save figures, as PNG files.
        pdf: Whether to save them, with a PDF beside each PNG.
        workers: How many processes write the stars' pages. By default a large survey gets up to 8.
        progress: Called with the stage, the number of its stars done, and their total.
    """
    if pages is not None and pages < 0:
        raise InputError(f"the number of pages cannot be negative, as {pages} is")
    options = RunOptions(workers)
    open_run(folder)  # the lock would leave a file in a folder that is not a run's
    with locked(Path(folder)), caching_kernels():
        run, asked = open_run(folder), [stars] if isinstance(stars, str) else list(stars)
        require_matches(asked, run, "asked for the figures of", "fitted star")
        report, figures = ReportFolder(run.folder / REPORT_FOLDER), figures or pdf or bool(asked) or pages is not None
        report.require_free(PAGE)
        write_assets(report)
        if len(run) == 1 and not run.pending:
            return _of_one_star(report, run, figures, pdf)
        overview = Overview(run, run.documents())
        if figures:
            count = FIGURE_STARS * (not asked) if pages is None else pages
            _draw_figures(report, run, [*dict.fromkeys([*asked, *overview.names[:count]])], pdf, progress)
        return _of_survey(report, run, overview, options, progress)


def _of_one_star(report: ReportFolder, run: Run, figures: bool, pdf: bool) -> Path:
    record = run.record(next(iter(run)))
    fit, settings = record.fit, record.conditions(run.settings)[0]
    if fit.draws:
        report.write("parameters.tex", latex_table(fit).encode(errors="backslashreplace"))
    if figures and not _is_drawn(report, GALLERY, pdf):
        from survey.report.figures.stars import write_star_figures

        write_star_figures(report, fit, GALLERY, PAGE, pdf)
    around = Surroundings(run.folder.resolve(), settings, completeness=ShownCompleteness(run).of_star(fit.name))
    page = star_page(fit, around)
    packed = pack({"charts": page["charts"], "gallery": GALLERY * (GALLERY in report)})
    return report.write(PAGE, whole_page("frame.html", title=fit.name, body=page["html"], packed=packed))


def _of_survey(
    report: ReportFolder, run: Run, overview: Overview, options: RunOptions, progress: Progress | None
) -> Path:
    folder, completeness = run.folder.resolve(), ShownCompleteness(run)
    # Any change of the results discards the whole report, so they need not be among these.
    data = DataFolder(report, version("rvemu"), folder.name, completeness.files)
    write_star_pages(data, run, overview, completeness, options, progress)
    write_star_frame(report, data, run, {name: page for name in run if (page := _gallery(name)) in report})
    files = [*_catalogues(run, overview), *(File(*item) for item in write_survey_tables(report, run).items())]
    files += [File(GALLERY, "Figures for papers")] * (GALLERY in report)
    extras = Extras(folder, len(run.pending), files, completeness.words(), completeness.lines())
    return write_survey_page(report, data, overview, extras)


def _catalogues(run: Run, overview: Overview) -> Iterator[File]:
    """The run's own files that hold anything. They lie beside the report's folder."""
    for name, path in catalogue_paths(run.folder).items():
        if overview.catalogues[name] and path.is_file():
            yield File(f"../{path.name}", f"{path.name} ({counted(overview.catalogues[name], 'row')})")
    for pattern in ("completeness*", f"{POPULATION_FOLDER}/occurrence", f"{POPULATION_FOLDER}/eccentricity"):
        for path in sorted(path for kind in ("csv", "png") for path in run.folder.glob(f"{pattern}.{kind}")):
            name = path.relative_to(run.folder).as_posix()
            yield File(f"../{name}", name)


def _draw_figures(report: ReportFolder, run: Run, names: list[str], pdf: bool, progress: Progress | None) -> None:
    from survey.report.figures.population import write_survey_figures
    from survey.report.figures.stars import write_star_figures

    missing = [name for name in names if not _is_drawn(report, _gallery(name), pdf)]
    for done, name in enumerate(missing, 1):
        write_star_figures(report, run[name], _gallery(name), f"../../{star_link(name)}", pdf)
        if progress:
            progress("drawing figures", done, len(missing))
    if not _is_drawn(report, GALLERY, pdf):
        write_survey_figures(report, run, GALLERY, pdf)


def _gallery(name: str) -> str:
    return f"{star_folder(name)}/{PAGE}"


def _is_drawn(report: ReportFolder, page: str, pdf: bool) -> bool:
    beside = (name for name in report.recorded() if name.rpartition("/")[0] == page.rpartition("/")[0])
    return page in report and (not pdf or any(name.endswith(".pdf") and name in report for name in beside))
