"""What moves the star, or seems to: one kind of signal a file."""

from fit.model.signals.base import Signal
from fit.model.signals.keplerian import Keplerians
from fit.model.signals.linear import Activity, Curvature, Trend, ZeroPointStep

# The planets come first: the search and the sparse route treat all the others as their background.
SIGNALS: tuple[type[Signal], ...] = (Keplerians, Trend, Activity, Curvature, ZeroPointStep)
