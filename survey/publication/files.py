"""A survey's tables, as files in its report."""

from survey.publication.machine_readable import mrt_planet_table
from survey.publication.planet_table import latex_planet_table
from survey.store.report_folder import ReportFolder
from survey.store.run import Run

_TABLES = {
    "planets.tex": ("Planets in LaTeX", latex_planet_table),
    "planets.mrt": ("Planets as a machine-readable table", mrt_planet_table),
}


def write_survey_tables(report: ReportFolder, run: Run) -> dict[str, str]:
    """Returns the words for a link to each file, by its path within the `report`. With no orbit there is none."""
    if run.planets.empty:
        return {}
    for name, (_, write) in _TABLES.items():
        report.write(name, write(run).encode("ascii"))
    return {name: words for name, (words, _) in _TABLES.items()}
