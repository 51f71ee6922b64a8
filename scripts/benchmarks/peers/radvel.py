"""RadVel's MCMC with its defaults, from its own optimum. Its ensembles run in turn, since there is one core."""

from typing import Any

import numpy as np
import radvel
from benchmarks.worker import serve, timed

NAMES = {"period": "per1", "tc": "tc1", "secosw": "secosw1", "sesinw": "sesinw1", "k": "k1"}
NOISE_NAMES = {"offset": "gamma", "jitter": "jit"}
THINNING = 10  # far below the walkers' autocorrelation time


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, optimum: dict, bounds: dict) -> dict[str, Any]:
    names = NAMES | NOISE_NAMES
    parameters = radvel.Parameters(1, basis="per tc secosw sesinw k")
    for name, theirs in names.items():
        parameters[theirs] = radvel.Parameter(value=optimum[name])
    for name in ("dvdt", "curv"):
        parameters[name] = radvel.Parameter(value=0.0, vary=False)
    model = radvel.RVModel(parameters, time_base=float(np.median(time)))
    posterior = radvel.posterior.Posterior(radvel.likelihood.RVLikelihood(model, time, rv, error))
    posterior.priors += [radvel.prior.HardBounds(names[name], *bounds[name]) for name in bounds if name != "e"]
    posterior.priors += [radvel.prior.EccentricityPrior(1, upperlims=bounds["e"][1])]
    posterior = radvel.fitting.maxlike_fitting(posterior)

    np.random.seed(0)  # noqa: NPY002 (RadVel uses the global generator)
    seconds = timed(lambda: radvel.mcmc(posterior, serial=True, headless=True))[1]
    walkers = np.concatenate([ensemble.get_chain(thin=THINNING) for ensemble in radvel.statevars.samplers], axis=1)
    columns = dict(zip(posterior.name_vary_params(), walkers.T, strict=True))
    draws = {name: columns[theirs] for name, theirs in names.items()}
    return {"seconds": seconds, "draws": draws | {"e": draws["secosw"] ** 2 + draws["sesinw"] ** 2}}


if __name__ == "__main__":
    serve(measure)
