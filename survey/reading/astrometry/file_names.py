"""Whether the files that lie loose in a survey, by their names, are one star's positions and velocities."""

import re
from collections import defaultdict
from collections.abc import Mapping

from survey.reading.designations import names_a_spectrograph
from survey.reading.origin import Origin

_OF_DATA = re.compile(
    r"(?i)(?<![a-z])(?:(?:epoch|rel(?:ative)?|abs(?:olute)?)?[-_ ]?(?:ast|astrom|astrometry)|relative|positions?|gaia"
    r"|imaging|images|epochs?|dr\d|(?:epoch|radial)?[-_ ]?(?:rvs?|vels?|velocit(?:y|ies)))(?![a-z])|[\W_]"
)


def are_of_their_folder(files: Mapping[str, Origin]) -> bool:
    """Whether `files`, by the star that each gives, are named only after their data. One may name a source of Gaia."""
    named = [origin for name, origin in files.items() if name != origin.stem or _star_in(name)]
    is_one_source = len(named) == 1 and named[0].is_gaia and (named[0].has_stars or bool(named[0].target))
    return len(files) > 1 and (is_one_source or (not named and any(own.positions for own in files.values())))


def namesakes_of_positions(files: Mapping[str, Origin]) -> list[list[Origin]]:
    """The groups of `files`, by the star that each gives, that have positions and differ only in naming the data."""
    if not any(origin.positions for origin in files.values()):
        return []
    groups = defaultdict(list)
    for name, origin in files.items():
        if name in (origin.stem, origin.target):
            groups[_star_in(name)].append(origin)
    return [group for group in groups.values() if len(group) > 1 and any(own.positions for own in group)]


def _star_in(stem: str) -> str:
    """What is left of a file's `stem` without the words that only say which data it holds."""
    return "".join(word for word in _OF_DATA.sub(" ", stem).split() if not names_a_spectrograph(word)).lower()
