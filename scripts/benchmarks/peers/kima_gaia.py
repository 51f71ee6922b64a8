"""kima's diffusive nested sampling of Gaia's positions, for no orbit or one. Its last reading is not timed."""

from collections.abc import Iterator
from typing import Any

import kima
import numpy as np
from benchmarks.peers.kima import FAMILIES, runs
from benchmarks.worker import serve
from kima import distributions

# As in its example of Gaia BH3, but on one thread.
RUN = {"steps": 10_000, "save_interval": 2000, "new_level_interval": 20_000, "num_particles": 2, "num_threads": 1}
MJD = 2_400_000.5
COLUMNS = {"period": "P1", "a0_mas": "a1", "e": "ecc1"}


def turns(epoch: float, single: np.ndarray, priors: dict, **columns: np.ndarray) -> Iterator[dict[str, Any]]:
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
    return runs(model, COLUMNS, **RUN)


if __name__ == "__main__":
    serve(turns)
