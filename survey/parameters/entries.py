"""What a table of parameters is made of."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from survey.parameters.numbers import Number, interval_in

_NOTES = {
    "if eccentric": "This holds only if the orbit is eccentric, which is in doubt.",
    "if there is one": "The slope of the trend, if there is one.",
}


class Label(NamedTuple):
    text: str
    latex: str = ""  # where it is more than the text


class Condition(NamedTuple):
    brief: str  # follows a label on a page
    note: str  # stands under a printed table

    @classmethod
    def of(cls, brief: str) -> "Condition":
        """From the words of the catalogues, most of which start with "if"."""
        usual = f"This holds only {brief}." if brief.startswith("if ") else f"{capitalised(brief)}."
        return cls(brief, _NOTES.get(brief, usual))


class Entry(NamedTuple):
    name: Label
    unit: Label
    number: Number
    conditions: tuple[Condition, ...] = ()
    verdict: str = ""

    @property
    def label(self) -> Label:
        return Label(_qualified(self.name.text, self.conditions))

    def given(self, *conditions: Condition) -> "Entry":
        return self._replace(conditions=tuple(dict.fromkeys(self.conditions + conditions)))


class Section(NamedTuple):
    name: str
    entries: list[Entry]
    conditions: tuple[Condition, ...] = ()

    @property
    def heading(self) -> str:
        return _qualified(self.name, self.conditions)


Labels = dict[str, tuple[Label, Label]]  # a name and a unit, by column

NO_UNIT, DAY, DEGREE, MAS = Label(""), Label("d"), Label("deg"), Label("mas")
SOLAR_MASS, SOLAR_RADIUS = Label("M☉", r"$M_\odot$"), Label("R☉", r"$R_\odot$")
JUPITER_MASS = Label("M Jup", r"$M_\mathrm{Jup}$")
METRES_A_SECOND = Label("m/s", r"m\,s$^{-1}$")


def of_both_stars(speed: Label) -> Labels:
    return {
        "k1": (Label("Semi-amplitude K₁", "Semi-amplitude $K_1$"), speed),
        "k2": (Label("Semi-amplitude K₂", "Semi-amplitude $K_2$"), speed),
        "q": (Label("Mass ratio M₂/M₁", "Mass ratio $M_2/M_1$"), NO_UNIT),
        "gamma": (Label("Systemic velocity γ", r"Systemic velocity $\gamma$"), speed),
        "secondary_offset": (Label("Offset of star 2"), speed),
        "m1_sin3i": (Label("M₁ sin³ i", r"$M_1 \sin^3 i$"), SOLAR_MASS),
        "m2_sin3i": (Label("M₂ sin³ i", r"$M_2 \sin^3 i$"), SOLAR_MASS),
        "a_sini_rsun": (Label("a sin i", r"$a \sin i$"), SOLAR_RADIUS),
    }


def entries_of(row: Mapping[str, Any], labels: Labels) -> dict[str, Entry]:
    """By column, for those that the `row` has."""
    numbers = {column: interval_in(row, column) for column in labels}
    return {column: Entry(*labels[column], number) for column, number in numbers.items() if number}


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def _qualified(words: str, conditions: tuple[Condition, ...]) -> str:
    return ", ".join([words, *(condition.brief for condition in conditions)])
