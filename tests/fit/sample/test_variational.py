from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fit.sample import flow_vi, vi
from fit.stats.mixture import Mixture


def run(sampler, problem, seed=0):
    return sampler.sample(problem, np.random.default_rng(seed))


def test_mean_field_elbo_is_the_analytic_optimum(known):
    """Whitened by its marginal widths alone, a Gaussian keeps correlations that the fit cannot follow."""
    case = known["correlated"]
    root = case.truth.roots[0]
    widths = np.linalg.norm(root, axis=1)
    precision = np.linalg.inv((root / widths[:, None]) @ (root / widths[:, None]).T)
    lost = (np.log(np.diag(precision)).sum() - np.linalg.slogdet(precision)[1]) / 2
    found = run(vi, case.problem(replace(case.truth, roots=np.diag(widths)[None]))).diagnostics
    assert lost > 1
    assert found["elbo"] == pytest.approx(case.ln_z - lost, abs=0.1)


def test_planar_layers_close_the_gap_to_the_evidence(known):
    case = known["curved"]
    plain, flowed = (run(sampler, case.problem()).diagnostics for sampler in (vi, flow_vi))
    assert plain["elbo"] + 5 * plain["elbo_err"] < flowed["elbo"] < case.ln_z + 3 * flowed["elbo_err"]
    assert flowed["elbo"] > case.ln_z - 0.03


@pytest.mark.parametrize("sampler", [vi, flow_vi])
@pytest.mark.parametrize(("target", "kept"), [("two modes", 1.0), ("walled", stats.norm.sf(-1))])
def test_evidence_and_elbo_count_every_mode_and_no_forbidden_region(sampler, known, target, kept):
    found = run(sampler, known[target].problem(cost=100)).diagnostics
    ln_z = known[target].ln_z + np.log(kept)
    assert found["ln_z"] == pytest.approx(ln_z, abs=4 * found["ln_z_err"])
    assert found["elbo"] == pytest.approx(ln_z, abs=0.03)
    assert found["ln_z_err"] < 0.02


def test_a_mode_thought_too_light_to_fit_is_still_weighed(known):
    case = known["two modes"]
    samples = run(vi, case.problem(replace(case.truth, weights=np.array([0.9999, 0.0001]))))
    assert samples.doubt is None
    assert case.whiten(samples.points)[0].mean() == pytest.approx(0.3, abs=0.05)


def test_a_weighty_mode_that_cannot_be_weighed_is_doubted(known):
    """The fifth mode gets no fit, and its starting ellipsoid is too wide for any draw to land in it."""
    case = known["two modes"]
    means, roots = case.truth.means, case.truth.roots
    copies = Mixture(np.full(5, 0.2), means[[0, 0, 0, 0, 1]], roots[[0, 0, 0, 0, 1]])
    copies.means[:4] += 10 * np.arange(4)[:, None] * roots[0, :, 1]
    copies.roots[4] *= 40
    assert run(vi, case.problem(copies)).doubt


def test_draws_follow_the_exact_density_and_not_the_target(known):
    case = known["correlated"]
    exact = replace(case, truth=replace(case.truth, means=case.truth.means + 0.7 * case.truth.roots[:, :, 0]))
    samples = run(vi, case.problem(exact_log_density=exact.target().log_density))
    assert samples.doubt is None
    np.testing.assert_allclose(exact.whiten(samples.points)[1].mean(axis=0), 0, atol=0.15)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("widening", [1.5, 2.5, 4.0, 30.0])
def test_a_narrow_fit_is_corrected_or_doubted(known, widening, seed):
    case = known["correlated"]
    exact = replace(case, truth=replace(case.truth, roots=case.truth.roots * np.r_[widening, np.ones(6)]))
    samples = run(vi, case.problem(cost=100, exact_log_density=exact.target().log_density), seed)
    assert samples.doubt is None or widening > 2
    assert samples.doubt or exact.whiten(samples.points)[1][:, 0].std() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_arms_that_draws_hardly_reach_are_doubted(known, seed):
    """With the last seed k̂ is good, and only the scouts find what is missing."""
    assert run(vi, replace(known["curved"], bend=6.0).problem(), seed).doubt


def test_an_exact_density_with_no_support_is_doubted(known):
    assert run(vi, known["line"].problem(exact_log_density=lambda points: np.full(len(points), np.nan))).doubt
