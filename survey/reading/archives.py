"""What the tables of the big archives take for granted."""

from collections.abc import Sequence
from dataclasses import dataclass

from fit.spec.time_systems import GAIA, MJD
from survey.reading.names import matching


@dataclass(frozen=True)
class Archive:
    name: str = ""
    signature: tuple[str, ...] = ()  # patterns of names, which must all be there
    unit: str | None = None  # by custom, which is advice and no statement
    time_zero: float | None = None
    flag: str | None = None  # the pattern of a column that is 0 for a good row
    upgrade: float | None = None  # the Julian date from which its spectrograph has a new zero point
    numbers_bodies: bool = False  # its star column has 0 for the star and 1, 2... for the companions


_ARCHIVES = (
    Archive("APOGEE", ("vhelio|vheliobary|vrad", "vrelerr|evrel"), "km/s"),
    Archive("Gaia", ("rvobstime",), "km/s", time_zero=GAIA),
    # HARPS got new fibres in May 2015.
    Archive("RVBank", ("d?rv(?:mlc|drs)nzp",), "m/s", flag="frv|flag", upgrade=2_457_170.0),
    Archive("CARMENES", ("avc", "eavc"), "m/s", flag="frv|flag"),
    Archive("orbitize!", ("epoch", "object", "sep|raoff"), "km/s", time_zero=MJD, numbers_bodies=True),
)


def archive_of(names: Sequence[str]) -> Archive:
    """The archive whose tables have columns of these `names`, or one that takes nothing for granted."""
    known = (archive for archive in _ARCHIVES if all(matching(pattern, names) for pattern in archive.signature))
    return next(known, Archive())
