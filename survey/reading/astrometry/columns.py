"""The usual names of the columns of positions. Patterns match whole names, once `bare`."""

import re
from collections.abc import Sequence
from functools import lru_cache

from survey.reading.names import ERR, candidates, simplified

SCAN = ("position", "error", "scan_angle", "parallax_factor")
OFFSETS = ("ra", "dec", "ra_error", "dec_error")
POLAR = ("separation", "angle", "separation_error", "angle_error")
CORRELATIONS: dict[tuple[str, ...], str] = {OFFSETS: "radec_correlation", POLAR: "seppa_correlation"}

UNIT_SUFFIX = re.compile(r"[_ ](mas|[uµμ]as|arcsec|asec|deg|rad|yr|ns)\s*$", re.IGNORECASE)

_DELTA = "(?:d|δ|∆|delta|rel|offset)"  # Δ is δ in lower case
_RA, _DEC = "(?:ra|alpha)(?:cos(?:dec?|δ|delta)|star)?", "(?:dec?|δ|delta)"
_ALONG_SCAN = "centroidposal|w|astobs|alpos(?:ition)?|pos(?:ition)?(?:al)?|al|alongscan(?:pos(?:ition)?)?|abscissa"
_VALUES = {
    "position": _ALONG_SCAN,
    "scan_angle": "scanposangle|scanangle|psi|ψ",
    "parallax_factor": "(?:parallax|plx|par)fac(?:tor)?(?:al|alongscan)?|pf",
    "ra": f"{_DELTA}{_RA}|{_RA}(?:off|offset)",
    "dec": f"{_DELTA}{_DEC}|{_DEC}(?:off|offset)",
    "separation": "sep|separation|rho|ρ",
    "angle": "pa|posang(?:le)?|positionangle|theta|θ",
}
_CORRELATION = "(?:cor|corr|correl|correlation)"
_FURTHER = {
    "radec_correlation": f"radec{_CORRELATION}|{_CORRELATION}(?:radec)?",
    "seppa_correlation": f"seppa{_CORRELATION}|{_CORRELATION}(?:seppa)?",
    "companion": "(?:planet|companion)(?:id|name|no|number)?|comp|component",
    "used": "usedbyagisal",
    "outlier": "outlier(?:flag)?|isoutlier",
    "barycentric": "obstimebarycorr",
}
_TIMES = "obstimetcb|tcb|tast|(?:decimal|dec|julian|j)year|epochyear"
_ANY = re.compile("|".join([_VALUES["scan_angle"], _VALUES["separation"], _VALUES["ra"], _RA]))


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """The `name` without case, punctuation or unit."""
    return simplified(UNIT_SUFFIX.sub("", name))


def named(pattern: str, names: Sequence[str]) -> list[int]:
    """Positions of the `names` that fit `pattern`."""
    fits = re.compile(pattern).fullmatch
    return [n for n, name in enumerate(names) if fits(bare(name))]


def times_in(names: Sequence[str]) -> list[int]:
    """Positions of the `names` that may be the time, the most telling first."""
    years = named("year|yr", names) if not named("month", names) else []
    return [*named(_TIMES, names), *candidates("time", [*map(bare, names)]), *years]


def find_roles(names: Sequence[str]) -> dict[str, list[int]]:
    """The columns among `names` that suit each role. Empty unless there are a time and the makings of a position."""
    if not any(_ANY.fullmatch(bare(name)) for name in names) or not (times := times_in(names)):
        return {}
    found = {role: named(pattern, names) for role, pattern in _VALUES.items()}
    if found["position"] and found["scan_angle"]:
        own = _errors(_ALONG_SCAN, names) or named("centroidposerroral|asterr", names) or named(ERR, names)
        roles = {role: own if role == "error" else found[role] for role in SCAN}
    else:
        roles = _offsets(names, found)
        if found["separation"] and found["angle"]:
            roles |= {role: found[role] for role in POLAR[:2]}
            roles |= {f"{role}_error": _errors(_VALUES[role], names) for role in POLAR[:2]}
    if not roles:
        return {}
    roles |= {"time": times} | {role: named(pattern, names) for role, pattern in _FURTHER.items()}
    return {role: columns for role, columns in roles.items() if columns}


def _offsets(names: Sequence[str], found: dict[str, list[int]]) -> dict[str, list[int]]:
    """Plain ra and dec count only with their errors. Beside them, dra and ddec may be those errors."""
    plain = {"ra": _RA, "dec": _DEC}
    marked = {role: found[role] for role in plain}
    unmarked = {role: named(pattern, names) for role, pattern in plain.items()}
    for columns in (marked, unmarked):
        errors = {
            f"{role}_error": [n for n in _errors(f"{_VALUES[role]}|{plain[role]}", names) if n not in own]
            for role, own in columns.items()
        }
        if all(columns.values()) and all(errors.values()):
            return columns | errors
    if all(unmarked.values()) and re.search("mas|arcsec", names[unmarked["ra"][0]]):
        return unmarked
    return marked if all(marked.values()) else {}


def _errors(pattern: str, names: Sequence[str]) -> list[int]:
    return named(f"(?:s|{ERR})(?:{pattern})|(?:{pattern}){ERR}", names) or named(f"d(?:{pattern})", names)


def may_be_coordinates(name: str) -> bool:
    """Whether `name`, of an offset to the east, is also that of a right ascension."""
    return bool(named(_RA, [name]))
