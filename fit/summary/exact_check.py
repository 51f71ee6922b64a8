"""Whether the emulator changed a result."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import emulate
from emulate import EXACT, ForwardModel
from fit.result import StarFit
from fit.settings import Settings
from fit.summary.flags import Flag, add_flag

MIN_EFFICIENCY = 0.99
MAX_DELTA = 0.1
_weight_errors: dict[str, float] = {}


class LikelihoodCheck(NamedTuple):
    max_delta: float
    efficiency: float  # of importance sampling from the emulated posterior to the exact one

    @classmethod
    def of(cls, delta: np.ndarray) -> "LikelihoodCheck":
        """From each draw's `delta`: the log density that was sampled, less the exact one."""
        if not np.isfinite(delta).all():
            return cls(math.inf, 0.0)
        weights = np.exp(delta.min() - delta)
        return cls(float(np.abs(delta).max()), float(weights.mean() ** 2 / np.mean(weights**2)))

    @property
    def efficient(self) -> bool:
        """Whether no mean can have moved by more than a tenth of a standard deviation."""
        return self.efficiency >= MIN_EFFICIENCY

    @property
    def passed(self) -> bool:
        return self.efficient and self.max_delta <= MAX_DELTA

    def describe(self, cause: str) -> str:
        """The fault in words, put down to this `cause`."""
        return f"{cause} moved ln L by up to {self.max_delta:.2g} (efficiency {self.efficiency:.3f})"


def weights_fault(emulator: "emulate.Emulator") -> str | None:
    """A broken `emulator` that found no planet would pass the check on its draws, so the curve is checked too."""
    if emulator.fingerprint not in _weight_errors:
        _weight_errors[emulator.fingerprint] = emulate.quick_error(emulator)
    error = _weight_errors[emulator.fingerprint]
    return None if error <= emulate.TOLERANCE else f"the emulator's curve is off by {error:.1e} K"


def forward_model(
    settings: Settings, highest_e: float, emulator: "emulate.Emulator | None"
) -> tuple[ForwardModel, str | None]:
    """The one that `settings` ask for, up to this `highest_e`; and what is wrong with the `emulator`, if anything."""
    if settings.model == "exact":
        return EXACT, None
    emulator = emulator or emulate.load_emulator()
    fault = weights_fault(emulator)
    if fault and settings.model == "auto":
        return EXACT, fault
    return emulator if highest_e <= emulator.max_eccentricity else emulate.guarded(emulator), fault


def note_fault(fit: StarFit, fault: str | None, settings: Settings) -> StarFit:
    """`fit`, with any `fault` of the emulator noted; and flagged, if `settings` forbade the exact model."""
    if fault and settings.model == "emulator":
        add_flag(fit, Flag.EMULATOR_INACCURATE, fault)
    fit.summary["model_note"] = fault
    return fit


def checked_fit(fitted: Callable[[bool], StarFit], fault: str | None, settings: Settings) -> StarFit:
    """`fitted` as asked; or, where its draws fail the check and `settings` allow, told to be exact.

    `fault` is what is already known to be wrong with the emulator.
    """
    fit = fitted(False)
    if not (check := LikelihoodCheck.of(fit.draws["delta_lnl"].ravel())).passed:
        fault = check.describe("single precision" if fit.summary["model"] == EXACT.name else "the emulator")
        fit = fit if settings.model == "emulator" else fitted(True)
    return note_fault(fit, fault, settings)
