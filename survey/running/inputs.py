"""From the stars as read to jobs, and the mistakes that show only beside the stars."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from fit import InputError, Observations, Settings, StarFacts
from fit.model.ephemerides import on_own_time_system
from fit.result import Cells
from survey.reading import Star
from survey.reading.spelling import require_matches
from survey.reading.surveys import LIGHT_CURVE_EPOCHS
from survey.running.jobs import POSITIONS_EPOCHS, FitJob


class Stars(Protocol):
    """What the runner needs of a `survey.reading.Survey`."""

    @property
    def names(self) -> Sequence[str]: ...

    def get(self, name: str) -> Star: ...

    def rough_epochs(self, name: str) -> int: ...


class StarsInMemory:
    def __init__(self, stars: Iterable[Star]) -> None:
        self._stars = {star.name: star for star in stars}
        self.names = list(self._stars)

    @classmethod
    def of(cls, observations: Mapping[str, Observations]) -> "StarsInMemory":
        for name, data in observations.items():
            if not isinstance(name, str) or not isinstance(data, Observations):
                raise InputError(f"expected star names as text and fit.Observations, not {name!r}: {type(data)}")
        return cls(Star(name, data) for name, data in observations.items())

    def get(self, name: str) -> Star:
        return self._stars[name]

    def rough_epochs(self, name: str) -> int:
        data = self._stars[name].observations
        if not data:
            return 0
        return len(data) + LIGHT_CURVE_EPOCHS * bool(data.photometry) + POSITIONS_EPOCHS * bool(data.astrometry)


class StarsReadAsAsked:
    """A survey in which some stars' `settings` name activity columns of their own. `read` reads it with any columns.

    The other stars are read as if none did, or their data would seem to have changed.
    """

    def __init__(self, usual: Stars, settings: Settings, read: Callable[[tuple[str, ...]], Stars]) -> None:
        self.names, self.rough_epochs, self._usual = usual.names, usual.rough_epochs, usual
        asked = {name: settings.for_star(name).activity for name in settings.star}
        surveys = {columns: read(columns) for columns in set(asked.values()) - {settings.activity}}
        self._own = {name: surveys[columns] for name, columns in asked.items() if columns in surveys}

    def get(self, name: str) -> Star:
        return self._own.get(name, self._usual).get(name)


def largest_first(stars: Stars, names: Iterable[str]) -> list[str]:
    """So that a run does not end with one long fit and idle cores, and a batch's stars are alike."""
    return sorted(names, key=stars.rough_epochs, reverse=True)


def fit_job(star: Star, facts: StarFacts, settings: Settings | None = None) -> FitJob:
    """Of `settings`, only what is the star's own goes into the job and its digest."""
    data = star.observations or star.kept
    cells: Cells = {
        "time_system": data.time_system if data else None,
        "n_dropped": sum(star.dropped.values()),
        "dropped": "; ".join(f"{reason}: {count}" for reason, count in star.dropped.items()),
        "input_notes": "; ".join(star.notes),
    }
    if own := settings.own(star.name) if settings else {}:
        cells["own_settings"] = "; ".join(f"{key} = {_as_text(value)}" for key, value in own.items())
    light = data.photometry if data else None
    if light is None:  # temperatures serve only a light curve, and must not make other stars' results look stale
        facts = replace(facts, teff1=None, teff1_error=0.0, teff2=None, teff2_error=0.0)
    positions = data.astrometry if data else None
    if positions is None:  # likewise
        facts = replace(facts, parallax=None, parallax_error=0.0, total_mass=None, total_mass_error=0.0)
    facts, about_ephemerides = on_own_time_system(facts, data) if data else (facts, [])
    doubts = (*star.warnings, *about_ephemerides)
    digest = hashlib.sha256(json.dumps([facts.to_dict(), star.problem, doubts, cells]).encode())
    if data is not None:
        digest.update(json.dumps([data.unit, data.instrument.tolist(), list(data.activity)]).encode())
        for column in (data.time, data.rv, data.error, *data.activity.values(), *data.activity_error.values()):
            digest.update(column.tobytes())
        if data.double_lined:
            digest.update(data.component.tobytes())
    if light is not None:
        digest.update(json.dumps([light.sectors, light.passbands, light.exposures]).encode())
        for values in (light.time, light.flux, light.error, light.sector_index):
            digest.update(b"" if values is None else values.tobytes())
    if positions is not None:
        digest.update(positions.kind.encode() + b"".join(column.tobytes() for column in positions.columns().values()))
    return FitJob(star.name, data, facts, digest.hexdigest()[:32], star.problem, doubts, cells, own)


def _as_text(value: object) -> str:
    return "default" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)


def check_names(stars: Stars, settings: Settings, facts: Mapping[str, StarFacts]) -> None:
    """A misspelt name would otherwise lose its priors without a word."""
    if not stars.names:
        raise InputError("there are no stars to fit")
    require_matches(facts, set(stars.names), "a mass, temperature or known planet is given for", "star")
    require_matches(settings.star, set(stars.names), "the settings have a table for", "star")
    for name, own in settings.star.items():
        if data := stars.get(name).observations:
            subject = f'the settings of star "{name}"'
            require_matches(own.get("activity") or (), data.activity, f"{subject} ask for", "activity column")
            given = [key for key, priors in (own.get("instrument") or {}).items() if priors]
            require_matches(given, data.instruments, f"{subject} have priors for", "instrument")
    instruments: set[str] = set()
    indicators: set[str] = set()
    for name in stars.names:
        if instruments >= settings.instrument.keys() and indicators >= set(settings.activity):
            break
        if data := stars.get(name).observations:
            instruments.update(data.instruments)
            indicators.update(data.activity)
    # With no instrument, each star's own problem says more.
    if instruments and not all("activity" in settings.own(name) for name in stars.names):
        require_matches(settings.activity, indicators, "the settings ask for", "activity column")
    require_matches(settings.instrument, instruments, "the settings have priors for", "instrument")
