"""The likelihood against plain formulas, and the compiled target against the likelihood."""

import numpy as np
import pytest
from scipy import stats

from fit import Observations, Settings
from fit.model.noise.robust import OUTLIER_SHARE
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Orbits
from fit.model.posterior import Posterior
from fit.search import starts

KERNEL = {"amplitude": 2.0, "period": 20.0, "smoothness": 0.5, "decay": 50.0}
NOISES = {
    "gaussian": {"likelihood": "gaussian", "activity": ["s"]},
    "robust": {},
    "fixed process": {"gp": KERNEL},
    "free process": {"gp": {"period": 20.0}},
}


def posterior_for(star, models, noise):
    labels = None if "process" in noise else ["a", "b", "c"] * 9
    made = star((30.0, 3.0, 0.4, 1.0, 9.0), epochs=27, instrument=labels)
    observations = Observations(made.time, made.rv, made.error, made.instrument, "m/s", {"s": np.sin(made.time)})
    settings = Settings.from_dict(NOISES[noise])
    fitted = models(observations, settings)
    guide = starts.without_planets(fitted)[1]
    orbits = Orbits(*np.array([[1 / 30, 1 / 7], [0.1, 0.6], [0.4, 0.1], [4.0, -2.0], [7.0, 1.0]])[:, :, None])
    guide = guide._replace(parameters=guide.parameters.set(orbits=orbits))
    posterior = Posterior(fitted, True, guide)
    centre = posterior.points(guide.parameters)
    return posterior, centre + np.random.default_rng(0).normal(0, 0.2, (5, centre.size))


def plain_log_likelihood(posterior, noise, velocity, parameters, offset, lane):
    observations, time = posterior.family.observations, posterior.family.time
    index = observations.instrument_index
    residual = observations.rv - offset[index, lane] - parameters["trend"][0, lane] * time
    for frequency, anomaly, e, k_cos, k_sin in np.array(parameters.orbits)[:, :, lane].T:
        residual -= velocity(
            time, 1 / frequency, -anomaly / frequency, e, np.arctan2(k_sin, k_cos), np.hypot(k_cos, k_sin)
        )
    sd = np.hypot(observations.error, parameters["jitter"][index, lane])
    if noise == "gaussian":
        indicator = observations.activity["s"] - [observations.activity["s"][index == j].mean() for j in index]
        return stats.norm.logpdf(residual - parameters["activity"][0, lane] * indicator / indicator.std(), 0, sd).sum()
    if noise == "robust":
        wild = stats.cauchy.pdf(residual, 0, posterior.family.priors.spread / 2)
        return np.log((1 - OUTLIER_SHARE) * stats.norm.pdf(residual, 0, sd) + OUTLIER_SHARE * wild).sum()
    amplitude, period, smoothness, decay = parameters["gp"][:, lane]
    lag = time[:, None] - time
    kernel = amplitude**2 * np.exp(-0.5 * (np.sin(np.pi * lag / period) ** 2 / smoothness**2 + (lag / decay) ** 2))
    return stats.multivariate_normal.logpdf(residual, cov=kernel + np.diag(sd**2))


@pytest.mark.parametrize("noise", NOISES)
def test_likelihood_value_and_gradient(star, models, velocity, noise):
    posterior, points = posterior_for(star, models, noise)
    parameters = posterior.parameters(points)
    physical, likelihood, _ = posterior.likelihood.evaluate(parameters)
    offset = physical["offset"]
    expected = [plain_log_likelihood(posterior, noise, velocity, parameters, offset, lane) for lane in range(5)]
    np.testing.assert_allclose(likelihood, expected, atol=1e-5)

    value, gradient = posterior.target.value_and_gradient(points)
    np.testing.assert_allclose(value, posterior.exact_log_density(points), atol=1e-5)
    step = 2e-4 * np.eye(points.shape[1])
    ahead, behind = (posterior.exact_log_density(points[0] + sign * step) for sign in (1, -1))
    np.testing.assert_allclose(gradient[0], (ahead - behind) / 4e-4, rtol=1e-3, atol=1e-2)


def test_the_density_of_a_standardised_offset_is_its_prior_times_its_jacobian(star, models):
    posterior, points = posterior_for(star, models, "gaussian")
    parameters = posterior.parameters(points)
    physical, _, log_density = posterior.likelihood.evaluate(parameters)
    shifted = parameters.set(**{STANDARDISED: parameters[STANDARDISED] + 1})
    offset, moved = physical["offset"], posterior.likelihood.evaluate(shifted).parameters["offset"]
    priors = posterior.family.priors.offsets
    expected = sum(prior.log_density(offset[j]) + np.log(moved[j] - offset[j]) for j, prior in enumerate(priors))
    np.testing.assert_allclose(log_density, expected, atol=1e-8)
