"""With default settings, noise is not taken for planets, nor planets for noise. All stars share one size of kernel."""

import logging

import numpy as np
import pytest
from scipy import special, stats

from fit import InputError, Observations, Settings, StarModel, fit_star, star_evidence
from fit.model.indicators import Rotation
from fit.model.nuisance import Nuisance
from fit.search.linearised import Linearised
from fit.search.rivals import guesses_for
from fit.search.starts import without_planets
from fit.search.systematics import Systematics
from fit.search.witnesses import best_attested
from fit.settings import SAMPLERS
from fit.summary.orbit_doubts import interacting

EPOCHS = 64
WHITE = Settings(noise="white", max_planets=1)


def nights(rng, count=EPOCHS, days=600):
    return np.sort(rng.choice(days, count, replace=False)) + rng.uniform(0.6, 0.8, count)


def observed(time, rv, rng, **activity):
    return Observations(time, rv + rng.standard_normal(len(time)), np.ones(len(time)), unit="m/s", activity=activity)


def spots(time, rng, period=21.0, turns=3):
    lag = time[:, None] - time
    covariance = np.exp(-2 * np.sin(np.pi * lag / period) ** 2 - 0.5 * (lag / (turns * period)) ** 2)
    return 5 * np.linalg.cholesky(covariance + 1e-8 * np.eye(len(time))) @ rng.standard_normal(len(time))


def exposures(rng, count=16, k=0.0):
    time = (nights(rng, count)[:, None] + 0.01 * np.arange(4)).ravel()
    return observed(time, rng.normal(0, 4, count).repeat(4) + k * np.sin(2 * np.pi * time / 47), rng)


def periods(result):
    return [row["period"] for row in result.tables["planets"]]


def noise(result, parameter):
    return next(row for row in result.tables["noise"] if row["parameter"] == parameter)


def test_what_a_night_shares_is_no_planet_and_is_listed_as_what_white_noise_would_report():
    star = exposures(np.random.default_rng(1))
    result, (false,) = fit_star(star), periods(fit_star(star, WHITE))
    assert result.summary["n_planets"] == 0 and result.summary["noise"] != "white"
    assert noise(result, "white_fraction")["value"] < 0.5
    assert any(abs(row["period"] / false - 1) < 0.01 for row in result.tables["candidates"])
    assert sum(row["probability"] for row in result.tables["counts"]) == pytest.approx(1)


def test_the_sparse_route_weighs_nightly_noise_too():
    star = exposures(np.random.default_rng(2), count=3)
    result = fit_star(star)
    assert result.summary.items() >= {"route": "sparse", "noise": "nightly", "n_planets": 0}.items()
    assert fit_star(star, WHITE).summary["n_planets"] == 1


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_sampler_gives_k_the_error_of_the_nights_and_not_of_the_exposures(sampler):
    star = exposures(np.random.default_rng(3), k=30.0)
    result = fit_star(star, Settings(planets=1, trend="no", noise="nightly", sampler=sampler, eccentricity="circular"))
    # Least squares on the nightly means, about the true orbit.
    time = star.time[::4] - star.time.mean()
    sin, cos = np.sin(2 * np.pi * star.time[::4] / 47), np.cos(2 * np.pi * star.time[::4] / 47)
    design = np.column_stack([sin, cos, time * cos, np.ones(16)])
    variance = (result.draws["jitter"] ** 2).mean() + 0.25
    assert result.draws["k"].std() == pytest.approx(np.sqrt(variance * np.linalg.inv(design.T @ design)[0, 0]), rel=0.2)
    assert abs(np.median(result.draws["k"]) - 30) < 3 * result.draws["k"].std()


def test_a_planet_is_found_beside_rotation_and_the_stored_model_is_the_one_sampled(caplog):
    rng = np.random.default_rng(4)
    time = nights(rng, days=160)
    with caplog.at_level(logging.INFO, "fit"):
        result = fit_star(observed(time, spots(time, rng) + 4 * np.sin(2 * np.pi * time / 3.3), rng))
    assert periods(result) == pytest.approx([3.3], rel=0.01) and result.summary["noise"] == "rotation"
    assert noise(result, "rotation_period")["value"] == pytest.approx(21, rel=0.1)
    assert "with rotation noise" in caplog.text
    model = StarModel.from_fit(result)
    np.testing.assert_allclose(model.log_likelihood(result.draws), result.draws["log_likelihood"], atol=1e-4)
    assert (model.predict(time).median - result.observations.rv).std() < 1.2


