"""What tells one model of a star from another."""

from typing import NamedTuple


class ModelKey(NamedTuple):
    planets: int
    trend: bool
