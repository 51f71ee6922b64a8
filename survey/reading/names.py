"""The usual names of the columns. Patterns match whole names, once `simplified`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from fit.spec.time_systems import WRITTEN_ZERO
from survey.reading.units import is_velocity

RV = "(?:rvs?|vrad|radvel|(?:radial)?velocit(?:y|ies)|vels?|mnvel|vhelio|vheliobary|vbary|hrv|rvel|rvc|rvcorr?|avc)"
ERR = "(?:e|err|errs|error|errors|sig|sigma|unc|uncert|uncertainty|std)"

# For each role, patterns from the most telling to the least. A match hides the matches of later patterns.
_PATTERNS = {
    "star": (
        "apogeeid",
        "sdssid",
        "(?:star|object|obj|target|host|system)(?:name|id)?|source(?:name|id)|(?:gaia|tic|kic|epic|sobject)id"
        "|gaia(?:e?dr\\d)?sourceid|gaiae?dr\\d(?:id)?",
        "name|id|identifier|designation|hd|hip|tic|kic|epic|toi|koi",
        "(?:cps|cls|karmn|carmenes|simbad|2mass|tmass|apogee|gaia|hd|hip|hr|gj|gl|tyc|wds|koi|toi)(?:name|id|number)?"
        "|catalogid|mainid",
    ),
    "time": (
        "(?:time|t|obs)?bjd(?:tdb|utc|tt)?",
        "(?:time|t|obs)?hjd(?:tdb|utc|tt)?",
        "(?:time|t|obs)?(?:jd|jdb|rjd|rjdb|fcjd|btjd|bkjd|juliandate|julianday)(?:tdb|utc|tt|mid|obs)?",
        "(?:time|t|obs)?(?:mjd|bmjd|hmjd|mbjd)(?:tdb|utc|tt|mid|obs)?",
        "times?|t|obstime|rvobstime|tobs|timedays?|days?",
        "(?!(?:e|sig|sigma)[bhm]?jd|.*err).*(?:jd|julian).*",
        "epoch|date|dateobs|obsdate|datetime|timestamp",
    ),
    "rv": (RV, "v|vr|vlos"),
    "err": (
        f"(?:s|{ERR})(?:{RV}|v|vr|vlos)|(?:{RV}|v|vr|vlos){ERR}",
        "err|errs|errors?|sig|1?sigma|unc|uncertainty|uncertainties",
        "vrelerr|evrel",
    ),
    "instrument": (
        "(?:instrument|instr|inst|ins|spectrograph|spectrometer|telescope|tel)(?:name|id)?",
        "observatory|facility|dataset|setup",
    ),
}
# These count only if the cells bear them out: `Obs` may number the observations.
MAYBE_INSTRUMENT = "(?:obs|observ|observat|set|dset|spec|spectro|site|ccd|dewar|detector)(?:code|id|name)?|i?code|rrv"
COMPONENT = "(?:binary|stellar|star)?(?:component|comp|cmp|cpt)(?:id|name|no|number)?"
SECTION = "section"  # the column that is made of the headings between rows
# What the description of a column says, where its name says nothing.
DESCRIPTIONS = {
    "star": r"ucd=meta\.id;meta\.main|\b(?:star|stellar|target|object|host|system)(?:'s)? (?:name|id|desig|number)"
    r"|\b(?:name|identifier|identification|designation) of (?:the )?(?:host )?(?:star|target|object)",
    "time": r"\bjulian (?:date|day)|\b[bhmr]?jd\b",
    "rv": r"^(?:\[.*?\]\W*)?(?:\w+ ){0,2}radial velocity",
    "instrument": r"^(?:\S+\s+){0,5}\W*(?:instrument|spectrograph|spectrometer|telescope|observatory|data ?set)"
    r"|ucd=meta\.id;instr",
}
INDICATORS = {
    "s_index": "(?:spectro)?(?:s(?:hk|mwo?)?(?:index|ind|idx|val|value)?|caiihk|cahk|icaii)",
    "log_rhk": "(?:spectro)?(?:log|log10|lg)?r(?:p|prime)?hk(?:p|prime|index)?",
    "halpha": "(?:spectro|i)?h(?:alpha|alp|a)(?:index|ind|idx|06|16)?|hindex",
    "fwhm": "(?:ccf|drs)?fwhm(?:ccf|drs)?",
    "bisector": "(?:ccf|drs)?(?:bis|biss|bispan|bisspan|bisector|bisectorspan|bs|bvs|vspan)(?:ccf|drs)?",
}
# Quality flags: one that is true for a good row, one that is set for a bad row, and APOGEE's bit mask.
PASSED, REJECTED, STARFLAG = "drsqc", "rejected(?:byvariability)?", "starflag"
PHOTOMETRY = "(?:pdc|sap|pdcsap|rel|relative|norm|normali[sz]ed|raw|detrended)?flux|(?:d|delta|diff)?mag(?:nitude)?s?"
TRANSIT_TIMES = "tc|t0|tmid|ttvs?|midtimes?|(?:mid)?transit(?:times?|number|epoch)|midtransit"
# Whole numbers or words that divide the rows, but not into stars or data sets.
NEVER_GROUPS = (
    "t?exp.*|.*time|n(?:exp|obs|spec|um|o)?|sn(?:r.*|\\d*)|counts?|recno|.*night|.*date.*|year|month|day|season"
    "|.*jd|.*file.*|.*target\\d"
)
# These seldom do, and count only if the velocities say so. In a CDS table, n_RV is a note on the velocity.
SELDOM_GROUPS = ".*flags?|nrv"
# Velocities under a longer name, such as RV_drs or rv1, but nothing that is derived from them.
_DERIVED = "res|.*(?:rvres|vradres|resid|model|fit|drift|mean|avg|med|sys|rms)"
_VELOCITY_LIKE = f"(?!{_DERIVED})(?:d?rv.*|vrad.*|.*rv|radialvelocity.*|v[12ab])"
_CORRECTED = "avc|.*nzp|rv(?:c|corr?|corrected)"

_BRACKETS = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_UNIT_SUFFIX = re.compile(r"[_ ]((?:k|c)?m[_ ]?(?:/s|ps|s|s-1|per_s))$", re.IGNORECASE)
_GREEK = str.maketrans({"σ": "sigma", "α": "alpha"})


@lru_cache(maxsize=4096)
def simplified(name: str) -> str:
    """The `name` without case, punctuation, unit or time zero point."""
    bare = _UNIT_SUFFIX.sub("", WRITTEN_ZERO.sub("", _BRACKETS.sub(_kept_if_a_name, name)).strip())
    return re.sub(r"[\W_]", "", bare.lower().translate(_GREEK))


def _kept_if_a_name(brackets: re.Match[str]) -> str:
    return brackets[1] if "hk" in brackets[1].lower() else ""  # as in log(R'HK)


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """Positions of the `names` that fit `pattern`."""
    return [*_first_matching((pattern,), tuple(names))]


def candidates(role: str, names: Sequence[str]) -> list[int]:
    """Positions of the columns whose `names` suit `role` best."""
    return [*_first_matching(_PATTERNS[role], tuple(names))]


@lru_cache(maxsize=4096)  # a survey's files mostly share one header
def _first_matching(patterns: tuple[str, ...], names: tuple[str, ...]) -> tuple[int, ...]:
    bare = [*map(simplified, names)]
    for pattern in map(re.compile, patterns):
        if found := tuple(position for position, name in enumerate(bare) if pattern.fullmatch(name)):
            return found
    return ()


def known_roles(names: Sequence[str], given: Mapping[str, str], roles: Iterable[str] = _PATTERNS) -> list[str]:
    """The `roles` that have a column among `names`, by the user's word (`given`) or by a usual name."""
    folded = {name.casefold() for name in names if name}
    return [role for role in roles if given.get(role, "").casefold() in folded or candidates(role, names)]


