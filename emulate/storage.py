"""The weights file: HDF5, with a format version and no pickle.

HDF5 sees only bytes in memory. Given a path it would lock the file, which many cluster file systems refuse.
"""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

FORMATS = {"kepler": "rvemu emulator", "eclipse": "rvemu eclipse emulator"}  # by physics
FORMAT_VERSION = 1
LAYERS = ("hidden_kernel", "hidden_bias", "output_kernel", "output_bias")

Content = TypeVar("Content")


class WeightsError(ValueError):
    """A file cannot be read as an emulator's weights."""


class WeightsFile(NamedTuple):
    layers: dict[str, NDArray]  # by the names in LAYERS
    max_eccentricity: float
    seed: int
    max_error: float


def write_weights(path: Path, content: WeightsFile) -> None:
    """Stores the layers and metadata of a Kepler emulator, `content`, at `path`."""
    attributes = {
        "max_eccentricity": content.max_eccentricity,
        "width": len(content.layers["hidden_bias"]),
        "degree": len(content.layers["output_bias"]) // 2,
        "seed": content.seed,
        "max_error": content.max_error,
    }
    write_file(path, "kepler", attributes, {name: content.layers[name] for name in LAYERS})


def write_file(path: Path, physics: str, attributes: dict[str, Any], arrays: dict[str, NDArray]) -> None:
    """Stores an emulator of that `physics` at `path`. An earlier file stays until the new one is whole."""
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs.update(format=FORMATS[physics], format_version=FORMAT_VERSION, **attributes)
        file.update(arrays)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(image.getvalue())
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_weights(path: Path) -> WeightsFile:
    """What `write_weights` stored at `path`."""
    return read_file(path, "kepler", _parse)


def physics_of(path: Path) -> str:
    """Which emulator the file at `path` holds: a key of FORMATS."""
    return read_file(path, None, lambda file: _physics(file.attrs))


def read_file(path: Path, physics: str | None, parse: Callable[[h5py.File], Content]) -> Content:
    """What `parse` makes of the file. `WeightsError` if it is missing, damaged, too new or of other `physics`."""
    if not os.path.isfile(path):
        raise WeightsError(f"{path}: there is no such weights file")
    try:
        image = io.BytesIO(path.read_bytes())
    except OSError as error:
        raise WeightsError(f"{path}: cannot read the weights file: {error.strerror}") from error
    try:
        with h5py.File(image, "r") as file:
            _check_format(file.attrs, physics)
            return parse(file)
    except WeightsError as error:
        raise WeightsError(f"{path}: {error}") from None
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise WeightsError(f"{path}: damaged, or not a weights file written by `rvemu train`") from error


def _physics(attrs: h5py.AttributeManager) -> str:
    found = [name for name, label in FORMATS.items() if attrs.get("format") == label]
    if not found:
        raise WeightsError("not a weights file written by `rvemu train`")
    return found[0]


def _check_format(attrs: h5py.AttributeManager, physics: str | None) -> None:
    if physics not in (None, found := _physics(attrs)):
        raise WeightsError(f"these weights are for --physics {found}, and those for --physics {physics} are needed")
    if (version := int(attrs["format_version"])) > FORMAT_VERSION:
        raise WeightsError(f"weights format {version} is newer than this rvemu reads ({FORMAT_VERSION}); upgrade rvemu")


def _parse(file: h5py.File) -> WeightsFile:
    attrs = file.attrs
    if not 0 < (max_eccentricity := float(attrs["max_eccentricity"])) < 1:
        raise WeightsError(f"its largest eccentricity, {max_eccentricity}, is not between 0 and 1")
    layers = {name: np.asarray(file[name], float) for name in LAYERS}
    width, outputs = int(attrs["width"]), 2 * int(attrs["degree"]) + 1
    shapes = [(1, width), (width,), (width, outputs), (outputs,)]
    if outputs < 5 or [layer.shape for layer in layers.values()] != shapes:
        raise WeightsError("the weights do not have the shapes of the network that the file describes")
    return WeightsFile(layers, max_eccentricity, int(attrs["seed"]), float(attrs["max_error"]))
