"""What a chart is made of. assets/layers.js draws each kind of layer, and assets/figure.js the whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survey.report.packing import Numbers

BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, INK, GREY = range(8)  # places in the palette of assets/layers.js
_COLOURS, _MARKERS = 7, 4


@dataclass(frozen=True)
class Axis:
    name: str
    unit: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None  # by default, those of what is drawn
    origin: float | None = None  # subtracted from the ticks of an axis of time
    reverse: bool = False


@dataclass(frozen=True)
class Group:
    """Points of one look, such as an instrument's."""

    label: str
    colour: int = BLUE
    marker: int = 0
    hollow: bool = False
    hidden: bool = False  # until the reader asks for it

    @classmethod
    def numbered(cls, label: str, number: int, hollow: bool = False) -> "Group":
        """No look repeats within 28 numbers."""
        return cls(label, number % _COLOURS, number % _MARKERS, hollow)


@dataclass(frozen=True)
class Rows:
    """What each point is, whichever panel shows it."""

    groups: Sequence[Group]
    group: Numbers | None = None
    time: Numbers | None = None
    time_zero: float | None = None  # the Julian date from which they count, if it is known
    time_system: str = ""
    discounted: np.ndarray | None = None  # the places of the outliers


@dataclass(frozen=True)
class Fold:
    """Time as a phase: turns of `period` from `epoch`, in the turn that begins at `start`."""

    epoch: float
    period: float
    start: float = -0.5


@dataclass(frozen=True)
class Points:
    rows: Rows
    y: Numbers
    x: Numbers | Fold | None = None  # by default, the time
    error: Numbers | None = None
    scatter: Numbers | None = None  # the error with the jitter
    faint: np.ndarray | None = None  # the places of those that are drawn pale, and may lie beyond the axes
    size: float | None = None  # by default, as their number allows


@dataclass(frozen=True)
class Line:
    x: Numbers
    y: Numbers  # NaN leaves a gap
    label: str = ""
    colour: int = INK
    dashed: bool = False
    thin: bool = False
    readable: bool = False  # whether the pointer shows its values, and the axes hold all of it
    shaded_above: bool = False


@dataclass(frozen=True)
class Band:
    x: Numbers
    low: Numbers
    high: Numbers
    colour: int = GREY


@dataclass(frozen=True)
class Guides:
    """Lines across the whole panel, which are upright unless they are `level`."""

    places: Sequence[float]
    label: str = ""
    colour: int = INK
    level: bool = False
    dashed: bool = False
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Orbit:
    """Draws of one, from which the browser finds the velocity at any time."""

    name: str
    frequency: Numbers
    turns: Numbers  # from conjunction, at the reference time
    e: Numbers
    omega: Numbers
    k: Numbers


@dataclass(frozen=True)
class Curves:
    """The velocities of some draws: their median and bands, or each `apart`."""

    reference: float
    orbits: Sequence[Orbit]
    polynomial: Sequence[Numbers] = ()  # each draw's constant, slope and so on, in days from the reference
    fold: Fold | None = None
    label: str = ""
    dashed: bool = False
    apart: bool = False


Layer = Points | Line | Band | Guides | Curves
ZERO = Guides([0], level=True)


@dataclass(frozen=True)
class Panel:
    y: Axis
    layers: Sequence[Layer]
    height: float = 17.0  # rem
    equal: bool = False  # whether both axes have one scale


@dataclass(frozen=True)
class View:
    label: str
    limits: tuple[float, float]


@dataclass(frozen=True)
class Chart:
    """Panels above each other, which zoom together."""

    title: str
    caption: str
    x: Axis
    panels: Sequence[Panel]
    views: Sequence[View] = ()  # ranges of x to choose from


@dataclass(frozen=True)
class Quantity:
    axis: Axis
    values: Numbers


@dataclass(frozen=True)
class DrawsChart:
    """The reader picks two of the `quantities`, and sees them against each other and along the chains."""

    title: str
    caption: str
    quantities: Sequence[Quantity]
    kinds: Rows
    chains: Rows


def time_axis(time: np.ndarray) -> Axis:
    step = 10 ** np.ceil(np.log10(max(np.ptp(time), 10)))
    return Axis("Time", "d", origin=float(time.min() // step * step))


def times(time: np.ndarray) -> Numbers:
    """To a second."""
    return Numbers(time, 1e-5)


def measured(values: np.ndarray, errors: np.ndarray) -> Numbers:
    """Rounded to a power of ten that is far below the `errors`."""
    return Numbers(values, float(10 ** np.floor(np.log10(np.min(errors) / 10))))
