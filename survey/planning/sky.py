"""When a star is up and the Sun is down. Nothing is downloaded: taking UT1 for UTC moves a star by under 15″."""

import difflib
import math
import numbers
import re
from dataclasses import dataclass

import erfa
import numpy as np

from fit import InputError
from survey.reading.positions import Position

# Latitude and east longitude, in degrees.
SITES = {
    "apache-point": (32.78, -105.82),
    "calar-alto": (37.22, -2.55),
    "haute-provence": (43.93, 5.71),
    "kitt-peak": (31.96, -111.60),
    "la-palma": (28.76, -17.88),
    "la-silla": (-29.26, -70.73),
    "las-campanas": (-29.01, -70.69),
    "lick": (37.34, -121.64),
    "mauna-kea": (19.83, -155.47),
    "mcdonald": (30.67, -104.02),
    "mount-hopkins": (31.68, -110.88),
    "paranal": (-24.63, -70.40),
    "siding-spring": (-31.27, 149.06),
    "sutherland": (-32.38, 20.81),
}
_ALSO_KNOWN = {"keck": "mauna-kea", "ohp": "haute-provence", "roque-de-los-muchachos": "la-palma"}
_ANGLE = r"([-+]?\d+(?:\.\d*)?)\s*°?\s*"
_PLACE = re.compile(rf"{_ANGLE}([NS]?)\s*[, ]\s*{_ANGLE}([EW]?)", re.IGNORECASE)
_YEARS = (2_415_022.0, 2_488_068.0)  # 1900 to 2100, for which the Earth's orbit is tabulated
AIRMASS, TWILIGHT = 2.0, 12.0


@dataclass(frozen=True)
class Site:
    """An observatory, and the limits that it keeps to. `Site.of("la-silla")` gives one by name.

    Args:
        latitude: In degrees north.
        longitude: In degrees east.
        airmass: The largest that is allowed, as the secant of the zenith angle.
        twilight: How many degrees below the horizon the Sun must be.
    """

    latitude: float
    longitude: float
    airmass: float = AIRMASS
    twilight: float = TWILIGHT

    def __post_init__(self) -> None:
        limits = {"latitude": (-90, 90), "longitude": (-180, 360), "airmass": (1, 40), "twilight": (0, 30)}
        for name, (low, high) in limits.items():
            if not (isinstance(value := getattr(self, name), numbers.Real) and low <= float(value) <= high):
                raise InputError(f"{name} must be from {low} to {high}, not {value!r}")
        if self.longitude > 180:  # the date line decides which evening a night is named after
            object.__setattr__(self, "longitude", self.longitude - 360)

    @classmethod
    def of(cls, text: str, airmass: float = AIRMASS, twilight: float = TWILIGHT) -> "Site":
        """From `text`: a name, or "-29.26, -70.73", or "29.26S 70.73W"; with the limits `airmass` and `twilight`."""
        if match := _PLACE.fullmatch(text.strip().replace("−", "-")):
            if any(side and angle[0] == "-" for angle, side in (match.group(1, 2), match.group(3, 4))):
                raise InputError(f"the site {text!r} has both a sign and a side; give one of them")
            north, east = (float(match[n]) * (-1 if match[n + 1].upper() in ("S", "W") else 1) for n in (1, 3))
            return cls(north, east, airmass, twilight)
        known = {name.replace("-", ""): _ALSO_KNOWN.get(name, name) for name in (*SITES, *_ALSO_KNOWN)}
        if (name := re.sub(r"[\W_]", "", text.lower())) not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {known[close[0]]!r}?" if close else f"the names are {', '.join(SITES)}"
            raise InputError(
                f"the site {text!r} is neither a latitude and a longitude nor a name that is known; {hint}"
            )
        return cls(*SITES[known[name]], airmass, twilight)


class Sky:
    """Over this `site`, at these Julian `dates` in UTC."""

    def __init__(self, site: Site, dates: np.ndarray) -> None:
        if not _YEARS[0] < dates.min() <= dates.max() < _YEARS[1]:
            raise InputError("the sky is known only from 1900 to 2100")
        self._site = site
        # The Earth's axis and its place in its orbit change slowly, so they are worked out once a day.
        days = np.arange(math.floor(dates.min()), math.ceil(dates.max()) + 1.0)
        zenith = erfa.s2c(erfa.era00(dates, 0.0) + math.radians(site.longitude), math.radians(site.latitude))
        self._zenith = np.einsum("tij,ti->tj", erfa.c2i00b(days, 0.0)[(dates - days[0]).astype(int)], zenith)
        earth = erfa.epv00(days, 0.0)[0]["p"]
        sun = -np.column_stack([np.interp(dates, days, axis) for axis in earth.T])
        self.sun_altitude = self._altitude(sun / np.linalg.norm(sun, axis=1, keepdims=True))

    def altitude(self, position: Position) -> np.ndarray:
        """In degrees, of a star at this `position`, without refraction."""
        try:
            ra, dec = map(float, position)
        except (TypeError, ValueError):
            ra = dec = math.nan
        if not (0 <= ra <= 360 and -90 <= dec <= 90):
            raise InputError(f"a position is a right ascension and a declination in degrees, not {position!r}")
        return self._altitude(erfa.s2c(math.radians(ra), math.radians(dec)))

    def airmass(self, position: Position) -> np.ndarray:
        """Of a star at this `position`, or NaN where the site's limits forbid observing it."""
        sine = np.sin(np.radians(self.altitude(position)))
        allowed = (sine >= 1 / self._site.airmass) & (self.sun_altitude <= -self._site.twilight)
        return 1 / np.where(allowed, sine, np.nan)

    def _altitude(self, direction: np.ndarray) -> np.ndarray:
        return np.degrees(np.arcsin(np.clip((self._zenith * direction).sum(axis=1), -1, 1)))
