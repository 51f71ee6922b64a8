"""What a fit reports describes its draws, and says what it rests on."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import survey
from fit import InputError, Observations, Prior, Settings, StarFacts, StarFit, compare_fits, fit_star
from fit.sample import hmc
from fit.search import modes
from survey.summaries import star_in_words

ORBIT = (37.3, 11.0, 0.4, 0.0, 25.0)
ONE = Settings(planets=1, trend="no")
ELEMENTS = ("period", "tp", "e", "omega", "k")


def with_velocities(observations, rv):
    return Observations(observations.time, rv, observations.error, unit="m/s")


def flags(result):
    return result.summary["flags"].split(";")


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_outliers_and_rms_are_those_of_the_stored_draws(velocity, seed):
    """Jitter and outliers are rival explanations here, and the best point takes one side."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, 400, 18))
    rv = velocity(time, *ORBIT[:4], 200.0) + rng.normal(0, 8, 18) + np.bincount([4, 11], [70, -45], 18)
    data = Observations(time, rv, np.ones(18), unit="m/s")
    result = fit_star(data, Settings(planets=1, trend="no", noise="white", min_period=30, max_period=45))
    draws = {name: values.reshape(2048, -1) for name, values in result.draws.items()}
    residual = data.rv - draws["offset"] - velocity(data.time, *(draws[name] for name in ELEMENTS))
    sound = 0.99 * stats.norm.pdf(residual, 0, np.hypot(data.error, draws["jitter"]))
    wild = 0.01 * stats.cauchy.pdf(residual, 0, np.ptp(data.rv) / 2)
    probability, middle = (wild / (wild + sound)).mean(axis=0), np.median(residual, axis=0)
    listed = np.isin(data.time, [row["time"] for row in result.tables["outliers"]])
    assert listed[probability > 0.55].all() and not listed[probability < 0.45].any()
    assert result.summary["n_outliers"] == listed.sum()
    assert [row["p_outlier"] for row in result.tables["outliers"]] == pytest.approx(probability[listed], abs=0.04)
    assert result.summary["rms"] == pytest.approx(np.sqrt(np.mean(middle[~listed] ** 2)), rel=0.02)


def test_an_orbit_that_rests_on_discounting_a_point_says_so(star, velocity):
    """A bad point that is alone at its phase would move K, and one among others would not."""
    made = star(ORBIT)
    among = fit_star(with_velocities(made, made.rv + 60 * (np.arange(32) == 9)), ONE)
    assert among.summary["n_outliers"] == 1 and "rests_on_outlier" not in flags(among)

    rng = np.random.default_rng(0)
    time = np.concatenate([20 * rng.integers(0, 20, 31) + rng.uniform(-4, 4, 31), [210.0]])
    rv = velocity(time, 20.0, 0.0, 0.0, 0.0, 10.0) + rng.standard_normal(32) - 25 * (time == 210)
    known = Settings(planets=1, trend="no", planet=[{"period": 20.0, "e": 0}])
    result = fit_star(Observations(time, rv, np.ones(32)), known)
    assert "rests_on_outlier" in result.tables["planets"][0]["flags"]
    assert "otherwise its k is" in result.summary["message"]


def test_one_wild_visit_of_five_reaches_the_review_list():
    result = fit_star(Observations([0, 44.1, 211, 251.1, 419], [-1.4, 0, 0.1, -485, 1.2], np.ones(5)))
    assert (result.summary["n_planets"], result.summary["n_outliers"]) == (0, 1)
    assert "rests_on_outlier" in flags(result)
    assert "if there is a companion" in star_in_words(result)
    assert result.tables["instruments"][0]["conditional"] == "if there is a companion"


@pytest.fixture(scope="module")
def outer_known(star):
    observations = star((61.0, 0.0, 0.1, 1.0, 40.0), (7.7, 2.0, 0.0, 0.0, 12.0), seed=1)
    outer = {"period": {"dist": "uniform", "low": 50, "high": 70}}
    return fit_star(observations, Settings(planets=2, trend="no", planet=[outer]))


