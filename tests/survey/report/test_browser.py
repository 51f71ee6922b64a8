"""The pages as a reader sees them: in Chromium, from a folder, with a mouse and a keyboard."""

import os
import re
import shlex
import shutil
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from fit import Observations, Settings, StarFit, StarModel
from fit.completeness.injections import INJECTION, UNSEARCHED
from fit.summary.flags import Flag, add_flag
from fit.summary.masses import EARTHS_A_JUPITER
from fit.summary.rows import Estimate
from survey import open_run, write_report
from survey.occurrence.stars import stars_of
from survey.report.charts.spec import Curves
from survey.report.charts.velocities import orbit_of
from survey.report.packing import Numbers, pack
from survey.report.site import DataFolder, star_link, write_assets
from survey.report.survey_page import Extras, Overview, write_survey_page
from survey.store.injections import InjectionStore, StarInjections
from survey.store.report_folder import ReportFolder

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
HOSTILE = [f"{MARKUP} & $(id)", "__proto__", "a#b?c=%41+d/../e\\", "北極星 " + "W" * 90]
REASON = "other periods for planet 1 hold 45% of the probability, and this reason goes on " + "and on " * 30 + "to here"
DATASETS = """canvas => Chart.getChart(canvas).data.datasets.map(
    ({ label, data, points }) => ({ label, points: Boolean(points), xy: data.map(({ x, y }) => [x, y]) }))"""
PIXEL = """(canvas, [x, y]) => {
    const { scales } = Chart.getChart(canvas);
    return { x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) };
}"""


@pytest.fixture(scope="module")
def tab():
    if not (program := next(filter(shutil.which, ("chromium", "chromium-browser", "google-chrome")), None)):
        reason = "the tests of the pages need Chromium on the PATH; on Debian, apt install chromium"
        (pytest.fail if os.environ.get("RVEMU_NEEDS_BROWSER") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which(program))
        expect.set_options(timeout=30_000)
        yield browser.new_context(offline=True, permissions=["clipboard-read"]).new_page()
        browser.close()


@pytest.fixture
def page(tab):
    """Any script that fails, and any file that is missing, fails the test."""
    faults, events = [], ("pageerror", "requestfailed", "dialog")

    def record(fault):
        if getattr(fault, "failure", None) != "net::ERR_ABORTED":  # by leaving the page
            faults.append(fault)

    for event in events:
        tab.on(event, record)
    tab.set_viewport_size({"width": 1280, "height": 900})
    yield tab
    for event in events:
        tab.remove_listener(event, record)
    assert not faults


def active_star(by_hand):
    """Spots of a known shape, which an indicator follows, and a candidate at their period."""
    fit = by_hand(name="active", instruments=[MARKUP], extra=lambda time: 5 * np.sin(time / 4))
    data = fit.observations
    indicator = {f"S {MARKUP}": 7 + np.sin(data.time / 4)}
    fit.observations = Observations(data.time, data.rv, data.error, data.instrument, "m/s", indicator)
    process = {"gp_amplitude": 5.0, "gp_period": 8 * np.pi, "gp_smoothness": 1.0, "gp_decay": 1000.0}
    fit.draws |= {name: np.full((4, 96), value) for name, value in process.items()}
    fit.priors |= {"noise": "gp", "gp": [*process.values()]}
    fit.summary["noise"] = "gp"
    fit.tables["candidates"] = [{"period": 25.1, "k": 5.0, "probability": 0.1, "reason": f"activity: S {MARKUP}"}]
    return fit


def double_lined(by_hand):
    """Star 2 has half the mass, and an offset of its own."""
    fit = by_hand(name="double", instruments=["A"])
    time, shape = fit.observations.time, fit.draws["mode"].shape
    zero = 100 + 0.01 * (time - fit.summary["reference_time"])
    rv = np.concatenate([fit.observations.rv, zero + 3 - 2 * (fit.observations.rv - zero)])
    data = fit.observations = Observations(
        np.tile(time, 2), rv, np.ones(120), "A", "m/s", component=[1] * 60 + [2] * 60
    )
    fit.priors = StarModel(data, Settings(planets=1, trend="yes")).priors
    own = {"q": 0.5, "k2": 40.0, "secondary_offset": 3.0, "exchange_share": 0.01}
    fit.draws |= {name: np.full(shape, value) for name, value in own.items()} | {
        "secondary_jitter": fit.draws["jitter"]
    }
    fit.tables["binaries"] = [{"mode_weight": 1.0, "conditional": None, **Estimate(40, 39, 41).cells("k2")}]
    return fit


