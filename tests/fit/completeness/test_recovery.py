"""The rule for a recovery, and the curves through the verdicts, against analytic ones."""

import numpy as np
import pytest
from scipy import special

from fit import StarFit
from fit.completeness.injections import INJECTION, UNSEARCHED, is_reported, recovered
from fit.completeness.recovery import Recovery


def reporting(*orbits):
    planets = [{"period": period, "k": k} for period, k in orbits]
    return StarFit("s", {"baseline": 1000.0}, {"planets": planets, "candidates": [{"period": 10.0, "k": 5.0}]})


@pytest.mark.parametrize(
    ("injected", "after", "before", "expected"),
    [
        ((10, 5), [(10.04, 6)], [], True),
        ((10, 5), [], [], False),  # a candidate
        ((10, 5), [(1 / (1 / 10 + 1 / 365.25), 5)], [], False),
        ((10, 5), [(1 / 1.1, 5)], [], False),
        ((10, 5), [(10, 11)], [], False),
        ((1500, 5), [(1800, 5)], [], True),
        ((1500, 5), [(2000, 5)], [], False),  # within half a cycle, but not measured
        ((10, 5), [(10, 8.5)], [(10.01, 8)], False),  # the planet that was there
        ((10, 50), [(10, 53)], [(10.01, 8)], True),
        ((10, 5), [(10, 5), (40, 5)], [(40, 5)], True),
    ],
)
def test_what_counts_as_recovered(injected, after, before, expected):
    assert is_reported(*injected, reporting(*after), reporting(*before)) is expected


def test_the_full_search_overrules_the_shortcut():
    rows = np.zeros(4, INJECTION)
    rows["shortcut"], rows["searched"] = [1, 0, 1, UNSEARCHED], [0, 1, UNSEARCHED, 1]
    assert recovered(rows).tolist() == [False, True, True, True]


def judged(chance, e=0.0, count=30_000):
    rng, rows = np.random.default_rng(1), np.zeros(count, INJECTION)
    rows["period"], rows["e"], rows["searched"] = 100 ** rng.random(count), e, UNSEARCHED
    rows["k_scale"] = rows["period"] ** 0.5
    rows["k"] = rows["k_scale"] * 0.2 * 100 ** rng.random(count)
    rows["shortcut"] = rng.random(count) < chance(rows["k"] / rows["k_scale"])
    return rows


def logistic(strength):
    return special.expit(np.log(strength / 1.5) / 0.2)


def test_thresholds_of_a_known_curve():
    recovery = Recovery(judged(logistic), (1, 100))
    assert recovery.edges == pytest.approx(np.geomspace(1, 100, 7))
    assert recovery.k_at(0.5) == pytest.approx(1.5 * recovery.centres**0.5, rel=0.08)
    assert recovery.k_at(0.9) == pytest.approx(1.5 * 9**0.2 * recovery.centres**0.5, rel=0.15)
    assert recovery([9, 9, 9, 0.9, 101], [0.1, 3, 1e5, 1e5, 1e5]) == pytest.approx([0, logistic(1), 1, 0, 0], abs=0.05)


def test_a_curve_that_levels_off_is_not_taken_to_reach_one():
    recovery = Recovery(judged(lambda strength: 0.7 * logistic(strength)), (1, 100))
    assert np.isnan(recovery.k_at(0.9)).all()
    assert recovery(recovery.centres, 1e6) == pytest.approx(0.7, abs=0.05)


def test_an_eccentric_orbit_has_less_mass_for_its_k():
    rows = judged(lambda strength: strength > 2, e=0.6)
    assert Recovery(rows, (1, 100), by_mass=True).k_at(0.5) == pytest.approx(0.8 * Recovery(rows, (1, 100)).k_at(0.5))
