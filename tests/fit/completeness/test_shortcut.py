"""The shortcut's integrals against brute force, and what it makes of the planets that a star already has."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fit import Prior, Settings, StarFacts, StarFit, StarModel, fit_star
from fit.completeness.host import Host, NotSearched, injected_signals
from fit.completeness.injections import INJECTION, is_reported
from fit.completeness.level import Level
from fit.completeness.marginal import Marginal
from fit.completeness.shortcut import Shortcut
from fit.model.nuisance import Nuisance
from fit.model.parameters import Parameters
from fit.model.signals.not_planets import ELEMENTS, PREFIX, STORED
from fit.stats.mixture import log_sum_exp

PLAIN = Settings(noise="white", likelihood="gaussian", trend="no", model="exact", min_period=2)
PLANET = (23.0, 5.0, 0.0, np.pi / 2, 12.0)


def fit_of(data, settings, *orbits):
    """As if a fit had found these `orbits` exactly, so that no sampler is compiled."""
    priors = StarModel(data, replace(settings, planets=len(orbits), trend="no")).priors
    draws = dict(zip(("period", "tp", "e", "omega", "k"), np.reshape(orbits, (-1, 5)).T[:, None, None], strict=True))
    draws |= {"offset": np.zeros((1, 1, 1)), "jitter": np.full((1, 1, 1), 0.5)}
    draws |= dict.fromkeys(("mode", "trend", "log_likelihood"), np.zeros((1, 1)))
    return StarFit("s", {}, {"planets": [{}] * len(orbits)}, draws, priors, {}, data)


def host_of(data, settings, *orbits):
    return Host.of(fit_of(data, settings, *orbits), settings, StarFacts(), None)


def planets(*orbits):
    rows = np.zeros(len(orbits), INJECTION)
    rows["period"], rows["tp"], rows["e"], rows["omega"], rows["k"] = np.transpose(orbits)
    return rows


def judge(host, *orbits):
    return Shortcut(host, np.random.default_rng(0)).judge(planets(*orbits))


def test_injections_follow_the_prior_and_are_keplerian(star, velocity):
    host = host_of(data := star(), replace(PLAIN, prior_eccentric=0.25))
    rows = host.draw(400, np.random.default_rng(0))
    assert host.periods == pytest.approx((2, 2 * data.baseline))
    assert np.mean(rows["e"] == 0) == pytest.approx(0.75, abs=0.02)
    expected = velocity(data.time[:, None], *(rows[name] for name in ("period", "tp", "e", "omega", "k")))
    np.testing.assert_allclose(injected_signals(rows, data), expected, atol=1e-6)


def test_the_level_of_the_noise_against_quadrature():
    prior = Prior.of("lomax", knee=2, high=1e3)
    variance = (1 + prior.quantile((np.arange(200_000) + 0.5) / 200_000) ** 2) / (1 + 0.7**2)
    for chi2 in (4.0, 30.0, 900.0):
        expected = np.log(np.mean(variance**-10 * np.exp(-0.5 * chi2 / variance)))
        assert Level(prior, 1.0, 0.7)(chi2, 20) == pytest.approx(expected, abs=0.1)


def test_the_odds_of_a_circular_planet_against_a_grid(star):
    """Frequency, phase, K and jitter are all on the grid, and only the offset is solved for."""
    amplitude, period = Prior.of("uniform", low=0, high=6), Prior.of("loguniform", low=15, high=19)
    settings = Settings.from_dict(
        PLAIN.to_dict() | {"eccentricity": "circular", "priors": {"k": amplitude, "period": period}}
    )
    host = host_of(data := star(seed=3), settings)
    row = judge(host, (17.0, 0.0, 0.0, 1.0, 1.6))
    rv, steps = data.rv + injected_signals(row, data)[:, 0], (np.arange(48) + 0.5) / 48
    angle = 2 * np.pi * (data.time / period.quantile((np.arange(200) + 0.5) / 200)[:, None, None] + steps[:, None])
    waves, k, with_planet, without = np.cos(angle).reshape(-1, len(rv)), amplitude.quantile(steps)[:, None], [], []
    for jitter in host.priors_with(rv - data.rv).jitters[0].quantile(steps):
        w = 1 / (data.error**2 + jitter**2)
        y, x = rv - w @ rv / w.sum(), waves - (waves @ w / w.sum())[:, None]
        without.append(0.5 * (np.log(w).sum() - np.log(w.sum()) - w @ y**2))
        gains = (k * (x @ (w * y)) - 0.5 * k**2 * (x**2 @ w)).ravel()
        with_planet.append(without[-1] + log_sum_exp(gains) - np.log(len(gains)))
    expected = log_sum_exp(np.array(with_planet)) - log_sum_exp(np.array(without))
    assert 2 < expected < 12
    assert row["log_odds"][0] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("injections", [2, 60])
def test_correlated_noise_and_optional_terms_against_dense_normals(star, injections):
    host = host_of(data := star(), Settings(model="exact", likelihood="gaussian"))
    signals = np.random.default_rng(0).normal(0, 2, (32, injections)) + 1e-4 * (data.time[:, None] - 150) ** 2
    priors, family = [host.priors_with(each) for each in signals.T], host.family.under(Nuisance("short-lived"))
    noise = Parameters({"jitter": np.array([[0.5, 2.0]]), "correlated": np.array([[1, 1], [3.0, 0.4], [8.0, 2.0]])})
    ours, time, expected = (
        Marginal(host, host.scanner(), signals, priors).log_likelihood(family, noise),
        family.time,
        [],
    )
    for signal, own in zip(signals.T[:2], priors, strict=False):
        slope, curve = (np.outer(x, x) for x in (2 * time / data.baseline, 4 * (time / data.baseline) ** 2))
        for jitter, amplitude, timescale in ((0.5, 3.0, 8.0), (2.0, 0.4, 2.0)):
            kept = np.exp(-np.abs(time[:, None] - time) / timescale)
            covariance = np.diag(data.error**2 + jitter**2) + amplitude**2 * kept * (2 - kept) + 1e6
            models = [(0 * slope, 0.5), (slope, 0.5), (slope + curve, 0.1)]
            normals = [(stats.multivariate_normal(cov=covariance + own.spread**2 * term), p) for term, p in models]
            expected.append(np.log(sum(p * normal.pdf(data.rv + signal) for normal, p in normals)))
    np.testing.assert_allclose(ours[1:3].ravel() - ours[1, 0], np.array(expected) - expected[0], atol=0.01)


def test_the_planet_limit_holds(star):
    data, weaker, stronger = star(PLANET), (7.0, 0, 0, 1, 6.0), (7.0, 0, 0, 1, 60.0)
    assert judge(host_of(data, PLAIN, PLANET), weaker, stronger)["shortcut"].tolist() == [1, 1]
    full = host_of(data, replace(PLAIN, max_planets=1), PLANET)
    assert judge(full, weaker, stronger)["shortcut"].tolist() == [0, 1]
    for settings, reason in (({"max_planets": 0}, "no room"), ({"planets": 0}, "fixed")):
        with pytest.raises(NotSearched, match=reason):
            host_of(data, replace(PLAIN, **settings))


def test_a_signal_that_is_no_planet_is_removed_and_hides_its_range_and_its_harmonics(star):
    settings, data = replace(PLAIN, max_planets=1, not_planet=[[20, 30]]), star(PLANET)
    fit = fit_of(data, PLAIN, PLANET)
    fit.draws |= {PREFIX + name: fit.draws.get(name, fit.draws["tp"]) for name in ELEMENTS}
    fit.draws |= {name: np.zeros((1, 1, 0)) for name in (*ELEMENTS, "tp")}
    fit.tables["planets"], fit.priors["planets"], fit.priors[STORED] = [], [], fit.priors["planets"]
    rows = judge(Host.of(fit, settings, StarFacts(), None), *((period, 0, 0, 1, 5.0) for period in (6.5, 27, 23 / 3)))
    assert rows["shortcut"].tolist() == [1, 0, 0]


def test_a_daily_alias_that_the_prior_prefers_is_no_recovery(star):
    data = star()
    data.time = np.round(data.time) + np.arange(32) * 1e-5
    host = host_of(data, replace(PLAIN, min_period=0.5))
    assert judge(host, (20.0, 0, 0, 1, 9.0), (1 / 1.05, 0, 0, 1, 9.0))["shortcut"].tolist() == [1, 0]


def test_a_periastron_at_one_epoch_is_an_outlier(star):
    data = star()
    priors = {"period": {"dist": "uniform", "low": 650, "high": 750}, "e": {"dist": "uniform", "low": 0, "high": 0.99}}
    priors["k"] = {"dist": "uniform", "low": 5, "high": 9}
    spike, odds = (700.0, data.time[np.diff(data.time).argmax()] + 0.01, 0.985, 0.0, 6.0), []
    for likelihood in ("gaussian", "robust"):
        odds.append(judge(host_of(data, replace(PLAIN, priors=priors, likelihood=likelihood)), spike)["log_odds"][0])
    assert odds[0] > odds[1] + 3


def test_its_odds_and_verdicts_are_those_of_the_full_search(star):
    settings, data = Settings(noise="white", trend="no", max_planets=1), star(seed=5)
    before = fit_star(data, settings)
    rows = judge(
        Host.of(before, settings, StarFacts(), None),
        *((period, 0, e, 1, k) for period, e in ((3.3, 0), (41.0, 0.5)) for k in (0.7, 1.9, 2.8)),
    )
    assert 2 <= rows["shortcut"].sum() <= 4
    for row, signal in zip(rows, injected_signals(rows, data).T, strict=True):
        after = fit_star(data.plus(signal), settings)
        assert is_reported(row["period"], row["k"], after, before) == row["shortcut"]
        if row["shortcut"]:
            without, one = (count["ln_z"] for count in after.tables["counts"])
            assert row["log_odds"] == pytest.approx(one - without, abs=0.7)
