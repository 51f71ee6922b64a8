"""The prior in the sampler's coordinates is the stated prior: every Jacobian is counted once."""

import numpy as np
import pytest
from scipy import stats

from fit import Settings
from fit.model.coordinates import Coordinates
from fit.model.key import ModelKey
from fit.model.layout import Guide
from fit.model.parameters import Orbits, Parameters

PERIOD = {"dist": "loguniform", "low": 100, "high": 3000}
CASES = {
    "either": {"planet": [{"period": PERIOD}], "prior_eccentric": 0.3},
    "free": {"planet": [{"period": PERIOD, "e": {"dist": "rayleigh", "sd": 0.2}}]},
    "circular": {"planet": [{"period": PERIOD}], "eccentricity": "circular"},
    "ephemeris": {"planet": [{"period": 20.0, "tc": {"dist": "normal", "mean": 5, "sd": 0.1}}]},
    "omega": {"planet": [{"period": PERIOD, "omega": {"dist": "normal", "mean": 1, "sd": 0.3}}]},
    "fixed e": {"planet": [{"period": PERIOD, "e": 0.3}]},
}


@pytest.fixture
def coordinates_for(star, models):
    def made(table):
        family = models(star(), Settings.from_dict(table))
        near = Parameters({"orbits": Orbits(*np.array([0.005, 0.3, 0.2, 3.0, 4.0])[:, None, None])})
        return Coordinates.around(family.layout(ModelKey(1, True)), Guide(near, 0.5, True)), family.priors

    return made


def prior_draws(coordinates, rng, count=150_000):
    """Importance-sampled, with a proposal that adapts to each coordinate. The offset's prior is elsewhere."""
    free = coordinates.free.copy()
    free[6] = False
    centre = np.where(coordinates.rows.span[free] < 1e29, coordinates.rows.span[free] / 2, 0.0)
    width = np.maximum(centre, 1.0)
    for size in (count // 10, count // 10, count):
        noise = rng.standard_t(6, (free.sum(), size))
        x = np.zeros((len(free), size))
        x[free] = centre + width * noise
        with np.errstate(all="ignore"):
            parameters, log_prior = coordinates.decode(x)
        weights = np.nan_to_num(np.exp(log_prior - (stats.t.logpdf(noise, 6) - np.log(width)).sum(axis=0)))
        centre = np.average(x[free], axis=1, weights=weights)[:, None]
        width = np.sqrt(np.average((x[free] - centre) ** 2, axis=1, weights=weights))[:, None]
    return parameters, weights


@pytest.mark.parametrize("case", CASES)
def test_the_prior_is_normalised_and_has_the_stated_marginals(coordinates_for, case):
    coordinates, priors = coordinates_for(CASES[case])
    parameters, weights = prior_draws(coordinates, np.random.default_rng(0))
    assert weights.mean() == pytest.approx(1, abs=0.02)
    (frequency,), (anomaly,), (e,), (k_cos,), (k_sin,) = parameters.orbits
    planet = priors.known[0]

    def share(condition, among=True):
        return np.average(condition, weights=weights * among)

    pairs = [
        (planet.period, 1 / frequency),
        (planet.k, np.hypot(k_cos, k_sin)),
        (priors.jitters[0], parameters["jitter"][0]),
    ]
    for prior, values in [*pairs, (priors.trend, parameters["trend"][0])]:
        for probability in (0.2, 0.7) * (not prior.fixed):
            assert share(values < prior.quantile(probability)) == pytest.approx(probability, abs=0.015)
    if not planet.e.fixed:
        assert share(e > 0) == pytest.approx(planet.p_eccentric, abs=0.015)
        assert share(e < planet.e.quantile(0.6), e > 0) == pytest.approx(0.6, abs=0.02)
    if planet.ephemeris is None:
        assert share(anomaly % 1 < 0.3) == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize("case", CASES)
def test_encoding_inverts_decoding(coordinates_for, case):
    coordinates = coordinates_for(CASES[case])[0]
    x = np.random.default_rng(1).normal(0, 0.7, (len(coordinates.free), 50)) * coordinates.free[:, None]
    first = coordinates.decode(x)[0]
    second = coordinates.decode(coordinates.encode(first))[0]
    np.testing.assert_allclose(np.sin(np.pi * (first.orbits.anomaly - second.orbits.anomaly)), 0, atol=1e-7)
    np.testing.assert_allclose(
        first.orbits._replace(anomaly=0 * x[:1]), second.orbits._replace(anomaly=0 * x[:1]), atol=1e-7
    )
    np.testing.assert_allclose(first["jitter"], second["jitter"])


def test_a_transit_falls_where_the_star_turns_from_receding_to_approaching(coordinates_for, velocity):
    coordinates, priors = coordinates_for({"planet": [{"period": 20.0, "tc": 5.0}]})
    x = np.random.default_rng(2).normal(0, 0.6, (len(coordinates.free), 40)) * coordinates.free[:, None]
    (frequency,), (anomaly,), (e,), (k_cos,), (k_sin,) = coordinates.decode(x)[0].orbits
    omega, tp = np.arctan2(k_sin, k_cos), priors.reference_time - anomaly / frequency
    assert (e == 0).any()
    assert (e > 0.2).any()
    np.testing.assert_allclose(velocity(5.0, 20.0, tp, e, omega, 1.0), e * np.cos(omega), atol=1e-7)
    assert (velocity(5.001, 20.0, tp, e, omega, 1.0) < velocity(4.999, 20.0, tp, e, omega, 1.0)).all()
