"""Mean-field variational inference: a diagonal Gaussian in each leading mode's whitened coordinates."""

import numpy as np

from fit.sample.base import Problem, Samples
from fit.sample.correction import correct
from fit.sample.variational import fit_gaussians


def sample(problem: Problem, rng: np.random.Generator) -> Samples:
    """Fits a Gaussian to each leading mode of `problem` and corrects their draws. `rng` drives both stages."""
    return correct(problem, fit_gaussians(problem, rng), rng)
