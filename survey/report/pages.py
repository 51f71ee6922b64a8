"""Writing one page and its figures."""

import io
import logging
import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from fit import InputError
from survey.plots.lettering import fit_text
from survey.store.report_folder import PAGE, ReportFolder

_SAVING: dict[str, dict] = {"png": {"dpi": "figure", "pil_kwargs": {"compress_level": 2}}, "pdf": {"dpi": 300}}
_STYLE = ["default", {"figure.dpi": 150, "pdf.fonttype": 42}]  # journals refuse Type 3 fonts

logger = logging.getLogger(__name__)


class Plot(NamedTuple):
    name: str  # of its files
    title: str
    caption: str
    draw: Callable[[], Figure]


def figure_text(value: Any, spec: str = ".4g") -> str:
    """A cell of a table: empty when the value is missing."""
    if isinstance(value, str):
        return value
    return "" if value is None or math.isnan(value) else format(value, spec)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("survey.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.filters["figure"] = figure_text
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def write_page(
    folder: ReportFolder, template: str, plots: Iterable[Plot], *, where: str = "", pdf: bool = False, **context: Any
) -> Path:
    """The page comes last, so that one which exists is complete."""
    figures = []
    for plot in plots:
        images, fault = _render(plot, ("png", "pdf") if pdf else ("png",))
        for kind, image in images.items():
            folder.write(str(PurePosixPath(where, f"{plot.name}.{kind}")), image)
        figures.append({"name": plot.name, "title": plot.title, "caption": plot.caption, "fault": fault})
    made = f"rvemu {version('rvemu')}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    html = _templates.get_template(template).render(figures=figures, pdf=pdf, made=made, **context)
    return folder.write(str(PurePosixPath(where, PAGE)), html.encode(errors="backslashreplace"))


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
    except (InputError, ValueError, ArithmeticError) as error:  # one odd star must not cost a survey its report
        logger.warning("could not draw %s: %s", plot.name, error)
        return {}, str(error)
    return {kind: image.getvalue() for kind, image in images.items()}, None
