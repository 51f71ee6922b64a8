import dataclasses

import numpy as np
import pytest

from fit import Settings, fit_star
from fit.model.parameters import Orbits
from fit.sample.routes import sample_posterior
from fit.search.greedy import add_planet, pruned, try_starts, without_planets
from fit.search.scan import Scanner
from fit.search.shapes import highest
from fit.search.unsigned_scan import UnsignedScanner


def test_sampling_leaves_the_searchs_result_as_it_was(star, models):
    """The sparse route measures an evidence that the search did not."""
    rng = np.random.default_rng(0)
    search = without_planets(models(star(epochs=6), Settings()), rng)
    before = {key: search.evidence(key) for key in search.keys}
    after = sample_posterior(search, rng).search
    assert {key: search.evidence(key) for key in search.keys} == before
    assert set(after.keys) > set(before)
    with pytest.raises(dataclasses.FrozenInstanceError):
        search.modes = {}
    with pytest.raises(TypeError):
        search.modes[1, False] = None


def test_strong_planets_that_hide_each_other_are_found(star):
    """In so few epochs, no one of them is convincing until the others are in the model too."""
    orbits = (3.2, 0, 0, 0, 100), (5.3, 1, 0, 0, 85), (11.7, 2, 0, 0, 70)
    fit = fit_star(star(*orbits, epochs=28, error=2.0, seed=1))
    assert [row["period"] for row in fit.tables["planets"]] == pytest.approx([3.2, 5.3, 11.7], rel=1e-3)


def test_a_planet_that_later_ones_made_needless_is_pruned(star, models):
    """The models of one and two planets are given a false signal first, which the next planet cannot replace."""
    family = models(star((11.7, 2, 0, 0, 20), (47.0, 5, 0, 0, 15), epochs=50), Settings(trend="no"))
    rng = np.random.default_rng(0)
    search = without_planets(family, rng)
    false = search.best(0).best.parameters.set(orbits=Orbits(*np.array([1 / 6.3, 0, 0.1, 2, 0])[:, None, None]))
    search = try_starts(search, false, search.best(0).best, False, rng)
    search = add_planet(add_planet(search, 1, rng), 2, rng)

    def periods(result):
        return np.sort(1 / result.best(2).best.parameters.orbits.frequency[:, 0])

    assert periods(search) != pytest.approx([11.7, 47.0], rel=0.01)
    assert periods(pruned(search, rng)) == pytest.approx([11.7, 47.0], rel=0.01)


@pytest.mark.parametrize("count", [1, 48, 2000, 60_000])
def test_the_highest_scores_are_those_of_a_sort(count):
    rng = np.random.default_rng(count)
    for scores in (rng.standard_normal(50_000), np.arange(50_000.0) % 13, -(np.arange(50_000.0) % 13), rng.random(60)):
        np.testing.assert_array_equal(np.sort(scores[highest(scores, count)]), np.sort(scores)[-count:])


def test_the_unsigned_scan_sees_an_orbit_whose_signs_are_lost(star, models):
    observations = star((11.7, 0, 0, 0, 100), epochs=40)
    family = models(observations, Settings(trend="no"))
    base = without_planets(family, np.random.default_rng(0)).best(0).best
    base = base._replace(residual=observations.rv * np.random.default_rng(1).choice([-1, 1], 40))
    signed, orbit = Scanner(family, base, False, np.ones(40)), np.array([[1 / 11.7], [0.0], [0.0]])
    assert signed(*orbit).noise > 1000 > UnsignedScanner(signed, np.ones(40, bool))(*orbit).noise
