"""Settings for one star of a survey."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from fit import InputError, Prior, Settings, StarFacts
from survey import ReadOptions, open_run
from survey.reading import read_survey
from survey.running.inputs import StarsReadAsAsked, fit_job
from survey.running.one_star import read_one
from survey.running.spot_check import RefitJob

CONFIG = """
planets = 2
not_planet = [[350, 380]]
priors = { e = 0.1, jitter = 2 }
instrument.A = { offset = 0, jitter = 1 }

[star."HD 1"]
planets = false
noise = "white"
not_planet = [24, 26]
priors = { e = false, k = 3 }
instrument.A.jitter = 5
"""


def test_a_table_is_laid_over_the_shared_settings():
    settings = Settings.from_dict(tomllib.loads(CONFIG))
    expected = Settings(
        noise="white",
        not_planet=[(24, 26), (350, 380)],
        priors={"jitter": 2, "k": 3},
        instrument={"A": {"offset": 0, "jitter": 5}},
    )
    assert settings.for_star("HD 1") == expected == settings.changed(settings.own("HD 1"))
    assert settings.for_star("HD 2") == replace(settings, star={})
    assert Settings.from_dict(settings.to_dict()) == settings
    prior = Prior.of("halfnormal", sd=2)
    assert Settings(star={"a": {"priors": {"jitter": prior}}}).for_star("a").priors.jitter == prior


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"s000": {"nosie": 1}}, "star \"s000\": unknown key 'nosie'; did you mean 'noise'"),
        ({"s000": {"priors": {"jiter": False}}}, "did you mean 'jitter'"),
        ({"s000": {"not_planet": [26, 24]}}, "rising ranges"),
        ({"s000": 1}, "expected a table"),
        ({"s00O": {"planets": 1}}, "'s00O', which matches no star"),
        ({"s000": {"instrument": {"a/c": {"jitter": 1}}}}, "'a/c', which matches no instrument"),
        ({"s000": {"activity": ["fwhm"]}}, "'fwhm', which matches no activity column"),
    ],
)
def test_mistakes_stop_the_run_before_any_fit(bench, tables, cause):
    with pytest.raises(InputError, match=cause):
        bench.run(bench.stars(2), bench.recipe(star=tables))
    assert not bench.fitted()


def test_a_change_refits_that_star_alone_and_is_kept_with_it(bench):
    stars = bench.stars(3)
    before = bench.run(stars)["s001"].draws["k"]
    bench.fitted()
    tables = {"s001": {"sampler": "vi", "seed": 5}, "s002": {"sampler": "hmc"}}
    run = bench.run(stars, bench.recipe(star=tables), {"s001": StarFacts(1.5)})
    assert bench.fitted() == {"s001": 1}
    assert list(run.stars["sampler"]) == ["hmc", "vi", "hmc"]
    assert run.stars["own_settings"][1] == 'sampler = "vi"; seed = 5'
    assert run.as_fitted("s001") == (Settings(sampler="vi", seed=5), StarFacts(1.5))
    assert run.as_fitted("s002")[0] == run.settings == Settings()
    # Under its own seed the fake fit repeats itself exactly.
    assert RefitJob(run.record("s001")).run(bench.recipe()).shift == 0
    bench.fitted()

    bench.run(stars, bench.recipe(star={"s001": {"sampler": "vi", "seed": 6}}), {"s001": StarFacts(1.5)})
    assert bench.fitted() == {"s001": 1}
    assert (bench.run(stars)["s001"].draws["k"] == before).all()
    assert not bench.fitted()
    with pytest.raises(InputError, match="not_planet was unset"):
        bench.run(stars, bench.recipe(not_planet=[1, 2]))


def test_the_spot_check_honours_a_stars_own_model(bench):
    run = bench.run(bench.stars(["fooled"]), bench.recipe(star={"fooled": {"model": "emulator"}}), spot_check=1)
    assert (run["fooled"].summary["spot_check"], run["fooled"].summary["model"]) == ("failed", "emulator")


def test_a_stars_own_activity_column_leaves_the_others_as_they_were(tmp_path, caplog):
    for name in ("HD_1", "HD_2"):
        (tmp_path / f"{name}.csv").write_text("time,rv,err,moon\n1,2,1,0.3\n2,5,1,0.1\n4,3,1,0.8\n7,1,1,0.5\n")
    settings, usual = Settings(star={"HD_1": {"activity": ["moon"]}}), read_survey(tmp_path)
    stars = StarsReadAsAsked(usual, settings, lambda columns: read_survey(tmp_path, ReadOptions(activity=columns)))
    assert list(stars.get("HD_1").observations.activity) == ["moon"]
    assert fit_job(stars.get("HD_2"), StarFacts(), settings).digest == fit_job(usual.get("HD_2"), StarFacts()).digest

    assert list(read_one(tmp_path / "HD_1.csv", settings, ReadOptions(), None)[0].observations.activity) == ["moon"]
    assert read_one(tmp_path / "HD_2.csv", settings, ReadOptions(), None)[1] == Settings()
    assert "none for 'HD_2'" in caplog.text
    with pytest.raises(InputError, match="table for 'HD_1'"):
        read_one(tmp_path / "HD_1.csv", settings, ReadOptions(), "hd 1")


def test_a_run_of_the_first_release_says_how_it_was_fitted():
    settings, facts = open_run(Path(__file__).parents[1] / "store" / "format-1-pair").as_fitted("pair")
    assert (settings.noise, facts.planets) == ("white", ())
    assert [(planet.period.low, planet.tc) for planet in settings.planet] == [(20, None)]
