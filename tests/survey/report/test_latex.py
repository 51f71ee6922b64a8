import pytest

from fit.summary.flags import Flag, add_flag
from survey import latex_table
from survey.summaries import star_in_words


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((20.885, 20.863, 20.917), r"$20.885^{+0.032}_{-0.022}$"),
        ((-5.0, -6.5, -3.5), r"$-5.0 \pm 1.5$"),
        ((3.1e-7, 2.9e-7, 3.4e-7), r"$(3.10^{+0.30}_{-0.20}) \times 10^{-7}$"),
        ((12.5, 12.5, 12.5), "$12.5$"),
    ],
)
def test_a_value_is_set_with_its_errors(by_hand, values, expected):
    fit = by_hand()
    fit.tables["planets"][0] |= dict(zip(("period", "period_lo", "period_hi"), values, strict=True))
    assert rf"Period $P$ & {expected} & d \\" in latex_table(fit)


def test_names_stay_text_and_flags_reach_the_caption(by_hand):
    fit = by_hand(name="α_1 & 50% \\input{x}\n\n", instruments=["HARPS_#2"])
    add_flag(fit, Flag.COMPETING_PERIOD, "others hold 40%")
    table = latex_table(fit)
    assert r"\ensuremath{\alpha}\_1 \& 50\% {\textbackslash}input\{x\}" in table
    assert r"HARPS\_\#2" in table
    assert r"Flagged: others hold 40\%." in table
    assert table.isascii()
    assert "\n\n" not in table


def test_five_planets_are_split_over_tables_that_fit_a_page(by_hand):
    tables = latex_table(by_hand((1.3, 11.0, 37.0, 90.0, 700.0))).split(r"\end{table}")
    assert sum(table.count("Period $P$") for table in tables) == 5
    assert max(table.count(r"\\") for table in tables) <= 32


def test_a_circular_orbits_omega_is_marked_as_that_of_the_eccentric_draws(by_hand):
    fit = by_hand()
    for describe in (latex_table, star_in_words):
        for e, marks in ((0.3, 0), (0.0, 2)):
            fit.tables["planets"][0]["e"] = e
            assert describe(fit).count("if eccentric") == marks
