"""The native kernels are held equal to their twins in NumPy and JAX, in every build that this processor can run."""

import importlib
import os
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import emulate
from fit import Observations, Settings, native
from fit.model.indicators import ActivityTerm
from fit.model.key import ModelKey
from fit.model.nuisance import Nuisance
from fit.model.parameters import Orbits
from fit.model.posterior import Posterior
from fit.model.star_priors import Step
from fit.model.velocities import PointFit


@pytest.fixture(params=native.usable_builds(), autouse=True)
def library(request, monkeypatch):
    if not native.library() and not os.environ.get("RVEMU_NEEDS_NATIVE"):
        pytest.skip("the native kernels are not built")
    build = importlib.import_module(f"fit.native.{request.param}")
    monkeypatch.setattr(native, "_widest_build", lambda: build)
    return build


@pytest.fixture
def twins(monkeypatch):
    @contextmanager
    def without_native():
        with monkeypatch.context() as patch:
            patch.setenv("RVEMU_NATIVE", "0")
            yield

    return without_native


@pytest.fixture
def posterior_of(star, models):
    def make(noise, planets=2, forward=emulate.EXACT, double=True, unit=1.0, for_sampling=True, **settings):
        rng = np.random.default_rng(1)
        plain = star((30.0, 3.0, 0.4, 1.0, 9.0 * unit), epochs=45, error=unit, instrument=rng.choice([*"abc"], 45))
        time = np.sort(np.round(plain.time / 12) * 12 + rng.uniform(0, 0.1, 45) + 1.1 * (rng.random(45) < 0.3))
        plain.rv[3] += 40 * unit
        observations = Observations(time, plain.rv, plain.error, plain.instrument, activity={"s": rng.random(45)})
        offsets = {"b": {"offset": 2 * unit}, "c": {"offset": {"dist": "uniform", "low": -5 * unit, "high": 5 * unit}}}
        family = models(observations, Settings(instrument=offsets, activity=["s"], **settings), forward)
        nuisance = Nuisance(noise, None, (ActivityTerm("s", "given"),), noise != "white", Step("a", 200.0, 201.0))
        family = replace(family.under(nuisance), double=double)
        orbits = np.array([[1 / 30, 0.1, 0.4, 5 * unit, 7 * unit], [1 / 7.3, 0.7, 0.2, unit, -unit]])[:planets]
        start = family.layout(ModelKey(0, True)).start().set(orbits=Orbits(*orbits.T[:, :, None]))
        start = start.set(jitter=np.full((4, 1), 2 * unit))
        guide = PointFit(start, plain.rv, (3 * plain.error) ** 2, np.ones(45))
        posterior = Posterior(family, True, guide, for_sampling)
        centre = posterior.points(start)
        return posterior, centre + 0.3 * rng.standard_normal((21, centre.shape[1]))

    return make