@pytest.fixture(scope="module")
def fits(by_hand, eclipsing, astrometric):
    noisy = by_hand(name="noisy", extra=lambda time: np.resize([0, 600, 0, -600], len(time)))
    noisy.draws["jitter"][..., 1] = 600
    fits = [by_hand((1.3, 37.0, 700.0), "GJ_876"), by_hand(name="doubtful", rival=0.45), by_hand((5.0,), "HD-2"), noisy]
    add_flag(fits[1], Flag.COMPETING_PERIOD, REASON, 0)
    add_flag(fits[2], Flag.NOT_CONVERGED, "R-hat is 1.2", 0)
    fits[2].tables["planets"][0]["msini_mjup"] = None
    noisy.tables["planets"][0] |= {"mass_mjup": 0.4, "conditional": "masses: if the companion is dark"}
    fits[1].tables["planets"][0] |= {"k_limit": 90.0, "mass_mjup": 0.1, "mass_limit_mearth": 2 * EARTHS_A_JUPITER}
    fits += [
        by_hand((), "empty"),
        StarFit.failed("broken", "it is <too> odd", noisy.observations),
        active_star(by_hand),
    ]
    fits += [eclipsing(noise=1e-3), astrometric(name="gaia"), astrometric("imaged", "imaged"), double_lined(by_hand)]
    fits += [replace(fits[4], name=name) for name in HOSTILE[:-1]] + [StarFit.failed(HOSTILE[-1], MARKUP)]
    return {fit.name: fit for fit in fits}


@pytest.fixture(scope="module")
def report(tab, fits, stored, tmp_path_factory):
    folder = stored(tmp_path_factory.mktemp("browser") / "my run", fits.values())
    rng, rows = np.random.default_rng(0), np.zeros(4000, INJECTION)
    rows["period"], rows["k"] = 10 ** rng.uniform(0, 3, 4000), 3 * 10 ** rng.uniform(-0.5, 0.5, 4000)
    rows["k_scale"], rows["shortcut"], rows["searched"] = 3, UNSEARCHED, rows["k"] > 3
    store = InjectionStore(folder)
    store.add(StarInjections("empty", stars_of(open_run(folder))["empty"].stamp, rows, (1.0, 1000.0)))
    store.save()
    return write_report(folder).parent


def visit(page, report, star=None):
    page.goto(f"{report.as_uri()}/{'index.html' if star is None else star_link(star)}")
    page.wait_for_selector("body[data-ready]")
    assert "could not be drawn" not in page.inner_text("body")


def figure(page, title):
    return page.locator("figure", has=page.locator("h3", has_text=title)).first


def drawn(canvas, label=None):
    """(x and y, place): the last dataset with this `label`, or all the points."""
    datasets = canvas.evaluate(DATASETS)
    if label:
        return np.array([each["xy"] for each in datasets if label in (each["label"] or "")][-1], float).T
    return np.concatenate([each["xy"] for each in datasets if each["points"] and each["xy"]]).T


def limits(canvas, axis):
    return canvas.evaluate(
        "(canvas, axis) => (({ min, max }) => [min, max])(Chart.getChart(canvas).scales[axis])", axis
    )


def drag(page, canvas, start, end):
    canvas.hover(position=canvas.evaluate(PIXEL, start))
    page.mouse.down()
    canvas.hover(position=canvas.evaluate(PIXEL, end))
    page.mouse.up()


def names(page):
    return page.locator("#rows tbody a")


