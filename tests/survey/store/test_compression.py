import io

import h5py
import numpy as np
import pytest

from survey.store.compression import write_compressed


def stored(values, random=True):
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        write_compressed(file, "a/b", values, random)
    return image


@pytest.mark.parametrize("random", [True, False])
@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "i4", "i1", "u2", bool])
def test_hdf5_reads_back_every_bit(dtype, random):
    rng = np.random.default_rng(0)
    for shape in [(), (0, 3), (1,), (4, 300, 2), (70_000,)]:
        noise = np.asarray(np.abs(rng.normal(0, 20, shape)))
        for values in (noise, noise.T, np.round(noise / 30), 0 * noise, -0.0 * noise):
            values = np.asarray(values, dtype)
            with h5py.File(stored(values, random)) as file:
                back = np.asarray(file["a/b"][()], file["a/b"].dtype)
            assert (back.shape, back.dtype, back.tobytes()) == (values.shape, values.dtype, values.tobytes())


def test_a_changed_byte_is_noticed():
    image = stored(np.random.default_rng(0).normal(size=500))
    with h5py.File(image) as file:
        start = file["a/b"].id.get_chunk_info(0).byte_offset
    image.getbuffer()[start + 1000] ^= 1
    with h5py.File(image) as file, pytest.raises(OSError):
        file["a/b"][()]
