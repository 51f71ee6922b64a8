"""The model that users hold, against formulas and a solver that are not ours."""

from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import stats

import survey
from fit import InputError, Observations, Settings, StarFacts, StarFit, StarModel, fit_star

ORBIT = (37.3, 11.0, 0.4, 0.0, 25.0)
PRIORS = {
    "period": {"dist": "loguniform", "low": 2, "high": 200},
    "k": {"dist": "halfnormal", "sd": 30},
    "e": {"dist": "beta", "a": 1, "b": 3},
    "offset": {"dist": "normal", "mean": 0, "sd": 10},
    "jitter": {"dist": "uniform", "low": 0, "high": 5},
}
PLAIN = Settings(planets=1, trend="no", likelihood="gaussian", priors=PRIORS)
GUESS = {"period": 37.2, "tp": 11.5, "e": 0.35, "omega": 0.1, "k": 24.0, "offset": 0.5, "jitter": 1.5}
ELEMENTS = ("period", "tp", "e", "omega", "k")


@pytest.fixture(scope="module")
def fitted(star):
    return fit_star(star(ORBIT), Settings(planets=1), facts=StarFacts(mass=0.8))


def test_with_no_fit_it_gives_the_textbook_likelihood_and_prior(star, velocity):
    data = star(ORBIT)
    model, curve = StarModel(data, PLAIN), velocity(data.time, *(GUESS[name] for name in ELEMENTS))
    assert model.shapes == dict.fromkeys(("period", "k", "e", "omega", "tc", "offset", "jitter"), (1,))
    np.testing.assert_allclose(model.velocity(data.time, GUESS), curve, atol=1e-8)
    np.testing.assert_allclose(model.residuals(GUESS), data.rv - curve - 0.5, atol=1e-8)
    assert model.log_likelihood(GUESS) == pytest.approx(
        stats.norm.logpdf(data.rv, curve + 0.5, np.hypot(data.error, 1.5)).sum()
    )
    densities = stats.loguniform.pdf(37.2, 2, 200), stats.halfnorm.pdf(24, 0, 30), stats.beta.pdf(0.35, 1, 3)
    expected = np.log([*densities, 1 / (2 * np.pi), 1 / 37.2, stats.norm.pdf(0.5, 0, 10), 1 / 5]).sum()
    assert model.log_prior(GUESS) == pytest.approx(expected)
    for name, value in (("k", -1.0), ("e", 1.2), ("period", 1.0), ("jitter", 6.0), ("trend", 0.1)):
        assert model.log_posterior(GUESS | {name: value}) == -np.inf


def test_a_circular_orbit_and_an_absent_trend_have_probabilities(star):
    model = StarModel(star(ORBIT), Settings(planets=1, priors=PRIORS, eccentricity="either", prior_eccentric=0.2))
    gain = model.log_prior(GUESS | {"e": 0.0}) - model.log_prior(GUESS)
    assert gain == pytest.approx(np.log(0.8 / (0.2 * stats.beta.pdf(0.35, 1, 3) / (2 * np.pi))))
    sloped = model.log_prior(GUESS | {"trend": 0.01}) - model.log_prior(GUESS)
    assert sloped == pytest.approx(stats.norm.logpdf(0.01, 0, model.priors["trend"]["sd"]))


@pytest.mark.parametrize("noise", [{"likelihood": "robust"}, {"gp": {"period": 20, "decay": 50, "smoothness": 0.5}}])
def test_it_works_under_jit_grad_and_vmap(star, noise):
    model = StarModel(star(ORBIT), Settings(planets=1, trend="yes", priors=PRIORS, **noise))
    guess = GUESS | {"trend": 0.002} | ({"gp_amplitude": 2.0} if "gp" in noise else {})
    value, slopes = jax.jit(jax.value_and_grad(model.log_posterior))(guess)
    assert value == pytest.approx(model.log_posterior(guess), rel=1e-6)
    for name, slope in slopes.items():
        ahead, behind = model.log_posterior(
            guess | {name: (guess[name] + np.array([1e-4, -1e-4])).reshape(2, *model.shapes.get(name, (1,)))}
        )
        assert slope == pytest.approx((ahead - behind) / 2e-4, rel=5e-3, abs=1e-2), name
    many = {name: np.full(3, number) for name, number in guess.items()}
    np.testing.assert_allclose(jax.vmap(model.log_posterior)(many), value, rtol=1e-6)


def test_fixed_parameters_may_be_left_out(star, velocity):
    model = StarModel(star(), Settings(eccentricity="circular", planet=[{"period": 4.2, "tc": 1.0}], trend="no"))
    assert list(model.shapes) == ["k", "offset", "jitter"]
    time = np.linspace(0, 5, 7)
    curve = model.velocity(time, {"k": 3.0, "offset": 0.0, "jitter": 1.0})
    np.testing.assert_allclose(curve, -3 * np.sin(2 * np.pi * (time - 1) / 4.2), atol=1e-9)


