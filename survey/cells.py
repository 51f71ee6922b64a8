"""Users' text in CSV cells, where a spreadsheet would run `=1+1` as a formula."""

import re

# Apostrophes already in front count as part of the pattern, which keeps the guard reversible.
_FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")


def text_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) else text
