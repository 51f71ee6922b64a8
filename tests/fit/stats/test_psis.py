import numpy as np
import pytest
from scipy import stats

from fit.stats import psis
from fit.stats.psis import resample


def normal_ratios(width, count, seed):
    """Draws from a standard normal, and their log ratios to a normal of that width."""
    draws = np.random.default_rng(seed).standard_normal(count)
    return draws, stats.norm.logpdf(draws, scale=width) - stats.norm.logpdf(draws)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("width", "count"), [(0.7, 100), (1.2, 64**2), (2.0, 32**2), (10.0, 140**2)])
def test_agrees_with_arviz(width, count):
    """The tail has 3 √count draws, which ArviZ 0 rounds up and ArviZ 1 down."""
    import arviz

    _, log_ratios = normal_ratios(width, count, seed=count)
    if arviz.__version__.startswith("0."):
        log_weights, khat = arviz.psislw(log_ratios.copy())
    else:
        from arviz_stats.base import array_stats

        log_weights, khat = array_stats.psislw(-log_ratios)  # it takes log likelihoods, whose negatives are the ratios
    smoothed = psis.smooth(log_ratios - 1e4)
    assert smoothed.khat == pytest.approx(float(khat), abs=1e-6)
    np.testing.assert_allclose(smoothed.weights, np.exp(log_weights), rtol=1e-6)


@pytest.mark.parametrize("shape", [0.2, 0.6, 1.1])
def test_recovers_the_shape_of_a_pareto_tail(shape):
    log_ratios = shape * np.random.default_rng(0).standard_exponential(200_000)
    assert psis.smooth(log_ratios).khat == pytest.approx(shape, abs=0.12)


def test_quoted_evidence_error_matches_the_scatter_over_seeds():
    runs = [psis.smooth(normal_ratios(0.5, 2000, seed)[1] + 3.0) for seed in range(200)]
    pulls = np.array([(run.ln_z - 3.0) / run.ln_z_err for run in runs])
    assert abs(pulls.mean()) < 0.25
    assert pulls.std() == pytest.approx(1, abs=0.15)


def test_resampling_follows_the_weights_and_skips_impossible_draws():
    draws, log_ratios = normal_ratios(0.8, 5000, seed=1)
    smoothed = psis.smooth(np.where(draws > 0, log_ratios, -np.inf))
    chosen = resample(smoothed.weights, 20_000, np.random.default_rng(2))
    assert draws[chosen].min() > 0
    assert np.abs(np.bincount(chosen, minlength=5000) - 20_000 * smoothed.weights).max() < 1


@pytest.mark.parametrize("possible", [0, 1, 4])
def test_too_few_possible_draws_cannot_be_trusted(possible):
    smoothed = psis.smooth(np.r_[-np.arange(possible), np.full(500, -np.inf)])
    assert smoothed.khat == np.inf
    assert smoothed.weights.sum() == pytest.approx(1)


def test_ratios_that_span_the_whole_range_of_floats_give_a_large_khat():
    assert psis.smooth(-np.random.default_rng(0).uniform(0, 2e4, 5000)).khat > 5
