"""White noise as the native kernels take it."""

from typing import Any

import numpy as np

from fit.model.noise.base import Noise
from fit.model.noise.gaussian import Gaussian
from fit.model.noise.robust import Robust
from fit.runtime.arrays import Array

WHITE_NOISES = Gaussian, Robust  # and no subclass, which may have another density


def white_fields(white: Noise, time: Array, member: Array) -> dict[str, Any]:
    """For the first epochs of `white`, which are at `time` and have the instruments in `member`."""
    fields = {"states": 0, "time": time, "instrument": np.argmax(member, axis=1), "instruments": member.shape[1]}
    if isinstance(white, Robust):
        return fields | {"outlier_share": white.share[: len(time)], "outlier_width": white.width}
    return fields
