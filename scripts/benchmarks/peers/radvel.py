"""RadVel's posterior under emcee, as in its own MCMC, but with differential-evolution moves and one short ensemble."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import emcee
import numpy as np
import radvel
from benchmarks.worker import seeded_turns, serve

NAMES = {"period": "per1", "tc": "tc1", "secosw": "secosw1", "sesinw": "sesinw1", "k": "k1"}
NAMES |= {"offset": "gamma", "jitter": "jit"}
WALKERS, BURN_IN, STEPS = 24, 150, 2000
SCATTER = {"per1": 1.0, "tc1": 2.0, "secosw1": 0.03, "sesinw1": 0.03, "k1": 3.0, "gamma": 2.0, "jit": 1.0}


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, optimum: dict, bounds: dict) -> Iterator[dict[str, Any]]:
    parameters = radvel.Parameters(1, basis="per tc secosw sesinw k")
    for name, theirs in NAMES.items():
        parameters[theirs] = radvel.Parameter(value=optimum[name])
    for name in ("dvdt", "curv"):
        parameters[name] = radvel.Parameter(value=0.0, vary=False)
    model = radvel.RVModel(parameters, time_base=float(np.median(time)))
    posterior = radvel.posterior.Posterior(radvel.likelihood.RVLikelihood(model, time, rv, error))
    posterior.priors += [radvel.prior.HardBounds(NAMES[name], *bounds[name]) for name in bounds if name != "e"]
    posterior.priors += [radvel.prior.EccentricityPrior(1, upperlims=bounds["e"][1])]
    order, centre = posterior.name_vary_params(), posterior.get_vary_params().copy()

    def sample(seed: int) -> np.ndarray:
        start = np.random.default_rng(seed).normal(centre, [SCATTER[name] for name in order], (WALKERS, len(order)))
        sampler = emcee.EnsembleSampler(WALKERS, len(order), posterior.logprob_array, moves=emcee.moves.DEMove())
        sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(seed).get_state()), BURN_IN + STEPS)
        return sampler.get_chain(discard=BURN_IN)

    def describe(walkers: np.ndarray) -> dict[str, Any]:
        draws = {name: walkers.T[order.index(theirs)] for name, theirs in NAMES.items()}
        return {"draws": draws | {"e": draws["secosw"] ** 2 + draws["sesinw"] ** 2}}

    return seeded_turns(lambda seed: partial(sample, seed), describe)


if __name__ == "__main__":
    serve(turns)
