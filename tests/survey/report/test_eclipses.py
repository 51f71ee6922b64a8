import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fit
from fit import InputError, Observations, Settings, StarFacts, StarFit
from fit.summary.flags import Flag, add_flag
from survey import latex_table, plots, write_report
from survey.api import velocities_alone
from survey.comparison import compare_job
from survey.report.figures.stars import write_star_figures
from survey.report.star_page import Surroundings, star_page
from survey.running.jobs import FitJob
from survey.store.report_folder import ReportFolder
from survey.summaries import RunSummary, star_in_words


def page_of(star, folder):
    """The text of its page, and the names of its Matplotlib figures."""
    page = star_page(star, Surroundings(Path("run"), Settings()))["html"]
    assert "could not be drawn" not in page
    write_star_figures(ReportFolder(folder), star, "index.html", "", False)
    return page, [path.stem for path in folder.glob("*.png")]


def points(axes):
    """Those of the light curve itself, in all passbands."""
    return np.hstack([line.get_data() for line in axes.lines if line.get_rasterized() and line.get_marker() == "o"])


def test_folds_put_the_data_on_the_curve_and_each_eclipse_in_its_panel(eclipsing):
    star = eclipsing(lines=0)
    top, bottom = plots.light_fold(star).axes
    phase, flux = points(top)
    assert len(phase) == star.light["used"].sum()
    np.testing.assert_allclose(flux, np.interp(phase, *top.lines[-1].get_data()), atol=2e-3)
    np.testing.assert_allclose(points(bottom)[1], 0, atol=1e-9)
    for axes, depth in zip(plots.eclipse_closeups(star).axes, (0.3, 0.1), strict=False):
        hours, flux = points(axes)
        assert (hours[flux.argmin()], flux.min()) == pytest.approx((0, 1 - depth), abs=0.05)
        assert flux[hours.argmin()] == flux[hours.argmax()] == pytest.approx(1)


def test_the_whole_curve_shows_distant_sectors_apart_with_the_baseline_and_the_clipped(eclipsing):
    figure = plots.light_curve(eclipsing(lines=0))
    assert len(figure.axes) == 6
    assert (
        sum(len(line.get_xdata()) for axes in figure.axes[:2] for line in axes.lines if line.get_marker() == "x") == 3
    )
    time, detrended = points(figure.axes[2])
    (baseline,) = (line for line in figure.axes[2].lines if line.get_linestyle() == "-")
    np.testing.assert_allclose(detrended, np.interp(time, *baseline.get_data()), atol=1e-6)
    assert np.ptp(detrended) == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("lines", [1, 2])
def test_folded_velocities_lose_their_offsets_trend_and_exchanges(eclipsing, lines):
    top, bottom = plots.velocity_fold(eclipsing(lines=lines)).axes
    shown, residuals = ([line.get_ydata() for line in axes.lines if line.get_marker() == "o"] for axes in (top, bottom))
    assert np.abs(residuals).max() < 20  # m/s
    assert np.ptp(shown, axis=1) == pytest.approx([1e5, 1.6e5][:lines], rel=0.03)


def test_the_corner_plot_keeps_solutions_or_two_fits_apart(eclipsing):
    def legend(figure):
        return [text.get_text() for text in figure.legends[0].texts]

    star, exact = eclipsing(rival=0.3), eclipsing(seed=1)
    exact.summary["model"] = "exact"
    assert [label[:10] for label in legend(plots.corner(star))] == ["solution 0", "solution 1"]
    assert legend(plots.geometry_corner(star, exact)) == ["exact", "emulator"]
    assert "in 64 of 512 draws" in plots.exact_check(star).axes[0].get_title()
    assert len(plots.traces(star).axes) == 12
    with pytest.raises(InputError, match="light_fold"):
        plots.periodogram(star)


