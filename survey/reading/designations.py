"""The names of stars, in cells and in the names of files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from fit.errors import InputError

_CATALOGUES = r"HD|HIP|HR|GJ|Gl|TOI|TIC|KIC|KOI|EPIC|Kepler|K2(?=[-_ ])|WASP|HAT-P|star"
_NUMBERED = re.compile(rf"({_CATALOGUES})[-_ ]*0*(\d+)", re.IGNORECASE)
_STAR = re.compile(
    rf"(?:{_CATALOGUES}|BD|CD|TYC|LHS|2M(?:ASS)? ?J?)[-+_ ]*\d[-+\d. ]*[A-C]?|\d{{15,19}}", re.IGNORECASE
)
_SPECTROGRAPHS = (
    "APF|AAT|CARMENES|CHIRON|CORALIE|ELODIE|ESPRESSO|EXPRES|FEROS|FIES|HARPS|HARPN|HET|HIRES|HJS|HPF|KECK|KPF|LICK"
    "|MAROONX|MIKE|NEID|NIRPS|PFS|SOPHIE|SPIROU|TRES(?![-_ ]?[0-9])|UCLES|UVES"
)
# A star and a spectrograph, or a name with a number and any word: 51Peg_HARPS_pre, Mock12_1_NORTH.
_DATA_SET_FILES = (
    re.compile(rf"(.*?)(?:(?<=\d)_\d)?(?:^|[-_. ])((?:{_SPECTROGRAPHS})(?:[-_. \dN].*)?)", re.IGNORECASE),
    re.compile(r"((?=.*\d)[^_]*[a-z][^_]*?(?:_\d\d+)?)(?:_\d)?_([a-z]{3}[a-z\d-]*)", re.IGNORECASE),
)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+(?:09|[1-9]\d)")


def catalogue_number(name: str) -> tuple[str, str] | None:
    """The catalogue and the number with which `name` begins, if it does."""
    match = _NUMBERED.match(name)
    return (match[1].upper().replace("GL", "GJ"), match[2]) if match else None


def are_several_stars(labels: Collection[str]) -> bool:
    """Whether most of these distinct `labels` are designations, and not all of one star."""
    stars = [label for label in labels if _STAR.fullmatch(label)]
    return 2 * len(stars) > len(labels) and len({catalogue_number(star) or star for star in stars}) > 1


def names_a_spectrograph(text: str) -> bool:
    """Whether `text` mentions a well-known spectrograph."""
    return re.search(rf"\b(?:{_SPECTROGRAPHS})(?![a-z])", text, re.IGNORECASE) is not None


def files_of_one_star(stems: Iterable[str]) -> list[list[str]]:
    """The groups of file `stems` that differ only in what looks like an instrument's name."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for stem in stems:
        if match := next(filter(None, (pattern.fullmatch(stem) for pattern in _DATA_SET_FILES)), None):
            groups[match[1]][stem] = match[2]
    return [list(group) for group in groups.values() if len(set(group.values())) > 1]


def require_intact(names: Collection[str]) -> None:
    """Refuse star `names` that were damaged on the way, since several stars may now share one."""
    long_ids = [name for name in names if len(name) > 17 and name.isdecimal()]
    zeroed = long_ids if len(long_ids) > 1 and not any(name[15:].strip("0") for name in long_ids) else []
    if rounded := next(filter(_ROUNDED.fullmatch, names), None) or next(iter(zeroed), None):
        raise InputError(
            f"the id {rounded} has been rounded, as spreadsheets do, and stars that lost digits may now share one; "
            "export the table again with the ids as text"
        )
    if garbled := next((name for name in names if re.search(r"\\x[89a-f][\da-f]", name)), None):
        raise InputError(f"the name {garbled} is in an encoding other than UTF-8, such as Latin-1; save it as UTF-8")
