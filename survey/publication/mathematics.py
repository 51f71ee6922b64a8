"""A number in LaTeX, and the room that it takes."""

from typing import NamedTuple

from survey.parameters.numbers import Number

# In em, at most: a digit, a point, a sign, and an operator with its spaces. Scripts are smaller by this share.
_DIGIT, _POINT, _SIGN, _OPERATOR, _SCRIPT = 0.5, 0.28, 0.8, 1.25, 0.88


class Cell(NamedTuple):
    latex: str
    width: float  # em


def number_cell(number: Number, stacked: bool = False) -> Cell:
    """Equal errors follow a ±, unless they are to be `stacked`, which is narrower."""
    latex, width = number.centre, _width(number.centre)
    if number.plus and (stacked or number.plus != number.minus):
        latex += f"^{{+{number.plus}}}_{{-{number.minus}}}"
        width += _SCRIPT * (_SIGN + max(_width(number.plus), _width(number.minus)))
    elif number.plus:
        latex, width = rf"{latex} \pm {number.plus}", width + _OPERATOR + _width(number.plus)
    if number.power:
        latex, width = (f"({latex})", width + _SIGN) if number.plus else (latex, width)
        latex += rf" \times 10^{{{number.power}}}"
        width += _OPERATOR + 2 * _DIGIT + _SCRIPT * _width(str(number.power))
    if number.relation:
        latex, width = f"{number.relation} {latex}", width + _OPERATOR
    return Cell(f"${latex}$", width)


def _width(digits: str) -> float:
    return sum(_POINT if letter == "." else _SIGN if letter == "-" else _DIGIT for letter in digits)