def test_an_indicator_is_used_unasked_and_its_signal_is_named_as_activity():
    rng = np.random.default_rng(5)
    time = nights(rng, days=5000)
    cycle = np.sin(2 * np.pi * time / 2200)
    index = cycle + rng.normal(0, 0.1, EPOCHS)
    index[[7, 30]] = 500, np.nan
    result = fit_star(observed(time, 5 * cycle + 6 * np.sin(time / 9), rng, s=index, fwhm=rng.normal(size=EPOCHS)))
    assert periods(result) == pytest.approx([18 * np.pi], rel=0.01)
    assert result.summary["noise_terms"].startswith("s") and "fwhm" not in result.summary["noise_terms"]
    (candidate,) = (row for row in result.tables["candidates"] if abs(row["period"] / 2200 - 1) < 0.1)
    assert candidate["reason"] == "activity: s varies with the same period" and candidate["probability"] < 0.05


def test_an_indicator_that_drifts_does_not_eat_a_long_orbit():
    rng = np.random.default_rng(6)
    time = nights(rng, days=3000)
    result = fit_star(observed(time, 8 * np.sin(2 * np.pi * time / 2000), rng, fwhm=time + rng.normal(0, 200, EPOCHS)))
    assert periods(result) == pytest.approx([2000], rel=0.1) and not result.summary["noise_terms"]


def test_a_step_is_a_rival_to_a_long_orbit():
    rng = np.random.default_rng(7)
    time = nights(rng, days=3000)
    result = fit_star(observed(time, 12.0 * (time > time[25]), rng))
    assert result.summary.items() >= {"n_planets": 0, "noise_terms": "step"}.items()
    assert noise(result, "step")["value"] == pytest.approx(12, abs=1)
    assert result.priors["step_between"] == {"instrument": "default", "after": time[25], "before": time[26]}
    assert any("step" in row["reason"] for row in result.tables["candidates"])
    before, after = StarModel.from_fit(result).predict(time[[25, 26]]).median
    assert after - before == pytest.approx(12, abs=1)


def test_a_curved_trend_is_no_orbit():
    rng = np.random.default_rng(8)
    time = nights(rng)
    result = fit_star(observed(time, 2e-4 * (time - 100) ** 2, rng))
    assert result.summary.items() >= {"n_planets": 0, "noise_terms": "curvature"}.items()
    assert noise(result, "curvature")["value"] == pytest.approx(2e-4, rel=0.1)


def test_rows_pasted_twice_count_once():
    rng = np.random.default_rng(9)
    once = observed(nights(rng), rng.normal(0, 3, EPOCHS), rng)
    with pytest.warns(UserWarning, match="64 rows repeat"):
        twice = fit_star(Observations(*(np.tile(each, 2) for each in (once.time, once.rv, once.error)), unit="m/s"))
    assert twice.summary["ln_z"] == fit_star(once).summary["ln_z"]


def test_an_orbit_of_eight_hours_is_found_and_a_close_binary_is_not_thought_rare():
    rng = np.random.default_rng(10)
    time = nights(rng)
    planet, binary = (fit_star(observed(time, k * np.sin(2 * np.pi * time / 0.33), rng)) for k in (6, 3e4))
    assert periods(planet) + periods(binary) == pytest.approx([0.33, 0.33], rel=1e-3)
    assert [each.priors["planets"][0]["period"]["dist"] for each in (planet, binary)] == ["tapered", "loguniform"]


