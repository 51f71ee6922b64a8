"""Rates and eccentricities from made-up posteriors and injections, whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fit import InputError, Prior, StarFit
from fit.completeness.injections import INJECTION, UNSEARCHED
from fit.model.star_priors import KIPPING
from fit.population.bins import Bins
from fit.population.eccentricities import RANGES, Eccentricities, Refusal, beta_shape, eccentricity_distribution
from fit.population.planets import E_MIDDLES, counted_planets
from fit.population.rates import occurrence_rates
from fit.population.selection import Selection

BINS = Bins.of({"period": [1, 100], "k": [1, 10, 100]})
FLAT = Prior.of("loguniform", low=0.1, high=1000)
UNIFORM = Prior.of("uniform", low=0, high=0.99)


def planet(period=10.0, k=5.0, e=0.0, e_prior=KIPPING, p_eccentric=0.5, k_prior=FLAT, described=()):
    period, k, e = (values.reshape(1, -1, 1) for values in np.broadcast_arrays(period, k, e, np.zeros(1000))[:3])
    priors = {"period": FLAT.spec(), "k": k_prior.spec(), "e": e_prior.spec(), "p_eccentric": p_eccentric}
    row, summary = {"period": period[0, 0, 0], "k": np.median(k)}, {"baseline": 1000.0, "ess": 1000.0}
    fit = StarFit("s", summary, {"planets": [row]}, {"period": period, "k": k, "e": e}, {"planets": [priors]})
    return list(counted_planets(fit, BINS, (0.5, 2000), described))


def rates(planets, stars):
    return occurrence_rates(planets, np.array(stars), BINS.areas, np.random.default_rng(0))


def test_the_earth_in_every_pair_of_axes():
    year, k = np.array([365.256]), np.array([0.08946])
    for x, y in (("period", "k"), ("period", "msini_mearth"), ("a_au", "k"), ("a_au", "msini_mearth")):
        bins, truth = Bins.of({x: [1, 2], y: [1, 2]}), {"period": year, "k": k, "a_au": 1, "msini_mearth": 1}
        assert np.ravel(bins.place(year, k, 0 * k, 1.0)) == pytest.approx(np.hstack([truth[x], truth[y]]), rel=2e-4)
        heavy = bins.place(year, 1e5 * k, 0 * k, 0.6)
        assert np.ravel(bins.orbit(*heavy, 0.6)) == pytest.approx([year[0], 1e5 * k[0]], rel=1e-3)


@pytest.mark.parametrize("edges", [[1], [1, 1], [3, 2], [0, 1], [1, np.inf], [1, np.nan], ["a", "b"], 5])
def test_bad_edges_are_named(edges):
    with pytest.raises(InputError, match="in k "):
        Bins.of({"period": [1, 2], "k": edges})


def test_sure_planets_give_the_poisson_interval_and_a_blind_bin_gives_none():
    found = rates(planet(k=30) * 7 + planet(k=3), [1.0, 20.0])
    quantiles = [0.16, 0.5, 0.84]
    assert np.quantile(found.draws[:, 1], quantiles) == pytest.approx(stats.gamma(7.5).ppf(quantiles) / 20, rel=0.03)
    assert np.isnan(found.draws[:, 0]).all()


def test_a_planet_counts_only_as_far_as_its_period_is_right_and_was_not_given():
    doubtful = planet(period=np.where(np.arange(1000) < 600, 10.0, 1 / 0.9))
    assert rates(doubtful * 10, [20.0, 20.0]).members.sum(axis=0) == pytest.approx([6, 0])
    assert planet(described=[0]) == []


def test_a_planet_on_an_edge_leans_to_the_fuller_bin_and_not_to_its_prior():
    sides = np.where(np.arange(1000) % 2, 8.0, 12.0)
    assert rates(planet(k=3) * 90 + planet(k=30) * 10 + planet(k=sides), [100.0] * 2).members[-1, 0] == pytest.approx(
        0.896, abs=0.01
    )
    (tilted,) = planet(k=sides, k_prior=Prior.of("uniform", low=0, high=100))
    assert tilted.by_bin(2) / tilted.by_bin(2)[1] == pytest.approx([1.5, 1])


def test_effective_stars_and_selection_of_a_known_threshold():
    """K must exceed 2 / (1 − e). The strongest injections have to stand for most of the upper bin."""
    rng, rows = np.random.default_rng(0), np.zeros(40_000, INJECTION)
    rows["period"], rows["k"] = 10 ** rng.random(len(rows)), 0.2 * 100 ** rng.random(len(rows))
    rows["k_scale"], rows["searched"], rows["e"] = 1, UNSEARCHED, np.maximum(rng.uniform(-0.7, 0.7, len(rows)), 0)
    rows["shortcut"] = rows["k"] > 2 / (1 - rows["e"])
    selection = Selection(BINS)
    for _ in range(2):
        selection.add(rows, (1, 10), np.nan)
    share = np.log10(5 * (1 - rows["e"])).mean()
    assert selection.effective_stars == pytest.approx([share, 1], abs=0.02)  # two stars, and half of the periods
    by_e, some = selection.by_eccentricity(np.ones(2)), E_MIDDLES < 0.6
    assert by_e[0, some] == pytest.approx(np.log10(5 * (1 - E_MIDDLES[some])) / share, abs=0.06)
    assert by_e[1, some] == pytest.approx(1, abs=0.02)


def measured(true, rng, error=0.08):
    """Posteriors under two different priors, for normal errors on e."""
    planets = []
    for n, e in enumerate(true):
        prior, share = ((KIPPING, 0.5), (UNIFORM, 0.9))[n % 2]
        values = np.append(0, prior.quantile((np.arange(400) + 0.5) / 400))
        weights = np.append(1 - share, np.full(400, share / 400)) * np.exp(
            -0.5 * ((values - rng.normal(e, error)) / error) ** 2
        )
        planets += planet(e=rng.choice(values, 1000, p=weights / weights.sum()), e_prior=prior, p_eccentric=share)
    return planets


def distribution(planets, selection=1 + 0 * E_MIDDLES):
    return eccentricity_distribution(planets, np.ones(2), selection, np.random.default_rng(0))


def test_the_true_eccentricities_come_back_from_behind_priors_and_selection():
    rng = np.random.default_rng(2)
    true = rng.beta(2, 3, 700) * (rng.random(700) > 0.25)
    planets = measured(true[rng.random(700) < (1 - true) ** 2], rng)
    found = distribution(planets, (1 - E_MIDDLES) ** 2)
    for draws, truth, width in ((found.circular_share, 0.25, 0.05), (found.mean, 0.3, 0.04)):
        assert abs(draws.mean() - truth) < 2.5 * draws.std() < 2.5 * width
    assert distribution(planets).mean.max() < 0.25


def test_many_round_orbits_match_an_integral_over_the_prior():
    """Each has e < 0.06 and no more is known. They may be circular, or not and have the least mean."""
    limit, count, rng = 1 / 16, 300, np.random.default_rng(0)
    e = np.append(np.zeros(500), UNIFORM.quantile(UNIFORM.cdf(limit) * (np.arange(500) + 0.5) / 500))
    found = distribution(planet(e=e, e_prior=UNIFORM, p_eccentric=1 / (1 + limit / 0.99)) * count)
    # The integral over the circular share is analytic.
    slab = stats.beta(*beta_shape(*rng.uniform(*RANGES[1:].T, (40_000, 2)).T))
    inside = np.minimum(slab.cdf(limit) / slab.cdf(0.99), 1 - 1e-9)

    def below(share):
        return np.sum(((inside + share * (1 - inside)) ** (count + 1) - inside ** (count + 1)) / (1 - inside))

    levels = [0.16, 0.5, 0.84]
    assert [below(q) / below(1) for q in np.quantile(found.circular_share, levels)] == pytest.approx(levels, abs=0.04)


def test_a_small_share_of_eccentric_orbits_is_not_rounded_to_nothing():
    found = Eccentricities(np.array([0.5, 0.2]), np.ones(2), np.array([200.0, 2.0]), 0.9, 10, 100)
    assert found.above(0.3) == pytest.approx([0.5 * 0.7**200, 0.8 * 0.48 / 0.99], rel=1e-9, abs=0)


def test_refusals_give_their_reason():
    usual = measured(np.full(12, 0.2), np.random.default_rng(0))
    lone = planet(e=np.where(np.arange(1000) < 4, 0.2, 0.0))
    for planets, reason in (
        (usual[:4], "hold 4.0 planets"),
        (usual + planet(e_prior=Prior.of("fixed", value=0), p_eccentric=1), "fitted with e = 0,"),
        (usual + planet(e_prior=UNIFORM.within(0, 0.5)), "e from 0 to 0.5"),
        (usual + planet(e=0.1, p_eccentric=1), "not allowed a circular orbit"),
        ([replace(each, converged=False) for each in usual], "not_converged"),
        ([replace(each, independent=0.001) for each in usual], "scatter moves ln L"),
        (usual * 20 + [replace(lone[0], star="lone", p_eccentric=1e-4)], "planet 1 of lone rests on"),
    ):
        with pytest.raises(Refusal, match=reason):
            distribution(planets)
    with pytest.raises(Refusal, match="too few injections"):
        distribution(usual, None)
