"""What a star with a light curve gets: its binary if that can be solved, and otherwise its velocities' orbits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from emulate.eclipse import ROCHE, EclipseEmulator, load_emulator
from fit.eclipse.pipeline import fit_eclipses
from fit.eclipse.request import Request
from fit.eclipse.summary import unsolved_cells
from fit.result import StarFit
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations
from fit.summary.flags import Flag, add_flag

_SECURE = 0.95


def fit_light_curve(
    name: str,
    observations: Observations,
    settings: Settings,
    facts: StarFacts,
    emulator: EclipseEmulator | None,
    rng: np.random.Generator,
    weigh_exactly: bool,
    of_velocities: Callable[[], StarFit],
) -> StarFit:
    """`fit_star`, for observations with photometry.

    Args:
        name: The star's.
        observations: Its light curve, and any velocities.
        settings: What is asked.
        facts: What is known of it.
        emulator: By default, the shipped one.
        rng: For every random choice.
        weigh_exactly: Whether to sample on the emulator, and let the exact model weigh the draws in any case.
        of_velocities: Fits the velocities alone.
    """
    request = Request.of(
        observations,
        settings,
        facts,
        ROCHE if settings.model == "exact" and not weigh_exactly else emulator or load_emulator(),
    )
    if isinstance(outcome := fit_eclipses(name, request, rng, weigh_exactly), StarFit):
        return outcome
    fit = of_velocities() if len(observations) else StarFit(name, unsolved_cells(request), observations=observations)
    if outcome.flag is Flag.NO_PERIOD and (period := _spectroscopic_period(fit)):
        # It only tells the search where to look: the velocities are in the joint fit, and must not count twice.
        outcome = fit_eclipses(name, replace(request, search_range=period), rng, weigh_exactly)
    if isinstance(outcome, StarFit):
        return outcome
    assert fit.observations is not None
    fit.observations = fit.observations.with_photometry(observations.photometry)
    fit.summary["n_fluxes"] = len(request.photometry)
    add_flag(fit, outcome.flag, outcome.reason)
    return fit


def _spectroscopic_period(fit: StarFit) -> tuple[float, float] | None:
    """The range of that of the largest orbit of `fit`, if it is secure."""
    row: dict = max(fit.tables.get("planets", []), key=lambda row: float(row["k"] or 0), default={})
    if not row or row["mode_weight"] < _SECURE:
        return None
    width = row["period_hi"] - row["period_lo"]
    return row["period"] - width, row["period"] + width
