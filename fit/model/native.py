"""A model's parts as the native kernels take them. Those know the usual parts, and no subclass of them."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from fit import native
from fit.model.coordinates import Coordinates
from fit.model.layout import Transform
from fit.model.likelihood import Likelihood
from fit.model.noise.correlated import BLOCK, Correlated
from fit.model.noise.native import white_fields
from fit.model.offsets import STANDARDISED
from fit.model.orbit_transforms import FromPlane
from fit.model.signals import SIGNALS
from fit.model.signals.linear import Linear
from fit.model.velocities import Velocities
from fit.native.curve import native_curve


def native_posterior(likelihood: Likelihood, coordinates: Coordinates, single: bool) -> Any:
    """That of `likelihood` in these `coordinates`, if the kernels know all its parts; otherwise None.

    With `single`, the work at each epoch is in single precision.
    """
    library, term, transforms = native.instead_of_xla(), likelihood.velocities, coordinates.transforms
    plane, *others = transforms.each
    if likelihood.others or type(plane) is not FromPlane or any(type(other) is not Transform for other in others):
        return None
    rows, curve = coordinates.rows, native_curve(library, term.keplerians.forward)
    idle = np.asarray((rows.width == 0) & (rows.low == 0))[:, 0]
    if not (
        library
        and curve
        and (fields := velocity_fields(term, zip(transforms.names, transforms.sizes, strict=True), idle))
    ):
        return None
    of_coordinates = {
        "rows": np.hstack(rows[:5]).T,
        "row_terms": np.hstack(rows.terms).T,
        "planes": np.hstack(
            [*plane.plane, plane.polar, plane.free_e, plane.phases.by_conjunction, plane.phases.by_periastron]
        ).T,
        "e_terms": np.hstack(plane.e_terms).T,
    }
    return library.Posterior(curve, of_coordinates, fields, single)


def velocity_fields(term: Velocities, sizes: Iterable[tuple[str, int]], idle: np.ndarray) -> dict[str, Any] | None:
    """For `term`, whose parameters come as rows, in blocks with these names and `sizes`. The `idle` rows are zero.

    None if the kernels do not know all its parts.
    """
    linear = [signal for signal in term.signals[1:] if isinstance(signal, Linear)]
    if type(term) is not Velocities or type(term.keplerians) not in SIGNALS or len(linear) + 1 < len(term.signals):
        return None
    names, counts = zip(*sizes, strict=True)
    start, data = dict(zip(names, itertools.accumulate(counts, initial=0), strict=False)), term.data
    epochs, instruments = int(data.member.sum()), int(data.member.any(axis=0).sum())
    time, member = data.time[:epochs], data.member[:epochs, :instruments]
    if type(term.noise) is Correlated:
        fields = term.noise.native_fields(epochs, instruments, nightly=bool(idle[start[BLOCK] + 1]))
    else:
        fields = white_fields(term.noise, time, member)
    if fields is None:
        return None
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
