import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from fit import InputError, Observations, Settings


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[3] / "data").glob("*.toml")), ids=lambda p: p.name)
def test_shipped_configurations_survive_json(path):
    settings = Settings.from_dict(tomllib.loads(path.read_text(encoding="utf-8")))
    assert settings != Settings()
    assert Settings.from_dict(json.loads(json.dumps(settings.to_dict(), allow_nan=False))) == settings


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"sampeler": "hmc"}, "did you mean 'sampler'"),
        ({"sampler": "nuts"}, "sampler must be one of"),
        ({"planets": 1.5}, "planets must be a whole number"),
        ({"planet": 2}, r"write \[\[planet\]\]"),
        ({"planets": 1, "planet": [{}, {}]}, "at most 1 planets"),
        ({"planet": [{"perod": 3}]}, "planet 1: unknown key 'perod'"),
        ({"planet": [{"e": 1.2}]}, "planet 1: e:"),
        ({"planet": [{"period": 0}]}, "period: must be positive"),
        ({"planet": [{"tc": 1, "tp": 2}]}, "not both"),
        ({"instrument": {"a": {"jitter": -1}}}, "instrument a: jitter"),
        ({"priors": {"offset": {"dist": "halfnormal", "sd": 1}}}, "uniform or normal"),
        ({"planet": [{"omega": 200}]}, "looks like degrees"),
        ({"min_period": 5, "max_period": 2}, "max_period"),
    ],
)
def test_mistakes_are_named(table, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_dict(table)


def test_observations_keep_labels_with_their_rows_and_leave_the_input_alone():
    time, rv = np.array([3.0, 1.0, 4.0, 2.0]), np.array([30.0, 10.0, 40.0, 20.0])
    observations = Observations(time, rv, np.ones(4), ["HARPS_pre", 1, "harps-n", "PFS1"])
    assert observations.rv.tolist() == [10, 20, 30, 40]
    assert observations.instrument.tolist() == ["1", "PFS1", "HARPS_pre", "harps-n"]
    observations.rv[:] = 0
    assert time.tolist() == [3, 1, 4, 2]
    assert rv.tolist() == [30, 10, 40, 20]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (([1, 2, 3], [1, 2], [1, 1, 1]), "rv has 2 values"),
        (([1, 2, 3], [1, np.nan, 3], [1, 1, 1]), "rv is not finite in row 1"),
        (([1, 2, 3], [1, 2, 3], [1, 1, 0]), "error is not positive in row 2"),
        (([1, 2], [1, 2], [1, 1]), "too few points"),
        (([1, 1, 1], [1, 2, 3], [1, 1, 1]), "same time"),
        (([1, 2, 3], [1, 2, 3], [1, 1, 1], ["a", "b", "c"]), "own instrument"),
    ],
)
def test_unusable_observations_are_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        Observations(*columns).require_fittable()
