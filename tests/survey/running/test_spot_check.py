from dataclasses import replace

import pytest

from fit import InputError
from survey.running.runner import RunOptions
from survey.running.spot_check import RefitJob, choose
from survey.running.validation import RunValidation, refit_exactly


def test_the_choice_is_the_share_asked_for_and_survives_growth():
    names = [f"HD {n}" for n in range(10_000)]
    chosen = set(choose(names, 0, 0.02))
    assert 200 - 45 < len(chosen) < 200 + 45
    assert set(choose(names[:5000], 0, 0.02)) == chosen & set(names[:5000])
    assert set(choose(names, 1, 0.02)) != chosen
    assert len(choose(names[:3], 0, 1e-9)) == 1
    assert not choose(names, 0, 0)


def test_at_least_one_emulated_star_is_checked_and_only_once(bench):
    stars = bench.stars(["binary", "raises", "fine"])
    for _ in range(2):
        rows = bench.run(stars, spot_check=1e-9).stars
    assert list(rows.spot_check.fillna("")) == ["", "", "passed"]
    assert (rows.status[2], rows.model[2]) == ("ok", "emulator")
    assert [name for _, model, name in bench.calls() if model == "exact"] == ["fine"]


@pytest.mark.parametrize(("model", "kept", "period"), [("auto", "exact", 10), ("emulator", "emulator", 30)])
def test_a_failed_check_is_flagged_and_auto_keeps_the_exact_fit(bench, model, kept, period):
    run = bench.run(bench.stars(["fooled"]), bench.recipe(model=model), spot_check=1)
    summary = run["fooled"].summary
    assert (summary["status"], summary["flags"], summary["spot_check"]) == ("flagged", "spot_check_failed", "failed")
    assert summary["model"] == kept
    assert run.planets.period[0] == pytest.approx(period, abs=0.1)
    assert list(run.table("review").star) == ["fooled"]


def test_validating_a_run_finds_the_wrong_star_and_changes_nothing(bench):
    run = bench.run(bench.stars(["fine", "fooled", "binary", "raises"]))
    before = {path: path.stat().st_mtime_ns for path in bench.out.rglob("*")}
    validation = refit_exactly(run, bench.recipe(), RunOptions(workers=1), 10)
    assert {each.star: each.verdict for each in validation.comparisons} == {"fine": "passed", "fooled": "failed"}
    assert not validation.passed
    assert "fooled: FAILED" in str(validation)
    assert {path: path.stat().st_mtime_ns for path in bench.out.rglob("*")} == before
    with pytest.raises(InputError, match="did you mean 'fine'"):
        refit_exactly(run, bench.recipe(), RunOptions(), ["fin"])


def test_a_check_with_too_few_effective_draws_is_inconclusive_and_changes_no_result(bench):
    recipe = bench.recipe()

    def unmixed(*arguments, **options):
        result = recipe.fit_star(*arguments, **options)
        result.summary["ess"] = 9.0
        return result

    doubtful = replace(recipe, fit_star=unmixed)
    run = bench.run(bench.stars(["fooled"]), doubtful, spot_check=1)
    assert run["fooled"].summary.items() >= {"spot_check": "inconclusive", "model": "emulator", "flags": ""}.items()
    validation = RunValidation((RefitJob(run.record("fooled")).run(doubtful),))
    assert not validation.passed and "fooled: INCONCLUSIVE" in str(validation)
