"""White noise as the native kernels take it."""

from typing import Any

import numpy as np

from fit.model.noise.base import Noise
from fit.model.noise.gaussian import Gaussian
from fit.model.noise.robust import Robust
from fit.runtime.arrays import Array


def white_fields(white: Noise, time: Array, member: Array) -> dict[str, Any] | None:
    """For the first epochs of `white`, which are at `time` and have the instruments in `member`.

    None for a kind of noise that the kernels do not know, such as a subclass.
    """
    fields = {"states": 0, "time": time, "instrument": np.argmax(member, axis=1), "instruments": member.shape[1]}
    if type(white) is Robust:
        return fields | {"outlier_share": white.share[: len(time)], "outlier_width": white.width}
    return fields if type(white) is Gaussian else None
