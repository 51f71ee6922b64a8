"""Many stars, from a folder or one long table."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from fit.errors import InputError
from fit.spec.observations import MAX_EPOCHS
from survey.reading.astrometry.bundles import is_bundle, unpacked
from survey.reading.astrometry.datalink import source_in
from survey.reading.astrometry.file_names import are_of_their_folder, namesakes_of_positions
from survey.reading.binaries.components import may_be_double_lined
from survey.reading.binaries.files import paired_by_name
from survey.reading.binaries.motion import motion_of
from survey.reading.designations import files_of_one_star
from survey.reading.folders import is_stray, list_folder
from survey.reading.light.file_names import namesakes, suggests_a_curve
from survey.reading.light.missions import is_mast_curve, target_in
from survey.reading.options import BY_FILE, DEFAULTS, ReadOptions
from survey.reading.origin import Origin, listed, printable
from survey.reading.rows import read_records
from survey.reading.sources import StarFiles, resolved, star_of_folder
from survey.reading.spool import Spool, SpoolError
from survey.reading.star import Star, check_new_zero_points

_BYTES_A_ROW = 50
LIGHT_CURVE_EPOCHS = 4 * MAX_EPOCHS  # what a light curve counts as: its fit is longer than any of velocities

logger = logging.getLogger(__name__)


@dataclass
class _LightFile:
    """One star's light curve, which is read when it is asked for: a survey's would not fit the temporary folder."""

    path: Path
    warnings: list[str] = field(default_factory=list)


class Survey:
    """Stars by name, each put together when it is asked for. Sources that give the same name are one star."""

    def __init__(self, source: Any, options: ReadOptions) -> None:
        self.skipped: list[str] = []
        self._options = options
        self._spool = Spool()
        self._keys = 0
        # A star's folder, its light curve, its rows in the spool, or why its file could not be read.
        self._sources: dict[str, list[Path | _LightFile | tuple[Origin, int] | tuple[Origin, str]]] = {}
        if isinstance(source, Path) and source.is_dir():
            self._add_folder(source)
        elif is_bundle(source):
            self._add_bundle(source)
        elif isinstance(source, Path):
            self._add_table(source, Origin(source, printable(source.name)))
        else:
            self._add_table(source, Origin(None, "the table"))
        self._spool.flush()
        self._rows = self._spool.counts(self._keys)
        self.names: list[str] = sorted(self._sources)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Star]:
        return map(self.get, self.names)

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def get(self, name: str) -> Star:
        if name not in self._sources:
            raise InputError(f"there is no star named {name!r} in the input")
        try:
            return self._star(name)
        except InputError as error:
            problem = str(error)
        except Exception as error:
            problem = _unexpected(name, error)
        return Star(name, problem=problem)

    def rough_epochs(self, name: str) -> int:
        """Without reading the star, so a light curve in its folder is known only by its name or its size."""
        rows = 0
        for source in self._sources[name]:
            if isinstance(source, Path):
                with suppress(InputError, OSError):  # which `get` reports
                    paths = list_folder(source)[0]
                    rows += sum(path.stat().st_size for path in paths) // _BYTES_A_ROW
                    if self._options.light_curves and any(suggests_a_curve(path.name) for path in paths):
                        rows += LIGHT_CURVE_EPOCHS
            elif isinstance(source, _LightFile) or source[0].light:
                rows += LIGHT_CURVE_EPOCHS
            elif isinstance(source[1], int):
                rows += int(self._rows[source[1]])
        return rows

    def has_double_lined(self) -> bool:
        """Whether any star is double-lined. Only those that may be are put together."""
        for name, (source, *others) in self._sources.items():
            if not others and (
                isinstance(source, _LightFile) or (isinstance(source, tuple) and not source[0].has_velocities)
            ):
                continue
            if not others and isinstance(source, tuple) and isinstance(source[1], int):
                part = source[0], self._spool.read(source[1])
                if not may_be_double_lined([part], self._options.columns):
                    continue
            if (data := self.get(name).kept) and data.double_lined:
                return True
        return False

    def _star(self, name: str) -> Star:
        files = StarFiles(self._options)
        for source in self._sources[name]:
            if isinstance(source, Path):
                files.add_folder(source, f"{printable(source.name)}/")
            elif isinstance(source, _LightFile):
                origin = Origin(source.path, printable(source.path.name), warnings=[*source.warnings])
                files.add(source.path, origin, in_folder=True)
            elif isinstance(source[1], str):
                files.faults.append(InputError(source[1]))
            else:
                files.parts.append((source[0], self._spool.read(source[1])))
        star = files.star(name)
        if len(self._sources[name]) > 1 + any(origin.has_positions_too for origin, _ in files.parts):
            titles = [origin.title for origin, _ in files.parts]
            shown = listed(titles) if star.flux_columns else ", ".join(titles)
            star.notes.append(f"joined, as they give the same star: {shown}")
        return star

    def _add_folder(self, folder: Path) -> None:
        files, folders, strays = list_folder(folder)
        for path in folders:
            try:
                inner_files, _, inner_strays = list_folder(path)
            except InputError:
                inner_files, inner_strays = [path], []  # the star will report it
            strays += inner_strays if inner_files else [(path, "a folder with no data files")]
            if inner_files:
                self._sources.setdefault(star_of_folder(path), []).append(path)
        self.skipped += [f"{printable(str(path.relative_to(folder)))}: {reason}" for path, reason in strays]
        for path in files:
            if self._options.light_curves and is_mast_curve(path.name):
                self._sources.setdefault(target_in(path.name), []).append(_LightFile(path))
                continue
            if is_bundle(path):
                self._add_bundle(path)
            else:
                self._add_file(path, Origin(path, printable(path.name)))
        if "" not in (self._options.columns.get("component"), self._options.columns.get("rv2")):
            self._join_binaries(printable(folder.resolve().name))
        self._join_loose_positions(printable(folder.resolve().name))
        self._doubt_loose_files()
        self._doubt_loose_light_curves()

    def _add_bundle(self, path: Path) -> None:
        for member, origin in unpacked(path, printable(path.name), self.skipped):
            if isinstance(member, InputError):
                self._add_fault(origin, str(member))
            else:
                self._add_file(member, origin)

    def _add_file(self, path: Path, origin: Origin) -> None:
        """One of many, whose faults are its own star's."""
        try:
            self._add_table(path, origin)
        except SpoolError:
            raise
        except InputError as error:
            if is_stray(origin.path or path, error):
                self.skipped.append(str(error))
            else:
                self._add_fault(origin, str(error))
        except Exception as error:
            self._add_fault(origin, _unexpected(origin.title, error))

    def _add_fault(self, origin: Origin, fault: str) -> None:
        self._sources.setdefault(source_in(origin.stem) or origin.stem, []).append((origin, fault))

    def _join_loose_positions(self, folder: str) -> None:
        """astrometry.csv and velocities.csv name no star, and are the `folder`'s. With a name, they are in doubt."""
        files = {name: first[0] for name, (first, *_) in self._sources.items() if isinstance(first, tuple)}
        if len(files) == len(self._sources) and are_of_their_folder(files):
            self._sources = {folder: [*chain(*self._sources.values())]}
            return
        for group in namesakes_of_positions(files):
            for origin in group:
                origin.warnings.append(_seem_one_star([own.title for own in group]))

    def _join_binaries(self, folder: str) -> None:
        """X_A and X_B are usually the stars of a wide pair, and stay two unless their velocities show one orbit."""
        loose = [
            (name, source[0], source[1])
            for name, (source, *others) in self._sources.items()
            if not others and isinstance(source, tuple) and isinstance(source[1], int) and _is_loose(source[0])
        ]
        self._spool.flush()
        for pair in paired_by_name([origin for _, origin, _ in loose]):
            first, second, *thirds = (
                (origin, self._spool.read(key))
                for _, origin, key in (loose[n] for n in (pair.first, pair.second, *pair.thirds))
            )
            if first[0].lines or second[0].lines:
                continue
            if self._options.columns.get("component") == BY_FILE or motion_of(first, second).is_opposite():
                with_them = [
                    n for n, third in zip(pair.thirds, thirds, strict=True) if motion_of(first, third).share >= 0.5
                ]
                sources = [self._sources.pop(loose[n][0], [])[:1] for n in (pair.first, pair.second, *with_them)]
                self._sources.setdefault(pair.stem or folder, []).extend(chain(*sources))

    def _doubt_loose_files(self) -> None:
        """A folder of one star's files, given as a survey, makes a star of each."""
        firsts = (
            next((own for own in each if not isinstance(own, _LightFile)), None) for each in self._sources.values()
        )
        loose = {first[0].stem: first[0] for first in firsts if isinstance(first, tuple) and _is_loose(first[0])}
        for stems in files_of_one_star(loose):
            for stem in stems:
                loose[stem].warnings.append(_seem_one_star([loose[own].title for own in stems]))

    def _doubt_loose_light_curves(self) -> None:
        firsts = {name: sources[0] for name, sources in self._sources.items()}
        loose = {name: first for name, first in firsts.items() if isinstance(first, _LightFile)}
        for name, group in namesakes(loose, firsts).items() if loose else ():
            loose[name].warnings.append(_seem_one_star(group))

    def _add_table(self, source: Any, origin: Origin) -> None:
        self._add_rows(source, origin)
        if origin.has_positions_too:
            self._add_rows(source, origin.for_its_positions())

    def _add_rows(self, source: Any, origin: Origin) -> None:
        first = self._keys
        for records in read_records(source, origin, self._options, put_off=True):
            self._keys = first + len(origin.stars)
            self._spool.add(records["star"] + first, records)
        if not any(origin.stars):
            name = origin.target or (origin.stem if origin.path else "star")
            self._keys = first + 1
            own = _LightFile(origin.path) if origin.light and origin.path else (origin, first)
            self._sources.setdefault(name, []).append(own)
            return
        for name, code in origin.stars.items():
            if name:
                self._sources.setdefault(name, []).append((origin, first + code))
        if "" in origin.stars:
            self._spool.flush()
            count = len(self._spool.read(first + origin.stars[""]))
            self.skipped.append(f"{origin.title}: {count:,} row{'s' * (count > 1)} without a star's name or numbers")


def _is_loose(origin: Origin) -> bool:
    """Whether `origin` holds the velocities of one star, which its file names."""
    return not origin.has_stars and origin.has_velocities


def _seem_one_star(titles: list[str]) -> str:
    return (
        f"{listed(titles)} are read as {len(titles)} stars, but seem to be one star's files; if so, "
        "give them to `rvemu fit`, or put them in a folder of their own inside the survey"
    )


def _unexpected(title: str, error: Exception) -> str:
    """Whatever goes wrong with one star must not stop the rest."""
    logger.debug("reading %s failed", title, exc_info=error)
    return f"{title}: cannot be read ({type(error).__name__}: {' '.join(str(error).split())})"


def read_survey(source: Any, options: ReadOptions = DEFAULTS) -> Survey:
    """The stars of `source`: a folder, one table file, a DataFrame or an astropy Table. `options` says how to read."""
    source = resolved(source)
    survey = Survey(source, options)
    if not survey.names:
        raise InputError("; ".join([f"found no stars in {printable(str(source))}", *survey.skipped[-1:]]))
    check_new_zero_points(options, survey.names, survey)
    return survey
