import dataclasses

import numpy as np
import pytest

from fit import Settings, fit_star
from fit.sample.routes import sample_posterior
from fit.search.greedy import without_planets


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