class TestStar:
    def test_the_answer_comes_first_and_curves_and_points_lie_on_the_true_orbits(self, page, report, fits, true_orbit):
        visit(page, report, "GJ_876")
        assert page.locator(".parameters").first.bounding_box()["y"] < 450
        expect(page.locator("#orbits tbody tr")).to_have_text(
            [re.compile(p) for p in (r"1\.[23]", r"3[67]\.", "700|699")]
        )
        for n, row in enumerate(fits["GJ_876"].tables["planets"]):
            canvas = figure(page, f"folded on planet {n + 1}").locator("canvas")
            for phase, velocity in (drawn(canvas), drawn(canvas, "median")):
                expected = true_orbit(row["tc"] + phase * row["period"], row["period"], 20 / (n + 1), 0.3, n, row["tp"])
                np.testing.assert_allclose(velocity, expected, atol=0.15)

    def test_a_point_tells_its_date_and_instrument_and_zoom_resolves_a_fast_orbit(self, page, report, fits, true_orbit):
        visit(page, report, "GJ_876")
        plot, data = figure(page, re.compile("^Velocities$")), fits["GJ_876"].observations
        top, residuals = plot.locator("canvas").all()
        time, velocity = drawn(top)
        top.hover(position=top.evaluate(PIXEL, [data.time[1], velocity[np.abs(time - data.time[1]).argmin()]]))
        date = datetime(2000, 1, 1, 12) + timedelta(days=data.time[1] - 2451545)
        expect(plot.locator(".tooltip")).to_contain_text(
            re.compile(rf"^B\n{date:%Y-%m-%d %H}:.*JD {data.time[1]:.2f}"[:-1])
        )

        expect(plot.locator(".legend")).to_contain_text("range of planet 1")
        whole = limits(top, "x")
        drag(page, top, [2458200, 0], [2458220, 0])  # along the axis of time
        assert np.ptp(limits(top, "y")) > 40
        assert limits(top, "x") == limits(residuals, "x") == pytest.approx([2458200, 2458220], abs=0.6)
        time, curve = drawn(top, "median")
        orbits = (true_orbit(time, p, 20 / (n + 1), 0.3, n, 2458201 + n) for n, p in enumerate((1.3, 37, 700)))
        np.testing.assert_allclose(curve, sum(orbits) + 0.01 * (time - 2458200), atol=0.1)
        plot.get_by_text("Reset the zoom").click()
        assert limits(top, "x") == whole

    def test_every_brief_periastron_is_drawn(self, page, report):
        k, e, period, ones = 100.0, 0.93, 111.4, np.ones(3)
        elements = (each * ones for each in (period, 5.0, e, 0.0, k))
        visit(page, report, "broken")
        draw = (
            "async (text) => LAYERS.Curves(await unpack(text), [0, 3000], 1200).at(-1).data.map(({ x, y }) => [x, y])"
        )
        time, curve = np.array(page.evaluate(draw, pack(Curves(0.0, [orbit_of("b", 0.0, *elements)], [])))).T
        peaks = [curve[time // period == cycle].max() for cycle in range(26)]
        np.testing.assert_allclose(peaks, k * (1 + e), rtol=0.01)

    def test_a_noisy_instrument_does_not_flatten_a_fold_and_can_still_be_seen(self, page, report):
        visit(page, report, "noisy")
        fold = figure(page, "folded on")
        low, high = limits(fold.locator("canvas"), "y")
        assert -25 < low < -14 and 26 < high < 35  # the orbit runs from -14 to 26
        fold.get_by_text("Show 30 more beyond the range").click()
        assert limits(fold.locator("canvas"), "y")[1] > 600

    def test_a_flag_has_its_limit_and_a_command_to_copy_and_review_goes_on_to_the_next_star(self, page, report):
        visit(page, report)
        page.click("#review")
        expect(page.locator(".flag")).to_contain_text(re.compile("not_converged.*at most 1.01.*Sample again", re.S))
        expect(page.locator("#masses")).to_contain_text("star,mass\nHD-2,MASS")
        expect(page.locator("#models .reported")).to_contain_text("reported")
        expect(page.locator("#models")).to_contain_text("odds of 30 to 1")
        page.click(".flag .copy")
        expect(page.locator(".flag .copy")).to_have_text("Copied")
        copied = shlex.split(page.evaluate("navigator.clipboard.readText()"))
        assert copied[:6] == ["rvemu", "fit", "./my run", "--name", "HD-2", "--draws"]
        assert str(report.parents[1]) not in page.inner_text("body")
        page.get_by_text("Next to review (2 of 2)").first.click()
        expect(page.locator("h1")).to_have_text("doubtful")
        expect(figure(page, re.compile("^Velocities$"))).to_contain_text("orbits of other periods")

    def test_noise_indicators_and_candidates_are_shown(self, page, report):
        visit(page, report, "active")
        plot = figure(page, "activity indicators")
        _, noise, residuals, indicator = plot.locator("canvas").all()
        time, spots = drawn(noise, "correlated noise")
        between = np.arange(time[0], time[-1], 0.5)  # a line must not bridge a gap in its times
        errors = np.interp(between, time, spots) - 5 * np.sin(between / 4)
        assert np.nanmax(np.abs(errors)) < 1.2 and np.isfinite(errors).mean() > 0.8
        assert np.abs(drawn(residuals)[1]).max() < 0.8
        time, values = drawn(indicator)
        assert np.ptp(values - np.sin(time / 4)) < 0.01
        for part in (plot.locator(".legend"), plot.locator(".axis").nth(3), page.locator("#candidates")):
            expect(part).to_contain_text(MARKUP)
        expect(page.locator("#noise")).to_contain_text(re.compile("Gaussian process.*Process period", re.S))
        period, power = np.array(figure(page, "Periodogram").locator("canvas").last.evaluate(DATASETS)[-1]["xy"]).T
        assert period[power.argmax()] == pytest.approx(8 * np.pi, rel=0.02)

    def test_a_star_without_a_planet_has_its_limits_and_completeness(self, page, report):
        visit(page, report, "empty")
        expect(page.locator(".lead")).to_contain_text("No secure planet in 60 epochs")
        canvas = figure(page, "Limits on K and completeness").locator("canvas")
        np.testing.assert_allclose(drawn(canvas, "95% limit")[1], [1, 1, 2, 2, 3, 3], rtol=0.01)
        np.testing.assert_allclose(drawn(canvas, "50% complete")[1], 3, rtol=0.03)

    def test_a_failed_star_is_named_at_the_top_and_has_its_reason_and_data(self, page, report, fits):
        visit(page, report)
        assert page.locator("#failed").bounding_box()["y"] < 250
        page.locator("#failed").get_by_text("broken").click()
        page.wait_for_selector("#star [data-drawn]")
        expect(page.locator(".warning")).to_contain_text("could not be fitted: it is <too> odd")
        shown = drawn(page.locator("canvas"))[1]
        np.testing.assert_allclose(np.sort(shown), np.sort(fits["broken"].observations.rv), atol=0.06)

    def test_each_star_of_a_double_lined_binary_has_its_own_curve(self, page, report, true_orbit):
        visit(page, report, "double")
        expect(page.locator(".parameters").first).to_contain_text(re.compile(r"Both stars.*K₂\s*40", re.S))
        canvas = figure(page, re.compile("^Velocities$")).locator("canvas").first
        for label, factor in (("star 1", 1), ("star 2", -2), ("median", -2)):  # the last curve is star 2's
            time, velocity = drawn(canvas, label)
            expected = factor * true_orbit(time, 37, 20, 0.3, 0, 2458201) + 0.01 * (time - 2458200)
            np.testing.assert_allclose(velocity, expected, atol=0.15)

    def test_an_eclipsing_binarys_fluxes_and_both_stars_velocities_lie_on_its_curves(self, page, report):
        visit(page, report, "eb")
        for star, depth in ((1, 0.3), (2, 0.1)):
            canvas = figure(page, f"Eclipse of star {star}").locator("canvas").first
            (phase, flux), curve = drawn(canvas), drawn(canvas, "best fit")
            assert np.percentile(np.abs(flux - np.interp(phase, *curve)), 95) < 0.004
            assert flux.min() == pytest.approx(1 - depth, abs=0.01)
        datasets = figure(page, "Folded velocities").locator("canvas").first.evaluate(DATASETS)
        curves = [np.array(each["xy"]).T for each in datasets if not each["points"]][4::5]
        for curve, each, k in zip(curves, (each for each in datasets if each["points"]), (5e4, 8e4), strict=True):
            phase, velocity = np.array(each["xy"]).T
            np.testing.assert_allclose(velocity, np.interp(phase, *curve), atol=100)
            assert np.ptp(curve[1]) == pytest.approx(2 * k, rel=0.01)

    @pytest.mark.parametrize("name", ["gaia", "imaged"])
    def test_an_orbit_on_the_sky_has_east_to_the_left_on_equal_axes(self, page, report, fits, name):
        visit(page, report, name)
        plot = figure(page, "orbit")
        canvas = plot.locator("canvas")
        origin, step = (canvas.evaluate(PIXEL, place) for place in ([0, 0], [0.5, 0.5]))
        assert origin["x"] - step["x"] == pytest.approx(origin["y"] - step["y"], rel=0.01)
        assert step["x"] < origin["x"]
        expect(plot.locator(".legend")).to_contain_text(re.compile(r"eccentric \(75%.*circular \(25%"))
        axis = np.nanmax(np.hypot(*drawn(canvas, "circular")))
        assert axis == pytest.approx(np.median(fits[name].draws["a0_mas"]), rel=0.01)
        expect(page.locator(".axis", has_text="Residual (mas)")).to_have_count(1)

    def test_hostile_names_stay_text_in_links_headings_and_commands(self, page, report):
        visit(page, report)
        for name in HOSTILE:
            page.locator("#rows").get_by_text(name, exact=True).click()
            expect(page.locator("h1")).to_have_text(name)
            assert page.title() == name and not page.locator("img").count()
            if name in HOSTILE[:-1]:
                assert shlex.split(page.locator("pre").last.text_content())[4] == name
            page.click("#survey")

    def test_a_run_of_one_star_from_the_first_release_has_its_page(self, page, tmp_path, no_figures):
        folder = shutil.copytree(Path(__file__).parents[1] / "store/format-1-pair", tmp_path / "old")
        (fit,) = open_run(folder).values()
        visit(page, write_report(folder, figures=True).parent)
        expect(page.locator("h1")).to_have_text(fit.name)
        expect(page.locator(".beside [data-drawn]")).to_have_count(fit.summary["n_planets"])
        expect(page.locator("#gallery a")).to_have_attribute("href", "figures.html")
        expect(page.locator("#models .reported")).to_have_count(1)


class TestSurvey:
    def test_search_ignores_spaces_hyphens_and_underscores(self, page, report):
        visit(page, report)
        for words, found in {"GJ 876": ["GJ_876"], "not converged": ["HD-2"], "hd_2": ["HD-2"], "okGJ": []}.items():
            page.fill("#search", words)
            expect(names(page)).to_have_text(found)

    def test_every_planet_has_a_row_and_filters_and_order_survive_back(self, page, report):
        visit(page, report)
        page.get_by_role("button", name="P (d)").click()
        expect(page.locator("[aria-sort=descending]")).to_have_count(1)
        listed = names(page).all_text_contents()
        assert listed.index("GJ_876") < listed.index("noisy")  # by its outer planet
        page.click("[data-table=planets]")
        page.get_by_label("P (d), min").fill("4")
        page.get_by_label("K (m/s), max").fill("15")
        page.fill("#search", "gj")
        page.get_by_role("button", name="P (d)").click()
        orbits = page.locator("#rows tr:first-child > td:nth-child(2)")
        expect(orbits).to_have_text(["Planet 3", "Planet 2"])
        for leave in (page.go_back, page.locator("#survey").click):
            names(page).first.click()
            expect(page.locator("h1")).to_have_text("GJ_876")
            leave()
            expect(orbits).to_have_text(["Planet 3", "Planet 2"])
            expect(page.locator("#search")).to_have_value("gj")
            expect(page.get_by_label("P (d), min")).to_have_value("4")

    def test_a_point_names_its_star_and_leads_to_it_but_a_zoom_does_not(self, page, report):
        visit(page, report)
        plot = figure(page, "Period and K")
        canvas = plot.locator("canvas")
        drag(page, canvas, [100, 100], [700, 6.6])
        assert limits(canvas, "x") == pytest.approx([100, 700], rel=0.05)
        plot.get_by_text("Reset the zoom").click()
        np.testing.assert_allclose(drawn(canvas, "50% complete")[1][30:60], 3, rtol=0.1)
        canvas.hover(position=canvas.evaluate(PIXEL, [700, 20 / 3]))
        expect(plot.locator(".tooltip")).to_contain_text("GJ_876: planet 3")
        canvas.click(position=canvas.evaluate(PIXEL, [700, 20 / 3]))
        expect(page.locator("h1")).to_have_text("GJ_876")

    def test_limits_and_conditions_are_not_shown_as_plain_measurements(self, page, report):
        visit(page, report)
        expect(page.locator(".lead")).to_contain_text("includes 1 that you described and the data do not detect")
        limit = drawn(figure(page, "Period and K").locator("canvas"), "upper limit")
        np.testing.assert_allclose(limit.T, [[37, 90]], rtol=1e-3)
        page.click("[data-table=planets]")
        rows = page.locator("#rows tbody")
        cells = rows.filter(has_text="doubtful").locator("td", has_text=re.compile("<|Not detected"))
        expect(cells).to_have_text(["< 90", "< 2", re.compile("95% limits")])
        expect(rows.filter(has_text="noisy")).to_contain_text("Mass and a: if the companion is dark.")

    def test_the_keyboard_keeps_its_place(self, page, report):
        visit(page, report)
        page.locator(".legend button").first.press("Enter")
        expect(page.locator(".legend [aria-pressed=false]")).to_be_focused()
        page.get_by_text("CSV and LaTeX files").press("Enter")
        page.keyboard.press("Tab")
        expect(page.locator(".files a").first).to_be_focused()

    def test_the_csv_files_are_linked(self, page, report):
        visit(page, report)
        links = page.locator(".files a").evaluate_all("links => links.map((link) => link.getAttribute('href'))")
        assert {"../stars.csv", "../planets.csv", "../binaries.csv", "planets.tex"} <= set(links)
        assert all((report / link).is_file() for link in links)

    def test_a_large_survey_loads_only_what_is_looked_at(self, page, fits, tmp_path):
        fit, folder = fits["GJ_876"], ReportFolder(tmp_path)
        documents = [{"name": f"s{n}", "summary": fit.summary | {"n_obs": n}, "tables": {}} for n in range(6000)]
        write_assets(folder)
        overview = Overview([each["name"] for each in documents], documents)
        write_survey_page(folder, DataFolder(folder), overview, Extras(Path("large")))
        loaded = []
        page.on("request", record := lambda request: "/data/" in request.url and loaded.append(Path(request.url).stem))
        page.set_viewport_size({"width": 1280, "height": 600})
        visit(page, tmp_path)
        expect(page.locator("#count")).to_have_text("1–50 of 6,000")
        assert loaded == ["rows-0"]
        page.get_by_role("button", name="Epochs").click()
        expect(names(page).first).to_have_text("s5999")
        page.get_by_text("Next ›").first.click()
        expect(names(page).first).to_have_text("s5949")
        assert loaded == ["rows-0", "n_obs", "rows-29"]
        page.remove_listener("request", record)


@pytest.mark.parametrize("star", [None, "doubtful", HOSTILE[-1]], ids=["survey", "star", "long name"])
def test_nothing_is_cut_off_at_any_width(page, report, star):
    visit(page, report, star)
    for width in (390, 768, 1920):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function(f"document.documentElement.scrollWidth <= {width}")
        page.wait_for_function(
            """[...document.querySelectorAll(".scrolls")].every((box) =>
                box.scrollWidth <= box.clientWidth + 1 || box.previousSibling.matches(".sideways:not([hidden])"))"""
        )
        if star is None:
            box = page.locator(".reason", has_text="to here").bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= width


def test_packed_numbers_come_back_within_half_a_step(page, report):
    rng = np.random.default_rng(0)
    arrays = [np.sort(2.45e6 + 1e4 * rng.random(50)), rng.normal(size=50), np.full(3, 7.0), np.zeros(0)]
    arrays += [np.array([np.nan, 1.0, np.inf, -2.0]), np.full(2, np.nan)]
    packed = [*(Numbers(values, 1e-5) for values in arrays), Numbers(10 ** rng.uniform(-9, 9, 50), 1e-5, log=True)]
    visit(page, report, "broken")
    found = page.evaluate("async (text) => (await unpack(text)).map((each) => [...each])", pack(packed * 2))
    for numbers, values in zip(packed * 2, found, strict=True):
        expected = np.where(np.isfinite(numbers.values), numbers.values, np.nan)
        np.testing.assert_allclose(values, expected, rtol=5.1e-6 * numbers.log, atol=5.1e-6 * (not numbers.log))
