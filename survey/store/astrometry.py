"""A star's positions on the sky, as a shard holds them."""

from typing import Any

import h5py
import numpy as np

from fit.spec.astrometry import KINDS, Astrometry


def astrometry_labels(positions: Astrometry) -> dict[str, Any]:
    return {"kind": positions.kind, "time_zero": positions.time_zero, "columns": list(positions.columns())}


def astrometry_arrays(positions: Astrometry) -> dict[str, np.ndarray]:
    """One array, since each costs a header; and column after column, where they compress best."""
    return {"astrometry": np.stack(list(positions.columns().values()))}


def read_astrometry(star: h5py.Group, labels: dict[str, Any]) -> Astrometry:
    columns = dict(zip(labels["columns"], star["astrometry"][()], strict=True))
    return KINDS[labels["kind"]](**columns, time_zero=labels["time_zero"])
