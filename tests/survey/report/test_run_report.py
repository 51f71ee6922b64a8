import hashlib
import re
import subprocess
import sys
import tomllib
from html import unescape
from importlib import resources

import pytest

import fit
from fit import InputError, Settings, StarFit
from fit.summary.flags import Flag, add_flag
from survey import RunError, write_report
from survey.cli import execute
from survey.report.figures.gallery import Plot, write_gallery
from survey.report.star_page import Surroundings, star_page
from survey.running.jobs import Recipe
from survey.store.lock import locked
from survey.store.report_folder import LEDGER, PAGE, ReportFolder, star_folder

AWKWARD = ["../x", "a/b", "a\\b", "α Cen", "β Cen", "HD 1", "hd 1", "CON", "..", "</script><b>", "x" * 300]


@pytest.fixture
def survey_of(bench, by_hand):
    """Stores a run of these names, whose endings choose the kind of star."""

    def fake_fit(observations, settings, *, name, facts, emulator):
        if name == "failed":
            return StarFit.failed(name, "too odd", observations)
        kinds = {"empty": {"periods": ()}, "sparse": {"epochs": 4, "detected": False, "rival": 0.4}}
        result = by_hand(name=name, **kinds.get(name, {}))
        if name in ("long_period", "not_converged"):
            add_flag(result, Flag[name.upper()], "a <reason>")
        return result

    def run(names, **options):
        recipe = bench.recipe()
        return bench.run(bench.stars(names), Recipe(recipe.settings, recipe.emulator, fake_fit), **options).folder

    run.fit_star = fake_fit
    return run


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_figures_of_odd_stars_are_drawn_and_every_link_leads_to_a_file(survey_of, caplog, capsys):
    folder = survey_of(["sparse", "failed"])
    assert execute(["report", str(folder), "--figures"]) == 0
    assert str(folder / "report" / "index.html") in capsys.readouterr().out
    assert not caplog.records
    pages = list(folder.rglob("*.html"))
    assert len(pages) == 5
    for page in pages:
        targets = re.findall(r'(?:href|src)="(?!#|data:)([^"?]+)', page.read_text("utf-8"))
        assert targets
        assert all((page.parent / target).is_file() for target in targets)


def test_fit_writes_the_stars_page_unless_told_not_to(survey_of, tmp_path, monkeypatch, caplog, no_figures):
    monkeypatch.setattr(fit, "fit_star", survey_of.fit_star)
    (tmp_path / "not_converged.csv").write_text("time,rv,err\n1,2,1\n2,4,1\n4,1,1\n7,3,1\n")
    command = ["fit", str(tmp_path / "not_converged.csv"), "--out", str(tmp_path / "one")]
    assert execute([*command, "--no-report"]) == 0
    assert not (tmp_path / "one/report").exists()
    assert execute(command) == 0
    assert not caplog.records
    assert {name for name in files(tmp_path / "one/report") if "/" not in name} == {LEDGER, PAGE, "parameters.tex"}
    page = (tmp_path / "one/report/index.html").read_text("utf-8")
    assert "a &lt;reason&gt;" in page and "Do not quote" in page
    assert execute([*command, "--figures"]) == 0
    assert files(tmp_path / "one/report") >= {"phase-folds.png", "corner-1.png", "figures.html"}


def test_one_stars_page_waits_for_no_library_that_it_does_not_use(survey_of):
    script = "import sys, survey; survey.write_report(sys.argv[1]); "
    script += "print(sorted({'astropy', 'dask', 'matplotlib', 'pandas'} & set(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", script, survey_of(["a"])], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_an_odd_star_costs_only_its_own_plots_or_page(by_hand, stored, tmp_path, caplog):
    foreign, damaged = by_hand(name="foreign"), by_hand(name="damaged")
    foreign.draws["a_users_own"] = foreign.draws["trend"]
    del damaged.summary["n_planets"]
    page = star_page(foreign, Surroundings(tmp_path, Settings()))
    assert "a_users_own" in page["html"] and "Period P" in page["html"]
    assert page["charts"][0].caption == "The data as they were read."
    assert write_report(stored(tmp_path / "run", [damaged, by_hand()])).is_file()
    assert "could not write the page of damaged" in caplog.text
    failing = Plot("odd", "Odd", "", lambda: damaged.summary["n_planets"])
    assert "could not be drawn" in write_gallery(ReportFolder(tmp_path), "gallery.html", [failing]).read_text("utf-8")


