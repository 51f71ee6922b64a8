"""What the values in a row of a catalogue rest on."""

from collections.abc import Collection, Mapping
from typing import Any

from fit.result import CERTAIN
from survey.parameters.entries import Condition
from survey.summaries.quantities import known

AS_GIVEN = Condition("as given", "Given, and not measured from these data.")
NOT_DETECTED = Condition("not detected: 95% limit", "A 95% upper limit: the planet is not detected in these data.")
ALL_PERIODS = Condition("over all periods", "Over all period modes.")
EITHER_NODE = Condition(
    "or 180° more, with ω", "The data do not tell the nodes apart: Ω and ω may both be 180 degrees more."
)


def stated_conditions(row: Mapping[str, Any]) -> dict[Condition, list[str]]:
    """The columns that each clause of the cell `conditional` names. One that names none is of the whole row."""
    clauses = (clause.rpartition(": ") for clause in (row.get("conditional") or "").split("; ") if clause)
    return {Condition.of(brief): columns.split(", ") if columns else [] for columns, _, brief in clauses}


def conditions_on(row: Mapping[str, Any], columns: Collection[str]) -> list[Condition]:
    """Those that bear on any of these `columns`."""
    return [each for each, named in stated_conditions(row).items() if not named or not set(named).isdisjoint(columns)]


def node_is_doubtful(row: Mapping[str, Any]) -> bool:
    return known(row.get("p_node")) and row["p_node"] < CERTAIN
