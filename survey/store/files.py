"""Files that appear whole or not at all."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

PARTIAL_PREFIX = ".rvemu-partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is safely on disk."""
    partial = path.with_name(PARTIAL_PREFIX + path.name)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # a full disk does not say which
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing_csv(path: Path) -> Iterator[Any]:
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        yield csv.writer(file)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def writing_hdf5(path: Path) -> Iterator[h5py.File]:
    """Built in memory. Given a path, HDF5 would lock it, which many cluster file systems refuse."""
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        yield file
    write_whole(path, image.getvalue())


@contextmanager
def reading_hdf5(path: Path) -> Iterator[h5py.File]:
    """Given a stream, HDF5 takes no lock."""
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        yield file
