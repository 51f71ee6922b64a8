"""What to call an orbit. A companion that is too heavy for a planet is not called one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fit.summary import masses

HEAVIEST_PLANET = 13.0  # Jupiters: deuterium burns above it
PLANET, COMPANION, BINARY = "planet", "companion", "binary"
IMAGED = "imaged"  # a companion whose mass is not known
ECLIPSING = "eclipsing"  # has no row in planets.csv
_IN_WORDS = {
    ECLIPSING: ("eclipsing binary", "eclipsing binaries"),
    BINARY: ("double-lined binary", "double-lined binaries"),
    PLANET: ("planet", "planets"),
    IMAGED: ("imaged companion", "imaged companions"),
    COMPANION: ("companion too heavy for a planet", "companions too heavy for planets"),
}


def orbit_kinds(tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[str]:
    """Of each row of planets in one star's `tables`. Unless they are given, the star is a Sun and the unit m/s."""
    rows, binaries = tables.get("planets", []), tables.get("binaries", [])
    least = sum(binary.get(name) or 0 for binary in binaries for name in ("m1_sin3i", "m2_sin3i"))
    kinds = [_kind(row, max(least, 1.0)) for row in rows]
    return [BINARY, *kinds[1:]] if binaries and rows else kinds


def found_kinds(tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[str]:
    """Of all that was found in one star's `tables`."""
    eclipsing = any(binary.get("r_sum") is not None for binary in tables.get("binaries", []))
    return [ECLIPSING] if eclipsing else orbit_kinds(tables)


def _kind(row: Mapping[str, Any], central_mass: float) -> str:
    if (mass := row.get("mass_mjup") or row.get("msini_mjup")) is not None:
        return COMPANION if mass > HEAVIEST_PLANET else PLANET
    function = row.get("astrometric_mass_function_msun")
    if function is None and row.get("k") is not None:
        function = masses.mass_function(row["period"], row["k"], row["e"])
    if function is None:  # an orbit that Gaia sees in a star too far for a parallax is no planet's
        return IMAGED if row.get("total_mass_msun") else COMPANION if row.get("a0_mas") else PLANET
    most = HEAVIEST_PLANET * masses.GM_JUPITER / masses.GM_SUN
    return COMPANION if function > most**3 / (central_mass + most) ** 2 else PLANET


def orbit_name(kinds: Sequence[str], number: int) -> str:
    """Of the orbit with this `number`, counted from 1, among a star's `kinds`."""
    return {BINARY: "the binary", IMAGED: "the companion"}.get(kinds[number - 1], f"{kinds[number - 1]} {number}")


def orbit_heading(kinds: Sequence[str], number: int) -> str:
    """`orbit_name` for the same `kinds` and `number`, to stand alone."""
    return orbit_name(kinds, number).removeprefix("the ").capitalize()


def kinds_in_words(kinds: Iterable[str], sought: str = PLANET) -> str:
    """How many there are of each among `kinds`; or that there are none of the kind `sought`."""
    counts = Counter(kinds)
    words = [f"{counts[kind]:,} {names[counts[kind] != 1]}" for kind, names in _IN_WORDS.items() if counts[kind]]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or f"0 {_IN_WORDS[sought][1]}"


def renamed(text: str, kinds: Sequence[str]) -> str:
    """`text`, which calls every orbit a planet, with the names that go with their `kinds`."""

    def pair(match: re.Match) -> str:
        names = [orbit_name(kinds, int(number)) for number in match.groups()]
        return match[0] if all(name.startswith(PLANET) for name in names) else " and ".join(names)

    if kinds and PLANET not in kinds:
        text = text.replace("a further planet", "a further companion")
    text = re.sub(r"\bplanet (\d+)", lambda match: orbit_name(kinds, int(match[1])), text)
    return re.sub(r"\bplanets (\d+) and (\d+)", pair, text)