def test_the_priors_come_in_the_order_of_the_draws(outer_known):
    assert [planet["period"]["dist"] == "uniform" for planet in outer_known.priors["planets"]] == [False, True]
    assert (outer_known.draws["prior_index"] == [0, 1]).all()


def test_a_secure_planet_has_its_own_weight(velocity):
    """The inner planet is seen once a day, so it has an alias."""
    rng = np.random.default_rng(0)
    time = np.sort(rng.choice(400, 32, replace=False)) * 1.0
    rv = velocity(time, 61.0, 0, 0, 1, 40.0) + velocity(time, 1 / 1.2, 0, 0, 1, 9.0) + rng.standard_normal(32)
    even = {"period": {"dist": "loguniform", "low": 0.8, "high": 1000}}
    settings = Settings(planets=2, trend="no", priors=even, eccentricity="circular")
    known = [{"period": {"dist": "uniform", "low": 50, "high": 70}}]
    result = fit_star(Observations(time, rv, np.ones(32)), dataclasses.replace(settings, planet=known))
    inner, outer = result.tables["planets"]
    assert inner["mode_weight"] == pytest.approx(result.tables["modes"][0]["weight"], abs=0.01)
    assert inner["mode_weight"] < 0.9 and outer["mode_weight"] > 0.999
    assert "conditional on the leading period mode" in survey.latex_table(result)


def test_a_known_planet_that_is_not_detected_gets_an_upper_limit(star):
    settings = Settings(planets=1, trend="no", eccentricity="circular", planet=[{"period": 3.21, "tc": 1.0}])
    absent, present = (
        fit_star(star((3.21, 1.0, 0.0, np.pi / 2, k)), settings, facts=StarFacts(mass=1.0)) for k in (0.0, 5.0)
    )
    (row,) = absent.tables["planets"]
    assert row["k_limit"] == pytest.approx(np.quantile(absent.draws["k"], 0.95), rel=0.05)
    assert row["msini_limit_mjup"] == pytest.approx(row["k_limit"] / 28.43 * (3.21 / 365.25) ** (1 / 3), rel=0.01)
    assert "Not detected" in star_in_words(absent) and "not detected" in survey.latex_table(absent)
    assert present.tables["planets"][0].get("k_limit") is None


def test_a_doubtful_trend_says_that_it_is_conditional(star):
    flat = star(ORBIT)
    for slope, doubtful in ((0.006, True), (0.1, False)):
        result = fit_star(with_velocities(flat, flat.rv + slope * flat.time), Settings(planets=1))
        texts = star_in_words(result), survey.latex_table(result), result.summary["conditional"] or ""
        assert ["if there is one" in text for text in texts] == [doubtful] * 3


def test_a_flag_and_the_table_give_one_r_hat(star, monkeypatch):
    """Draws with and without a trend are mixed, and each kind has its own R̂."""
    sample, values = hmc.sample, iter([1.02, 1.07])
    monkeypatch.setattr(hmc, "rhat_and_ess", lambda draws: (np.array([rhat.value]), np.array([999.0])))
    rhat = SimpleNamespace(value=None)

    def with_next_rhat(problem, rng):
        rhat.value = next(values)
        return sample(dataclasses.replace(problem, target=dataclasses.replace(problem.target, cost=100)), rng)

    monkeypatch.setattr(hmc, "sample", with_next_rhat)
    flat = star(ORBIT)
    summary = fit_star(with_velocities(flat, flat.rv + 0.006 * flat.time), Settings(planets=1)).summary
    assert summary["rhat"] == 1.07 and "R-hat is 1.070" in summary["message"]


def test_the_check_sees_the_rounding_of_the_kernel_that_was_sampled(star, monkeypatch):
    """In single precision, which this star would not be given, K/σ of a million is visibly wrong."""
    assert 0 < fit_star(star(ORBIT), dataclasses.replace(ONE, model="exact")).summary["max_delta_lnl"] < 1e-3
    monkeypatch.setattr("fit.model.family._SINGLE_PRECISION_RANGE", np.inf)
    result = fit_star(star((37.3, 11.0, 0.3, 1.0, 1e6)), dataclasses.replace(ONE, model="exact"))
    assert "single precision moved ln L" in result.summary["model_note"]
    assert result.summary["max_delta_lnl"] < 1e-3


