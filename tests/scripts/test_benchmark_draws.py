"""How the benchmarks compare one code's draws with another's."""

import numpy as np
import pytest


@pytest.fixture
def draws(script):
    return script("benchmarks.draws")


def orbits(rng, size, shift=0.0):
    return {name: rng.normal(shift, 1, (1, size)) for name in ("period", "k", "e")}


def test_draws_agree_only_when_a_difference_could_show(draws):
    rng = np.random.default_rng(0)
    reference = orbits(rng, 2000)
    assert draws.agree(orbits(rng, 2000), reference)
    assert not draws.agree(orbits(rng, 2000, shift=0.5), reference)
    stuck = {name: 100 + values.cumsum(axis=1) for name, values in orbits(rng, 2000).items()}
    assert not draws.agree(stuck, reference)
    assert not draws.agree({"period": reference["period"]}, reference)
    assert not draws.agree(reference | {"e": np.nan * reference["e"]}, reference)


def test_a_run_is_worth_its_independent_draws_and_less_if_biased(draws):
    rng = np.random.default_rng(0)
    reference, runs = orbits(rng, 20_000), [orbits(rng, 200) for _ in range(200)]
    copied = [{name: values.repeat(32, axis=1) for name, values in run.items()} for run in runs]
    assert draws.worth(runs, reference) == draws.worth(copied, reference) == pytest.approx(200, rel=0.2)
    assert draws.worth([orbits(rng, 20_000, shift=0.3)], reference) < 30
