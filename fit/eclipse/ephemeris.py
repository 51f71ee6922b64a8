"""What the search knows of a binary before any physics: when it is eclipsed, for how long and how deeply."""

from typing import Literal, NamedTuple

import numpy as np


class Dip(NamedTuple):
    time: float  # of the middle of one eclipse, near the middle of the data
    duration: float  # days from first contact to last, without the exposure's blur
    depth: float  # as a share of the light outside
    flat: float  # the share of the duration that is total; zero for a pointed one
    seen: int  # in how many cycles the data show it

    def profile(self, time: np.ndarray, period: float) -> np.ndarray:
        """The share of the light that is lost at each `time`, if the dip recurs with this `period`."""
        away = np.abs((time - self.time + period / 2) % period - period / 2) / (self.duration / 2)
        covered = np.clip((1 - away) / max(1 - self.flat, 1e-3), 0, 1)
        return self.depth * covered**2 * (3 - 2 * covered)


class Ephemeris(NamedTuple):
    period: float
    primary: Dip  # the deeper
    secondary: Dip | None  # None if none is seen

    @property
    def dips(self) -> list[Dip]:
        return [dip for dip in (self.primary, self.secondary) if dip]

    @property
    def recurs(self) -> bool:
        """Whether an eclipse is seen twice, without which the light curve has no period."""
        return max(dip.seen for dip in self.dips) > 1

    def counted_from(self, origin: float) -> "Ephemeris":
        """With its times less `origin`."""
        first, *second = (dip._replace(time=dip.time - origin) for dip in self.dips)
        return Ephemeris(self.period, first, next(iter(second), None))

    def flux(self, time: np.ndarray) -> np.ndarray:
        """A sketch of the light curve at each `time`, which is 1 between the eclipses."""
        return 1 - sum((dip.profile(time, self.period) for dip in self.dips), np.zeros(np.shape(time)))


class Sighting(NamedTuple):
    """The search's answer. Only "eclipses" has `ephemerides`: those that fit about as well, best first."""

    verdict: Literal["eclipses", "no eclipse", "no period", "contact"]
    reason: str  # for the user, where there are no ephemerides
    ephemerides: tuple[Ephemeris, ...] = ()
    period: float | None = None  # of a contact binary, or of other variation that was found in place of eclipses
