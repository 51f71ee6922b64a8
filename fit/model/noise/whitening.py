"""W, such that WᵀW is the inverse of the noise's covariance. It serves the scan, offsets, limits and predictions."""

from typing import Self

import jax
import numpy as np
from jax.typing import DTypeLike

from emulate.compiling import total
from fit.model.part import Part
from fit.runtime.arrays import Array
from fit.runtime.padding import pad


class Whitener(Part):
    """Made on the host for real epochs, with a last axis of lanes. Only `each_lane` and `gram` take more than one."""

    scale: Array  # (epoch, lane): the diagonal of W

    def each_lane(self, columns: np.ndarray) -> np.ndarray:
        """(epoch, column, lane): W times `columns` (epoch, column)."""
        return columns[:, :, None] * np.asarray(self.scale)[:, None]

    def transposed(self, columns: np.ndarray) -> np.ndarray:
        """Wᵀ times `columns` (epoch, column)."""
        return columns * np.asarray(self.scale)

    def products(self, first: jax.Array, second: jax.Array) -> list[jax.Array]:
        """In a kernel: `first`², their product and `second`², whitened and summed. Both are (lane, epoch)."""
        weights = self.scale[:, 0] ** 2
        return [total(weights * a * b) for a, b in ((first, first), (first, second), (second, second))]

    def for_kernel(self, epochs: int, dtype: DTypeLike) -> Self:
        """Padded to so many `epochs`, in the precision `dtype`."""
        return jax.tree.map(lambda values: pad(values, epochs).astype(dtype), self)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """W times `columns` (epoch, column)."""
        return self.each_lane(columns)[:, :, 0]

    def gram(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The products (lane, column, column) of the whitened `columns`, and ln det W (lane,)."""
        white = np.ascontiguousarray(self.each_lane(columns).transpose(2, 1, 0))
        return white @ white.transpose(0, 2, 1), np.log(self.scale).sum(axis=0)


class DenseWhitener(Whitener):
    """For one lane and any covariance."""

    matrix: Array  # (epoch, epoch)

    @classmethod
    def of(cls, covariance: np.ndarray) -> Self:
        """From the whole `covariance` (epoch, epoch)."""
        matrix = np.linalg.inv(np.linalg.cholesky(covariance))
        return cls(np.diag(matrix)[:, None], matrix)

    def each_lane(self, columns: np.ndarray) -> np.ndarray:
        return np.asarray(self.matrix @ columns)[:, :, None]

    def transposed(self, columns: np.ndarray) -> np.ndarray:
        return np.asarray(self.matrix.T @ columns)

    def products(self, first: jax.Array, second: jax.Array) -> list[jax.Array]:
        first, second = first @ self.matrix.T, second @ self.matrix.T
        return [total(a * b) for a, b in ((first, first), (first, second), (second, second))]

    def for_kernel(self, epochs: int, dtype: DTypeLike) -> Self:
        return type(self)(pad(self.scale, epochs), pad(pad(self.matrix, epochs), epochs, axis=1).astype(dtype))
