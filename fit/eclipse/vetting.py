"""Reasons to doubt an eclipsing binary's solution."""

from collections.abc import Iterator, Sequence

import numpy as np

from fit.eclipse.coordinates import Stars
from fit.eclipse.quantities import Values
from fit.eclipse.rivals import Rival
from fit.eclipse.solving import Solution
from fit.summary.flags import Finding, Flag

_NEAR, _PRESSING = 0.01, 0.08  # a binary presses on a limit if this share of its draws is so near it
COMPETING = 0.05
_FEWEST_ECLIPSES = 3
_MARKED, _CHANGING, _WAVY = 0.02, 0.05, 0.03  # see `Patterns` and `Flicker`
_MOST_CLIPPED = 0.1
_MOST_EXCHANGED = 0.35
_LOOSE = 0.1  # a jitter of this share of K


def limits_pressed(stars: Stars) -> list[str]:
    """Those of the model's domain on which the lanes of `stars` press."""
    return [words for words, margin in stars.margins.items() if np.mean(margin < _NEAR) > _PRESSING]


def doubts(solution: Solution, values: Values, rivals: Sequence[Rival], exchanged: int) -> Iterator[Finding]:
    """Of `solution`, given its draws' `values`, its period's `rivals`, and the number of spectra `exchanged`."""
    request, ephemeris = solution.request, solution.ephemeris
    for rival in rivals:
        if rival.weight >= COMPETING:
            yield Finding(Flag.COMPETING_PERIOD, f"a period of {rival.period:.7g} d fits too ({rival.weight:.0%})")
    moving, seen = len(request.observations) > 0, sum(dip.seen for dip in ephemeris.dips)
    if seen < _FEWEST_ECLIPSES and not request.known_period() and not moving:
        yield Finding(Flag.COMPETING_PERIOD, f"only {seen} eclipses are seen, and other periods fit them")
    if ephemeris.secondary is None:
        yield Finding(
            Flag.ONE_ECLIPSE,
            "no second eclipse is seen" + ", so e cos ω is taken to be 0" * request.is_aligned(ephemeris, moving),
        )
    if (second := 1 - np.mean(values["mode"] == 0)) >= COMPETING:
        ratios = (f"{np.median(values['r_ratio'][values['mode'] == mode]):.3f}" for mode in np.unique(values["mode"]))
        reason = f"solutions with radius ratios of {' and '.join(ratios)} fit, the first with {1 - second:.0%}"
        yield Finding(Flag.COMPETING_SOLUTION, reason)
    yield from _of_the_light(solution)
    if moving:
        yield from _of_the_velocities(solution, values, exchanged)


def _of_the_light(solution: Solution) -> Iterator[Finding]:
    for band in solution.bands:
        findings = (
            (band.patterns.marks, _MARKED, "the eclipses differ from the model by {:.1%} of their depth"),
            (band.comparison.noise.eclipse, _CHANGING, "the eclipses differ from each other by {:.1%} of their depth"),
            (band.patterns.waves, _WAVY, "the light between the eclipses differs from the model by {:.1%}"),
        )
        yield from (Finding(Flag.POOR_LIGHT_CURVE, text.format(size)) for size, most, text in findings if size > most)
        eclipsed = band.points.hidden > 0
        if (
            clipped := max(1 - band.used.mean(), np.sum(eclipsed & ~band.used) / max(eclipsed.sum(), 20))
        ) > _MOST_CLIPPED:
            yield Finding(Flag.MANY_OUTLIERS, f"{clipped:.0%} of the light curve, or of its eclipses, was clipped")


def _of_the_velocities(solution: Solution, values: Values, exchanged: int) -> Iterator[Finding]:
    data = solution.request.observations
    busiest = np.bincount(data.instrument_index).argmax()
    jitter, error = np.median(values["jitter"][:, busiest]), np.median(data.error[data.instrument_index == busiest])
    if jitter > max(_LOOSE * np.median(values["k1"]), 3 * error):
        reason = f"the velocities scatter by {jitter / error:.0f} times their errors about the orbit of the eclipses"
        yield Finding(Flag.EXCESS_SCATTER, reason)
    if exchanged > _MOST_EXCHANGED * data.epochs:
        yield Finding(Flag.STARS_CONFUSED, f"{exchanged} of {data.epochs} spectra have the two stars exchanged")
