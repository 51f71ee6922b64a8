import dataclasses

import numpy as np
import pytest

from fit import Settings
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
