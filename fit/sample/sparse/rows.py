"""The sparse route's kernels take a model's other parameters as rows of one array, since each array costs time."""

from typing import TypeAlias

import numpy as np

from fit.model.parameters import Parameters
from fit.runtime.arrays import Array, namespace

Sizes: TypeAlias = tuple[tuple[str, int], ...]  # each block's name and number of rows


def unstack(rows: Array, sizes: Sizes) -> Parameters:
    """The blocks of these `sizes` that lie one after another in `rows`."""
    names, counts = zip(*sizes, strict=True)
    return Parameters(dict(zip(names, namespace(rows).split(rows, np.cumsum(counts[:-1])), strict=True)))
