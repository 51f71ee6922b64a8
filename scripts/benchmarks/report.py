"""The ratios and the checks that jobs collect, and their tables."""

from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass
class Report:
    targets: list[Row] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def target(
        self, job: str, against: str, ours: float, theirs: float, wanted: float, precisions: tuple[str, ...] = ()
    ) -> None:
        """`ours` and `theirs` are costs, so a ratio above one is in our favour. `precisions` is ours and theirs."""
        ratio = theirs / ours
        row = {"Job": job, "Against": against, "Precisions": " and ".join(precisions), "Ours": ours, "Theirs": theirs}
        self.targets.append(row | {"Ratio": ratio, "Target": wanted, "Met": "yes" if ratio >= wanted else "no"})

    def check(self, agree: bool, what: str) -> str:
        """A table's cell. A failure also fails the command."""
        if not agree:
            self.disagreements.append(f"DISAGREE: {what}")
        return "yes" if agree else "NO"


def print_table(rows: list[Row]) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns), *([_cell(row.get(name, "")) for name in columns] for row in rows)]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
