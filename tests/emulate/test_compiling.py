"""The XLA hints can be turned off, and change no answer. Each side has a process of its own, as XLA's flags need."""

import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from emulate import compiling

SCRIPT = """
import json, os, sys
from survey.environment import fit_environment
os.environ.update(fit_environment())

import jax, numpy as np, emulate, fit
from emulate import compiling

def curve(model, phase, e):
    return model.shape_for_reuse(phase, model.prepare(e), np.float32)

kernel = jax.jit(compiling.as_one_routine(curve), compiler_options=compiling.compiler_options())
points = np.linspace(-1, 1, 101), np.array([[0], [0.5], [0.99]])
rng = np.random.default_rng(0)
time = rng.uniform(0, 300, 30)
rv = emulate.radial_velocity(time, 23.0, 4.0, 0.3, 1.0, 30.0) + rng.normal(0, 2, 30)
star = fit.fit_star(fit.Observations(time, np.asarray(rv), np.full(30, 2.0)), fit.Settings(planets=1, trend="no"))
json.dump({
    "hints": [
        "inlineable" in kernel.lower(emulate.EXACT, *points).as_text(),
        bool(compiling.compiler_options()),
        "unrolling" in os.environ["XLA_FLAGS"],
    ],
    "flags": os.environ["XLA_FLAGS"],
    "curves": np.array([kernel(model, *points) for model in (emulate.EXACT, emulate.load_emulator())]).tolist(),
    "draws": [star.draws[name].ravel().tolist() for name in ("period", "k", "e", "jitter", "log_likelihood")],
    "summary": [star.summary["status"], star.summary["model"]],
}, sys.stdout)
"""
OWN_FLAG = "--xla_force_host_platform_device_count=1"


@pytest.fixture(scope="module")
def answers():
    """With the hints and without. The second inherits our flag, as a worker would from this process."""

    def run(switch):
        flags = f"{os.environ['XLA_FLAGS']} {OWN_FLAG}"
        environment = os.environ | {"RVEMU_XLA_HINTS": switch, "XLA_FLAGS": flags}
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run("1"), run("0")


def test_the_switch_turns_off_every_hint_and_keeps_the_users_flags(answers):
    hinted, plain = answers
    assert (hinted["hints"], plain["hints"]) == ([True] * 3, [False] * 3)
    assert OWN_FLAG in plain["flags"]


def test_hinted_and_plain_curves_agree(answers):
    np.testing.assert_allclose(*(answer["curves"] for answer in answers), rtol=0, atol=1e-6)


def test_hinted_and_plain_fits_agree(answers):
    assert [answer["summary"] for answer in answers] == [["ok", "emulator"]] * 2
    hinted, plain = (np.percentile(answer["draws"], [16, 50, 84], axis=1) for answer in answers)
    assert np.abs((hinted - plain) / (plain[2] - plain[0])).max() < 0.12  # rounding soon sends the chains other ways


def test_stored_values_have_derivatives_in_both_modes():
    def cube(x):
        return x * compiling.stored_values(x * x)

    assert jax.jit(jax.jacfwd(cube))(2.0) == jax.jit(jax.grad(cube))(2.0) == jax.jit(jax.hessian(cube))(2.0) == 12
