"""Arrays as compressed HDF5 datasets that any HDF5 library reads: bytes shuffled, then deflated, with a checksum."""

import zlib
from functools import lru_cache
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t


def write_compressed(file: h5py.File, name: str, values: np.ndarray, random: bool) -> None:
    """The groups in `name` are made as needed. In `random` values, no time is spent looking for patterns."""
    if not (values.size and values.ndim):
        file[name] = values
        return
    dataset = h5d.create(file.id, name.encode(), *_description(values.shape, values.dtype))
    planes = np.ascontiguousarray(values).view(np.uint8).reshape(-1, values.itemsize).T.copy()
    if planes.any():  # a chunk that was never written reads as zeros
        dataset.write_direct_chunk((0,) * values.ndim, _deflated(planes, random))


@lru_cache(maxsize=64)
def _description(shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, ...]:
    """The type, the space and the properties of a dataset of one chunk. They take longer to make than it does."""
    creation, linking = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.LINK_CREATE)
    linking.set_create_intermediate_group(True)
    creation.set_obj_track_times(False)
    creation.set_chunk(shape)
    creation.set_shuffle()
    creation.set_deflate(1)
    return h5t.py_create(dtype, logical=True), h5s.create_simple(shape), creation, linking


def _deflated(planes: np.ndarray, random: bool) -> bytes:
    """Each plane, the same byte of every value, gets a Huffman code of its own. HDF5 would make them share one."""
    stream = zlib.compressobj(1, strategy=zlib.Z_RLE if random else zlib.Z_DEFAULT_STRATEGY)
    # Planes that are short or nearly constant do share one, which would cost more than it saved.
    varied = [np.count_nonzero(plane != plane[0]) > 128 for plane in planes]
    blocks = []
    for number, plane in enumerate(planes):
        blocks += [stream.compress(plane), stream.flush(zlib.Z_BLOCK) if any(varied[number : number + 2]) else b""]
    return b"".join([*blocks, stream.flush()])
