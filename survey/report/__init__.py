"""Static pages that work offline: a run's, a star's, an emulator's and a comparison's."""

PAGES = 20  # stars that get a page without being named
COMPARISON_TABLE = "comparison.csv"
