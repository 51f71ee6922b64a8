"""The reference posterior of a sparse star: rejection among very many draws of the prior, in double precision.

It shares only the exact curve with our fit, and nothing with the peers.
"""

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.worker import serve
from scipy.special import logsumexp

from emulate import radial_velocity

BATCH = 2**14
KIPPING = 0.867, 3.03


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, prior_draws: int) -> dict:
    """Independent draws of the period, K and e, and the effective size of all the draws if they were weighted."""
    # The offset is marginalised by adding its variance to every pair of epochs. K, which may be negative, is next.
    inverse = np.linalg.inv(np.diag(error**2) + priors["offset"]["sd"] ** 2)
    whitening = np.linalg.cholesky(inverse).T
    white_rv = whitening @ (rv - priors["offset"]["mean"])

    @jax.jit
    def marginal(period: jax.Array, phase: jax.Array, e: jax.Array, omega: jax.Array) -> jax.Array:
        """ln L but for a constant, and the mean and deviation of K."""
        curve = whitening @ radial_velocity(time[:, None], period, period * phase, e, omega, 1.0, model="exact")
        precision, pull = (curve**2).sum(axis=0) + priors["k"]["sd"] ** -2, white_rv @ curve
        return jnp.stack([(pull**2 / precision - jnp.log(precision)) / 2, pull / precision, precision**-0.5])

    rng, low, high = np.random.default_rng(0), priors["period"]["low"], priors["period"]["high"]
    ceiling, kept, moments = -np.inf, [], []
    for _ in range(prior_draws // BATCH):
        place, phase, turn = rng.random((3, BATCH))
        period, e = low * (high / low) ** place, rng.beta(*KIPPING, BATCH)
        log_likelihood, k_mean, k_sd = np.asarray(marginal(period, phase, e, 2 * np.pi * turn))
        ceiling, score = max(ceiling, log_likelihood.max()), log_likelihood + rng.standard_exponential(BATCH)
        kept.append(np.stack([column[score > ceiling] for column in (score, period, e, k_mean, k_sd)]))
        moments.append([logsumexp(power * log_likelihood) for power in (1, 2)])
    candidates = np.hstack(kept)
    _, period, e, k_mean, k_sd = candidates[:, candidates[0] > ceiling]  # the ceiling has risen since the first
    log_sum, log_squares = logsumexp(moments, axis=0)
    draws = {"period": period[None], "k": np.abs(rng.normal(k_mean, k_sd))[None], "e": e[None]}
    return {"draws": draws, "weighted_size": np.exp(2 * log_sum - log_squares)}


if __name__ == "__main__":
    serve(lambda **request: [measure(**request)])
