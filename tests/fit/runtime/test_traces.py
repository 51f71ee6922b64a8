import jax
import numpy as np
import pytest

from fit.model.part import Part
from fit.runtime import traces
from fit.runtime.kernels import Kernel


@pytest.fixture
def folder(tmp_path):
    usual = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    jax.config.update("jax_compilation_cache_dir", usual)


def answer(factor, description="scaling"):
    return traces.traced(lambda x: factor * x, description, [np.ones(1)])(np.ones(1)).item()


def test_a_trace_serves_until_its_description_or_our_source_changes(folder, monkeypatch):
    assert [answer(2), answer(3), answer(4, "another")] == [2, 2, 4]
    monkeypatch.setattr(traces, "_SOURCE", "edited")
    assert answer(5) == 5


def test_a_trace_cut_short_is_replaced(folder):
    answer(2)
    (path,) = folder.glob("trace-*")
    path.write_bytes(path.read_bytes()[:-9])
    assert [answer(3), answer(4)] == [3, 3]


def test_a_cache_that_cannot_be_written_is_harmless(folder):
    folder.write_text("a file in the way")
    assert [answer(2), answer(3)] == [2, 3]


def test_a_hinted_trace_does_not_serve_a_plain_kernel(folder, monkeypatch):
    monkeypatch.setenv("RVEMU_XLA_HINTS", "1")
    assert answer(2) == 2
    monkeypatch.setenv("RVEMU_XLA_HINTS", "0")
    assert answer(3) == 3


def test_a_users_own_part_is_never_served_from_the_cache(folder):
    """Its source is not in the hash, and it may have been edited."""

    def edited(factor):
        class Scaled(Part):
            values: np.ndarray

            def __pos__(self):
                return factor * self.values

        return Kernel(_apply, Scaled(np.ones(1)))().item()

    assert [edited(2), edited(3)] == [2, 3]


def _apply(part):
    return +part


_apply.__module__ = "fit.example"
