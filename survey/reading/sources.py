"""One star, from its files, its folder or tables in memory."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.spec.observations import MAX_EPOCHS
from survey.reading.astrometry.bundles import is_bundle, unpacked
from survey.reading.binaries.files import paired_by_name
from survey.reading.binaries.marks import mark_in, pair_among
from survey.reading.designations import catalogue_number
from survey.reading.folders import is_stray, list_folder
from survey.reading.light.missions import target_in
from survey.reading.light.rows import POINT_LIMIT
from survey.reading.options import DEFAULTS, REQUIRED, ReadOptions
from survey.reading.origin import Origin, Part, printable
from survey.reading.rows import ROW_LIMIT, read_records
from survey.reading.star import Star, assemble, check_new_zero_points
from survey.reading.table import NotVelocitiesError, OtherDataError


class SeveralStarsError(InputError):
    """A survey's table, where one star's was expected."""


@dataclass
class StarFiles:
    """What could be read for one star, and what could not."""

    options: ReadOptions
    parts: list[Part] = field(default_factory=list)
    faults: list[InputError] = field(default_factory=list)  # of files that may hold its velocities
    strays: list[InputError] = field(default_factory=list)  # of files that do not
    light_faults: list[InputError] = field(default_factory=list)  # of light curves that lie in its folder
    wants_light: bool = False  # a light curve was given by its own name

    def add(self, source: Any, origin: Origin, in_folder: bool = False) -> None:
        """Read `source`, a path or a table, as `origin`. What merely lies `in_folder` need not be data."""
        if is_bundle(source):
            self._add_bundle(source, origin.title)
            return
        try:
            self.parts.append(_read_part(source, origin, self.options))
            self.wants_light |= bool(origin.light) and not in_folder
            if origin.has_positions_too:
                self.add(source, origin.for_its_positions())
        except InputError as error:
            if origin.positions and not self.options.astrometry:
                self.strays.append(error)
                return
            if origin.light:
                is_unasked = in_folder or not self.options.light_curves
                (self.light_faults if is_unasked else self.faults).append(error)
                return
            if isinstance(error, SeveralStarsError):
                raise
            # A table that was not understood may be an instrument that the fit now lacks.
            is_doubtful = isinstance(error, NotVelocitiesError) and not isinstance(error, OtherDataError)
            (self.strays if in_folder and is_stray(source, error) and not is_doubtful else self.faults).append(error)

    def _add_bundle(self, path: Path, title: str) -> None:
        skipped, targets = list[str](), set[str]()
        for member, origin in unpacked(path, title, skipped):
            if isinstance(member, InputError):
                self.faults.append(member)
                continue
            self.add(member, origin)
            if len(targets := (targets | {origin.target, *origin.stars}) - {""}) > 1:
                raise SeveralStarsError(
                    f"{title} holds several stars ({', '.join(sorted(targets))}, ...); fit them with `rvemu survey`"
                )
        self.strays += map(InputError, skipped)

    def add_folder(self, folder: Path, prefix: str) -> None:
        """Read the files of `folder`, whose titles start with `prefix`."""
        files, folders, strays = list_folder(folder)
        strays += [(path, "a folder inside a star's folder") for path in folders]
        self.strays += [InputError(f"{prefix}{printable(path.name)}: {reason}") for path, reason in strays]
        if not files and not strays:
            self.faults.append(InputError(f"{prefix} is empty"))
        for path in files:
            self.add(path, Origin(path, prefix + printable(path.name)), in_folder=True)

    def star(self, name: str) -> Star:
        """The star of this `name`. Raises InputError if no file could be read."""
        if not self.parts:
            raise [*self.faults, *self.light_faults, *self.strays[-1:]][0]
        star = assemble(name, self.parts, self.options, self.wants_light)
        star.notes += [f"skipped {error}" for error in self.strays]
        # A planet host loses nothing with its light curve.
        is_binary = bool(star.kept and (star.kept.double_lined or not len(star.kept)))
        for error in self.light_faults:
            is_loss = is_binary and not isinstance(error, OtherDataError)
            (star.warnings if is_loss else star.notes).append(f"skipped {error}")
        star.warnings += [f"left out {error}" for error in self.faults]
        if star.problem and self.faults:
            star.problem += f"; left out {self.faults[0]}"
        return star


def read_star(sources: Any, options: ReadOptions = DEFAULTS, name: str | None = None) -> Star:
    """One star from files, its folder, a DataFrame, an astropy Table or a mapping of arrays, or a list of these.

    `options` says how to read these `sources`, and `name` replaces the star's name in them.
    """
    star = describe_star(sources, options, name)
    if star.problem:
        raise InputError(star.problem)
    return star


def describe_star(sources: Any, options: ReadOptions = DEFAULTS, name: str | None = None) -> Star:
    """As `read_star`, but readable data that cannot be fitted come back with their `problem`."""
    given = [resolved(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]
    if not given:
        raise InputError("no files were given")
    files = StarFiles(options)
    folders = [source for source in given if isinstance(source, Path) and source.is_dir()]
    for folder in folders:
        if list_folder(folder)[1] and not list_folder(folder)[0]:
            raise InputError(f"{folder} holds folders, not one star's files; fit a survey with `rvemu survey`")
        files.add_folder(folder, f"{printable(folder.resolve().name)}/")
    paths = {source.resolve(): source for source in given if isinstance(source, Path) and source not in folders}
    file_names = [path.name for path in paths.values()]
    for path in paths.values():
        title = path.name if file_names.count(path.name) == 1 else str(path)
        files.add(path, Origin(path, printable(title)))
    tables = [source for source in given if not isinstance(source, Path)]
    for n, table in enumerate(tables, 1):
        files.add(table, Origin(None, f"table {n}" if len(tables) > 1 else "the table"))

    # A mission has its own name for the star, which is no second star and does not rename the velocities' one.
    parts = [part for part in files.parts if not _is_from_a_mission(part[0])] or files.parts
    origins = [origin for origin, _ in parts]
    named = sorted({star for part in parts for star in _measured_stars(*part)})
    star = files.star(name or _star_name(folders, named, origins))
    check_new_zero_points(options, [star.name], [star])
    if len(named) > 1:
        star.warnings.append(f"the files name different stars: {', '.join(named)}")
    elif not named and len(titles := _designated_titles(origins)) > 1:
        star.warnings.append(
            f"{titles[0]} and {titles[1]} are read as one star, but seem named after two; "
            "for many stars, give their folder to `rvemu survey`"
        )
    return star


def _is_from_a_mission(origin: Origin) -> bool:
    return bool(origin.light or (origin.is_gaia and (origin.has_stars or origin.target)))


def _designated_titles(origins: list[Origin]) -> list[str]:
    """One file for each catalogue number that the files' names begin with."""
    numbers = ((catalogue_number(origin.stem), origin.title) for origin in origins)
    return list({number: title for number, title in numbers if number}.values())


