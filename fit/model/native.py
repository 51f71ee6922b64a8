"""A model's parts as the native kernels take them. Those know the usual parts, and no subclass of them."""

import itertools
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from fit import native
from fit.model.coordinates import Coordinates
from fit.model.layout import Transform
from fit.model.likelihood import Likelihood
from fit.model.noise.correlated import BLOCK, Correlated
from fit.model.noise.native import WHITE_NOISES, white_fields
from fit.model.offsets import STANDARDISED
from fit.model.orbit_transforms import FromPlane
from fit.model.signals.keplerian import Keplerians
from fit.model.signals.linear import Linear
from fit.model.velocities import Velocities
from fit.native.curve import native_curve


def native_library(likelihood: Likelihood) -> ModuleType | None:
    """The kernels, if they are to be used and know every part of `likelihood`."""
    library, term = native.instead_of_xla(), likelihood.velocities
    white = term.noise.white if type(term.noise) is Correlated else term.noise
    usual = type(term) is Velocities and type(term.keplerians) is Keplerians and type(white) in WHITE_NOISES
    known = usual and likelihood.plain and not likelihood.others and native_curve(library, term.keplerians.forward)
    return library if known else None


def native_posterior(likelihood: Likelihood, coordinates: Coordinates, single: bool) -> Any:
    """That of `likelihood` in these `coordinates`, if the kernels know all its parts; otherwise None.

    With `single`, the work at each epoch is in single precision.
    """
    term, rows, transforms = likelihood.velocities, coordinates.rows, coordinates.transforms
    (plane, *others), library = transforms.each, native_library(likelihood)
    if not library or type(plane) is not FromPlane or any(type(other) is not Transform for other in others):
        return None
    idle = np.asarray((rows.width == 0) & (rows.low == 0))[:, 0]
    fields = velocity_fields(term, zip(transforms.names, transforms.sizes, strict=True), idle)
    of_coordinates = {
        "rows": np.hstack(rows[:5]).T,
        "row_terms": np.hstack(rows.terms).T,
        "planes": np.hstack(
            [*plane.plane, plane.polar, plane.free_e, plane.phases.by_conjunction, plane.phases.by_periastron]
        ).T,
        "e_terms": np.hstack(plane.e_terms).T,
    }
    return library.Posterior(native_curve(library, term.keplerians.forward), of_coordinates, fields, single)


def velocity_fields(term: Velocities, sizes: Iterable[tuple[str, int]], idle: np.ndarray) -> dict[str, Any]:
    """For `term`, whose parameters come as rows, in blocks with these names and `sizes`. The `idle` rows are zero."""
    linear = [signal for signal in term.signals if isinstance(signal, Linear)]
    names, counts = zip(*sizes, strict=True)
    start, data = dict(zip(names, itertools.accumulate(counts, initial=0), strict=False)), term.data
    epochs, instruments = int(data.member.sum()), int(data.member.any(axis=0).sum())
    time, member = data.time[:epochs], data.member[:epochs, :instruments]
    if type(term.noise) is Correlated:
        fields = term.noise.native_fields(epochs, instruments, nightly=bool(idle[start[BLOCK] + 1]))
    else:
        fields = white_fields(term.noise, time, member)
    bases = [np.asarray(signal.basis(data))[:epochs] for signal in linear]
    rows = np.concatenate(
        [start[signal.name] + np.arange(basis.shape[1]) for signal, basis in zip(linear, bases, strict=True)]
    )
    errors = data.mean_errors
    return fields | {
        "velocity": data.velocity[:epochs],
        "variance": data.variance[:epochs],
        "averaging": data.averaging.sum(axis=0)[:epochs],
        "offsets": np.hstack([errors.stated, errors.share, *errors.prior])[:instruments].T,
        "regressors": np.hstack(bases).T[~idle[rows]],
        "linear_rows": rows[~idle[rows]],
        "offset_row": start[STANDARDISED],
        "jitter_row": start["jitter"],
        "noise_row": start.get(BLOCK, 0),
    }
