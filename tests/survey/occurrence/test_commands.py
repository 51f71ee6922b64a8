"""Injecting, resuming and counting, with made-up fits and verdicts, so that nothing is compiled."""

import csv
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import survey
from fit import InputError, Observations, Prior, StarFacts, StarFit
from fit.completeness.injections import INJECTION, UNSEARCHED
from fit.model.star_priors import KIPPING
from survey.api import load_weights
from survey.cli import execute
from survey.occurrence import writing
from survey.occurrence.injecting import inject_run
from survey.occurrence.jobs import InjectJob, Verdict
from survey.running.jobs import Recipe
from survey.running.runner import RunOptions, in_this_process
from survey.store.injections import StarInjections

FLAT = Prior.of("loguniform", low=0.1, high=1000).spec()
THRESHOLD = 2.0  # m/s. Every star has a planet of 10 d and 5 m/s

SKY = "gaia alone", "gaia and velocities"


class Survey:
    def __init__(self, bench, eclipsing):
        self.bench, self.out, usual = bench, bench.out, bench.recipe()
        self.injected, self.searched, self.contrary, self.last = [], [], False, None

        def fit_star(observations, settings, *, name, **rest):
            if name == "eb":
                return eclipsing()
            fit = usual.fit_star(observations, settings, name=name, **rest)
            fit.summary["baseline"], fit.draws["msini_mjup"] = 100.0, fit.draws["k"] / 100
            fit.priors = {"planets": [{"period": FLAT, "k": FLAT, "e": KIPPING.spec(), "p_eccentric": 0.5}]}
            fit.tables["binaries"] = [{"q": 0.5}] * (name == "sb2")
            fit.summary["n_obs"] = {"flat": 0, "s0": 23}.get(name, 24)
            if name.startswith("gaia"):
                fit.summary["n_positions"] = 60
            if name == "gaia alone":
                fit.summary["n_obs"], fit.tables["planets"][0]["k"] = 0, None
            return fit

        self.recipe = replace(usual, fit_star=fit_star)

    def fit(self, stars, masses=()):
        stars = stars if isinstance(stars, dict) else self.bench.stars(stars)
        return self.bench.run(stars, self.recipe, dict.fromkeys(masses, StarFacts(1.0)))

    def inject(self, count=1000, check=None):
        self.injected, self.searched = [], []
        executor = nullcontext(lambda jobs: ([self._outcome(job)] for job in jobs))
        return inject_run(self.out, self.recipe, count, check, RunOptions(), where=lambda *_: executor)

    def _outcome(self, job):
        name = job.record.fit.name
        if not isinstance(job, InjectJob):
            self.searched.append((name, job.row))
            return Verdict(name, job.row, bool(job.injection["k"][0] > THRESHOLD) != self.contrary)
        if len(self.injected) == self.last:
            raise KeyboardInterrupt
        self.injected.append(name)
        if name == "stubborn":
            return job.give_up("stopped at the time limit")
        uniform, rows = (
            np.random.default_rng(list(name.encode())).random((job.count, 3)).T,
            np.zeros(job.count, INJECTION),
        )
        rows["period"], rows["k"], rows["e"] = (
            100 ** uniform[0],
            0.2 * 100 ** uniform[1],
            np.maximum(uniform[2] - 0.3, 0),
        )
        rows["k_scale"], rows["searched"], rows["shortcut"] = 1, UNSEARCHED, rows["k"] > THRESHOLD
        return StarInjections(name, job.stamp, rows, (1, 100))


@pytest.fixture
def drawn(bench, eclipsing):
    return Survey(bench, eclipsing)


@pytest.fixture
def stars(drawn, monkeypatch):
    """Without figures, which take longer than all the rest."""
    monkeypatch.setattr(writing, "_png", lambda figure: b"")
    monkeypatch.setattr(writing.figures, "completeness_map", lambda *_: None)
    return drawn


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_star_is_accounted_for_from_the_table_to_the_rates(drawn, capsys):
    good = ["=1+1", "a/../b", "odd3", *(f"s{n}" for n in range(5))]
    stars = drawn.bench.stars([*good, "massless", "raises", "eb", "sb2", "flat", "stubborn", *SKY])
    data = stars["s0"]
    drawn.fit(stars | {"unitless": Observations(data.time, data.rv, data.error)}, [*good, "unitless"])
    text = repr(completeness := drawn.inject())
    assert "10,000 injections in 10 of 17 stars" in text
    assert "flagged (1); so crowded with planets that the shortcut is too hopeful (1); no mass (1); no stated" in text
    assert "agrees with the full search on 100 of 100" in text
    rows = read(drawn.out / "completeness.csv")
    assert {row["star"]: row["message"] for row in rows if not row["period"]} == {
        "raises": "the fit failed",
        "eb": "an eclipsing binary",
        "sb2": "a double-lined binary",
        "flat": "no velocities",
        **dict.fromkeys(SKY, "it has astrometry"),
        "stubborn": "the injections failed: stopped at the time limit",
    }
    assert rows[0]["star"] == "'=1+1"
    assert {row["star"] for row in rows if row["k_50"] and not row["a_au"]} == {"massless", "unitless"}
    own = completeness.table.query("star == 's0'")
    table = completeness.table
    earths = THRESHOLD / 0.08946 * (table["period"] / 365.25) ** (1 / 3)
    assert table["k_50"].median() == pytest.approx(THRESHOLD, rel=0.02)
    assert (table["msini_50_mearth"] / earths).median() == pytest.approx(0.97, abs=0.03)  # the median √(1 − e²)
    assert survey.plots.star_completeness(completeness.injections("s0"), own).axes

    assert execute(["population", str(drawn.out), "--period", "1,100,1000", "--k", "1,8"]) == 0
    text = capsys.readouterr().out
    assert "9 of 17 stars, of which 1 are flagged" in text
    assert "agrees with the full search on 100 of 100" in text
    seen, unseen = read(drawn.out / "population" / "occurrence.csv")
    assert float(seen["effective_stars"]) == pytest.approx(9 * 2 / 3, rel=0.04)  # two of three doublings in K
    assert float(seen["rate"]) == pytest.approx(9.17 / 6, rel=0.05)
    assert (unseen["rate"], unseen["rate_limit"]) == ("", "")
    assert float(read(drawn.out / "population" / "eccentricity.csv")[1]["value"]) == pytest.approx(0.2, abs=0.04)
    assert len(list(drawn.out.rglob("*.png"))) == 4

    by_mass = survey.fit_population(drawn.out, without_flags="not_converged")
    reasons = dict(by_mass.sample.dropna(subset="left_out")[["star", "left_out"]].to_numpy())
    assert [reasons[name][:7] for name in ("massless", "unitless", "odd3")] == ["no mass", "no stat", "flagged"]
    assert by_mass.occurrence.query("msini_mearth_lo == 10")["n_planets"].sum() == pytest.approx(7)
    assert "hold 3.0 planets" in survey.fit_population(drawn.out, k=[1, 8], stars=good[-3:]).refusal