def errors_of(pattern: str, names: Sequence[str]) -> list[int]:
    """Positions of the `names` that mean the error of a column whose name fits `pattern`."""
    return matching(f"(?:s|d|{ERR})(?:{pattern})|(?:{pattern}){ERR}", names)


def velocity_errors(position: int, names: Sequence[str]) -> list[int]:
    """Positions of the `names` that mean the error of the velocity at `position`: e_RV_drs or rv_err_drs for RV_drs."""
    name = simplified(names[position])
    kind, variant = re.findall("(rv|vrad|radialvelocity|)(.*)", name)[0]
    return matching(f"(?:s|{ERR}){name}|{name}{ERR}|{kind}{ERR}{variant}", names) if name else []


def reductions(names: Sequence[str]) -> dict[int, int]:
    """The position of each velocity among `names` that has an error of its own, and that error's. Corrected first."""
    alike = {*matching(_VELOCITY_LIKE, names), *candidates("rv", names)}
    order = sorted(alike, key=lambda n: (not is_corrected(names[n]), simplified(names[n]) != "avc", n))
    return {n: errors[0] for n in order if (errors := velocity_errors(n, names))}


def is_corrected(name: str) -> bool:
    """Whether a velocity of this `name` has been corrected for drifts or nightly zero points."""
    return bool(matching(_CORRECTED, [name]))


def is_velocity_like(name: str) -> bool:
    """Whether `name` is that of a velocity, or of one of several."""
    return bool(matching(_VELOCITY_LIKE, [name]) or candidates("rv", [name]))


def indicator_kind(name: str) -> str | None:
    """Which activity indicator `name` stands for, if any."""
    return next((kind for kind, pattern in INDICATORS.items() if matching(pattern, [name])), None)


def unit_in(name: str) -> str | None:
    """The velocity unit in a `name` such as "RV (km/s)" or "rv_kms"."""
    suffix = [text.replace("per_", "/").replace("_", "") for text in _UNIT_SUFFIX.findall(name)]
    return next(filter(is_velocity, [*_BRACKETS.findall(name), *suffix]), None)


def time_unit_in(name: str) -> str | None:
    """The unit other than days in a `name` such as "t (h)"."""
    units = (text.strip().lower() for text in _BRACKETS.findall(name))
    return next((unit for unit in units if re.fullmatch("s|h|(?:sec|second|min|minute|hr|hour|yr|year)s?", unit)), None)