def test_evidences_under_nightly_noise_match_quadrature():
    star = exposures(np.random.default_rng(11))
    priors = {"jitter": 4.0, "offset": {"dist": "normal", "mean": 0, "sd": 50}}
    settings = Settings(planets=0, trend="no", likelihood="gaussian", noise="nightly", priors=priors)
    night = np.kron(np.eye(16), np.ones((4, 4)))
    values = [
        stats.multivariate_normal.logpdf(star.rv, cov=(1 + 16 * w**2) * np.eye(64) + 16 * (1 - w**2) * night + 2500)
        for w in (np.arange(200) + 0.5) / 200
    ]
    exact, result = special.logsumexp(values) - np.log(200), fit_star(star, settings)
    assert result.summary["ln_z"] == pytest.approx(exact, abs=3 * result.summary["ln_z_err"])
    (nested,) = star_evidence(star, [0], settings).counts
    assert nested.ln_z == pytest.approx(exact, abs=0.25) and nested.noise == "nightly noise"


def test_a_free_jitters_evidence_under_nightly_noise_matches_quadrature():
    star, wide = exposures(np.random.default_rng(12)), {"dist": "normal", "mean": 0, "sd": 50}
    priors = {"jitter": {"dist": "uniform", "low": 0, "high": 12}, "offset": wide}
    result = fit_star(star, Settings(planets=0, trend="no", likelihood="gaussian", noise="nightly", priors=priors))
    # The covariance has three eigenvalues: within nights, between them, and of the mean.
    jitter, fraction = np.meshgrid(12 * (np.arange(400) + 0.5) / 400, (np.arange(400) + 0.5) / 400)
    within, means = 1 + (jitter * fraction) ** 2, star.rv.reshape(16, 4).mean(axis=1)
    between = within + 4 * jitter**2 * (1 - fraction**2)
    squares = ((star.rv - means.repeat(4)) ** 2).sum(), 64 * means.var(), 64 * means.mean() ** 2
    parts = zip((48, 15, 1), squares, (within, between, between + 64 * 2500), strict=True)
    values = -0.5 * sum(count * np.log(2 * np.pi * variance) + square / variance for count, square, variance in parts)
    assert result.summary["ln_z"] == pytest.approx(special.logsumexp(values) - np.log(values.size), abs=0.15)
    mean = special.softmax(values).ravel() @ jitter.ravel()
    assert result.draws["jitter"].mean() == pytest.approx(mean, abs=0.1)


def test_every_seeds_quick_evidence_finds_a_narrow_rotation_period(models):
    rng = np.random.default_rng(13)
    time = nights(rng, days=100)
    family = models(observed(time, spots(time, rng, period=7.3, turns=8), rng), Settings(trend="no"))
    about, rotating = Linearised(family, without_planets(family)[1]), family.under(Nuisance("rotation"))
    guesses = guesses_for("rotation", about, {})
    found = [about.integrate(rotating, guesses, -np.inf, np.random.default_rng(seed)) for seed in range(8)]
    assert [np.median(each.periods) for each in found] == pytest.approx([7.3] * 8, rel=0.03)
    assert np.ptp([each.evidence.log_z for each in found]) < 2


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ({"s": (25.0, 6), "fwhm": (37.4, 20), "bisector": (12.6, 18)}, "s"),
        ({"fwhm": (24.9, 9), "bisector": (12.6, 18)}, "fwhm"),
        ({"s": (25.0, 6), "fwhm": (24.9, 9), "halpha": (40.0, 12)}, "fwhm"),
        ({"s": (25.0, 6), "halpha": (40.0, 12)}, "halpha"),
    ],
)
def test_the_indicators_together_decide_the_rotation_period(shown, expected):
    odds = {Rotation(name, period): log_odds for name, (period, log_odds) in shown.items()}
    assert best_attested(odds).indicator == expected


def test_two_noise_models_are_refused():
    with pytest.raises(InputError, match="drop one"):
        Settings(noise="rotation", gp={})


@pytest.mark.parametrize("seed", range(3))
def test_a_planet_and_activity_of_like_size_do_not_hide_each_other(seed):
    rng = np.random.default_rng(1)
    time = np.sort(rng.choice(110, 32, replace=False)) + rng.uniform(-0.1, 0.1, 32)
    spot = np.sin(2 * np.pi * time / 17.3)
    star = observed(time, 7 * spot + 8 * np.sin(2 * np.pi * time / 5.21), rng, s=spot + rng.normal(0, 0.15, 32))
    result = fit_star(star, Settings(seed=seed))
    assert periods(result) == pytest.approx([5.21], rel=0.01) and result.summary["noise_terms"] == "s"


