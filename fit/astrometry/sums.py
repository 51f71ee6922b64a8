"""Matrix products between rows of data and lanes. In a kernel they are written out, and run five times as fast."""

import jax

from emulate.compiling import stored, total
from fit.runtime.arrays import Array, namespace


def over_rows(matrix: Array, values: Array) -> Array:
    """(term, lane), from a constant `matrix` (term, row) and `values` (lane, row)."""
    return matrix @ values.T if namespace(matrix, values) is not jax.numpy else _over_rows(matrix, values)


def over_terms(matrix: Array, values: Array) -> Array:
    """(lane, row), from a constant `matrix` (term, row) and `values` (term, lane)."""
    return values.T @ matrix if namespace(matrix, values) is not jax.numpy else _over_terms(matrix, values)


@jax.custom_vjp
def _over_rows(matrix: Array, values: Array) -> jax.Array:
    return stored(total(jax.numpy.asarray(matrix[:, None] * values)))


@jax.custom_vjp
def _over_terms(matrix: Array, values: Array) -> jax.Array:
    start = jax.numpy.zeros((values.shape[1], matrix.shape[1]))
    return sum((column[:, None] * row for column, row in zip(stored(values), matrix, strict=True)), start)


_over_rows.defvjp(lambda *given: (_over_rows(*given), given[0]), lambda matrix, by: (None, _over_terms(matrix, by)))
_over_terms.defvjp(lambda *given: (_over_terms(*given), given[0]), lambda matrix, by: (None, _over_rows(matrix, by)))