def test_the_sampler_gets_the_circular_disc_even_when_the_last_ascent_fails(star, monkeypatch):
    ascend = modes.ascend

    def failing(target, starts, reach, iterations, margin):
        peaks = ascend(target, starts, reach, iterations, margin)
        return type(peaks)(*(values[:0] for values in peaks)) if iterations in (4, 10) and len(reach) > 2 else peaks

    monkeypatch.setattr(modes, "ascend", failing)
    result = fit_star(star((9.1, 0.0, 0.0, 0.0, 60.0), seed=2), ONE)
    assert np.mean(result.draws["e"] == 0) > 0.75


@pytest.mark.parametrize(
    ("ess", "shift", "verdict"),
    [(9, 100, "inconclusive"), (9, 0, "inconclusive"), (900, 1, "disagree"), (900, 0, "agree")],
)
def test_fits_with_few_effective_draws_never_agree(ess, shift, verdict):
    def made(centre, seed):
        values = np.random.default_rng(seed).normal(centre, 1, (4, 512, 1))
        draws = dict.fromkeys(("period", "k", "e", "jitter"), values) | {"mode": np.zeros((4, 512))}
        return StarFit("star", {"n_planets": 1, "ess": ess}, draws=draws)

    agreement = compare_fits(made(500, 0), made(500 + shift, 1))
    assert (agreement.agree, agreement.verdict) == (verdict == "agree", verdict)


@pytest.mark.parametrize(("own_share", "verdict"), [(0.55, "inconclusive"), (0.95, "disagree")])
def test_fits_that_chose_different_noise_disagree_only_if_either_is_sure(own_share, verdict):
    def made(jitter, noise, other, share):
        draws = {"jitter": np.random.default_rng(jitter).normal(jitter, 1, (4, 512, 1)), "mode": np.zeros((4, 512))}
        shares = {noise: share, other: 1 - share}
        counts = [{"planets": 0, "noise": kind, "probability": shares[kind]} for kind in shares]
        return StarFit("star", {"n_planets": 0, "ess": 900, "noise": noise}, {"counts": counts}, draws)

    assert compare_fits(made(9, "white", "rotation", 0.55), made(5, "rotation", "white", own_share)).verdict == verdict


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"planet": [{"k": {"dist": "uniform", "low": -20, "high": 20}}]}, "k: cannot be negative, and 50%"),
        ({"priors": {"jitter": {"dist": "normal", "mean": 1, "sd": 5}}}, "low = 0"),
        ({"priors": {"e": {"dist": "uniform", "low": 0, "high": 2}}}, "must be below 1"),
        ({"planet": [{"tc": {"dist": "normal", "mean": 100, "sd": 20}}]}, "Narrow the period"),
        ({"planet": [{"e": 0.3}], "eccentricity": "circular"}, "own prior on e"),
        ({"priors": {"period": {"dist": "uniform", "low": 1, "high": 90}}, "max_period": 50}, "in one place"),
    ],
)
def test_a_prior_that_cannot_be_honoured_is_refused(star, table, cause):
    with pytest.raises(InputError, match=cause):
        fit_star(star(), Settings.from_dict(table))


def test_a_prior_on_tc_nearly_as_wide_as_the_orbit_is_kept(star):
    tc = {"dist": "normal", "mean": 100.0, "sd": 14.5}
    result = fit_star(star(ORBIT), Settings(planets=1, trend="no", planet=[{"period": 37.3, "tc": tc}]))
    assert result.priors["planets"][0]["tc"] == tc


def test_numpys_numbers_are_numbers():
    given = Settings(planets=np.int64(1), seed=np.uint8(3), min_period=np.float32(2), trend=np.True_)
    assert given == Settings(planets=1, seed=3, min_period=2.0, trend="yes") and type(given.planets) is int
    assert Prior.of("normal", mean=np.int32(1), sd=np.float32(2)).arguments == (1, 2)
    assert type(StarFacts(mass=np.float32(1)).mass) is float
