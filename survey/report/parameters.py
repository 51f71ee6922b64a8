"""A star's table of parameters, as text for its page and as LaTeX for a paper."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pylatexenc.latexencode import unicode_to_latex

from fit import InputError, StarFit
from fit.result import CERTAIN
from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY, orbit_heading, orbit_kinds
from fit.summary.rows import Estimate
from survey.report.pages import figure_text
from survey.summaries import (
    both_stars_heading,
    if_there_is_a_companion,
    if_there_is_a_trend,
    mode_condition,
    noise_label,
    only_if_eccentric,
    shown_cells,
    velocity_unit,
    verdict_in_words,
    with_errors,
)

_ROWS_A_PAGE = 30  # LaTeX lets a longer table run off the page


class Label(NamedTuple):
    text: str
    latex: str


class Entry(NamedTuple):
    label: Label
    unit: Label
    value: str


def _same(text: str) -> Label:
    return Label(text, _escaped(text))


def _escaped(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return unicode_to_latex(printable, unknown_char_policy="keep", unknown_char_warning=False)


def parameter_groups(fit: StarFit) -> dict[str, list[Entry]]:
    """By heading: each planet, each instrument, and the terms that they share."""
    day, none, stated = _same("d"), _same(""), fit.summary["rv_unit"] != UNSTATED
    speed = Label("m/s", r"m\,s$^{-1}$") if stated else _same(velocity_unit(UNSTATED))
    elements = {
        "period": (Label("Period P", "Period $P$"), day),
        "k": (Label("Semi-amplitude K", "Semi-amplitude $K$"), speed),
        "e": (Label("Eccentricity e", "Eccentricity $e$"), none),
        "omega_star_deg": (
            Label("Star's argument of periastron ω", r"Argument of periastron $\omega_\star$"),
            _same("deg"),
        ),
        "tp": (Label("Time of periastron", r"Time of periastron $T_\mathrm{p}$"), day),
        "tc": (Label("Time of conjunction", r"Time of conjunction $T_\mathrm{c}$"), day),
        "mass_function_msun": (Label("Mass function", "Mass function $f(m)$"), Label("M☉", r"$M_\odot$")),
        "msini_mjup": (Label("Minimum mass", r"Minimum mass $m \sin i$"), Label("M Jup", r"$M_\mathrm{Jup}$")),
        "a_au": (Label("Semi-major axis a", "Semi-major axis $a$"), _same("au")),
    }
    groups, kinds = {}, orbit_kinds(fit.tables)
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    for row in planets:
        labels = elements | {name: _qualified(*elements[name], ", if eccentric") for name in only_if_eccentric(row)}
        entries = groups[orbit_heading(kinds, row["planet"])] = list(_entries(shown_cells(row, kinds), labels))
        if probability := figure_text(row.get("p_eccentric"), ".2f"):
            verdict = f"{probability}, {verdict_in_words(row['eccentricity_verdict'])}"
            entries.append(Entry(_same("Probability that e is not 0"), none, verdict))
        for column, limit in (("k", "k_limit"), ("msini_mjup", "msini_limit_mjup")):
            if value := figure_text(row.get(limit), ".3g"):
                label, unit = _qualified(*elements[column], ", not detected: 95% limit")
                entries.append(Entry(label, unit, f"< {value}"))
        if row["mode_weight"] < CERTAIN:
            entries.append(Entry(_same("Probability of this period"), none, f"{row['mode_weight']:.2f}"))
        if kinds[row["planet"] - 1] == BINARY:
            (binary,) = fit.tables["binaries"]
            groups[both_stars_heading(binary)] = list(_entries(binary, _of_both_stars(speed)))
    condition = if_there_is_a_companion(fit)
    for row in fit.tables.get("instruments", []):
        terms = {"offset": (_same("Offset"), speed), "jitter": (_same("Jitter"), speed)}
        terms["secondary_jitter"] = _same("Jitter of star 2"), speed
        groups[f"Instrument {row['instrument']} ({row['n_obs']} epochs){condition}"] = list(_entries(row, terms))
    shared = {
        "trend": (_same(f"Trend{if_there_is_a_trend(fit)}"), Label(f"{speed.text} a day", speed.latex + r"\,d$^{-1}$")),
        "gp_amplitude": (_same("Process amplitude"), speed),
        "gp_period": (_same("Process period"), day),
        "gp_smoothness": (_same("Process smoothness"), none),
        "gp_decay": (_same("Process decay time"), day),
    }
    row, leading = dict(fit.summary), fit.draws["mode"] == 0
    for name in fit.draws.keys() & shared.keys() - {"trend"}:
        row |= Estimate.of(fit.draws[name][leading]).cells(name)
    if entries := list(_entries(row, shared)):
        if if_there_is_a_trend(fit) and (probability := figure_text(row.get("p_trend"), ".2f")):
            entries.insert(1, Entry(_same("Probability of a trend"), none, probability))
        groups[f"All instruments{condition}"] = entries
    noise: list[dict[str, Any]] = [row for row in fit.tables.get("noise", []) if row["parameter"] not in shared]
    for row in noise:
        unit = (
            speed if row["unit"] == fit.summary["rv_unit"] else _same((row["unit"] or "").replace(UNSTATED, speed.text))
        )
        label = _same(noise_label(row)[0].upper() + noise_label(row)[1:])
        groups.setdefault(f"Noise: {fit.summary['noise']}", []).extend(_entries(row, {"value": (label, unit)}))
    return groups


def _of_both_stars(speed: Label) -> dict[str, tuple[Label, Label]]:
    sun = Label("M☉", r"$M_\odot$")
    return {
        "k1": (Label("Semi-amplitude K₁", "Semi-amplitude $K_1$"), speed),
        "k2": (Label("Semi-amplitude K₂", "Semi-amplitude $K_2$"), speed),
        "q": (Label("Mass ratio M₂/M₁", "Mass ratio $M_2/M_1$"), _same("")),
        "gamma": (Label("Systemic velocity γ", r"Systemic velocity $\gamma$"), speed),
        "secondary_offset": (_same("Offset of star 2"), speed),
        "m1_sin3i": (Label("M₁ sin³ i", r"$M_1 \sin^3 i$"), sun),
        "m2_sin3i": (Label("M₂ sin³ i", r"$M_2 \sin^3 i$"), sun),
        "a_sini_rsun": (Label("a sin i", r"$a \sin i$"), Label("R☉", r"$R_\odot$")),
    }


def _qualified(label: Label, unit: Label, words: str) -> tuple[Label, Label]:
    return Label(label.text + words, label.latex + _escaped(words)), unit


def _entries(row: dict[str, Any], labels: dict[str, tuple[Label, Label]]) -> Iterator[Entry]:
    for column, (label, unit) in labels.items():
        values = np.array([row.get(column + end) for end in ("", "_lo", "_hi")], dtype=float)
        if np.isfinite(values).all():
            yield Entry(label, unit, with_errors(*values.tolist()))


def latex_table(fit: StarFit) -> str:
    """The parameters as `table` environments of at most a page, which need no package. Flags are in the caption.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    if not fit.draws:
        raise InputError(f"{fit.name} has no parameters: {fit.summary.get('message')}")
    caption = f"{_escaped(fit.name)}: posterior medians, with the 16th and 84th percentiles."
    caption += _escaped(mode_condition(fit))
    if not fit.summary["n_planets"]:
        caption += " No planet was detected."
    if fit.summary.get("flags"):
        caption += f" Flagged: {_escaped(str(fit.summary['message']))}."
    pages: list[list[str]] = [[]]
    for heading, entries in parameter_groups(fit).items():
        if len(pages[-1]) + len(entries) > _ROWS_A_PAGE:
            pages.append([])
        pages[-1].append(rf"\hline \multicolumn{{3}}{{l}}{{\textit{{{_escaped(heading)}}}}} \\")
        pages[-1] += [
            rf"{entry.label.latex} & {_mathematics(entry.value)} & {entry.unit.latex} \\" for entry in entries
        ]
    captions = [caption] + [f"{_escaped(fit.name)}, continued."] * (len(pages) - 1)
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
