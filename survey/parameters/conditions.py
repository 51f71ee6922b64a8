"""What the values in a row of a catalogue rest on."""

import re
from collections.abc import Mapping
from typing import Any

from survey.parameters.entries import Condition
from survey.summaries.quantities import known

AS_GIVEN = Condition("as given", "Given, and not measured from these data.")
ALL_PERIODS = Condition("over all periods", "Over all period modes.")
_NOT_DETECTED = Condition("not detected: 95% limit", "A 95% upper limit: the planet is not detected in these data.")
_NOT_SEEN = Condition("not seen in the positions: 95% limit", "A 95% upper limit: the positions do not show the orbit.")
# Words that stand for several columns. The semi-major axis follows from the masses.
_GROUPS = {"all": [], "masses": ["mass_msun", "mass_mjup", "mass_mearth", "astrometric_mass_function_msun", "a_au"]}


def stated_conditions(row: Mapping[str, Any]) -> dict[Condition, list[str]]:
    """The columns that each clause of the cell `conditional` names. One that names none is of the whole row."""
    stated = {}
    for clause in filter(None, re.split(r"; (?=[\w, ]+: )", row.get("conditional") or "")):
        names, _, brief = clause.rpartition(": ")
        stated[Condition.of(brief)] = [each for name in re.findall(r"\w+", names) for each in _GROUPS.get(name, [name])]
    return stated


def conditions_on(row: Mapping[str, Any], column: str) -> list[Condition]:
    return [condition for condition, columns in stated_conditions(row).items() if column in columns]


def conditions_on_all(row: Mapping[str, Any]) -> list[Condition]:
    return [condition for condition, columns in stated_conditions(row).items() if not columns]


def conditions_on_limit(planet: Mapping[str, Any], column: str) -> list[Condition]:
    return [_NOT_DETECTED if known(planet.get("k_limit")) else _NOT_SEEN, *conditions_on(planet, column)]
