"""The probability of residuals: one noise model a file."""

from fit.model.noise.base import Noise
from fit.model.noise.correlated import Correlated
from fit.model.noise.gaussian import Gaussian
from fit.model.noise.quasi_periodic import QuasiPeriodic
from fit.model.noise.robust import Robust

# By the names that `StarPriors.noise` takes.
NOISES: dict[str, type[Noise]] = {
    "gaussian": Gaussian,
    "robust": Robust,
    "nightly": Correlated,
    "short-lived": Correlated,
    "rotation": Correlated,
    "gp": QuasiPeriodic,
}
