"""The tables and figures of completeness and of the population. Files that are not as we wrote them are left alone."""

import csv
import io
from pathlib import Path

import pandas as pd

from survey.occurrence.completeness import Completeness
from survey.occurrence.population import PopulationFit
from survey.plots import occurrence as figures
from survey.plots.style import Figure
from survey.store.catalogues import csv_cell
from survey.store.report_folder import ReportFolder, completeness_files

COMPLETENESS_TABLE = "completeness.csv"
_MAPS = {"completeness.png": False, "completeness-mass.png": True}


def require_room_for_completeness(folder: Path) -> None:
    for name in (COMPLETENESS_TABLE, *_MAPS):
        completeness_files(folder).require_free(name)


def write_completeness(completeness: Completeness) -> None:
    folder, stars = completeness_files(completeness.run.folder), completeness.stars.values()
    folder.write(COMPLETENESS_TABLE, _csv(completeness.table))
    for name, by_mass in _MAPS.items():
        if any(star.mass if by_mass else star.unit == "m/s" for star in stars):
            folder.write(name, _png(figures.completeness_map(completeness.map(by_mass), completeness.run.planets)))


def write_population(population: PopulationFit, path: Path) -> None:
    files = {
        "occurrence.csv": _csv(population.occurrence),
        "eccentricity.csv": _csv(population.eccentricity),
        "sample.csv": _csv(population.sample),
        "occurrence.png": _png(figures.occurrence_rates(population.occurrence)),
        "eccentricity.png": _png(figures.eccentricity_distribution(population.eccentricities)),
    }
    folder = ReportFolder(path)
    for name in files:  # all or none, or the folder would mix two choices of bins
        folder.require_free(name)
    for name, content in files.items():
        folder.write(name, content)


def _csv(table: pd.DataFrame) -> bytes:
    text = io.StringIO()
    rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
    csv.writer(text).writerows([table.columns, *(map(csv_cell, row) for row in rows)])
    return text.getvalue().encode(errors="backslashreplace")


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return image.getvalue()
