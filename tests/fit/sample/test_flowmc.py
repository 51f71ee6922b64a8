from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fit.runtime.target import LANES
from fit.sample import flowmc
from fit.sample.jumps import Jumps
from fit.stats.mixture import Mixture


def distorted(modes, rng):
    jumps = Jumps.untrained(modes, rng)
    return replace(jumps, parameters=jumps.parameters + 0.04 * rng.standard_normal(jumps.parameters.shape))


def test_a_bad_flow_on_overlapping_modes_leaves_the_target_invariant(known):
    """Only the Metropolis–Hastings ratios stand between these proposals and a wrong answer."""
    case, rng = known["walled"], np.random.default_rng(0)
    mean, root = case.truth.means[0], case.truth.roots[0]
    modes = Mixture(np.array([0.8, 0.2]), np.array([mean + root[:, 1], mean]), np.array([0.4 * root, 1.5 * root]))
    run = flowmc._Chains(case.target(), modes, rng).run(distorted(modes, rng), 600)
    _, z = case.whiten(run.points[:, 50:])
    assert 0.03 < run.jumped.mean() < 0.5
    assert stats.kstest(z[:, 0], stats.truncnorm(-1, np.inf).cdf).statistic < 0.025
    assert max(stats.kstest(column, "norm").statistic for column in z.T[1:]) < 0.025


def test_proposal_density_is_normalised(known):
    case, rng = known["two modes"], np.random.default_rng(0)
    points, log_q = distorted(case.rough_modes(), rng).propose(rng, 40_000)
    assert np.mean(np.exp(case.target().log_density(points) - case.ln_z - log_q)) == pytest.approx(1, abs=0.06)


def test_training_teaches_the_flow_a_curve(known):
    case, rng = replace(known["curved"], bend=1.0), np.random.default_rng(0)
    z = rng.standard_normal((LANES, 200, 4))
    z[..., 1] += z[..., 0] ** 2 - 1
    before = Jumps.untrained(case.truth, rng)
    after = before.trained(case.truth.means[0] + z @ case.truth.roots[0].T, 8, rng)
    rates = [flowmc._Chains(case.target(), case.truth, rng).run(jumps, 64).jumped.mean() for jumps in (before, after)]
    assert rates[1] > max(0.6, rates[0] + 0.2)


def test_chains_started_in_a_negligible_mode_do_not_reach_the_draws(known):
    case = known["two modes"]
    case = replace(case, truth=replace(case.truth, weights=np.array([1.0, 1e-12])))
    samples = flowmc.sample(case.problem(), np.random.default_rng(0))
    assert samples.doubt is None
    assert not case.whiten(samples.points)[0].any()
    assert samples.diagnostics["flow_acceptance"] > 0.5


@pytest.mark.parametrize("local", [0.0, 0.5])
def test_a_chain_that_is_frozen_or_never_jumps_is_reported(known, local):
    rates = np.full((LANES, 100), 0.5)
    run = flowmc._Run(np.random.default_rng(0).standard_normal((LANES, 100, 1)), rates, rates.copy(), rates.copy())
    assert flowmc._judged(run, known["line"].problem()).doubt is None
    run.local[3], run.jumped[3] = local, 0.0
    assert flowmc._judged(run, known["line"].problem()).doubt == "1 of 32 chains are stuck"
