"""Compare evidences under strong correlated noise with closed forms.

Usage: python scripts/check_noise_evidence.py [--stars N]

With no planet, a Gaussian likelihood and normal priors on offsets, Z is a Gaussian density for given noise parameters.
The free ones are integrated on a grid. The exit status is 1 if the search's or nested sampling's errors are too small.
"""

import argparse
import itertools
import os
import sys

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np
from default_stars import dense_covariance
from scipy import special, stats

import fit
import survey
from fit.model.noise.correlated import LABELS
from fit.model.nuisance import STEP_ODDS

EPOCHS, JITTER, OFFSET_SD = 60, 3.0, 100.0
GP = {"amplitude": 20.0, "period": 23.0, "smoothness": 0.5, "decay": 80.0}
TRUE = {"nightly": {"white_fraction": 0.3}, "short-lived": {"short_amplitude": 15.0, "short_timescale": 6.0}}
GRID = {1: 400, 2: 120}  # points along each of so many free parameters


def one_star(kind: str, rng: np.random.Generator) -> tuple[float, list[tuple[float, float]]]:
    """The closed form, and each estimate with its error."""
    night = np.sort(rng.choice(200, EPOCHS, replace=False)) if kind != "nightly" else np.arange(EPOCHS) // 4 * 3
    time, error = night + np.linspace(0, 0.3, EPOCHS), np.ones(EPOCHS)
    covariance, lag = dense_covariance(time, night, error, JITTER, TRUE.get(kind, {})), time[:, None] - time
    if kind == "gp":
        exponent = np.sin(np.pi * lag / GP["period"]) ** 2 / GP["smoothness"] ** 2 + (lag / GP["decay"]) ** 2
        covariance += GP["amplitude"] ** 2 * np.exp(-0.5 * exponent)
    rv = np.linalg.cholesky(covariance) @ rng.standard_normal(EPOCHS)
    observations, priors = fit.Observations(time, rv, error), {"jitter": JITTER}
    priors["offset"] = {"dist": "normal", "mean": 0, "sd": OFFSET_SD}
    noise = {"gp": GP} if kind == "gp" else {"noise": kind}
    settings = fit.Settings(planets=0, trend="no", likelihood="gaussian", priors=priors, **noise)
    (count,) = fit.star_evidence(observations, [0], settings).counts
    result = fit.fit_star(observations, settings)

    own = dict(zip(LABELS, map(fit.Prior.parse, result.priors.get("correlated", [])), strict=False))
    free = {label: prior for label, prior in own.items() if not prior.fixed}
    axes = [prior.quantile((np.arange(GRID[len(free)]) + 0.5) / GRID[len(free)]) for prior in free.values()]
    values = []
    for point in itertools.product(*axes):
        if free:
            covariance = dense_covariance(time, night, error, JITTER, dict(zip(free, point, strict=True)))
        root = stats.Covariance.from_cholesky(np.linalg.cholesky(covariance + OFFSET_SD**2))
        values.append(stats.multivariate_normal.logpdf(rv, cov=root))
    # Nested sampling's ln Z averages over having a step or not, and this takes the part without.
    alone = count.ln_z + np.log(count.p_noise * (1 + STEP_ODDS * (kind != "gp")))
    estimates = [(result.summary["ln_z"], result.summary["ln_z_err"]), (alone, count.ln_z_err)]
    return float(special.logsumexp(values) - np.log(len(values))), estimates


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=8)
    stars, passed = parser.parse_args().stars, True
    for kind in ("gp", *TRUE):
        with survey.caching_kernels():
            results = [one_star(kind, np.random.default_rng(seed)) for seed in range(stars)]
        for n, method in enumerate(("search", "nested sampling")):
            gaps, errors = np.array([(found[n][0] - exact, found[n][1]) for exact, found in results]).T
            worst = np.abs(gaps / errors).max()
            print(f"{kind}, {method}: mean gap {gaps.mean():+.3f}, error {errors.mean():.3f}, worst {worst:.1f} errors")
            passed &= worst < 3.5
    print("pass" if passed else "FAIL")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
