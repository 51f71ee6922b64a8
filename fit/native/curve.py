"""A forward model as the native kernels take it."""

from functools import lru_cache
from types import ModuleType
from typing import Any

from emulate import ForwardModel
from emulate.emulator import Emulator
from emulate.exact import POLYNOMIALS, ExactSolver
from emulate.guard import Guarded


def native_curve(library: ModuleType | None, forward: ForwardModel) -> Any:
    """The `Curve` of `library` for `forward`; None without a library, or for a model that it does not know."""
    forward = forward.inner if type(forward) is Guarded else forward  # the native curve is always guarded
    return _curve(library, forward) if library and type(forward) in (Emulator, ExactSolver) else None


@lru_cache(maxsize=8)
def _curve(library: ModuleType, forward: ForwardModel) -> Any:
    if not isinstance(forward, Emulator):
        return library.Curve(POLYNOMIALS)
    if len(forward.weights.output_bias) > library.MOST_COEFFICIENTS:
        return None
    return library.Curve(POLYNOMIALS | forward.weights._asdict() | {"max_eccentricity": forward.max_eccentricity})
