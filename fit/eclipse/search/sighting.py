"""The search's verdict on a light curve."""

import numpy as np

from fit.eclipse.ephemeris import Sighting
from fit.eclipse.search.contrast import clearest
from fit.eclipse.search.curve import prepare
from fit.eclipse.search.rivals import PROMISING, Contest
from fit.eclipse.search.sketch import Sketch
from fit.eclipse.search.variation import contact_period, strongest_line, without_pulsations
from fit.spec.photometry import Photometry

LEAST_CONTRAST = 7.0
LEAST_GAIN = 20.0  # in log likelihood, over the same harmonics and baseline with no dips
KNOWN = 1.1  # bounds on the period within this ratio state it
DEEP = 0.15  # a companion that takes this much light is seldom too faint to show an eclipse of its own
MOST_EPHEMERIDES = 3


def _eclipsed(sketch: Sketch) -> bool:
    if clearest(sketch) < LEAST_CONTRAST:
        return False
    return sketch.score - sketch.varied(sketch.period, []).polish(4).score > LEAST_GAIN


def find_eclipses(photometry: Photometry, shortest: float = 0.2, longest: float = np.inf) -> Sighting:
    """The eclipses in a star's `photometry`, with a period from `shortest` to `longest` days."""
    curve = prepare(photometry)
    contest = Contest(curve, (shortest, longest))
    plain = _eclipsed(contest.best)
    line = strongest_line(curve)
    if period := contact_period(curve, line, contest.best):
        return Sighting("contact", "the light varies without pause, as that of a contact binary does", period=period)
    if calmed := without_pulsations(curve, contest.best if plain else None):
        contest = Contest(calmed, (shortest, longest))
    if clearest(contest.best) > PROMISING:
        contest.challenge()
    best = contest.best
    if not _eclipsed(best):
        return Sighting("no eclipse", "no dip stands out from the light curve's noise and variation", period=line)
    if longest > KNOWN * shortest and max(dip.seen for dip in best.dips) < 2:
        return Sighting("no period", "no eclipse is seen twice, so the period is unknown")
    leaders = [s for s in contest.leaders() if s is best or max(dip.seen for dip in s.dips) > 1]
    if len(best.dips) == 1 and 2 * best.period <= longest:
        twins = contest.twins(best)
        leaders = [s for s in leaders if not contest._is(s, twins.period)]
        leaders.insert(int(best.dips[0].depth < DEEP), twins)
    return Sighting("eclipses", "", tuple(sketch.ephemeris for sketch in leaders[:MOST_EPHEMERIDES]))
