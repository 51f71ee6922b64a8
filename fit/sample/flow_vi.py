"""Variational inference with a normalising flow: the mean-field Gaussians, pushed through planar layers."""

import numpy as np

from fit.sample.base import Problem, Samples
from fit.sample.correction import correct
from fit.sample.variational import fit_gaussians, maximise_elbo

LAYERS = 8
_STEPS = 1200
_LEARNING_RATE = 0.02


def sample(problem: Problem, rng: np.random.Generator) -> Samples:
    """Fits a flow to each leading mode of `problem` and corrects their draws. `rng` drives both stages."""
    gaussians = fit_gaussians(problem, rng)
    # The layers start as the identity, so each flow sets out from its Gaussian's ELBO.
    steps = _STEPS / np.sqrt(len(gaussians))
    flows = [
        maximise_elbo(problem.target, *gaussian.frame(), LAYERS, steps, _LEARNING_RATE, rng) for gaussian in gaussians
    ]
    return correct(problem, flows, rng)
