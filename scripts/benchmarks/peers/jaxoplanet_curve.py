"""The solvers of jaxoplanet and of its forerunner exoplanet-core: sin f and cos f, and nothing else."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import exoplanet_core
import jax
import numpy as np
from benchmarks.peers.jax_tuning import compiled, use_precision
from benchmarks.worker import DOUBLE, DTYPES, serve, short_turns
from jaxoplanet.core import kepler


def turns(anomaly: np.ndarray, e: np.ndarray) -> Iterator[dict[str, Any]]:
    use_precision(DOUBLE)
    calls = {("exoplanet-core", DOUBLE): partial(exoplanet_core.kepler, anomaly, np.tile(e, (len(anomaly), 1)))}
    for precision, dtype in DTYPES.items():
        rounded = jax.device_put([anomaly.astype(dtype), e.astype(dtype)])
        calls["jaxoplanet", precision] = partial(compiled(kepler), *rounded)
    return short_turns(calls)


if __name__ == "__main__":
    serve(turns)