@pytest.mark.parametrize("lines", [0, 1, 2])
def test_a_solution_in_words_has_what_was_measured_and_no_planets(eclipsing, tmp_path, no_figures, lines):
    star = eclipsing("<b>eb_1", lines, rival=0.3, sectors=("<i>", "s2"))
    add_flag(star, Flag.NOT_CONVERGED, "paths diverged")
    (page, figures), words, latex = page_of(star, tmp_path), star_in_words(star), latex_table(star)
    assert "planet" not in (page + words + latex + star._repr_html_()).lower()
    assert "<b>" not in page and "<i>" not in page and r"eb\_1" in latex
    assert all("2 separate solutions" in text for text in (page, words, latex))
    assert "light white: 1230 ppm" in words and "Light white (ppm) & $1230$" in latex and "None" not in page + words
    assert "an eclipsing binary, P = 2.5 d" in repr(star)
    assert re.search(r"\(R1 \+ R2\)/a +0\.1(599|600)", words) and re.search(r"R_2\)/a\$ & \$0\.1(599|600)", latex)
    assert ("K1" in words) == ("$K_1$" in latex) == ("velocity-fold" in figures) == (lines > 0)
    assert ("M_sun" in words) == ("$M_1$" in latex) == ("Masses and radii need" not in words) == (lines == 2)
    assert {"light-curve", "light-fold", "eclipses", "geometry", "traces", "exact-check"} <= set(figures)


def test_a_light_curve_without_a_solution_is_shown_as_read(eclipsing, by_hand, tmp_path, no_figures):
    data = eclipsing(lines=0).observations
    summary = {"status": "flagged", "flags": "no_eclipse", "message": "it is flat", "n_obs": 0, "n_planets": 0}
    flat = StarFit("flat", summary, observations=data)
    assert star_in_words(flat) == "flat: no solution in 1,200 fluxes (flagged)\nFlagged (no_eclipse): it is flat"
    assert len(points(plots.light_curve(flat).axes[0])[0]) == 600
    for star in (flat, StarFit.failed("failed", "it is flat", data)):
        page, figures = page_of(star, tmp_path / star.name)
        assert figures == ["light-curve"] and "it is flat" in page and "planet" not in page

    orbit = by_hand()
    both = replace(orbit, observations=orbit.observations.with_photometry(data.photometry))
    page, figures = page_of(both, tmp_path / "both")
    assert {"phase-folds", "light-curve"} <= set(figures)
    assert all("velocities alone" in text and "1 planet in 60" in text for text in (page, star_in_words(both)))


def test_a_survey_counts_and_lists_its_eclipsing_binaries(bench, eclipsing, light_recipe, no_figures):
    stars = dict.fromkeys(("eb", "flat"), eclipsing(lines=0).observations)
    run = bench.run(stars, light_recipe)
    words, page = str(RunSummary(run)), write_report(run.folder, pages=0).read_text()
    assert "1 eclipsing binary" in words and "binaries.csv" in words and "planet" not in words
    assert "Found: 1 eclipsing binary." in page and "Eclipsing binaries" in page and "Period and K" not in page
    assert {path.stem for path in run.folder.glob("report/*.png")} == {"binaries", "convergence", "emulator-check"}
    assert plots.period_radii(run.binaries).axes[0].lines[0].get_ydata() == pytest.approx([0.16], abs=1e-3)

    run = bench.run(stars | bench.stars(1), light_recipe)
    assert "1 eclipsing binary and 1 planet" in str(RunSummary(run))
    assert write_report(run.folder, pages=0).with_name("period-k.png").exists()


def test_a_comparison_says_that_it_leaves_the_light_curve_out(eclipsing, by_hand, monkeypatch, caplog):
    def fake_fit(observations, settings, **_):
        assert observations.photometry is None
        return by_hand()

    monkeypatch.setattr(fit, "fit_star", fake_fit)
    data = eclipsing().observations
    assert "velocities alone" in next(compare_job(FitJob("eb", data, StarFacts(), ""), Settings(), None, None).notes())
    assert "light curve of eb is left out" in caplog.text
    with pytest.raises(InputError, match="only a light curve"):
        velocities_alone(FitJob("eb", Observations.of_photometry(data.photometry), StarFacts(), ""), "this")
