"""Training, the weights file, and the two commands."""

import operator
from functools import partial
from types import SimpleNamespace

import h5py
import jax
import numpy as np
import pytest

import emulate
from emulate import eclipse
from emulate.eclipse import synthetic, training
from survey.cli import execute
from survey.commands.eclipse_weights import dask_map


def test_training_learns_from_what_the_mapper_makes(tmp_path, monkeypatch, quick_jit):
    made, stages, losses = [], [], []

    def mapper(function, seeds):
        made.extend(map(function, seeds))
        return made

    def watched(*arguments, optimise=training._optimise):
        for done, loss in optimise(*arguments):
            losses.append(loss)
            yield done, loss

    monkeypatch.setattr(training, "_optimise", watched)
    monkeypatch.setattr(training, "_BATCH", 16)
    monkeypatch.setattr(training, "jax", SimpleNamespace(**vars(jax) | {"jit": quick_jit}))
    monkeypatch.setattr(synthetic, "_examples", quick_jit(synthetic._examples))
    trained = eclipse.train(
        3, lambda *step: stages.append(step), mapper=mapper, binaries=16, steps=150, width=8, depth=1
    )
    assert all(np.isfinite(column).all() for column in jax.tree.leaves(made))
    assert (stages[0], stages[-1]) == (("training set", 1, 1), ("training", 150, 150))
    assert losses[-1] < losses[0] / 2
    trained.save(tmp_path / "weights.h5")
    loaded = eclipse.load_emulator(tmp_path / "weights.h5")
    assert (loaded.fingerprint, loaded.seed) == (trained.fingerprint, 3)


@pytest.mark.parametrize("options", [{"seed": -1}, {"steps": 0}, {"binaries": 0}])
def test_training_refuses_nonsense(options):
    with pytest.raises(ValueError, match=r"seed|at least one"):
        eclipse.train(**options)


def test_weights_of_the_other_physics_are_refused(tmp_path, capsys):
    emulate.load_emulator().save(tmp_path / "kepler.h5")
    eclipse.load_emulator().save(tmp_path / "eclipse.h5")
    assert execute(["validate", "--physics", "eclipse", "--emulator", str(tmp_path / "kepler.h5")]) == 2
    assert "are for --physics kepler" in capsys.readouterr().err
    assert execute(["validate", "--emulator", str(tmp_path / "eclipse.h5")]) == 2
    assert "are for --physics eclipse" in capsys.readouterr().err


def test_a_file_with_a_layer_of_the_wrong_shape_is_refused(tmp_path):
    eclipse.load_emulator().save(tmp_path / "weights.h5")
    with h5py.File(tmp_path / "weights.h5", "r+") as file:
        del file["trunk1_kernel"]
        file["trunk1_kernel"] = np.zeros((3, 3))
    with pytest.raises(emulate.WeightsError, match="shapes"):
        eclipse.load_emulator(tmp_path / "weights.h5")


def test_the_train_command_maps_over_dask_and_keeps_better_weights(tmp_path, monkeypatch):
    def train(seed, progress, mapper):
        assert mapper.func is dask_map
        assert list(mapper(partial(operator.mul, seed), range(5))) == [0, 2, 4, 6, 8]
        return eclipse.load_emulator()

    report, out = SimpleNamespace(passed=True), tmp_path / "new" / "weights.h5"
    monkeypatch.setattr(eclipse, "train", train)
    monkeypatch.setattr(eclipse, "validate", lambda _: report)
    command = ["train", "--physics", "eclipse", "--out", str(out), "--seed", "2", "--workers", "2", "--overwrite"]
    assert execute(command) == 0
    assert eclipse.load_emulator(out).fingerprint == eclipse.load_emulator().fingerprint
    assert execute(["validate", "--physics", "eclipse"]) == 0
    report.passed = False
    out.write_text("earlier")
    assert execute(command) == 2
    assert out.read_text() == "earlier"
    assert execute(["validate", "--physics", "eclipse"]) == 1


@pytest.mark.parametrize(
    "command",
    [
        "train --out w.h5 --workers 2",
        "train --out w.h5 --physics eclipse --workers 0",
        "validate results --physics eclipse",
        "validate --physics eclipse --out figures",
    ],
)
def test_options_that_do_not_go_together(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert execute(command.split()) == 2
    assert "rvemu: error: --" in capsys.readouterr().err
