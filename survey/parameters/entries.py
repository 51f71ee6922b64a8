"""The lines of a table of parameters, each as text and as LaTeX."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pylatexenc.latexencode import unicode_to_latex

from survey.summaries import with_errors


class Label(NamedTuple):
    text: str
    latex: str


class Entry(NamedTuple):
    label: Label
    unit: Label
    value: str


Groups = dict[str, list[Entry]]  # by heading


def same(text: str) -> Label:
    return Label(text, escaped(text))


def escaped(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return unicode_to_latex(printable, unknown_char_policy="keep", unknown_char_warning=False)


def of_both_stars(speed: Label) -> dict[str, tuple[Label, Label]]:
    sun = Label("M☉", r"$M_\odot$")
    return {
        "k1": (Label("Semi-amplitude K₁", "Semi-amplitude $K_1$"), speed),
        "k2": (Label("Semi-amplitude K₂", "Semi-amplitude $K_2$"), speed),
        "q": (Label("Mass ratio M₂/M₁", "Mass ratio $M_2/M_1$"), same("")),
        "gamma": (Label("Systemic velocity γ", r"Systemic velocity $\gamma$"), speed),
        "secondary_offset": (same("Offset of star 2"), speed),
        "m1_sin3i": (Label("M₁ sin³ i", r"$M_1 \sin^3 i$"), sun),
        "m2_sin3i": (Label("M₂ sin³ i", r"$M_2 \sin^3 i$"), sun),
        "a_sini_rsun": (Label("a sin i", r"$a \sin i$"), Label("R☉", r"$R_\odot$")),
    }


def qualified(label: Label, unit: Label, words: str) -> tuple[Label, Label]:
    return Label(label.text + words, label.latex + escaped(words)), unit


def entries_of(row: dict[str, Any], labels: dict[str, tuple[Label, Label]]) -> Iterator[Entry]:
    for column, (label, unit) in labels.items():
        values = np.array([row.get(column + end) for end in ("", "_lo", "_hi")], dtype=float)
        if np.isfinite(values).all():
            yield Entry(label, unit, with_errors(*values.tolist()))