def test_the_bundled_libraries_are_as_recorded_and_have_their_licences():
    vendor = resources.files("survey.report") / "assets/vendor"
    recorded = tomllib.loads((vendor / "versions.toml").read_text())
    assert {each.name for each in vendor.iterdir() if each.is_dir()} == recorded.keys()
    for name, entry in recorded.items():
        script = (vendor / name / entry["file"]).read_bytes()
        assert hashlib.sha256(script).hexdigest() == entry["sha256"]
        assert f"v{entry['version']}".encode() in script[:100]
        assert "MIT License" in (vendor / name / "LICENSE.md").read_text()


@pytest.mark.usefixtures("no_figures")
class TestPages:
    def test_figures_go_to_the_top_of_the_review_list_and_to_stars_asked_for(self, survey_of):
        names = ["failed", "a", "long_period", "b", "not_converged"]
        folder = survey_of(names)

        def drawn(*arguments, kind="png", **options):
            report = write_report(folder, *arguments, **options).parent
            return [name for name in names if (report / star_folder(name) / f"velocities.{kind}").exists()]

        assert drawn() == []
        assert drawn(["b"]) == ["b"]
        assert drawn(pages=1) == ["b", "not_converged"]
        assert drawn(["a"], pdf=True, kind="pdf") == ["a"]
        assert drawn(figures=True) == names
        with pytest.raises(InputError, match="did you mean 'long_period'"):
            write_report(folder, ["long period"])

    def test_names_get_safe_folders_of_their_own(self, survey_of):
        report = write_report(survey_of(AWKWARD), figures=True).parent
        assert len({star_folder(name).lower() for name in AWKWARD}) == len(AWKWARD)
        assert all(re.fullmatch(r"[\w./-]{1,90}", name, re.ASCII) and ".." not in name for name in files(report))
        for name in AWKWARD:
            title = re.search("<h1>([^<]*): figures</h1>", (report / star_folder(name) / PAGE).read_text("utf-8"))
            assert unescape(title[1]) == name

    def test_an_interrupted_report_goes_on_and_a_moved_run_gets_new_pages(self, survey_of, tmp_path):
        def stop(stage, done, total):
            raise KeyboardInterrupt

        def pages(folder):
            return {path: path.stat().st_ino for path in folder.glob("report/data/*/pages/*.js")}

        folder = survey_of(["a", "b", "c", "d"])
        with pytest.raises(KeyboardInterrupt):
            write_report(folder, progress=stop)
        first = pages(folder)
        write_report(folder)
        assert len(first) == 1 and first.items() < pages(folder).items()
        moved = folder.rename(tmp_path / "moved")  # its commands name the folder
        before = pages(moved)
        write_report(moved)
        assert len(pages(moved)) == len(before) and pages(moved).keys().isdisjoint(before)

    def test_other_processes_write_the_same_pages(self, survey_of, monkeypatch):
        def pages(**options):
            report = write_report(folder, **options).parent
            scripts = {path: path.read_bytes() for path in report.glob("data/*/pages/*.js")}
            ReportFolder(report).discard()
            return scripts

        folder = survey_of(["a", "failed", "long_period", "sparse"])
        alone = pages()
        monkeypatch.delattr("survey.report.star_pages.star_page")  # from this process only
        assert len(alone) > 1 and pages(workers=2) == alone

    @pytest.mark.parametrize("overwrite", [False, True])
    def test_a_new_run_removes_our_pages_and_none_of_the_users_files(self, survey_of, overwrite):
        report = write_report(survey_of(["a", "b"]), ["a"]).parent
        theirs = {"notes.txt", f"{star_folder('a')}/parameters.tex"}
        for name in theirs:
            (report / name).write_text("mine")
        survey_of(["a", "c"], overwrite=overwrite)
        assert files(report) == theirs
        with pytest.raises(InputError, match=r"parameters\.tex is not as rvemu wrote it"):
            write_report(report.parent, ["a"])
        assert {(report / name).read_text() for name in theirs} == {"mine"}

    def test_an_unfinished_run_says_so(self, survey_of, bench):
        def stop(stage, done, total):
            if done == 1:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            survey_of(["a", "b", "c"], progress=stop)
        assert "missing here: 2." in write_report(bench.out).read_text("utf-8")

    def test_a_folder_in_use_or_of_no_run_is_refused(self, survey_of, tmp_path):
        folder = survey_of(["a"])
        with locked(folder), pytest.raises(RunError, match="in use"):
            write_report(folder)
        (tmp_path / "other").mkdir()
        with pytest.raises(InputError, match="not the output folder"):
            write_report(tmp_path / "other")
        assert not files(tmp_path / "other")
