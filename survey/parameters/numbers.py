"""Numbers rounded as their errors ask, before any typesetting."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from survey.summaries.quantities import known

_PLAIN_POWERS = range(-4, 7)  # a Julian date is still written out


class Number(NamedTuple):
    """`centre` +`plus` −`minus`, all times ten to the `power`. A bound has a `relation`, and no errors."""

    centre: str
    plus: str = ""
    minus: str = ""
    power: int = 0
    relation: str = ""

    @property
    def text(self) -> str:
        errors = self.plus and (f" ± {self.plus}" if self.plus == self.minus else f" +{self.plus} -{self.minus}")
        digits = self.centre + errors
        if self.power:
            digits = f"({digits})e{self.power}" if errors else f"{digits}e{self.power}"
        return f"{self.relation} {digits}".lstrip()


def last_place(value: float, low: float, high: float) -> int | None:
    """The power of ten of the second digit of the smaller error; or None if the value is fixed."""
    errors = [error for error in (high - value, value - low) if error > 1e-13 * abs(value)]
    # A lopsided interval that ends at a bound would otherwise ask for endless digits.
    return _leading_place(max(min(errors), max(errors) / 100)) - 1 if errors else None


def interval(value: float, low: float, high: float) -> Number:
    if (place := last_place(value, low, high)) is None:
        return to_digits(value, 12)
    power = _power(max(abs(value), high - value, value - low))
    centre, plus, minus = (_fixed(number, place, power) for number in (value, high - value, value - low))
    return Number(centre, plus, minus, power)


def interval_in(row: Mapping[str, Any], column: str) -> Number | None:
    values: list[Any] = [row.get(column + end) for end in ("", "_lo", "_hi")]
    return interval(*values) if all(map(known, values)) else None


def to_digits(value: float, digits: int = 3) -> Number:
    """At most so many significant `digits`."""
    if not value:
        return Number("0")
    power = _power(abs(value))
    centre = _fixed(value, _leading_place(abs(value)) + 1 - digits, power)
    return Number(centre.rstrip("0").rstrip(".") if "." in centre else centre, power=power)


def upper_limit(value: float) -> Number:
    return to_digits(value)._replace(relation="<")


def probability(value: float) -> Number:
    """Never rounded to a certainty."""
    shown = min(max(round(value, 2), 0.01), 0.99)
    return Number(f"{shown:.2f}", relation="" if shown == round(value, 2) else "<" if value < shown else ">")


def _leading_place(size: float) -> int:
    return math.floor(math.log10(size))


def _power(size: float) -> int:
    return 0 if _leading_place(size) in _PLAIN_POWERS else _leading_place(size)


def _fixed(number: float, place: int, power: int) -> str:
    return f"{round(number / 10.0**power, power - place):z.{max(0, power - place)}f}"
