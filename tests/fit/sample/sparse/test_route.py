"""The sparse route against brute force."""

import numpy as np
import pytest
from scipy import stats

from fit import Settings, fit_star
from fit.sample.sparse import smc

PRIORS = {
    "period": {"dist": "loguniform", "low": 10, "high": 100},
    "k": {"dist": "loguniform", "low": 1, "high": 20},
    "offset": {"dist": "normal", "mean": 0, "sd": 4},
    "jitter": {"dist": "uniform", "low": 0, "high": 2},
}


@pytest.mark.parametrize("screened", [False, True])
def test_a_comb_matches_plain_prior_sampling(star, velocity, screened, monkeypatch):
    if screened:  # a star that needs the screen is beyond brute force
        plain = smc._plain_start
        monkeypatch.setattr(smc, "_plain_start", lambda *arguments: plain(*arguments)._replace(step=0.5))
    observations = star((31.0, 4.0, 0.1, 1.0, 7.0), epochs=5, baseline=150, error=1.5, seed=3)
    result = fit_star(observations, Settings(planets=1, likelihood="gaussian", priors=PRIORS, draws=2048))

    rng, count = np.random.default_rng(0), 400_000
    period, k = stats.loguniform(10, 100).rvs(count, rng), stats.loguniform(1, 20).rvs(count, rng)
    e = np.minimum(rng.beta(0.867, 3.03, count), 0.99) * (rng.random(count) < 0.5)
    curve = velocity(
        observations.time[:, None], period, period * rng.random(count), e, 2 * np.pi * rng.random(count), k
    )
    residual, precision = (
        observations.rv[:, None] - curve,
        1 / (observations.error[:, None] ** 2 + rng.uniform(0, 2, count) ** 2),
    )
    total = precision.sum(axis=0) + 1 / 16  # the offset is integrated out
    chi2 = (precision * residual**2).sum(axis=0) - (precision * residual).sum(axis=0) ** 2 / total
    weights = np.exp(-0.5 * chi2) * np.sqrt((precision / (2 * np.pi)).prod(axis=0) / (16 * total))

    assert result.summary.items() >= {"route": "sparse", "sampler": "smc"}.items()
    assert result.summary["ess"] >= 400 and (result.diagnostics["prior_draws"] == 2**20) == screened
    assert "competing_period" in result.summary["flags"]
    assert result.summary["ln_z"] == pytest.approx(np.log(weights.mean()), abs=0.15)
    for name, values, edges in (
        ("period", period, np.geomspace(10, 100, 9)),
        ("k", k, [1, 3, 6, 20]),
        ("e", e, [0, 1e-9, 0.3, 1]),
    ):
        expected = np.histogram(values, edges, weights=weights / weights.sum())[0]
        np.testing.assert_allclose(np.histogram(result.draws[name], edges)[0] / 2048, expected, atol=0.05)


def test_a_quiet_sparse_star_keeps_its_draws_and_gets_no_row(star):
    result = fit_star(star(epochs=6))
    assert result.tables["planets"] == []
    assert result.summary["p_companion"] < 0.6 and result.diagnostics["prior_draws"] < 2**20
    assert result.draws["period"].shape == (1, 2048, 1)


def test_a_narrow_peak_is_found(star):
    result = fit_star(star((17.3, 4.0, 0.3, 1.0, 200.0), epochs=13, seed=1))
    (row,) = result.tables["planets"]
    assert row["period"] == pytest.approx(17.3, abs=0.01)
    assert row["mode_weight"] > 0.99
    assert result.summary["ess"] >= 400
