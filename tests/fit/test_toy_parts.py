"""A new signal, and a new kind of data, each written here and nowhere else."""

import numpy as np
import pytest

from fit import InputError, Observations, Prior, Scalars, Settings, Signal, StarModel, Term, fit_star, star_evidence
from fit.settings import SAMPLERS

ORBIT = (37.3, 11.0, 0.4, 0.0, 25.0)
HEIGHT, WIDTH = 20.0, 30.0


class Flare(Signal):
    """A bump of unknown height and width at a known time."""

    centre: float  # days from the reference time

    def blocks(self, priors, key):
        height = Scalars("height", Prior.of("normal", mean=0, sd=priors.spread))
        return [height, Scalars("width", Prior.of("lognormal", mean=np.log(25), sd=0.3))]

    def predict(self, parameters, epochs):
        return parameters["height"] / (1 + ((epochs.time - self.centre) / parameters["width"]) ** 2)


class MeasuredPeriod(Term):
    """Other data that share the orbit."""

    period: float
    error: float

    def log_likelihood(self, parameters):
        return -0.5 * (((1 / parameters.orbits.frequency[:1] - self.period) / self.error) ** 2).sum(axis=0)


def flaring(made):
    bump = HEIGHT / (1 + ((made.time - np.median(made.time) - 10) / WIDTH) ** 2)
    return Observations(made.time, made.rv + bump, made.error)


def is_near(draws, truth):
    return abs(np.median(draws) - truth) < 3.5 * draws.std() < 0.5 * truth


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_sampler_fits_a_new_signal(star, sampler):
    result = fit_star(flaring(star(ORBIT)), Settings(planets=1, trend="no", sampler=sampler), parts=[Flare(10.0)])
    assert result.summary.items() >= {"sampler": sampler, "model": "emulator", "n_outliers": 0}.items()
    assert all(is_near(result.draws[name], truth) for name, truth in (("height", HEIGHT), ("width", WIDTH), ("k", 25)))
    assert result.summary["rms"] < 1.3 and result.priors["width"]["dist"] == "lognormal"

    model = StarModel.from_fit(result, parts=[Flare(10.0)])
    np.testing.assert_allclose(model.log_likelihood(result.draws), result.draws["log_likelihood"], atol=1e-5)
    with pytest.raises(InputError, match="fitted with a part"):
        StarModel.from_fit(result)


def test_the_search_and_nested_sampling_do_not_take_it_for_a_planet(star):
    observations, settings = flaring(star()), Settings(max_planets=1, trend="no", noise="white", draws=256)
    result = fit_star(observations, settings, parts=[Flare(10.0)])
    assert result.summary["n_planets"] == 0
    (nested,) = star_evidence(observations, [0], settings, parts=[Flare(10.0)]).counts
    assert nested.ln_z == pytest.approx(result.summary["ln_z"], abs=0.25)
    assert is_near(nested.draws["height"], HEIGHT)


def test_the_sparse_route_draws_its_parameters(star):
    result = fit_star(flaring(star(epochs=12, baseline=200)), parts=[Flare(10.0)])
    assert result.summary.items() >= {"route": "sparse", "n_planets": 0}.items()
    assert is_near(result.draws["height"], HEIGHT)


def test_other_data_narrow_the_orbit_that_they_share(star):
    settings = Settings(planets=1, trend="no")
    alone = fit_star(star(ORBIT), settings).draws["period"]
    error, measured = alone.std(), alone.mean() + 2 * alone.std()
    joint = fit_star(star(ORBIT), settings, parts=[MeasuredPeriod(measured, error)]).draws["period"]
    assert joint.mean() == pytest.approx(alone.mean() + error, abs=0.15 * error)
    assert joint.std() == pytest.approx(error / np.sqrt(2), rel=0.1)


def test_a_name_cannot_be_used_twice(star):
    with pytest.raises(ValueError, match="called 'height'"):
        fit_star(star(), parts=[Flare(0.0), Flare(5.0)])
