"""Simulated stars as files that the readers take, beside a table of the truth."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fit import InputError, Observations
from fit.spec.time_systems import MJD
from survey.cells import text_cell
from survey.simulation.sky_tables import FACTS, facts_row, positions_table
from survey.simulation.truth import ECLIPSE_COLUMNS, SKY_COLUMNS, SimulatedStar
from survey.store.files import writing_csv

VELOCITIES_FILE = "velocities.csv"
LIGHT_FILE = "light.csv"
ASTROMETRY_FILE = "astrometry.csv"
TRUTH_FILE = "truth.csv"
FACTS_FILE = "facts.csv"
STARS_FOLDER = "stars"
_OF_A_STAR = LIGHT_FILE, VELOCITIES_FILE, ASTROMETRY_FILE
_TRUTH = ("star", "n_obs", "n_planets", "planet", "period", "k", "e", "omega_star_deg", "tp")
_OF_BINARIES = ("k2", "q", "gamma", "n_exchanged")
_VELOCITIES = ("time", "rv [m/s]", "err [m/s]", "instrument")
_LIGHT = ("BJD", "flux", "flux_err", "sector", "passband")


def write_simulation(stars: Iterable[SimulatedStar], folder: str | os.PathLike[str]) -> None:
    """Write velocities.csv, and truth.csv with a row for each planet, or one empty row for a star without.

    A population with binaries has further columns in both, and a binary's own orbit is its first row. In one with
    eclipsing binaries or astrometry, each star has a folder under stars/ instead, with its light.csv, astrometry.csv
    and velocities.csv as it has them. With astrometry, facts.csv has the masses and parallaxes, for `--stars`.

    Args:
        stars: What `simulate` yields.
        folder: Where to write. It is made if need be.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    first = next(stars := iter(stars), None)
    eclipsing = bool(first and first.among_eclipsing)
    mixed = eclipsing or bool(first and first.among_binaries)
    astrometric = bool(first and first.among_astrometric)
    columns = [
        *dict.fromkeys([*_TRUTH, *_OF_BINARIES * mixed, *ECLIPSE_COLUMNS * eclipsing, *SKY_COLUMNS * astrometric])
    ]
    with ExitStack() as files:
        truth = files.enter_context(writing_csv(Path(folder, TRUTH_FILE)))
        truth.writerow(columns)
        if astrometric:
            facts = files.enter_context(writing_csv(Path(folder, FACTS_FILE)))
            facts.writerow(["star", *FACTS])
        elif not eclipsing:
            velocities = files.enter_context(writing_csv(Path(folder, VELOCITIES_FILE)))
            velocities.writerow(["star", *_VELOCITIES, *["component"] * mixed])
        for star in itertools.chain([first] if first else [], stars):
            if (star.secondary and not mixed) or (star.eclipses and not eclipsing):
                raise InputError(f"{star.name} is a binary, and the first star is from a population with none")
            if star.sky and not astrometric:
                raise InputError(f"{star.name} has astrometry, and the first star is from a population with none")
            name = text_cell(star.name)
            if astrometric and star.facts:
                facts.writerow([name, *facts_row(star.facts)])
            if eclipsing or astrometric:
                _write_star(star, Path(folder, STARS_FOLDER))
            else:
                velocities.writerows((name, *row) for row in _velocity_rows(star.observations, mixed))
            truth.writerows([name, *map(row.get, columns[1:])] for row in _true_rows(star))


def remove_simulation(folder: Path) -> None:
    """Remove the observations of an earlier simulation, lest its stars be taken for those of the next."""
    (folder / VELOCITIES_FILE).unlink(missing_ok=True)
    for star in (folder / STARS_FOLDER).glob("sim" + "[0-9]" * 6 + "*/"):
        for name in _OF_A_STAR:
            (star / name).unlink(missing_ok=True)
        with suppress(OSError):  # it holds other files too
            star.rmdir()


def _write_star(star: SimulatedStar, parent: Path) -> None:
    if Path(star.name).name != star.name or star.name in ("", ".."):
        raise InputError(f"{star.name!r} cannot be the name of a folder")
    folder, data = parent / star.name, star.observations
    folder.mkdir(parents=True, exist_ok=True)
    for name in _OF_A_STAR:
        (folder / name).unlink(missing_ok=True)
    if len(data):
        with writing_csv(folder / VELOCITIES_FILE) as table:
            table.writerow([*_VELOCITIES, *["component"] * data.double_lined])
            table.writerows(_velocity_rows(data, data.double_lined))
    if data.astrometry:
        columns = positions_table(data.astrometry, polar=bool(star.sky and star.sky.polar))
        with writing_csv(folder / ASTROMETRY_FILE) as table:
            table.writerow(columns)
            table.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    if light := data.photometry:
        errors = np.full(len(light), np.nan) if light.error is None else light.error
        labels = [(text_cell(name), text_cell(band)) for name, band in zip(light.sectors, light.passbands, strict=True)]
        with writing_csv(folder / LIGHT_FILE) as table:
            table.writerow(_LIGHT)
            for time, flux, error, sector in zip(light.time, light.flux, errors, light.sector_index, strict=True):
                table.writerow((f"{time:.8f}", f"{flux:.8g}", f"{error:.5g}", *labels[sector]))


def _velocity_rows(data: Observations, with_component: bool) -> Iterator[tuple]:
    columns = [data.time.tolist(), data.rv.tolist(), data.error.tolist(), map(text_cell, data.instrument.tolist())]
    return zip(*columns, *[data.component.tolist()] * with_component, strict=True)


def _true_rows(star: SimulatedStar) -> Iterator[dict]:
    counts: dict = {"n_obs": star.observations.epochs, "n_planets": 0 if star.eclipses else len(star.orbits)}
    if star.sky and (positions := star.observations.astrometry):
        counts |= star.sky.values() | {"n_positions": positions.epochs}
        if not star.sky.motion and not len(star.observations):  # so that tp is counted as in a fit of the files
            star = replace(star, orbits=tuple(orbit._replace(tp=orbit.tp - MJD) for orbit in star.orbits))
    for number, orbit in enumerate(star.orbits, 1):
        row = counts | orbit._asdict() | {"planet": number, "omega_star_deg": math.degrees(orbit.omega)}
        if number == 1 and (star.secondary or star.eclipses) and len(star.observations):
            row["gamma"] = float(star.offset[np.bincount(star.observations.instrument_index).argmax()])
        if number == 1 and (second := star.secondary):
            row |= {"k2": orbit.k / second.q, "q": second.q, "n_exchanged": len(second.exchanged_times)}
        yield row | ({"planet": None} | star.eclipses.values() if star.eclipses else {})
    if not star.orbits:
        yield counts
