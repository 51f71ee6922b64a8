"""A survey's tables, as files in its report."""

from survey.parameters.entries import escaped
from survey.store.report_folder import ReportFolder
from survey.store.run import Run


def write_survey_tables(report: ReportFolder, run: Run) -> dict[str, str]:
    """Returns the words for a link to each file, by its path within the `report`. With no orbit there is none."""
    if run.planets.empty:
        return {}
    planets = run.planets[["star", "planet", "period", "k", "rv_unit", "e"]]
    report.write("planets.tex", planets.style.hide().format(lambda cell: escaped(str(cell))).to_latex().encode())
    return {"planets.tex": "Planets in LaTeX"}