def test_the_draws_carry_the_models_own_likelihood_prior_and_masses(fitted):
    model, draws = StarModel.from_fit(fitted), fitted.draws
    np.testing.assert_allclose(model.log_likelihood(draws), draws["log_likelihood"], atol=1e-5)
    np.testing.assert_allclose(model.log_prior(draws), draws["log_prior"], atol=1e-8)
    assert np.isfinite(draws["log_prior"]).all()
    years = draws["period"] / 365.25
    light = draws["k"] / 28.4329 * np.sqrt(1 - draws["e"] ** 2) * years ** (1 / 3) * 0.8 ** (2 / 3)
    np.testing.assert_allclose(draws["msini_mjup"], light, rtol=2e-3)
    np.testing.assert_allclose(draws["a_au"], (0.8 * years**2) ** (1 / 3), rtol=1e-3)
    assert np.median(draws["msini_mjup"]) == pytest.approx(fitted.tables["planets"][0]["msini_mjup"], rel=5e-3)


def test_dividing_by_the_log_prior_reweights_the_draws_to_another(star):
    """The prior on K changes, and its posterior moves as that of a new fit does."""
    data, narrow = star(ORBIT), {"dist": "normal", "mean": 24.8, "sd": 0.3}
    settings = Settings(planets=1, trend="no", likelihood="gaussian", priors=PRIORS | {"k": narrow})
    draws, direct = fit_star(data, PLAIN).draws, fit_star(data, settings).draws["k"]
    weights = np.exp(StarModel(data, settings).log_prior(draws) - draws["log_prior"])
    assert abs(draws["k"].mean() - direct.mean()) > 0.8 * direct.std()
    assert np.average(draws["k"][..., 0], weights=weights) == pytest.approx(direct.mean(), abs=0.15 * direct.std())


def test_a_prediction_covers_the_truth_and_widens_away_from_the_data(fitted, velocity):
    model, time = StarModel.from_fit(fitted), np.concatenate([np.linspace(0, 400, 600), np.linspace(4000, 4100, 200)])
    prediction = model.predict(time)
    errors = (prediction.median - velocity(time, *ORBIT)) / prediction.sd
    assert np.abs(errors).max() < 4 and errors.std() > 0.3
    assert prediction.sd[600:].mean() > 3 * prediction.sd[:600].mean()
    low, high = prediction.interval(0.9)
    assert np.mean((prediction.curves > low) & (prediction.curves < high)) == pytest.approx(0.9, abs=0.01)
    assert np.sqrt(np.mean(model.residuals() ** 2)) == pytest.approx(fitted.summary["rms"], rel=0.02)


def test_a_prediction_is_on_one_instruments_zero_point_and_has_the_correlated_noise(star):
    made = star(instrument=["a", "b"] * 16, baseline=60)
    wave = 8 * np.sin(2 * np.pi * made.time / 20)
    data = Observations(made.time, made.rv + wave + 100 * (made.instrument == "b"), made.error, made.instrument)
    model = StarModel(
        data, Settings(planets=0, trend="no", gp={"amplitude": 8, "period": 20, "smoothness": 1, "decay": 90})
    )
    parameters = {"offset": np.tile([0.0, 100.0], (400, 1)), "jitter": [0.0, 0.0]}
    near, other = (model.predict([25.0, 900.0], parameters, name) for name in ("a", None))
    assert near.median == pytest.approx([8, 0], abs=1.2) and near.sd == pytest.approx([0.4, 8], rel=0.5)
    assert other.instrument == "b" and other.median - near.median == pytest.approx(100)


def test_a_run_of_release_0_1_has_its_model_too():
    stored = survey.open_run(Path(__file__).parents[1] / "survey/store/format-1-pair")["pair"]
    model = StarModel.from_fit(stored)
    np.testing.assert_allclose(model.log_likelihood(stored.draws), stored.draws["log_likelihood"], atol=1e-4)
    assert np.isfinite(model.log_prior(stored.draws)).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.log_prior(GUESS | {"ecc": 0.1}), "no parameter 'ecc'"),
        (
            lambda model: model.log_prior({name: GUESS[name] for name in ("period", "tp", "e")}),
            "lack jitter, k, offset",
        ),
        (lambda model: model.log_prior(GUESS | {"k": [1.0, 2.0]}), "k must have 1 values"),
        (lambda model: model.predict([1.0]), "no fit"),
        (lambda model: model.predict([1.0], GUESS, "HARPS"), "no instrument 'HARPS'"),
        (lambda model: model.velocity([1.0], GUESS, planets=[0]), "planets are 1 to 1"),
        (lambda model: StarModel(model.observations), "number of planets"),
        (lambda model: StarModel.from_fit(StarFit.failed("s", "too few points")), "too few points"),
    ],
)
def test_mistakes_are_named(star, call, cause):
    with pytest.raises(InputError, match=cause):
        call(StarModel(star(), PLAIN))
