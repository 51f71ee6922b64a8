"""What the files of TESS, Kepler and K2 take for granted."""

import re
from typing import NamedTuple

from fit.spec.time_systems import BKJD, BTJD
from survey.reading.names import matching
from survey.reading.table import RawTable


class Mission(NamedTuple):
    passband: str
    time_zero: float
    bad_bits: int  # of its quality flag


# The flags of a cadence that is useless for any star. Those for outliers and cosmic rays are left off: the pipelines
# set them by a light curve's own shape, and so on the steep sides of eclipses.
# Attitude tweak, safe mode, coarse point, Earth point, Argabrightening, desaturation, manual exclude, bad calibration.
TESS = Mission("TESS", BTJD, 1 | 2 | 4 | 8 | 16 | 32 | 128 | 16384)
# The first four again, desaturation, manual exclude, detector anomaly, no data, thruster firing.
KEPLER = Mission("Kepler", BKJD, 1 | 2 | 4 | 8 | 32 | 256 | 16384 | 65536 | 1048576)
MISSIONS = {mission.passband: mission for mission in (TESS, KEPLER)}

_SECTORS = {"SECTOR": "TESS sector", "QUARTER": "Kepler quarter", "CAMPAIGN": "K2 campaign"}
# How MAST begins the names of files, and of the folders in which it delivers them.
_MAST_NAMES = {
    "TIC": r"tess\d{13}-s\d{4}-(\d{16})-|hlsp_[^_]+_tess_[^_]+_(?:s\d{4}-|tic)?(\d{8,16})[-_]",
    "KIC": r"kplr(\d{9})[-_]",
    "EPIC": r"ktwo(\d{9})[-_]|hlsp_[^_]+_k2_[^_]+_(\d{9})-",
}
_CURVE_FILE = re.compile(r".*[-_][ls]?lc\.fits(?:\.gz)?")


def mission_of(table: RawTable) -> Mission | None:
    """By the keywords of `table`, or by the pipeline's columns, which lightkurve keeps when it writes text."""
    said = {str(table.keywords.get(key)).strip().lower() for key in ("TELESCOP", "MISSION")}
    if "tess" in said:
        return TESS
    if said & {"kepler", "k2"}:
        return KEPLER
    if not all(matching(name, table.names) for name in ("cadenceno", "sapflux")):
        return None
    return KEPLER if matching("sapquality", table.names) else TESS if matching("quality", table.names) else None


def sector_of(table: RawTable) -> str:
    """The sector, quarter or campaign in the keywords of `table`, or nothing."""
    numbers = ((label, str(table.keywords.get(key)).strip()) for key, label in _SECTORS.items())
    return next((f"{label} {number}" for label, number in numbers if number.isdecimal()), "")


def target_of(table: RawTable) -> str:
    """The catalogue number in the keywords of `table`, or nothing."""
    if match := re.fullmatch(r"(TIC|KIC|EPIC) *(\d+)", str(table.keywords.get("OBJECT")).strip()):
        return f"{match[1]} {int(match[2])}"
    number = str(table.keywords.get("TICID")).strip()
    return f"TIC {int(number)}" if number.isdecimal() else ""


def target_in(name: str) -> str:
    """The catalogue number in the `name` that MAST gave to a file or folder, or nothing."""
    matches = ((catalogue, re.match(pattern, name)) for catalogue, pattern in _MAST_NAMES.items())
    return next((f"{catalogue} {int(match[match.lastindex or 1])}" for catalogue, match in matches if match), "")


def is_mast_curve(name: str) -> bool:
    """Whether `name` is one that MAST gives to a light curve, and to nothing else."""
    return bool(_CURVE_FILE.fullmatch(name) and target_in(name))
