"""Calling compiled code cheaply from a host loop, for one star or for a batch of stars."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any

import jax
import numpy as np

from emulate.compiling import as_one_routine, compiler_options
from fit.runtime import batching
from fit.runtime.arrays import Array
from fit.runtime.packing import Packing, pack
from fit.runtime.traces import is_watched, traced


class Kernel:
    """`function(*options, constants, *arguments)` in NumPy, compiled once for each set of options and of shapes.

    Constants and arguments are pytrees, and the result is an array or plain tuples of them. The constants are packed
    into one array, since each array costs time in every call. A `plain` function is arithmetic alone, with no call
    to a library such as LAPACK.
    """

    def __init__(self, function: Callable, constants: Any, *options: Any, plain: bool = True) -> None:
        packing, self._constants = pack(constants)
        self._program = _program(function, options, plain, packing)

    def __call__(self, *arguments: Any) -> Any:
        if (batch := batching.current()) is not None:
            return batch.call(self._program, (self._constants, *arguments))
        return self._program(self._constants, *arguments)


class _Program:
    def __init__(self, function: Callable, options: tuple, plain: bool, packing: Packing) -> None:
        self._function, self._options, self._plain, self._packing = function, options, plain, packing
        self._compiled: dict[tuple, Callable] = {}

    def __call__(self, *arguments: Any) -> Any:
        """With a leading axis on the packed constants, which come first, every array has a row for each star."""
        arrays, structure = jax.tree.flatten(arguments)
        if (key := (structure, _kinds(arrays))) not in self._compiled:
            self._compiled[key] = self._compile(structure, arrays)
        return jax.tree.map(np.asarray, self._compiled[key](*arrays))

    def _compile(self, structure: Any, arrays: list[Array]) -> Callable:
        def flat(*arrays: jax.Array) -> Any:
            packed, *arguments = structure.unflatten(arrays)
            return self._function(*self._options, self._packing.unpack(packed), *arguments)

        program = jax.vmap(flat) if arrays[0].ndim > 1 else as_one_routine(flat) if self._plain else flat
        functions = [item for item in (self._function, *self._options) if callable(item)]
        # `traced` watches only our own source, so a user's function or part is traced afresh.
        if all(map(is_watched, [*functions, *_node_types(self._packing.structure)])):
            names = [(function.__module__, function.__name__) for function in functions]
            values = [item for item in self._options if not callable(item)]
            description = repr((names, values, self._plain, self._packing, structure, _kinds(arrays)))
            program = traced(program, description, arrays)
        return jax.jit(program, compiler_options=compiler_options())


# A survey meets hundreds, which would fill gigabytes. Stars come in order of size, and the rest are on disk.
_program = lru_cache(maxsize=64)(_Program)


def _kinds(arrays: list[Array]) -> tuple:
    return tuple(map(attrgetter("shape", "dtype"), arrays))


def _node_types(structure: Any) -> Iterator[type]:
    if node := structure.node_data():
        yield node[0]
    for child in structure.children():
        yield from _node_types(child)
