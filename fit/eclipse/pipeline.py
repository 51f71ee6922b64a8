"""A star with a light curve, start to finish: estimate → optimise → sample → verify."""

import logging
from dataclasses import replace

import numpy as np

from emulate.eclipse import ROCHE
from fit.eclipse.atlas import Charted
from fit.eclipse.charting import chart, rechart
from fit.eclipse.checking import checked
from fit.eclipse.ephemeris import Sighting
from fit.eclipse.quantities import monitored, quantities
from fit.eclipse.request import Request
from fit.eclipse.rivals import Rival, choose
from fit.eclipse.search.sighting import find_eclipses
from fit.eclipse.solving import Solution
from fit.eclipse.summary import summarise
from fit.eclipse.vetting import COMPETING, limits_pressed
from fit.model.star_priors import STELLAR_RANGE
from fit.result import StarFit
from fit.sample import get_sampler
from fit.sample.base import Problem, Samples
from fit.summary.flags import Finding, Flag

_CLEAR_RANGE = 10.0  # errors: velocities that vary by less are not those of a binary that eclipses
_DEEPEST_TRANSIT = 0.04
_ACCEPTANCE = 0.92
_FIRST_EFFORT = 0.5  # chains that need more show where the charts are wrong, and new charts are cheaper
_BEYOND = 0.002  # a best fit that is so far outside the domain is not worth sampling

logger = logging.getLogger(__name__)


def fit_eclipses(name: str, request: Request, rng: np.random.Generator, weigh_all: bool = False) -> StarFit | Finding:
    """The binary of the star of this `name`, as `request` asks, or why there is none. `rng` makes every choice.

    With `weigh_all`, the draws are corrected by the exact model whether or not the check asks for it.
    """
    logger.info("searching for eclipses")
    sighting, known = find_eclipses(request.photometry, *request.period_range()), request.known_period()
    if known and sighting.ephemerides and not sighting.ephemerides[0].recurs:  # so its period is arbitrary
        sighting = find_eclipses(request.photometry, known, known)
    if finding := _not_a_detached_binary(request, sighting):
        return finding
    request.require_supported()
    solution, rivals = choose([Solution.of(request, ephemeris) for ephemeris in sighting.ephemerides])
    solution = solution.converged().refined(ROCHE)
    if beyond := [words for words, margin in solution.best.margins.items() if margin[0] < -_BEYOND]:
        return _outside(solution, rivals, beyond)

    charted, settings = chart(solution, rng), request.settings
    if (samples := _sample(solution, charted, _FIRST_EFFORT, rng)).doubt:
        logger.info("charting again, since %s", samples.doubt)
        charted = rechart(solution, charted, samples.points.reshape(-1, samples.points.shape[2]), rng)
        samples = _sample(solution, charted, 1.0, rng)
    chains, length = samples.points.shape[:2]
    steps = np.linspace(0, length - 1, min(max(settings.draws // chains, 1), length)).astype(int)
    x, _, labels = charted.locate(samples.points[:, steps].reshape(chains * len(steps), -1))
    if pressed := limits_pressed(solution.posterior.optics.stars(x)[1]):
        return _outside(solution, rivals, pressed)
    exact = checked(solution, x, chains, weigh_all or (None if settings.model != "emulator" else False), rng)
    return summarise(name, solution, samples, x, charted.sheets[labels.astype(int)], exact, rivals)


def _sample(solution: Solution, charted: Charted, effort: float, rng: np.random.Generator) -> Samples:
    def monitor(points: np.ndarray) -> np.ndarray:
        return monitored(quantities(solution, charted.locate(points)[0]))

    settings = solution.request.settings
    problem = Problem(charted.target(), charted.modes, charted.log_density, monitor, settings.draws)
    return get_sampler(settings.sampler)(replace(problem, effort=effort, acceptance=_ACCEPTANCE), rng)


def _not_a_detached_binary(request: Request, sighting: Sighting) -> Finding | None:
    if not sighting.ephemerides:
        flags = {"no eclipse": Flag.NO_ECLIPSE, "no period": Flag.NO_PERIOD, "contact": Flag.OUTSIDE_DOMAIN}
        return Finding(flags[sighting.verdict], sighting.reason)
    data, ephemeris = request.observations, sighting.ephemerides[0]
    if not len(data) or data.double_lined:
        return None
    spread = max(float(np.ptp(data.rv[data.instrument_index == j])) for j in range(len(data.instruments)))
    stellar = spread > STELLAR_RANGE if data.unit == "m/s" else ephemeris.primary.depth > _DEEPEST_TRANSIT
    if stellar or (data.unit != "m/s" and ephemeris.secondary and spread > _CLEAR_RANGE * np.median(data.error)):
        return None
    dips = f"the light dips by {ephemeris.primary.depth:.2%} every {ephemeris.period:.7g} d"
    return Finding(
        Flag.NO_ECLIPSE, f"{dips}, but the velocities are not a binary's: a transit, or another star's eclipse"
    )


def _outside(solution: Solution, rivals: list[Rival], limits: list[str]) -> Finding:
    periods = [float(solution.best.period[0]), *(rival.period for rival in rivals if rival.weight >= COMPETING)]
    found = f"there are eclipses of period {' or '.join(f'{period:.7g}' for period in periods)} d"
    return Finding(Flag.OUTSIDE_DOMAIN, f"{found}, but the model needs {' and '.join(limits)}")