def test_only_what_is_missing_or_stale_is_done_again(stars):
    stars.fit(given := stars.bench.stars("abc"))
    stars.last = 2
    with pytest.raises(KeyboardInterrupt):
        stars.inject()
    stars.last = None
    first = stars.inject().table
    assert (stars.injected, len(stars.searched)) == (["c"], 30)
    assert stars.inject(100).table.equals(first)
    assert stars.injected == stars.searched == []

    survey.fit_population(stars.out, out=stars.out / "population")
    stars.fit(given | {"b": stars.bench.star(99)})
    assert not [*stars.out.glob("completeness*"), *stars.out.glob("population/*")]
    with pytest.raises(InputError, match="b has no injections, or was fitted again"):
        survey.fit_population(stars.out)
    stars.inject()
    assert stars.injected == ["b"]
    assert {name for name, _ in stars.searched} == {"b"}

    assert stars.inject(1200, check=1).agreement.searched >= 30
    for path in (stars.out / "injections").iterdir():
        path.write_bytes(path.read_bytes()[:-99])
    assert len(stars.inject(1200).injections("a")) == 1200
    assert stars.injected == ["a", "b", "c"]


def test_a_shortcut_that_disagrees_is_refused_until_all_are_searched(stars):
    stars.fit("a")
    stars.contrary = True
    completeness = stars.inject(100)
    found = completeness.injections("a").query("searched >= 0")["shortcut"].sum()
    assert f"recovers {found} of them, and the search {20 - found}. That is SHORT of 95%" in repr(completeness)
    with pytest.raises(InputError, match=r"cannot be trusted.*0 of 20"):
        survey.fit_population(stars.out)
    rows = (completeness := stars.inject(100, "all")).injections("a")
    assert (len(stars.searched), completeness.agreement.passed) == (80, True)
    assert (rows["recovered"] == (rows["k"] < THRESHOLD)).all()


def test_mistakes_are_named_and_cost_nothing(stars, capsys):
    stars.fit(["raises"])
    with pytest.raises(InputError, match=r"no star .* the fit failed \(1\)"):
        stars.inject()
    stars.fit("ab")
    for arguments, message in (((99,), "from 100 to"), ((100, 0), "at least 1"), ((100, "some"), "not 'some'")):
        with pytest.raises(InputError, match=message):
            stars.inject(*arguments)
    (own := stars.out / "completeness.csv").write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        stars.inject()
    assert (own.read_text(), stars.injected) == ("mine", [])
    own.unlink()
    stars.inject(100)
    for options, message in (
        (["--mass", "1,10"], "no mass, which the survey's --stars gives (2)"),
        (["--k", "5,1"], "rising"),
        (["--without-flag", "weak"], "matches no flag"),
    ):
        assert execute(["population", str(stars.out), *options]) == 2
        assert message in capsys.readouterr().err


def test_a_run_of_the_first_release_is_searched_under_its_own_model(tmp_path, stars):
    """Its known planet is the outer one, and has priors that were dropped then and are refused now."""
    manifest = shutil.copytree(Path(__file__).parents[1] / "store" / "format-1-pair", tmp_path / "old") / "run.json"
    manifest.write_text(manifest.read_text().replace('"planets": 2', '"planets": null'))  # a fixed count has no search
    run, calls = survey.open_run(manifest.parent), []

    def fit_star(observations, settings, *, name, facts, emulator):
        calls.append((settings, observations.rv - run[name].observations.rv))
        return StarFit(name, {"status": "ok"})

    recipe = Recipe(run.settings, load_weights(run.emulator_path), fit_star)
    completeness = inject_run(run.folder, recipe, 100, 1, RunOptions(), where=in_this_process)
    ((settings, signal),), (star,) = calls, completeness
    assert (settings.noise, settings.planet[0].tc, star.described) == ("white", None, (1,))
    (row,) = star.rows[star.rows["searched"] == 0]
    assert np.ptp(signal) == pytest.approx(2 * row["k"], rel=0.2)
    assert 0.2 < star.rows["shortcut"].mean() < 0.8