def _star_name(folders: list[Path], named: list[str], origins: list[Origin]) -> str:
    if folders:
        return star_of_folder(folders[0].resolve())
    if names := named or sorted({origin.target for origin in origins} - {""}):
        return names[0]
    stems = sorted(origin.stem for origin in origins if origin.path) or ["star"]
    if len(set(stems)) == 1:
        return stems[0]
    # HD1_HARPS and HD1_HIRES are HD1.
    prefixes = [stems[0][: mark.start()] for mark in re.finditer("[-_. ]", stems[0] + " ")]
    shared = [text for text in prefixes if all(re.match(re.escape(text) + "([-_. ]|$)", stem) for stem in stems)]
    if any(shared):
        return shared[-1]
    return next(
        (pair.stem for pair in paired_by_name(origins) if pair.stem and pair.marks and len(origins) == 2), "star"
    )


def star_of_folder(folder: Path) -> str:
    """The star's name. MAST delivers each sector in a `folder` of its own, named much as the file is."""
    return target_in(folder.name) or printable(folder.name)


def resolved(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    if not os.path.exists(path):
        raise InputError(f"{printable(str(path))}: no such file or folder")
    return path


def _measured_stars(origin: Origin, records: np.ndarray) -> list[str]:
    """A name without one whole measurement, such as a companion's beside its astrometry, is no second star."""
    needed = ("time", "value") if origin.light else ("time",) if origin.positions else REQUIRED
    whole = np.isfinite([records[role] for role in needed]).all(axis=0)
    codes = set(np.unique(records["star"][whole]).tolist())
    return [star for star, code in origin.stars.items() if star and code in codes]


def _read_part(source: Any, origin: Origin, options: ReadOptions) -> Part:
    chunks = []
    for records in read_records(source, origin, options):
        chunks.append(records)
        if sum(map(len, chunks)) > (POINT_LIMIT if origin.light else ROW_LIMIT):
            break
    records = np.concatenate(chunks)
    if len(stars := _measured_stars(origin, records)) > 1:
        is_pair = pair_among([*map(mark_in, stars)]) is not None
        raise SeveralStarsError(
            f"{origin.title} holds several stars ({stars[0]}, {stars[1]}{', ...' * (len(stars) > 2)}); "
            "fit them with `rvemu survey`, or ignore that column with --columns star="
            + "; if they are the two stars of a binary, give that column as --columns component=NAME"
            * is_pair
        )
    if len(records) > ROW_LIMIT and origin.has_velocities:
        raise InputError(f"{origin.title}: over {ROW_LIMIT:,} rows; the limit for one star is {MAX_EPOCHS:,} epochs")
    return origin, records
