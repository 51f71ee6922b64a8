"""What a page draws, as compact text that assets/data.js reads back."""

import base64
import json
import zlib
from dataclasses import dataclass, is_dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

_MOST_LEVELS = 2.0**48  # JavaScript's integers are exact up to 2^53


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array that is stored in whole multiples of a `step`, and only once however often it is used.

    If it is `log`, the step is of its logarithm. What is not finite comes back as NaN.
    """

    values: np.ndarray
    step: float = 1.0
    log: bool = False

    @classmethod
    def of(cls, values: ArrayLike, levels: float = 2000, log: bool = False) -> Self:
        """With so many `levels` across the range of the `values`."""
        array = np.asarray(values, float)
        scaled = cls(array, log=log).scaled()
        known = scaled[np.isfinite(scaled)]
        return cls(array, float(np.ptp(known)) / levels if known.size else 0.0, log)

    def scaled(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log(self.values) if self.log else np.asarray(self.values, float)

    def encoded(self) -> dict[str, Any]:
        scaled = self.scaled()
        missing = ~np.isfinite(scaled)
        known = scaled[~missing]
        origin = float(known.min()) if known.size else 0.0
        step = max(self.step, (float(known.max(initial=origin)) - origin) / _MOST_LEVELS)
        counts = np.rint((np.where(missing, origin, scaled) - origin) / (step or 1)).astype(np.int64)
        rises = np.diff(counts, prepend=0)
        # Differences are shorter for times and for smooth curves.
        summed = bool(np.abs(rises).sum() < counts.sum() / 2)
        stored = {"counts": (rises if summed else counts).tolist(), "missing": np.flatnonzero(missing).tolist()}
        return {"origin": origin, "step": step, "log": self.log, "summed": summed, **stored}


def pack(content: Any) -> str:
    """JSON, deflated and in base 64. A dataclass becomes an object, with its class's name as `kind`."""
    places: dict[Numbers, int] = {}

    def plain(item: Any) -> Any:
        if isinstance(item, Numbers):
            if item in places:
                return {"kind": "Numbers", "place": places[item]}
            return {"kind": "Numbers", "place": places.setdefault(item, len(places)), **item.encoded()}
        if is_dataclass(item):
            return {"kind": type(item).__name__} | {
                key: value for key, value in vars(item).items() if value is not None
            }
        return item.tolist()

    text = json.dumps(content, default=plain, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode())).decode()
