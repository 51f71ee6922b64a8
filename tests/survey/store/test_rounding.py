"""Sparse stars as a run stores them, beside the fits that they come from."""

import json
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy.stats import ks_2samp

import emulate
import fit
from fit import Observations, Settings, StarFacts, StarModel
from survey.running.inputs import StarsInMemory
from survey.running.jobs import Recipe
from survey.running.runner import RunOptions, in_this_process, run_survey

NARROW = {"period": {"dist": "uniform", "low": 11.29, "high": 11.31}, "e": 0.3, "jitter": 0.7}
STARS = {"quiet": (0, {}), "loud": (25, {}), "narrow": (4, {"priors": NARROW}), "sloped": (0, {"trend": "yes"})}


def observed(k):
    rng = np.random.default_rng(k)
    time = 2_459_000 + rng.uniform(0, 900, 7)
    return Observations(time, 3e4 + k * np.sin(time / 1.798) + rng.normal(size=7), np.ones(7), unit="m/s")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The run, and each star's fit as it was before it was stored."""
    fits = {}

    def fit_star(*arguments, name, **keywords):
        if name not in fits:
            fits[name] = fit.fit_star(*arguments, name=name, **keywords)
        return replace(fits[name], summary=dict(fits[name].summary))

    settings = Settings(star={name: own for name, (_, own) in STARS.items() if own})
    stars = StarsInMemory.of({name: observed(k) for name, (k, _) in STARS.items()})
    recipe, folder = Recipe(settings, emulate.load_emulator(), fit_star), tmp_path_factory.mktemp("sparse")
    # The spot check stores each star a second time, from what it read.
    options, facts = RunOptions(spot_check=1), {"loud": StarFacts(1.0)}
    return run_survey(stars, folder, recipe, options, facts, where=in_this_process), fits


@pytest.mark.parametrize("name", STARS)
def test_a_stored_draw_has_its_own_likelihood_and_prior(fitted, name):
    star = fitted[0][name]
    model, draws = StarModel.from_fit(star), star.draws
    assert np.isfinite(draws["log_prior"]).all()
    for unused in ("tp", "tc"):
        given = {key: values for key, values in draws.items() if key != unused}
        np.testing.assert_allclose(model.log_likelihood(given), draws["log_likelihood"], rtol=0, atol=1e-3)
        np.testing.assert_allclose(model.log_prior(given), draws["log_prior"], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", STARS)
def test_rounding_leaves_the_posterior_as_it_was(fitted, name):
    star, whole = fitted[0][name], fitted[1][name]
    assert {key: (x.shape, x.dtype) for key, x in star.draws.items()} == {
        key: (x.shape, x.dtype) for key, x in whole.draws.items()
    }
    np.testing.assert_equal(star.tables, whole.tables)
    assert np.mean(star.draws["k"] != whole.draws["k"]) > 0.9
    assert np.std(star.draws["log_likelihood"] - whole.draws["log_likelihood"]) < 0.05
    assert np.abs((star.draws["tp"] - whole.draws["tp"]) / whole.draws["period"]).max() < 0.03
    leading = whole.draws["mode"] == 0
    for key in star.draws.keys() - {"delta_lnl"}:
        before, after = whole.draws[key][leading].ravel(), star.draws[key][leading].ravel()
        # Two independent sets of draws would typically be 1.2 / √n apart.
        assert ks_2samp(before, after, method="asymp").statistic < 0.6 / np.sqrt(len(before)), key
    circular = whole.draws["e"] == 0
    np.testing.assert_array_equal(star.draws["e"] == 0, circular)
    assert (star.draws["omega"][circular] == np.pi / 2).all()


def test_fixed_parameters_keep_their_values(fitted):
    draws, whole = fitted[0].draws("narrow"), fitted[1]["narrow"].draws
    for key in ("e", "jitter"):
        np.testing.assert_array_equal(draws[key], whole[key])


def test_h5py_alone_reads_all_but_tp_and_the_log_prior_in_a_seventh_of_the_bytes(fitted):
    run, draws = fitted[0], fitted[0].draws("quiet")
    slot = next(n for n, name in enumerate(STARS) if name == "quiet")  # in the first shard, before the spot check
    with h5py.File(min((run.folder / "shards").iterdir())) as file:
        stored = file[f"stars/{slot}/draws"]
        assert set(json.loads(file["records"][slot])["draws"]) == set(stored)
        assert stored.keys() ^ draws.keys() == {"log_prior", "tp", "tp_cycles"}
        for key in stored.keys() & draws.keys():
            np.testing.assert_array_equal(stored[key], draws[key], strict=True)
        assert sum(each.id.get_storage_size() for each in stored.values()) < sum(x.nbytes for x in draws.values()) / 7


def test_reading_a_rounded_star_does_not_load_jax(fitted):
    program = "import sys, survey; survey.open_run(sys.argv[1]).draws('quiet')['log_prior']; exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, fitted[0].folder]).returncode == 0
