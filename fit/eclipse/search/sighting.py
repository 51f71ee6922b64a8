"""The search's verdict on a light curve."""

import numpy as np

from fit.eclipse.ephemeris import Sighting
from fit.eclipse.search.contrast import clarity, clearest, is_belied, is_traced
from fit.eclipse.search.curve import Curve, prepare
from fit.eclipse.search.rivals import MARGIN, PROMISING, Contest, same_orbit
from fit.eclipse.search.sketch import Sketch
from fit.eclipse.search.variation import NARROW, contact_period, is_ripple, strongest_line, without_pulsations
from fit.spec.photometry import Photometry

LEAST_CONTRAST = 7.0
LEAST_GAIN = 20.0  # in log likelihood, over the same harmonics and baseline with no dips
KNOWN = 1.1  # bounds on the period within this ratio state it
DEEP = 0.15  # a companion that takes this much light is seldom too faint to show an eclipse of its own
MOST_EPHEMERIDES = 3


def find_eclipses(photometry: Photometry, shortest: float = 0.2, longest: float = np.inf) -> Sighting:
    """The eclipses in a star's `photometry`, with a period from `shortest` to `longest` days.

    Bounds within a tenth of each other state the period, and then one eclipse is enough.
    """
    photometry.require_fittable()
    curve = prepare(photometry)
    line = strongest_line(curve)
    if (period := contact_period(curve, line)) and shortest / KNOWN < period < longest * KNOWN:
        reason = f"the light varies without pause, as that of a contact binary of period {period:.7g} d does"
        return Sighting("contact", reason, period=period)
    contest = Contest(curve, (shortest, longest))
    plain = _credible(contest, curve)
    if plain:  # or the misfit of a wrong period would be taken for pulsations, and removed
        contest.challenge()
        plain = _credible(contest, curve)
    if calmed := without_pulsations(curve, plain):
        again = Contest(calmed, (shortest, longest))
        contest = again if not plain or clearest(again.best) > LEAST_CONTRAST else contest
    if clearest(contest.best) > PROMISING:
        contest.challenge()
    if not (best := _credible(contest, curve)):
        reason = "no dip stands out from the light curve's noise and variation"
        stated = f" at a period from {shortest:.8g} to {longest:.8g} days" if np.isfinite(longest) else ""
        return Sighting("no eclipse", reason + stated, period=line)
    return _with_rivals(contest, best, known=longest <= KNOWN * shortest)


def _credible(contest: Contest, curve: Curve) -> Sketch | None:
    """The best sketch if it shows eclipses; or else its twins, for the half of a close pair can pass for a wave."""
    best = contest.best
    if _eclipsed(best, curve, strict=False):
        return best
    twins = contest.twins(best) if best.dips[0].duration > NARROW * best.period else None
    return twins if twins and _eclipsed(twins, curve, strict=True) else None


def _eclipsed(sketch: Sketch, curve: Curve, strict: bool) -> bool:
    if clearest(sketch) < LEAST_CONTRAST or is_ripple(sketch, strict):
        return False
    if sketch.score - sketch.without_dips().polish(3).score < LEAST_GAIN:
        return False
    if sketch.curve is not curve and sketch.ephemeris.primary.duration > NARROW * sketch.period:
        # What was taken out as pulsations may be the rest of the same wave.
        return not is_ripple(Sketch(curve, sketch.period, sketch.dips, sketch.bounds, sketch.noise).polish(3), strict)
    return True


def _recurs(sketch: Sketch) -> bool:
    return any(dip.seen > 1 and clarity(sketch, n) > PROMISING for n, dip in enumerate(sketch.dips))


def _with_rivals(contest: Contest, best: Sketch, known: bool) -> Sighting:
    leaders = [s for s in (contest.leaders() if best is contest.best else [best]) if known or _recurs(s)]
    if not leaders:
        return Sighting("no period", "no eclipse is seen twice, so the period is unknown")
    leaders = [sketch for sketch in leaders if known or not is_belied(sketch)]
    if not leaders:
        return Sighting("no period", "no period was found at which the eclipses all recur")
    first = leaders[0]
    if not known and not is_traced(first):
        return Sighting("no period", "only parts of a few eclipses are seen, which do not fix the period")
    if twins := contest.twins(first):
        ahead = first.dips[0].depth > DEEP or twins.score > first.score
        others = [sketch for sketch in leaders[1:] if not same_orbit(sketch, twins)]
        leaders = ([twins, first] if ahead else [first, twins]) + others
    if not known and any(sketch.score > first.score - MARGIN / 2 for sketch in leaders[MOST_EPHEMERIDES:]):
        periods = ", ".join(f"{sketch.period:.6g}" for sketch in leaders)
        return Sighting("no period", f"too many periods fit the eclipses, among them {periods} days")
    return Sighting("eclipses", "", tuple(sketch.ephemeris for sketch in leaders[:MOST_EPHEMERIDES]))