@pytest.mark.parametrize("seed", range(4))
def test_a_planet_must_stand_against_a_true_fit_without_it(seed):
    """Wild points hide in the activity until a false planet or the indicator takes it away."""
    rng = np.random.default_rng(seed)
    time = nights(rng)
    spot = np.sin(2 * np.pi * time / 23) + rng.normal(0, 0.05, EPOCHS)
    wild = 14.0 * (np.arange(EPOCHS) % 20 == 7)
    result = fit_star(observed(time, 30 * spot + wild, rng, s=spot))
    assert result.summary.items() >= {"n_planets": 0, "noise_terms": "s", "n_outliers": 3}.items()


def test_a_step_as_large_as_a_binarys_orbit_is_thought_rare(models):
    def log_prior(size):
        rng = np.random.default_rng(0)
        time = np.arange(32) * 10.0
        family = models(observed(time, size * (time > 155), rng), Settings(trend="no"))
        fit = without_planets(family)[1]
        systematics = Systematics(family)
        nuisance = systematics.chosen(Linearised(family, fit), family, fit.parameters)
        assert (nuisance.step.after, nuisance.step.before) == (150, 160)
        return systematics.log_prior(nuisance)

    assert log_prior(25) == pytest.approx(log_prior(15), abs=0.01)
    assert log_prior(300) - log_prior(25) == pytest.approx(-4 * np.log(10), abs=0.1)


def test_curvature_beside_a_planet_is_no_giant_planet():
    rng = np.random.default_rng(11)
    time = nights(rng, days=1500)
    result = fit_star(observed(time, 8 * np.sin(2 * np.pi * time / 31.7) + 20 * (time / 750 - 1) ** 2, rng))
    assert periods(result) == pytest.approx([31.7], rel=0.01) and result.summary["noise_terms"] == "curvature"


class TestFlags:
    def test_a_further_planet_that_is_favoured(self, star):
        orbits = (31.0, 0.0, 0.0, 0.0, 20.0), (7.7, 0.0, 0.0, 0.0, 0.9)
        result = fit_star(star(*orbits, epochs=EPOCHS, seed=1))
        more = sum(row["probability"] for row in result.tables["counts"] if row["planets"] > 1)
        assert result.summary["n_planets"] == 1 and more > 0.5 and "possible_planet" in result.summary["flags"]
        assert result.tables["candidates"][0]["period"] == pytest.approx(7.7, rel=0.01)

    @pytest.mark.parametrize("eccentricity", ["either", "free"])
    @pytest.mark.parametrize(("e", "k", "flagged"), [(0.15, 8.0, True), (0.4, 40.0, False)])
    def test_an_eccentric_orbit_that_a_pair_fits_as_well(self, star, e, k, flagged, eccentricity):
        result = fit_star(star((31.0, 3.0, e, 1.0, k), epochs=EPOCHS), Settings(eccentricity=eccentricity))
        assert result.summary["n_planets"] == 1 and ("resonant_pair" in result.summary["flags"]) == flagged

    @pytest.mark.parametrize("hidden", [True, False])
    def test_an_unseen_periastron(self, velocity, hidden):
        rng = np.random.default_rng(12)
        time = nights(rng, 80)
        phase = np.abs((time / 53 + 0.5) % 1 - 0.5)
        time = time[np.argsort(-phase)[:EPOCHS]] if hidden else time[:EPOCHS]
        result = fit_star(observed(time, velocity(time, 53.0, 0.0, 0.65, 1.0, 60.0), rng))
        assert ("unseen_periastron" in result.summary["flags"]) == hidden

    @pytest.mark.parametrize(("scale", "flagged"), [(1.0, True), (0.03, False)])
    def test_a_massive_pair_near_resonance_and_its_harmonic(self, scale, flagged):

        draws = {"period": [[7.3, 15.04, 30.2, 61.0]], "k": scale * np.array([[5, 8, 88, 212]]), "e": np.zeros((1, 4))}
        assert sorted(finding.planet for finding in interacting(draws)) == ([1, 2, 3] if flagged else [])
