"""The samplers' kernels against their twins, move for move where they can be."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from fit import Observations, Settings
from fit.model.key import ModelKey
from fit.model.nuisance import Nuisance
from fit.sample.hamiltonian import State
from fit.sample.sparse.native import NativeProposal
from fit.sample.sparse.route import propose
from fit.sample.stiffness import Metric
from fit.sample.stretches import CHAINS, compiled_stretch, native_stretch
from fit.sample.transitions import Plan
from fit.search import greedy
from fit.stats.mixture import Mixture


def test_a_mixtures_density(twins):
    rng = np.random.default_rng(0)
    mixture = Mixture(rng.dirichlet(np.ones(3)), rng.standard_normal((3, 6)), rng.standard_normal((3, 6, 6)))
    points = np.vstack([mixture.sample(rng, 20), np.full(6, 1e30)])
    ours = mixture.log_parts(points), mixture.log_density(points)
    with twins():
        np.testing.assert_allclose(ours[0], mixture.log_parts(points), rtol=1e-12)
        np.testing.assert_allclose(ours[1], mixture.log_density(points), rtol=1e-12)


@pytest.fixture
def constant_star(star, models):
    """The modes of a star with no planet, whose coordinates are its offset and its jitter."""
    family = models(star(epochs=12, jitter=3.0), Settings(trend="no", likelihood="gaussian"))
    return lambda: greedy.without_planets(replace(family, double=True), np.random.default_rng(0)).best(0)


def start(modes, rng):
    points = modes.mixture.sample(rng, CHAINS)
    return State(points, *modes.posterior.target.value_and_gradient(points))


def test_paths_and_iterations_follow_xla(constant_star, twins):
    def run(stretch_of):
        modes, rng = constant_star(), np.random.default_rng(1)
        target, state = modes.posterior.target, start(modes, rng)
        momenta, strides = rng.standard_normal((CHAINS, 2)), 0.05 * rng.standard_normal((CHAINS, 2, 2))
        stretch = stretch_of(target, modes.mixture, Metric(0.8 * modes.mixture.roots), modes.mixture, None)
        end, *rest = stretch.run(state, np.array([-0.5]), Plan(12, 3, True, 0.8, 2.2, 0), rng)
        return *target.leapfrog(state.points, momenta, state.gradients, strides, 5), *end, *rest

    ours = run(native_stretch)
    with twins():
        for found, expected in zip(ours, run(compiled_stretch), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("hopping", "walking"), [(False, False), (True, False), (False, True)])
def test_wrong_modes_leave_the_posterior_as_quadrature_has_it(constant_star, hopping, walking):
    modes, rng = constant_star(), np.random.default_rng(2)
    target, (centre,), (root,) = modes.posterior.target, modes.mixture.means, modes.mixture.roots
    shifts, scales = np.array([[1, 0.7], [-0.8, -1], [0, 1.5]]), np.array([0.4, 1, 2])[:, None, None]
    wrong = Mixture(np.array([0.8, 0.15, 0.05]), centre + shifts @ root.T, scales * root)
    metric = Metric(wrong.roots, root @ [1, 2] if walking else None)
    stretch = native_stretch(target, wrong, metric, wrong, wrong if hopping else None)
    outcome = stretch.run(start(modes, rng), np.log([0.9, 0.6, 0.3]), Plan(6000, 0, False, 0.8, 2.2, 0), rng)
    drawn = (outcome.points[100:].reshape(-1, 2) - centre) @ np.linalg.inv(root).T
    grid = np.stack(np.meshgrid(*[np.linspace(-25, 25, 400)] * 2), axis=-1).reshape(-1, 2)
    weights = np.exp(target.log_density(centre + grid @ root.T))
    for quantity in (np.tanh, lambda x: np.tanh(x) ** 2):
        np.testing.assert_allclose(quantity(drawn).mean(axis=0), weights @ quantity(grid) / weights.sum(), atol=0.01)


@pytest.mark.parametrize("noise", ["white", "nightly"])
def test_the_sparse_routes_weights_and_screen(star, models, twins, noise):
    plain = star((30.0, 3.0, 0.4, 1.0, 9.0), epochs=8, instrument=[*"aabaabab"])
    time = plain.time[[0, 0, 2, 3, 3, 3, 6, 7]] + 0.01 * np.arange(8)
    settings = Settings(trend="yes", instrument={"b": {"offset": 2.0}})
    family = models(Observations(time, plain.rv, plain.error, plain.instrument), settings).under(Nuisance(noise))
    base = greedy.without_planets(family, np.random.default_rng(0)).best(0).best

    def everything(is_native):
        rng = np.random.default_rng(1)
        proposal = propose(family, ModelKey(1, True), base, base, rng)
        assert isinstance(proposal, NativeProposal) == is_native
        proposal.favour()
        states = np.vstack([rng.random((proposal.cube, 2048)), rng.standard_normal((proposal.normal, 2048))])
        scores = proposal.screen(65_536, rng).scores if noise == "white" else np.zeros(1)
        return (
            scores,
            proposal.log_weight(states),
            *proposal.weight(states),
            *jax.tree.leaves(proposal.parameters(states)),
        )

    ours = everything(True)
    with twins():
        scores, *weight = everything(False)
    assert np.percentile(np.abs(ours[0] - scores) / (1 + np.abs(scores)), 99) < 1e-3
    for found, expected in zip(ours[1:], weight, strict=True):
        assert np.percentile(np.abs(found - expected) / (1e-6 + np.abs(expected)), 99) < 1e-3
