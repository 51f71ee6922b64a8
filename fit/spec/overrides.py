"""One star's table of settings, laid over those of its survey."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fit.spec.priors import Prior

_MERGED = {"priors": 1, "gp": 1, "instrument": 2}  # how many levels of each table are merged key by key


def overlaid(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The `shared` settings with a star's `own`, both with the keys of the TOML file.

    TOML has no null, so false takes a shared setting back, and leaves the default.
    """
    table = dict(shared)
    for key, value in own.items():
        if value is None or (value is False and key != "trend"):
            table.pop(key, None)
        elif key == "not_planet":
            table[key] = [*shared[key], *period_pairs(value)]
        else:
            table[key] = _merged(shared.get(key), value, _MERGED.get(key, 0))
    return table


def period_pairs(ranges: Any) -> list:
    """`ranges` as a list of them: one may stand alone."""
    if not isinstance(ranges, list | tuple):
        return [ranges]
    return [ranges] if ranges and not any(isinstance(each, list | tuple) for each in ranges) else list(ranges)


def plain(value: Any) -> Any:
    """`value`, with its priors and NumPy's numbers as JSON can hold them."""
    if isinstance(value, Prior):
        return value.spec()
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return value.to_dict() if hasattr(value, "RANGES") else value


def _merged(shared: Any, own: Any, levels: int) -> Any:
    if not levels or not isinstance(own, Mapping):
        return own
    table = dict(shared or {})
    for key, value in own.items():
        if value is None or value is False:
            table[key] = None if levels == 1 else {}
        else:
            table[key] = _merged(table.get(key), value, levels - 1)
    return table
