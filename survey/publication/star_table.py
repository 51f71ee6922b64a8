"""A star's table of parameters in LaTeX."""

import re

from fit import InputError, StarFit
from survey.parameters import parameter_groups
from survey.parameters.entries import escaped
from survey.summaries import mode_condition, solution_condition

_ROWS_A_PAGE = 30  # LaTeX lets a longer table run off the page


def latex_table(fit: StarFit) -> str:
    """The parameters as `table` environments of at most a page, which need no package. Flags are in the caption.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    if not fit.draws:
        raise InputError(f"{fit.name} has no parameters: {fit.summary.get('message')}")
    caption = f"{escaped(fit.name)}: posterior medians, with the 16th and 84th percentiles."
    caption += escaped((solution_condition if fit.eclipsing else mode_condition)(fit))
    if not (fit.eclipsing or fit.summary["n_planets"]):
        caption += " No planet was detected."
    if fit.summary.get("flags"):
        caption += f" Flagged: {escaped(str(fit.summary['message']))}."
    pages: list[list[str]] = [[]]
    for heading, entries in parameter_groups(fit).items():
        if len(pages[-1]) + len(entries) > _ROWS_A_PAGE:
            pages.append([])
        pages[-1].append(rf"\hline \multicolumn{{3}}{{l}}{{\textit{{{escaped(heading)}}}}} \\")
        pages[-1] += [
            rf"{entry.label.latex} & {_mathematics(entry.value)} & {entry.unit.latex} \\" for entry in entries
        ]
    captions = [caption] + [f"{escaped(fit.name)}, continued."] * (len(pages) - 1)
    return "".join(map(_table, captions, pages))


def _table(caption: str, rows: list[str]) -> str:
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", r"\renewcommand{\arraystretch}{1.25}"]
    lines += [r"\begin{tabular}{lll}", r"\hline", r"Parameter & Value & Unit \\", *rows]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}", ""])


def _mathematics(value: str) -> str:
    """From the forms of `with_errors`; a verdict in words stays text."""
    if re.search("[a-df-z]", value):
        return value
    value = re.sub(r" \+(\S+) -([\d.]+)", r"^{+\1}_{-\2}", value).replace("±", r"\pm")
    return "${}$".format(re.sub(r"e([+-]?\d+)$", lambda power: rf" \times 10^{{{int(power[1])}}}", value))
