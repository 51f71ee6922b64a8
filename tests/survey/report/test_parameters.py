from fit import StarFit
from fit.summary.flags import Flag, add_flag
from survey.report.star_page import write_star_page
from survey.store.report_folder import ReportFolder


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
