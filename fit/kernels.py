"""Calling compiled code cheaply from a host loop, for one star or for a batch of stars."""

import math
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

import jax
import numpy as np

from emulate.compiling import as_one_routine, compiler_options
from fit import batching
from fit.traces import traced


class Kernel:
    """`function(*options, constants, *arguments)` in NumPy, compiled once for each set of options and of shapes.

    Constants and arguments are pytrees, and the result is an array or plain tuples of them. The constants are packed
    into one array, since each array costs time in every call. A `plain` function is arithmetic alone, with no call
    to a library such as LAPACK.
    """

    def __init__(self, function: Callable, constants: Any, *options: Any, plain: bool = True) -> None:
        leaves, structure = jax.tree.flatten(constants)
        leaves = [np.asarray(leaf) for leaf in leaves]
        self._constants = np.concatenate(leaves, axis=None, dtype=float)
        self._program = _program(function, options, plain, structure, _kinds(leaves))

    def __call__(self, *arguments: Any) -> Any:
        if (batch := batching.current()) is not None:
            return batch.call(self._program, (self._constants, *arguments))
        return self._program(self._constants, *arguments)


class _Program:
    def __init__(self, function: Callable, options: tuple, plain: bool, structure: Any, kinds: tuple) -> None:
        self._function, self._options, self._plain = function, options, plain
        self._structure, self._kinds = structure, kinds
        self._compiled: dict[tuple, Callable] = {}

    def __call__(self, *arguments: Any) -> Any:
        """With a leading axis on the packed constants, which come first, every array has a row for each star."""
        arrays, structure = jax.tree.flatten(arguments)
        if (key := (structure, _kinds(arrays))) not in self._compiled:
            self._compiled[key] = self._compile(structure, arrays)
        return jax.tree.map(np.asarray, self._compiled[key](*arrays))

    def _compile(self, structure: Any, arrays: list[Any]) -> Callable:
        def flat(*arrays: jax.Array) -> Any:
            packed, *arguments = structure.unflatten(arrays)
            parts = jax.lax.split(packed, [math.prod(shape) for shape, _ in self._kinds])
            leaves = (part.reshape(shape).astype(kind) for part, (shape, kind) in zip(parts, self._kinds, strict=True))
            return self._function(*self._options, self._structure.unflatten(leaves), *arguments)

        program = jax.vmap(flat) if arrays[0].ndim > 1 else as_one_routine(flat) if self._plain else flat
        functions = [item for item in (self._function, *self._options) if callable(item)]
        if all(function.__module__.startswith("fit.") for function in functions):  # `traced` watches only our code
            names = [(function.__module__, function.__name__) for function in functions]
            values = [item for item in self._options if not callable(item)]
            description = repr((names, values, self._plain, self._structure, self._kinds, structure, _kinds(arrays)))
            program = traced(program, description, arrays)
        return jax.jit(program, compiler_options=compiler_options())


_program = cache(_Program)


def _kinds(arrays: list[Any]) -> tuple:
    return tuple(map(attrgetter("shape", "dtype"), arrays))
