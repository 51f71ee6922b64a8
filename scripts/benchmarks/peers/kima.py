"""kima's diffusive nested sampling, for none or one planet. Its reading of the results is not timed."""

import itertools
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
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


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, priors: dict, save_interval: int) -> Iterator[dict]:
    prior = {name: FAMILIES[spec.pop("dist")](*spec.values()) for name, spec in priors.items()}
    model = kima.RVmodel(fix=False, npmax=1, data=kima.RVData(time, rv, error, units="ms"))
    model.Cprior, model.Jprior = prior["offset"], prior["jitter"]
    planet = model.conditional
    planet.Pprior, planet.Kprior, planet.eprior = prior["period"], prior["k"], prior["e"]
    return runs(model, COLUMNS, steps=SAVES, save_interval=save_interval, num_threads=1)


def runs(model: Any, columns: dict[str, str], **options: int) -> Iterator[dict[str, Any]]:
    for seed in itertools.count(1):  # with zero, kima takes the time
        seconds = timed(partial(kima.run, model, seed=seed, **options))[1]
        yield {"seconds": seconds} | resampled(columns)


def resampled(columns: dict[str, Any]) -> dict[str, Any]:
    """The draws of the run in this folder, by our names for its `columns`, and their number by its own count.

    A list of columns gives a last axis.
    """
    np.random.seed(0)  # noqa: NPY002 (kima uses the global generator)
    postprocess(plot=False)
    weights, saved = np.loadtxt("weights.txt"), np.genfromtxt("sample.txt", names=True)
    weights /= weights.sum()
    # Resampled in the order of the run, so that the ESS sees both the weights and the autocorrelation.
    rows = np.searchsorted(np.cumsum(weights), (np.arange(4000) + 0.5) / 4000)
    table = {column: saved[column][rows] for column in saved.dtype.names}
    draws = {name: np.transpose(itemgetter(*np.atleast_1d(own))(table))[None] for name, own in columns.items()}
    return {"own_ess": np.exp(-weights @ np.log(weights + 1e-300)), "draws": draws}


if __name__ == "__main__":
    serve(turns)
