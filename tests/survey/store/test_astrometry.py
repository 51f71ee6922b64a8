import h5py
import numpy as np
import pandas as pd
import pytest

from fit import GaiaAstrometry, Observations, RelativeAstrometry, StarFacts, StarFit
from survey.reading import Star
from survey.running.cluster import batched
from survey.running.inputs import StarsInMemory, fit_job, largest_first
from survey.running.jobs import Recipe
from survey.store.manifest import Manifest
from survey.store.shards import Record, pack, read_record, write_shard
from survey.summaries import RunSummary


def images(time_zero=2_400_000.5, ra=(1.0, 2.0)):
    return RelativeAstrometry([50_000, 50_100], ra, [3, 4], 0.1, 0.2, [0.5, -0.5], time_zero=time_zero)


def digest(data, **facts):
    return fit_job(Star("a", data), StarFacts(**facts)).digest


def test_fits_come_back_from_a_run(bench, astrometric):
    fits, usual = {kind: astrometric(kind, kind) for kind in ("orbit", "single", "imaged")}, bench.recipe()
    recipe = Recipe(usual.settings, usual.emulator, lambda data, settings, name, **_: fits[name])
    facts = {"imaged": StarFacts(parallax=50, parallax_error=0.1, total_mass=1.2)}
    run = bench.run({name: fit.observations for name, fit in fits.items()}, recipe, facts, spot_check=1)
    for name, made in fits.items():
        assert type(run[name].observations.astrometry) is type(made.observations.astrometry)
        np.testing.assert_equal(vars(run[name].observations.astrometry), vars(made.observations.astrometry))
        np.testing.assert_equal(run[name].draws, made.draws)
        run.export(name, bench.folder / "draws.nc")
        with h5py.File(bench.folder / "draws.nc") as file:
            assert ("node_deg" in file["posterior"], "parallax" in file["posterior"]) == (name != "single", True)
    assert run.record("imaged").facts == facts["imaged"]
    assert run.stars.astrometry.tolist() == list(fits)
    assert run.stars.spot_check.tolist() == ["passed"] * 3
    assert len(pd.read_csv(run.folder / "position_outliers.csv")) == run.stars.n_position_outliers.sum() > 0
    assert all(f"1 {kind}" in str(RunSummary(run)) for kind in fits)


@pytest.mark.parametrize("zero", [None, 2_400_000.5])
def test_a_failed_star_keeps_its_positions_beside_its_velocities(tmp_path, zero):
    data = Observations([50_000.0], [1.0], [1.0], time_zero=zero, astrometry=images(zero))
    record = Record(StarFit.failed("a", "too few", data), StarFacts(), "digest")
    stored = read_record(write_shard(tmp_path, 0, [pack(record)], Manifest({}, "abc", {})), 0).fit.observations
    np.testing.assert_equal(vars(stored.astrometry), vars(data.astrometry))
    assert (len(stored), stored.time_zero) == (1, zero)


def test_the_digest_covers_the_positions_and_only_the_facts_that_matter(bench):
    alone = Observations.of_astrometry(images())
    same_numbers = GaiaAstrometry(*list(images().columns().values())[:5], time_zero=2_400_000.5)
    others = [Observations.of_astrometry(each) for each in (images(ra=(1, 2.001)), images(None), same_numbers)]
    assert len({digest(alone), digest(alone, parallax=5), digest(alone, total_mass=1), *map(digest, others)}) == 6
    assert digest(alone) == digest(Observations.of_astrometry(images()))
    assert digest(bench.star(), parallax=5, parallax_error=1, total_mass=1) == digest(bench.star())


def test_a_few_images_are_not_queued_as_a_sparse_star(bench):
    stars = StarsInMemory.of(bench.stars(2) | {"imaged": Observations.of_astrometry(images())})
    jobs = [fit_job(stars.get(name), StarFacts()) for name in largest_first(stars, stars.names)]
    assert [[job.name for job in batch] for batch in batched(jobs)] == [["imaged"], ["s000", "s001"]]
