import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import emulate
from fit import InputError, Settings, star_evidence
from fit.evidence import count_evidence
from fit.search.greedy import add_planet, without_planets

ORBIT = (13.0, 2.0, 0.3, 1.0, 6.0)
PRIORS = {"offset": {"dist": "normal", "mean": 0, "sd": 5}, "jitter": {"dist": "uniform", "low": 0, "high": 10}}
SETTINGS = Settings(priors=PRIORS, noise="white", likelihood="gaussian", min_period=2, draws=256)


@pytest.fixture(scope="module")
def observations(star):
    return star(ORBIT, baseline=100)


@pytest.fixture(scope="module")
def result(observations):
    return star_evidence(observations, [1, 0], SETTINGS)


def test_no_planet_agrees_with_quadrature_at_even_odds_on_a_trend(observations, result):
    time, none = observations.time - np.median(observations.time), result.counts[0]
    log_z = []
    for slope in (0, none.priors["trend"]["sd"]):
        linear = 25 + slope**2 * np.outer(time, time)
        covariances = [linear + np.diag(observations.error**2 + jitter**2) for jitter in np.arange(0.05, 10, 0.1)]
        values = [stats.multivariate_normal.logpdf(observations.rv, cov=covariance) for covariance in covariances]
        log_z.append(special.logsumexp(values) - math.log(len(values)))
    assert none.ln_z == pytest.approx(special.logsumexp(log_z) - math.log(2), abs=0.1)
    assert none.p_trend == pytest.approx(special.softmax(log_z)[1], abs=0.03)
    assert np.mean(none.draws["trend"] != 0) == pytest.approx(none.p_trend, abs=0.01)


def test_a_planet_is_found_by_both_estimators(result):
    none, one = result.counts
    assert one.ln_z > none.ln_z + 10 and one.ln_z == pytest.approx(one.ln_z_check, abs=0.35)
    assert not one.doubts and one.model == "emulator" and abs(one.exact_correction) < 1e-3
    for name, truth in zip(("period", "e", "k"), (ORBIT[0], ORBIT[2], ORBIT[4]), strict=True):
        assert one.draws[name].shape == (256, 1)
        assert abs(one.draws[name].mean() - truth) < 3.5 * one.draws[name].std() < 0.8 * truth


def test_nested_sampling_finds_a_planet_that_the_search_did_not(models, observations, result):
    search = without_planets(
        models(observations, replace(SETTINGS, trend="no"), emulate.load_emulator()), np.random.default_rng(0)
    )
    found, one = count_evidence(search, 1, np.random.default_rng(0)), result.counts[1]
    assert found.ln_z == pytest.approx(one.ln_z + math.log(2 * (1 - one.p_trend)), abs=0.4)
    assert list(found.doubts) == ["unchecked"]


def test_a_poor_emulator_is_corrected_or_replaced(models, observations, result):
    good, one = emulate.load_emulator(), result.counts[1]
    bias = np.array(good.weights.output_bias)
    bias[: good.degree] += 0.15
    poor = replace(good, weights=good.weights._replace(output_bias=bias))
    expected = one.ln_z + math.log(2 * (1 - one.p_trend))
    rng = np.random.default_rng(0)
    for model, used in (("emulator", "emulator"), ("auto", "exact")):
        search = add_planet(
            without_planets(models(observations, replace(SETTINGS, trend="no", model=model), poor), rng), 0, rng
        )
        found = count_evidence(search, 1, np.random.default_rng(0))
        assert found.model == used and found.ln_z == pytest.approx(expected, abs=0.3)
        assert ("emulator_inaccurate" in found.doubts) == (abs(found.exact_correction) > 0.1) == (model == "emulator")


def test_disagreement_is_said_in_both_tables(result):
    none, one = result.counts
    doubted = replace(result, counts=(none, replace(one, ln_z_check=one.ln_z + 2)))
    assert [row["flags"] for row in doubted.evidence_rows()] == ["", "estimators_disagree"]
    assert "higher by 2.00" in doubted.evidence_rows()[1]["message"]
    assert doubted.bayes_factor_rows()[0]["flags"] == "estimators_disagree"


@pytest.mark.parametrize("counts", [[], [-1], [11], [1.5]])
def test_impossible_counts_are_refused(observations, counts):
    with pytest.raises(InputError, match="numbers of planets"):
        star_evidence(observations, counts)
