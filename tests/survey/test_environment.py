"""The kernel cache and JAX's settings, each in a process of its own."""

import json
import os
import subprocess
import sys

import pytest

from survey.environment import fit_environment, kernel_cache

# Two kernels of one name, as ours are, fitted as a worker does or as `fit_one` does.
COMPILE = """
import json, sys
import jax
import fit, survey
from survey.running.jobs import Recipe

def fit_star(*args, **keywords):
    answers = [int(jax.jit(lambda x: x * factor)(7)) for factor in (6, 5)]
    return fit.StarFit("x", {"status": "ok", "answers": answers})

before = dict(jax.config.values)
if sys.argv[1] == "worker":
    result = Recipe(fit.Settings(), None, fit_star).fit("x", None, None)
else:
    fit.fit_star = fit_star
    result = survey.fit_one("star.csv")
assert result.summary["answers"] == [42, 35]
assert jax.config.values == before
"""

SURVEY = """
import json, os
from jax._src import xla_bridge
import survey

def start(*arguments, start=xla_bridge._init_backend):
    print(json.dumps(os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE")), flush=True)
    os._exit(0)

xla_bridge._init_backend = start
survey.fit_survey(".", "../out")
"""


@pytest.fixture
def python(tmp_path, monkeypatch):
    """Runs a script beside a star's file, with none of our settings in its environment."""
    monkeypatch.setenv("RVEMU_CACHE", str(tmp_path / "cache"))
    (tmp_path / "stars").mkdir()
    (tmp_path / "stars/star.csv").write_text("time,rv,err\n1,2,1\n2.3,4,1\n4.1,1,1\n7.7,3,1\n")

    def run(*arguments, **settings):
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("JAX_", "XLA_"))}
        command = [sys.executable, "-c", *arguments]
        done = subprocess.run(command, env=environment | settings, cwd=tmp_path / "stars", capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done

    return run


@pytest.mark.parametrize("caller", ["worker", "fit_one"])
def test_kernels_are_cached_and_a_damaged_one_alone_is_replaced(python, caller):
    settings = fit_environment() if caller == "worker" else {}
    python(COMPILE, caller, **settings)
    damaged, sound = kernel_cache().glob("*-cache")
    damaged.write_bytes(damaged.read_bytes()[:50])
    os.utime(sound, (1, 1))
    python(COMPILE, caller, **settings)
    assert sound.stat().st_mtime == 1
    assert not python(COMPILE, caller, **settings).stderr
    assert damaged.stat().st_size > 50


def test_a_users_own_cache_is_used_and_ours_is_not(python, tmp_path):
    theirs = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "theirs"), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    python(COMPILE, "fit_one", **theirs)
    assert len(list((tmp_path / "theirs").glob("*-cache"))) == 2
    assert not kernel_cache().exists()


@pytest.mark.parametrize(("settings", "expected"), [({}, "false"), ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true")])
def test_the_driver_leaves_the_gpu_memory_to_its_workers_unless_told(python, settings, expected):
    assert json.loads(python(SURVEY, **settings).stdout) == expected
