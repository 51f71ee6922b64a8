"""Saving figures, with a page that shows them."""

import io
import logging
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from survey.plots.lettering import fit_text
from survey.report.pages import ODDITIES, whole_page
from survey.store.report_folder import PAGE, ReportFolder

_SAVING: dict[str, dict] = {"png": {"dpi": "figure", "pil_kwargs": {"compress_level": 2}}, "pdf": {"dpi": 300}}
_STYLE = ["default", {"figure.dpi": 150, "pdf.fonttype": 42}]  # journals refuse Type 3 fonts

logger = logging.getLogger(__name__)


class Plot(NamedTuple):
    name: str  # of its files
    title: str
    caption: str
    draw: Callable[[], Figure]


def write_gallery(
    folder: ReportFolder, template: str, plots: Iterable[Plot], *, page: str = PAGE, pdf: bool = False, **context: Any
) -> Path:
    """The figures lie beside the `page`. It comes last, so that one which exists is complete."""
    figures = []
    for plot in plots:
        images, fault = _render(plot, ("png", "pdf") if pdf else ("png",))
        for kind, image in images.items():
            folder.write(str(PurePosixPath(page).with_name(f"{plot.name}.{kind}")), image)
        figures.append({"name": plot.name, "title": plot.title, "caption": plot.caption, "fault": fault})
    return folder.write(page, whole_page(template, figures=figures, pdf=pdf, **context))


def _render(plot: Plot, kinds: tuple[str, ...]) -> tuple[dict[str, bytes], str | None]:
    images = {kind: io.BytesIO() for kind in kinds}
    try:
        with matplotlib.style.context(_STYLE):  # type: ignore[arg-type]
            figure = plot.draw()
            fit_text(figure)
            if layout := figure.get_layout_engine():  # left to savefig, this costs a second drawing for each file
                layout.execute(figure)
                figure.set_layout_engine(None)
            for kind, image in images.items():
                figure.savefig(image, format=kind, **_SAVING[kind])
    except ODDITIES as error:
        logger.warning("could not draw %s: %s", plot.name, error)
        return {}, str(error)
    return {kind: image.getvalue() for kind, image in images.items()}, None
