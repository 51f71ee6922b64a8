"""kima's diffusive nested sampling, for none or one planet. Its reading of the results is not timed."""

from typing import Any

import kima
import numpy as np
from benchmarks.worker import serve, timed
from kima import distributions
from kima.pykima.classic import postprocess

SAVES = 5500
FAMILIES = {
    "uniform": distributions.Uniform,
    "loguniform": distributions.LogUniform,
    "modjeffreys": distributions.ModifiedLogUniform,
}
COLUMNS = {"period": "P1", "k": "K1", "e": "ecc1", "offset": "vsys", "jitter": "jitter"}


def measure(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, save_interval: int) -> dict[str, Any]:
    prior = {name: FAMILIES[spec.pop("dist")](*spec.values()) for name, spec in priors.items()}
    model = kima.RVmodel(fix=False, npmax=1, data=kima.RVData(time, rv, error, units="ms"))
    model.Cprior, model.Jprior = prior["offset"], prior["jitter"]
    planet = model.conditional
    planet.Pprior, planet.Kprior, planet.eprior = prior["period"], prior["k"], prior["e"]
    seconds = timed(lambda: kima.run(model, steps=SAVES, save_interval=save_interval, num_threads=1, seed=1))[1]
    return {"seconds": seconds} | resampled(COLUMNS)


def resampled(columns: dict[str, str]) -> dict[str, Any]:
    """The draws of the run in this folder, by our names for its `columns`, and their number by its own count."""
    np.random.seed(0)  # noqa: NPY002 (kima uses the global generator)
    postprocess(plot=False)
    weights, saved = np.loadtxt("weights.txt"), np.genfromtxt("sample.txt", names=True)
    weights /= weights.sum()
    # Resampled in the order of the run, so that the ESS sees both the weights and the autocorrelation.
    rows = np.searchsorted(np.cumsum(weights), (np.arange(4000) + 0.5) / 4000)
    return {
        "own_ess": np.exp(-weights @ np.log(weights + 1e-300)),
        "draws": {name: saved[column][None, rows] for name, column in columns.items()},
    }


if __name__ == "__main__":
    serve(measure)
