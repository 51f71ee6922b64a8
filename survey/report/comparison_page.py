"""The files of a comparison of samplers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from survey import plots
from survey.cells import text_cell
from survey.plots.samplers import ComparedFits
from survey.report import COMPARISON_TABLE
from survey.report.figures.gallery import Plot, write_gallery
from survey.store.report_folder import ReportFolder


def write_comparison(
    path: Path, name: str, comparison: ComparedFits, table: pd.DataFrame, html: str, pdf: bool
) -> Path:
    """Replaces what rvemu drew in the folder before. `table` is saved unrounded, and `html` opens the page."""
    folder = ReportFolder(path)
    folder.discard()
    table = table.map(lambda cell: text_cell(cell) if isinstance(cell, str) else cell)
    folder.write(COMPARISON_TABLE, table.to_csv(index=False).encode(errors="backslashreplace"))
    context = {"title": f"{name}: samplers compared", "tables": html, "table_file": COMPARISON_TABLE}
    return write_gallery(folder, "comparison.html", _plots(comparison), pdf=pdf, **context)


def _plots(comparison: ComparedFits) -> Iterator[Plot]:
    caption = "With the emulator. The line and bands are of the leading period mode."
    yield Plot("fits", "Fits", caption, partial(plots.sampler_fits, comparison))
    yield Plot("periods", "Periods", "All period modes are included.", partial(plots.sampler_periods, comparison))
    sampler = comparison.samplers[0]
    planets = min(int(fit.summary["n_planets"] or 0) for key, fit in comparison.fits.items() if key[0] == sampler)
    for planet in range(1, planets + 1):
        draw = partial(plots.emulator_over_exact, comparison, sampler, planet)
        yield Plot(f"corner-{planet}", f"Orbit {planet}: emulator over exact", "Contours hold 68% and 95%.", draw)
