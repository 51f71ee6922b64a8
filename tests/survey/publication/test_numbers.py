from decimal import Decimal

import numpy as np
import pytest

from survey.parameters.numbers import interval, probability, upper_limit
from survey.publication.mathematics import number_cell


@pytest.mark.parametrize(
    ("number", "text", "latex"),
    [
        (interval(20.885, 20.863, 20.917), "20.885 +0.032 -0.022", r"20.885^{+0.032}_{-0.022}"),
        (interval(-5.0, -6.5, -3.5), "-5.0 ± 1.5", r"-5.0 \pm 1.5"),
        (interval(3.1e-7, 2.9e-7, 3.4e-7), "(3.10 +0.30 -0.20)e-7", r"(3.10^{+0.30}_{-0.20}) \times 10^{-7}"),
        (interval(12345.6, 10000.0, 14691.2), "12300 ± 2300", r"12300 \pm 2300"),
        (interval(2e30, 1.5e30, 2.5e30), "(2.00 ± 0.50)e30", r"(2.00 \pm 0.50) \times 10^{30}"),
        (interval(-1e-9, -0.25, 0.25), "0.00 ± 0.25", r"0.00 \pm 0.25"),
        (interval(0.0, 0.0, 0.123), "0.00 +0.12 -0.00", r"0.00^{+0.12}_{-0.00}"),
        (interval(2458200.125, 2458200.125, 2458200.125), "2458200.125", "2458200.125"),
        (upper_limit(1234.5), "< 1230", "< 1230"),
        (upper_limit(1.234e-9), "< 1.23e-9", r"< 1.23 \times 10^{-9}"),
        (probability(0.9997), "> 0.99", "> 0.99"),
        (probability(0.0003), "< 0.01", "< 0.01"),
        (probability(0.987), "0.99", "0.99"),
    ],
)
def test_a_number_is_rounded_as_its_errors_ask(number, text, latex):
    assert (number.text, number_cell(number).latex) == (text, f"${latex}$")


def test_rounding_moves_nothing_by_over_a_twentieth_of_the_smaller_error():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        value = rng.choice([-1, 1]) * 10 ** rng.uniform(-100, 100)
        minus = abs(value) * 10 ** rng.uniform(-11, 3)
        plus = minus * rng.uniform(1, 9)
        number = interval(value, value - minus, value + plus)
        read = [float(Decimal(digits).scaleb(number.power)) for digits in number[:3]]
        assert read == pytest.approx([value, plus, minus], abs=0.0501 * minus, rel=0)
        assert len(number.minus.replace(".", "").strip("0")) <= 2
