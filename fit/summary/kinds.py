"""What to call an orbit. A companion that is too heavy for a planet is not called one."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fit.summary import masses

HEAVIEST_PLANET = 13.0  # Jupiters: deuterium burns above it
PLANET, COMPANION, BINARY = "planet", "companion", "binary"


def orbit_kinds(tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[str]:
    """Of each row of planets in one star's `tables`. Unless they are given, the star is a Sun and the unit m/s."""
    kinds = []
    for row in tables.get("planets", []):
        if tables.get("binaries") and not kinds:
            kinds.append(BINARY)
            continue
        mass = row.get("msini_mjup")
        if mass is None:
            function = masses.mass_function(row["period"], row["k"], row["e"])
            mass = masses.minimum_mass(function, np.ones(())) * masses.GM_SUN / masses.GM_JUPITER
        kinds.append(COMPANION if mass > HEAVIEST_PLANET else PLANET)
    return kinds


def orbit_name(kinds: Sequence[str], number: int) -> str:
    """Of the orbit with this `number`, counted from 1, among a star's `kinds`."""
    return "the binary" if kinds[number - 1] == BINARY else f"{kinds[number - 1]} {number}"


def renamed(text: str, kinds: Sequence[str]) -> str:
    """`text`, which calls every orbit a planet, with the names that go with their `kinds`."""

    def pair(match: re.Match) -> str:
        names = [orbit_name(kinds, int(number)) for number in match.groups()]
        return match[0] if all(name.startswith(PLANET) for name in names) else " and ".join(names)

    text = re.sub(r"\bplanet (\d+)", lambda match: orbit_name(kinds, int(match[1])), text)
    return re.sub(r"\bplanets (\d+) and (\d+)", pair, text)
