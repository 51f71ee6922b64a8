"""The arrays in a file of a light curve's weights. Reading them needs none of the network's code."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..storage import read_file

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.h5")


def read_layers(file: h5py.File) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each layer's kernel and bias: the trunk's, and then the head's."""
    names = [*(f"trunk{n}" for n in range(int(file.attrs["layers"]))), "head"]
    return [(file[f"{name}_kernel"][()], file[f"{name}_bias"][()]) for name in names]


def fingerprint_of(layers: Iterable[tuple[Any, Any]]) -> str:
    parts = (np.asarray(values, "<f4").tobytes() for layer in layers for values in layer)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


class ShippedWeights:
    """As much of the shipped emulator as a run needs to record it, whether or not any star has a light curve."""

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(read_file(SHIPPED_WEIGHTS, "eclipse", read_layers))

    def save(self, path: Path) -> None:
        path.write_bytes(SHIPPED_WEIGHTS.read_bytes())
