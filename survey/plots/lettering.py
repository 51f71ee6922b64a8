"""Text that can be drawn, and that fits: fonts for any script, and titles no wider than their figure."""

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_USUAL = "DejaVu Sans"
_AXIS_LABELS = 0.95  # inches, to the left of a panel


@cache
def font_with(letter: str) -> str | None:
    """The family of an installed font that has this `letter`. Matplotlib's own is preferred."""
    families = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400}
    for family in sorted(families, key=lambda name: (name != _USUAL, "Sans" not in name, name)):
        # The last resort has a box for every letter.
        if not family.startswith("Last Resort") and _has(family, letter):
            return family
    return None


def _has(family: str, letter: str) -> bool:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        font = font_manager.get_font(path)
    except (OSError, RuntimeError, ValueError):  # removed since Matplotlib listed it, or damaged
        return False
    return font.scalable and bool(font.get_char_index(ord(letter)))


def fit_text(figure: Figure) -> None:
    """Give each text the fonts that its letters need, and shrink the titles that would run off the `figure`."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    # Searching the whole figure would make every tick, which is slow.
    titles = {axes: [child for child in axes.get_children() if isinstance(child, Text)] for axes in figure.axes}
    labels = [axis.label for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
    keys = [text for legend in legends for text in legend.texts]
    for text in [*figure.texts, *labels, *keys, *(text for texts in titles.values() for text in texts)]:
        needed = {font_with(letter) for letter in text.get_text() if not letter.isascii()} - {_USUAL}
        if missing := sorted(filter(None, needed - set(text.get_fontfamily()))):
            text.set_fontfamily([*text.get_fontfamily(), *missing])
    for text in figure.texts:
        _shrink(text, 0.92 * figure.bbox.width)
    for axes, texts in titles.items():
        if place := axes.get_subplotspec():
            share = len(place.colspan) / place.get_gridspec().ncols
            for text in texts:
                _shrink(text, share * figure.bbox.width - _AXIS_LABELS * figure.dpi)


def _shrink(text: Text, room: float) -> None:
    # Hinting rounds each letter's width, so one step may not be enough.
    while text.get_text() and float(text.get_fontsize()) > 4 and (width := text.get_window_extent().width) > room > 0:
        text.set_fontsize(float(text.get_fontsize()) * min(room / width, 0.97))
