"""Arrays as compressed HDF5 datasets that any HDF5 library reads: bytes shuffled, then deflated, with zlib's checksum."""

import zlib

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t


def write_compressed(file: h5py.File, name: str, values: np.ndarray, random: bool) -> None:
    """The groups in `name` are made as needed. In `random` values, no time is spent looking for patterns."""
    if not (values.size and values.ndim):
        file[name] = values
        return
    planes = np.ascontiguousarray(values).view(np.uint8).reshape(-1, values.itemsize).T.copy()
    creation, linking = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.LINK_CREATE)
    linking.set_create_intermediate_group(True)
    creation.set_obj_track_times(False)
    creation.set_chunk(values.shape)
    creation.set_shuffle()
    creation.set_deflate(1)
    kind, space = h5t.py_create(values.dtype, logical=True), h5s.create_simple(values.shape)
    dataset = h5d.create(file.id, name.encode(), kind, space, creation, linking)
    if planes.any():  # a chunk that was never written reads as zeros
        dataset.write_direct_chunk((0,) * values.ndim, _deflated(planes, random))


def _deflated(planes: np.ndarray, random: bool) -> bytes:
    """Each plane, the same byte of every value, gets a Huffman code of its own. HDF5 would make them share one."""
    stream = zlib.compressobj(1, strategy=zlib.Z_RLE if random else zlib.Z_DEFAULT_STRATEGY)
    # A code costs more than it saves on a plane that is short or constant.
    varied = (planes != planes[:, :1]).sum(axis=1) > 128
    blocks = []
    for plane, own_code in zip(planes, varied | np.roll(varied, -1), strict=True):
        blocks += [stream.compress(plane), stream.flush(zlib.Z_BLOCK) if own_code else b""]
    return b"".join([*blocks, stream.flush()])
