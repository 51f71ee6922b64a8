"""One star's draws in the netCDF layout that ArviZ and xarray read."""

import json
from pathlib import Path

import h5py
import numpy as np

from fit.errors import InputError
from fit.model.indicators import ActivityTerm
from fit.result import StarFit
from survey.store.files import writing_hdf5
from survey.store.manifest import Manifest

_STATISTICS = ("log_likelihood", "log_prior", "delta_lnl")
# That of all others is the planet.
_THIRD_AXIS = {"activity": "indicator"} | dict.fromkeys(("offset", "jitter", "secondary_jitter"), "instrument")
_THIRD_AXIS |= dict.fromkeys(("third_light", "light_ratio", "limb1_a", "limb1_b", "limb2_a", "limb2_b"), "passband")
_THIRD_AXIS |= {f"not_planet_{name}": "signal" for name in ("period", "k", "e", "omega", "tc")}


def export_draws(fit: StarFit, path: Path, manifest: Manifest) -> None:
    if not fit.draws or fit.observations is None:
        raise InputError(f"{fit.name} has no draws: {fit.summary.get('message')}")
    terms = [ActivityTerm(*term).label for term in fit.priors.get("activity_terms", ())]
    labels = {"instrument": fit.observations.instruments, "indicator": terms}
    if fit.observations.photometry:
        labels["passband"] = fit.observations.photometry.bands
    with writing_hdf5(path) as file:
        for key, values in fit.draws.items():
            if not values.size:
                continue
            group = file.require_group("sample_stats" if key in _STATISTICS else "posterior")
            # In sample_stats, ArviZ takes the name log_likelihood to mean one value for each observation.
            variable = group.create_dataset("total_log_likelihood" if key == "log_likelihood" else key, data=values)
            axes = ("chain", "draw", _THIRD_AXIS.get(key, "planet"))
            for number, (axis, size) in enumerate(zip(axes, values.shape, strict=False)):
                if axis not in group:
                    group[axis] = _coordinates(axis, size, labels)
                    group[axis].make_scale(axis)
                variable.dims[number].attach_scale(group[axis])
        file["posterior"].attrs.update(
            star=fit.name, rv_unit=fit.observations.unit, priors=json.dumps(fit.priors), manifest=manifest.to_json()
        )


def _coordinates(axis: str, size: int, labels: dict[str, list[str]]) -> np.ndarray:
    if axis in labels:
        return np.array(labels[axis], dtype=h5py.string_dtype())
    return np.arange(size) + (axis == "planet")  # planets count from 1, as in planets.csv
