"""kima's diffusive nested sampling of Gaia's positions, for no orbit or one. Its last reading is not timed."""

from typing import Any

import kima
import numpy as np
from benchmarks.peers.kima import FAMILIES, resampled
from benchmarks.worker import serve, timed
from kima import distributions

SAVES, SAVE_INTERVAL = 10_000, 2000  # as in its example of Gaia BH3
MJD = 2_400_000.5
COLUMNS = {"period": "P1", "a0_mas": "a1", "e": "ecc1"}


def measure(epoch: float, single: np.ndarray, priors: dict, **columns: np.ndarray) -> dict[str, Any]:
    time, position, error, angle, factor = columns.values()
    np.savetxt("star.gaia", np.column_stack([time - MJD, position, error, np.radians(angle), factor]))
    data = kima.GAIAdata("star.gaia", units="mas")
    data.M0_epoch = epoch - MJD
    model = kima.GAIAmodel(fix=False, npmax=1, data=data)
    prior = {name: FAMILIES[spec.pop("dist")](*spec.values()) for name, spec in priors.items()}
    planet, model.Jprior = model.conditional, prior["astrometric_jitter"]
    planet.Pprior, planet.aprior, planet.eprior = prior["period"], prior["a0_mas"], prior["e"]
    planet.cosiprior = distributions.Uniform(-1, 1)
    for name, value in zip(("da", "dd", "mua", "mud", "parallax"), single, strict=True):
        setattr(model, f"{name}_prior", distributions.Gaussian(value, 2.0))
    seconds = timed(lambda: kima.run(model, steps=SAVES, save_interval=SAVE_INTERVAL, num_threads=1, seed=1))[1]
    return {"seconds": seconds} | resampled(COLUMNS)


if __name__ == "__main__":
    serve(measure)
