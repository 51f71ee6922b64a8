"""A light curve and its fit, as a shard holds them."""

from typing import Any

import h5py
import numpy as np

from fit.spec.photometry import Photometry

_SINGLE = ("model", "baseline", "curve")  # to 0.06 ppm, in half the space


def photometry_labels(light: Photometry) -> dict[str, Any]:
    return {name: getattr(light, name) for name in ("sectors", "passbands", "exposures", "time_zero")}


def photometry_arrays(light: Photometry) -> dict[str, np.ndarray]:
    """Each column on its own, where it compresses best."""
    columns = {"time": light.time, "flux": light.flux, "error": light.error}
    columns["sector"] = light.sector_index.astype(np.min_scalar_type(len(light.sectors)))
    return {f"photometry/{name}": values for name, values in columns.items() if values is not None}


def read_photometry(star: h5py.Group, labels: dict[str, Any]) -> Photometry:
    columns = {name: values[()] for name, values in star["photometry"].items()}
    sector, passband, exposure = (
        np.array(labels[name])[columns["sector"]] for name in ("sectors", "passbands", "exposures")
    )
    measured = columns["time"], columns["flux"], columns.get("error")
    return Photometry(*measured, sector, passband=passband, exposure=exposure, time_zero=labels["time_zero"])


def light_arrays(light: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"light/{name}": np.asarray(x, np.float32 if name in _SINGLE else None) for name, x in light.items()}


def read_light(star: h5py.Group) -> dict[str, np.ndarray]:
    return {name: np.asarray(x[()], float if name in _SINGLE else None) for name, x in star.get("light", {}).items()}
