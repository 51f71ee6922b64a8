import pytest

from fit import StarFit
from fit.summary.flags import Flag, add_flag
from survey import latex_table
from survey.report.star_page import write_star_page
from survey.store.report_folder import ReportFolder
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


def test_a_fit_prints_briefly_and_safely_in_a_notebook(by_hand):
    fit = by_hand(name="<b>", instruments=["<i>"])
    assert repr(fit) == "StarFit('<b>': ok; P = 37 d)"
    assert "<b>" not in fit._repr_html_() and "<i>" not in fit._repr_html_()
    assert f"{fit.tables['planets'][0]['tc']:.5f}" in fit._repr_html_()
    assert "too few points" in StarFit.failed("s", "too few points")._repr_html_()


def test_unconverged_hmc_is_not_advised_to_try_hmc(by_hand, no_figures, tmp_path):
    for sampler, advised in (("hmc", False), ("vi", True)):
        fit = by_hand()
        fit.summary["sampler"] = sampler
        add_flag(fit, Flag.NOT_CONVERGED, "R-hat is 1.2")
        page = write_star_page(ReportFolder(tmp_path / sampler), fit, "", False).read_text(encoding="utf-8")
        assert ("hmc" in page.partition("not_converged</code>")[2].partition("</li>")[0]) == advised
