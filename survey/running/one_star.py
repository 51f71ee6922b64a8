"""Reading one star under settings that may be a whole survey's."""

import logging
from dataclasses import replace
from typing import Any

from fit import InputError, Settings
from survey.reading import ReadOptions, Star, read_star
from survey.running.inputs import StarsInMemory, check_names

logger = logging.getLogger(__name__)


def read_one(source: Any, settings: Settings, reading: ReadOptions, name: str | None) -> tuple[Star, Settings]:
    """The star of `source`, and `settings` without the other stars' tables."""
    star = read_star(source, replace(reading, activity=settings.activity), name)
    if (activity := settings.for_star(star.name).activity) != settings.activity:
        star = read_star(source, replace(reading, activity=activity), name)
    if settings.star and star.name not in settings.star:
        if alike := [other for other in settings.star if _letters(other) == _letters(star.name)]:
            raise InputError(f"the settings have a table for {alike[0]!r}, but the star's name is {star.name!r}")
        logger.warning(
            "the settings have tables for other stars, such as %r, and none for %r", min(settings.star), star.name
        )
    settings = replace(settings, star={key: own for key, own in settings.star.items() if key == star.name})
    check_names(StarsInMemory([star]), settings, {})
    return star, settings


def _letters(name: str) -> str:
    """Signs are kept, since they tell BD+20 from BD-20."""
    return "".join(letter for letter in name.casefold() if letter not in " _")
