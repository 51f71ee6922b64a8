"""Static pages that work offline: a run's, a star's, an emulator's and a comparison's."""

FIGURE_STARS = 20  # those whose Matplotlib figures are drawn, if figures are asked for and no star is named
COMPARISON_TABLE = "comparison.csv"
