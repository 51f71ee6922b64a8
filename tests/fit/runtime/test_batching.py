"""Stars along an axis, as on a GPU."""

import re
import threading
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from emulate import compiling
from fit import Settings, compare_fits, fit_star
from fit.runtime import kernels
from fit.runtime.batching import together
from fit.runtime.kernels import Kernel


def _repeated(factor, x, times):
    return jax.lax.fori_loop(0, times, lambda _, x: factor * x, x), jnp.sum(x)


def test_each_fit_gets_its_own_answers_whatever_the_others_ask_for(monkeypatch):
    stacked, call = [], kernels._Program.__call__
    monkeypatch.setattr(kernels._Program, "__call__", lambda *a: stacked.append(a[1].shape[0]) or call(*a))

    def fit(n):
        kernel = Kernel(_repeated, np.float64(n))
        return [kernel(np.ones(2 + n % 2), np.int64(times))[0].tolist() for times in range(n % 4)]

    answers = together([partial(fit, n) for n in range(20)])
    assert answers == [[[float(n**times)] * (2 + n % 2) for times in range(n % 4)] for n in range(20)]
    assert len(stacked) == 5 and max(stacked) == 16  # for thirty calls


def test_an_error_reaches_only_the_fits_that_it_concerns():
    finished = []

    def fit(times):
        finished.append(Kernel(_repeated, np.float64(2))(np.ones(1), times)[0].item())

    with pytest.raises(TypeError):
        together([partial(fit, np.int64(3)), partial(fit, np.ones(2, int)), partial(fit, np.int64(1))])
    assert sorted(finished) == [2, 8]


def test_stars_fitted_together_agree_with_each_alone_and_their_kernels_suit_a_gpu(star, monkeypatch):
    settings = Settings(planets=1, trend="no")
    stars = [star((period, 3.0, 0.3, 1.0, 30.0), seed=seed) for seed, period in enumerate([11.3, 47.0, 5.2, 23.9])]
    fits = [partial(fit_star, observations, settings) for observations in stars]
    alone, programs = [fit() for fit in fits], []

    def for_cuda(program, description, arrays):
        programs.append(jax.export.export(jax.jit(program), platforms=["cuda"])(*arrays).mlir_module())
        return program

    monkeypatch.setattr(compiling, "on_cpu", lambda: False)
    monkeypatch.setattr(kernels, "traced", for_cuda)
    for first, second in zip(alone, together(fits), strict=True):
        assert second.summary["status"] == "ok" and compare_fits(first, second).agree
    # A GPU would round a single-precision matrix product to ten bits.
    assert programs and not any(re.search(r"dot_general.*f32", program) for program in programs)


def test_on_a_cpu_a_batch_changes_no_result(star):
    fits = [partial(fit_star, star((11.3, 3.0, 0.3, 1.0, 9.0), epochs=epochs)) for epochs in (8, 24, 25)]
    for fit, batched in zip(fits, together(fits), strict=True):
        np.testing.assert_array_equal(fit().draws["period"], batched.draws["period"])


def test_a_fit_may_hold_a_lock_while_it_calls_a_kernel():
    lock = threading.Lock()

    def fit(n):
        with lock:
            return Kernel(_repeated, np.float64(n))(np.ones(1), np.int64(2))[0].item()

    assert together([partial(fit, n) for n in range(3)]) == [0, 1, 4]
