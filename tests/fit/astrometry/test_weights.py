"""The conditional draws and their weights, against brute force over the priors as they are stated.

The data are poor, so that plain draws suffice on both sides.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

from emulate import EXACT
from fit import Observations, PlanetPriors, Prior, Settings, StarFacts
from fit.astrometry.joint.family import JointFamily
from fit.astrometry.joint.following import FollowingVelocities
from fit.astrometry.joint.terms import Companion
from fit.astrometry.positions import first_scatter
from fit.astrometry.posterior import SkyStar, complete_on_host, scales_about
from fit.astrometry.tempering import SkyProposal
from fit.model.key import ModelKey
from fit.model.parameters import Orbits, Parameters
from fit.model.posterior import Posterior
from fit.model.signals.keplerian import Keplerians
from fit.model.velocities import PointFit
from fit.spec.prior_groups import DefaultPriors

DRAWS = 100_000
E = Prior.of("uniform", low=0, high=0.7)
MASS, PARALLAX = Prior.of("normal", mean=1, sd=0.25, low=0), Prior.of("normal", mean=50, sd=2, low=0)


def any_orbits(rng, period):
    """Period, tp, e, ω, i and Ω, half of them circular."""
    e = np.where(rng.random(DRAWS) < 0.5, 0, rng.uniform(0, 0.7, DRAWS))
    turns, incl = rng.random((3, DRAWS)), np.arccos(rng.uniform(-1, 1, DRAWS))
    return period, period * turns[0], e, 2 * np.pi * turns[1], incl, 2 * np.pi * turns[2]


def moments(log_weights, *quantities):
    """ln Z, and the mean of each quantity."""
    weights = softmax(log_weights)
    assert 1 / (weights @ weights) > 500
    return [logsumexp(log_weights) - np.log(len(weights)), *(weights @ np.ravel(each) for each in quantities)]


def ours(star, scale, size=None):
    model = star.model(first_scatter(star.rows, star.priors, False), False, scales_about(scale, 2.2), size)
    proposal, rng = SkyProposal(star, model, None, np.zeros(0)), np.random.default_rng(1)
    parameters = proposal.parameters(np.vstack([rng.random((6, DRAWS)), rng.standard_normal((proposal.normal, DRAWS))]))
    completed = complete_on_host(model, parameters)
    orbit, log_weights = completed.orbit, np.nan_to_num(completed.log_weight, nan=-np.inf)
    return (
        log_weights,
        (parameters.orbits.e > 0, np.log(orbit.axis), orbit.cos_incl, orbit.cos_incl**2),
        parameters,
        orbit,
    )


def shown(orbit, axis):
    return orbit[2] > 0, np.log(axis), np.cos(orbit[4]), np.cos(orbit[4]) ** 2


def test_gaias_orbit(sky):
    period, size, rng = (
        Prior.of("loguniform", low=500, high=4000),
        Prior.of("loguniform", low=0.01, high=0.3),
        np.random.default_rng(0),
    )
    settings = Settings(
        eccentricity="either",
        likelihood="gaussian",
        priors=DefaultPriors(period, e=E, a0_mas=size, astrometric_jitter=0.03),
    )
    scans = sky.scans((900, 0, 0.3, 1, 0.6, 2, 0.04), transits=16, seed=4)
    star = SkyStar.of(scans, settings, StarFacts(), PlanetPriors())
    rows, orbit, axis = star.rows, any_orbits(rng, period.quantile(rng.random(DRAWS))), size.quantile(rng.random(DRAWS))
    east, north = sky.place(rows.time[:, None], *orbit, axis)
    (mean, sd), basis = np.array([prior.arguments for prior in star.priors.star[:5]]).T, rows.star_basis()[:, :5]
    covariance = stats.Covariance.from_cholesky(
        np.linalg.cholesky(np.diag(rows.variance + 0.03**2) + (basis * sd**2) @ basis.T)
    )
    left = rows.position - basis @ mean - east.T * rows.east - north.T * rows.north
    expected = moments(stats.multivariate_normal(0 * rows.time, covariance).logpdf(left), *shown(orbit, axis))
    log_weights, quantities, *_ = ours(star, 0.03)
    assert moments(log_weights, *quantities) == pytest.approx(expected, abs=0.025)


def imaged(sky, priors):
    images = sky.images((9000, 0, 0.2, 1, 0.7, 2, 420), np.array([0.0, 700, 1500]), 130.0)
    return images, SkyStar.of(images, Settings(eccentricity="either", priors=priors), StarFacts(), PlanetPriors())


def likelihood_of(sky, images, orbit, axis):
    east, north = sky.place(images.time[:, None], *orbit, -axis)
    return stats.norm.logpdf(np.vstack([east - images.ra[:, None], north - images.dec[:, None]]), 0, 130).sum(axis=0)


def test_an_imaged_orbit_with_a_prior_on_its_axis(sky):
    axes, rng = Prior.of("uniform", low=3, high=20), np.random.default_rng(0)
    images, star = imaged(sky, DefaultPriors(e=E, a_au=axes, parallax=PARALLAX, total_mass=MASS))
    a, mass, parallax = (prior.quantile(rng.random(DRAWS)) for prior in (axes, MASS, PARALLAX))
    orbit = any_orbits(rng, 365.2569 * np.sqrt(a**3 / mass))
    expected = moments(likelihood_of(sky, images, orbit, a * parallax), *shown(orbit, a * parallax))
    log_weights, quantities, *_ = ours(star, 270)
    assert moments(log_weights, *quantities) == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("mass_of", ["star_mass", "total_mass"])
def test_velocities_that_follow_the_images(sky, models, velocity, mass_of):
    """And the joint model's term gives the same likelihood for the same orbits."""
    period, k, rng = (
        Prior.of("loguniform", low=4000, high=20_000),
        Prior.of("loguniform", low=100, high=3000),
        np.random.default_rng(0),
    )
    images, star = imaged(sky, DefaultPriors(period, e=E, parallax=PARALLAX, **{mass_of: MASS}))
    data = Observations([100.0, 900, 1900], [300.0, 100, -500], [300.0] * 3, unit="m/s")
    settings = Settings(
        noise="white", likelihood="gaussian", priors=DefaultPriors(offset=Prior.of("normal", mean=0, sd=2000), jitter=0)
    )
    family = models(data, settings)

    orbit = any_orbits(rng, period.quantile(rng.random(DRAWS)))
    amplitude, mass, parallax = (prior.quantile(rng.random(DRAWS)) for prior in (k, MASS, PARALLAX))
    function = 1.0361e-16 * orbit[0] * (amplitude * np.sqrt(1 - orbit[2] ** 2) / np.sin(orbit[4])) ** 3
    total = mass
    for _ in range(300 * (mass_of == "star_mass")):
        total = mass + np.cbrt(function * total**2)
    axis = np.cbrt(total * (orbit[0] / 365.2569) ** 2) * parallax
    left = data.rv - velocity(data.time[:, None], *orbit[:4], amplitude).T
    brute = stats.multivariate_normal(cov=300**2 * np.eye(3) + 2000**2).logpdf(left) + likelihood_of(
        sky, images, orbit, axis
    )
    expected = moments(
        np.where(function < total, brute, -np.inf), *shown(orbit, axis), np.log(amplitude), np.cos(orbit[5])
    )

    empty = family.layout(ModelKey(0, False)).start()
    guide = PointFit(empty, data.rv, data.error**2, np.ones(3))
    lead = family.priors.reference_time - star.reference_time
    size = FollowingVelocities.of(star.priors, k, Posterior(family, False, guide), empty.take([0, 0]), guide, lead)
    log_weights, quantities, parameters, epicycles = ours(star, 270, size)
    joint = size.joined(epicycles, parameters, parameters["deviates"][4:])[0]
    found = moments(log_weights, *quantities, np.log(joint.orbits.k), np.cos(joint["node"]))
    assert found == pytest.approx(expected, abs=0.1)

    some = Parameters(joint.blocks).take(np.argsort(-log_weights)[:50])
    positions = replace(star, reference_time=family.priors.reference_time).positions(
        first_scatter(star.rows, star.priors, False), False
    )
    term = JointFamily.of_both(family, star, Companion(positions, Keplerians(EXACT), None, mass_of == "star_mass")).term
    own = Orbits(*some.orbits)
    elements = 1 / own.frequency, family.priors.reference_time - own.anomaly / own.frequency, own.e, own.omega
    turned = *elements, np.arccos(some["cos_incl"]), some["node"]
    best = epicycles.axis[np.argsort(-log_weights)[:50]]
    assert term.evaluate(some).log_likelihood == pytest.approx(likelihood_of(sky, images, turned, best), abs=1e-6)
