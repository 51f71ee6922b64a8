"""A few normal equations for each of many lanes. They are written out, since a library would solve them one by one."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from emulate.compiling import stored
from fit.runtime.arrays import Array, namespace


class Cholesky:
    """Of the matrix with these `entries` for row i ≥ column j, each (lane,), and `ridges` added to its diagonal."""

    def __init__(self, entries: Callable[[int, int], Array], ridges: Sequence[Array]) -> None:
        self._rows: list[list[Array]] = []
        for i, ridge in enumerate(ridges):
            row: list[Array] = []
            for j, above in enumerate(self._rows):
                row.append((entries(i, j) - dot(row, above[:j])) / above[j])
            xp = namespace(left := entries(i, i) - dot(row, row))
            self._rows.append([*row, stored(xp.sqrt(xp.maximum(left, 0) + ridge))])

    @property
    def determinant(self) -> Array:
        """Of the factor, which is the root of the matrix's."""
        return math.prod((row[-1] for row in self._rows), start=np.ones(()))

    def whitened(self, pulls: Sequence[Array]) -> list[Array]:
        """The factor's inverse times `pulls`."""
        white: list[Array] = []
        for pull, row in zip(pulls, self._rows, strict=True):
            white.append((pull - dot(row[:-1], white)) / row[-1])
        return white

    def solved(self, white: Sequence[Array]) -> list[Array]:
        """The coefficients that `white` stands for."""
        later: list[Array] = []
        for i in reversed(range(len(white))):
            later.insert(0, (white[i] - dot([row[i] for row in self._rows[i + 1 :]], later)) / self._rows[i][i])
        return later


def dot(first: Iterable[Array], second: Iterable[Array]) -> Array:
    """The sum of the products of `first` and `second`."""
    return sum((a * b for a, b in zip(first, second, strict=True)), np.zeros((), np.float32))
