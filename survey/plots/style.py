"""What all figures share. They are made without pyplot, so they need no screen and leave no global state."""

import io

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from survey.plots.lettering import fit_text, font_with

# Okabe & Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY = "#222222", "#8C8C8C"
COLOURS = (BLUE, VERMILION, GREEN, PINK, ORANGE, SKY)
SHAPES = {"eccentric": (BLUE, "solid"), "circular": (VERMILION, "dashed")}  # the colour and line of such orbits
MARKERS = "osD^vP<X>*h"  # eleven against six colours: no pair repeats within the limit on instruments
WIDTH = 8.0  # inches


class Figure(matplotlib.figure.Figure):
    def draw(self, renderer: RendererBase) -> None:
        fit_text(self)
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only after pyplot has been used."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def literal(text: str, longest: int = 60) -> str:
    """A user's text as a label: on one line, and never read as mathematics. A letter in no font shows its code."""
    shown = "".join(map(_drawable, text))
    if len(shown) > longest:  # like names often differ only in their ends
        shown = shown[: longest // 2 - 1] + "…" + shown[-(longest // 2) :]
    return shown.replace("$", r"\$")


def _drawable(letter: str) -> str:
    if not letter.isprintable():
        return " "
    return letter if letter.isascii() or font_with(letter) else f"[U+{ord(letter):04X}]"


def say(axes: Axes, text: str) -> None:
    """Fill a panel that has nothing to show."""
    axes.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set_axis_off()


def plain_log_ticks(axis: Axis) -> None:
    """Ticks of 0.1, 1 and 10 on a logarithmic axis whose data are drawn, with more if it is short."""
    low, high = sorted(axis.get_view_interval())
    if high / low < 1000:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 10 else range(1, 10)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.10g}"))
    axis.set_minor_formatter(NullFormatter())
