"""Numbers in words, and the lines that end every star's summary."""

import math
from collections.abc import Iterator
from typing import Any

from fit.spec.observations import UNSTATED


def with_errors(value: float, low: float, high: float) -> str:
    """A median and its interval, rounded to two digits of the smaller error."""
    errors = [error for error in (high - value, value - low) if error > 1e-13 * abs(value)]
    if not errors:
        return f"{value:.12g}"
    power = math.floor(math.log10(abs(value))) if 0 < abs(value) < 1e-3 and max(errors) < 1e-3 else 0
    scale = 10.0**power
    # A lopsided interval that ends at a bound would otherwise ask for endless digits.
    decimals = max(0, 1 - math.floor(math.log10(max(min(errors), max(errors) / 100) / scale)))
    centre, plus, minus = (f"{number / scale:.{decimals}f}" for number in (value, high - value, value - low))
    text = f"{centre} ± {plus}" if plus == minus else f"{centre} +{plus} -{minus}"
    return f"({text})e{power}" if power else text


def velocity_unit(unit: object) -> str:
    return "input units" if unit == UNSTATED else str(unit)


def quantity_lines(row: dict[str, Any], column: str, label: str, unit: str) -> Iterator[str]:
    values = [row.get(column + end) for end in ("", "_lo", "_hi")]
    if all(map(known, values)):
        yield f"  {label:<15}{with_errors(*values)} {unit.strip()}".rstrip()  # type: ignore[arg-type]


def trust_lines(summary: dict[str, Any]) -> Iterator[str]:
    figures = (("rhat", "R-hat {:.3f}"), ("ess", "ESS {:.0f}"), ("max_delta_lnl", "largest |Δ ln L| {:.2g}"))
    measured = [text.format(summary[column]) for column, text in figures if known(summary.get(column))]
    if summary.get("sampler"):
        yield ", ".join([f"Sampler {summary.get('sampler')}", f"model {summary.get('model')}", *measured]) + "."
    remarks = {
        "model_note": "Model: {}.",
        "spot_check": "Spot check: {}.",
        "own_settings": "This star's own settings: {}.",
        "dropped": "Rows dropped: {}.",
        "input_notes": "Input: {}.",
        "n_outliers": "Points discounted as outliers: {} (see outliers.csv).",
        "n_position_outliers": "Transits discounted as outliers: {} (see position_outliers.csv).",
    }
    yield from (text.format(summary[column]) for column, text in remarks.items() if summary.get(column))
    if summary.get("flags"):
        yield f"Flagged ({summary['flags'].replace(';', ', ')}): {summary['message']}"


def known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
