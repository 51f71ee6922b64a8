"""One star, from its files, its folder or tables in memory."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.observations import MAX_EPOCHS
from survey.reading.folders import is_stray, list_folder
from survey.reading.options import DEFAULTS, ReadOptions
from survey.reading.rows import ROW_LIMIT, Origin, printable, read_records
from survey.reading.star import Star, assemble
from survey.reading.table import NotVelocitiesError

Part = tuple[Origin, np.ndarray]

_DESIGNATION = re.compile(
    r"(HD|HIP|HR|GJ|TOI|TIC|KIC|KOI|EPIC|Kepler|K2(?=[-_ ])|WASP|HAT-P|star)[-_ ]*0*(\d+)", re.IGNORECASE
)


def read_star(sources: Any, options: ReadOptions = DEFAULTS, name: str | None = None) -> Star:
    """One star from files, its folder, a DataFrame, an astropy Table or a mapping of arrays, or a list of these."""
    star = describe_star(sources, options, name)
    if star.problem:
        raise InputError(star.problem)
    return star


def describe_star(sources: Any, options: ReadOptions = DEFAULTS, name: str | None = None) -> Star:
    """As `read_star`, but readable data that cannot be fitted come back with their `problem`."""
    given = [resolved(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]
    if not given:
        raise InputError("no files were given")
    parts: list[Part] = []
    skipped: list[InputError] = []
    folders = [source for source in given if isinstance(source, Path) and source.is_dir()]
    for folder in folders:
        if list_folder(folder)[1] and not list_folder(folder)[0]:
            raise InputError(f"{folder} holds folders, not one star's files; fit a survey with `rvemu survey`")
        parts += read_folder(folder, f"{printable(folder.resolve().name)}/", options, skipped)
    paths = {source.resolve(): source for source in given if isinstance(source, Path) and source not in folders}
    file_names = [path.name for path in paths.values()]
    for path in paths.values():
        title = path.name if file_names.count(path.name) == 1 else str(path)
        parts.append(_read_part(path, Origin(path, printable(title)), options))
    tables = [source for source in given if not isinstance(source, Path)]
    for n, table in enumerate(tables, 1):
        parts.append(_read_part(table, Origin(None, f"table {n}" if len(tables) > 1 else "the table"), options))

    named = sorted({star for origin, _ in parts for star in origin.stars if star})
    star = assemble(name or _star_name(folders, named, [origin for origin, _ in parts]), parts, options)
    report_skipped(star, skipped)
    if len(named) > 1:
        star.warnings.append(f"the files name different stars: {', '.join(named)}")
    elif not named and len(titles := _designated_titles([origin for origin, _ in parts])) > 1:
        star.warnings.append(
            f"{titles[0]} and {titles[1]} are read as one star, but seem named after two; "
            "for many stars, give their folder to `rvemu survey`"
        )
    return star


def _designated_titles(origins: list[Origin]) -> list[str]:
    """One file for each catalogue number that the files' names begin with."""
    matches = ((_DESIGNATION.match(origin.stem), origin.title) for origin in origins)
    return list({(match[1].upper(), match[2]): title for match, title in matches if match}.values())


def _star_name(folders: list[Path], named: list[str], origins: list[Origin]) -> str:
    if folders:
        return printable(folders[0].resolve().name)
    if named:
        return named[0]
    stems = sorted(origin.stem for origin in origins if origin.path) or ["star"]
    if len(set(stems)) == 1:
        return stems[0]
    # HD1_HARPS and HD1_HIRES are HD1.
    prefixes = [stems[0][: mark.start()] for mark in re.finditer("[-_. ]", stems[0] + " ")]
    shared = [text for text in prefixes if all(re.match(re.escape(text) + "([-_. ]|$)", stem) for stem in stems)]
    return shared[-1] if any(shared) else "star"


def resolved(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    if not os.path.exists(path):
        raise InputError(f"{printable(str(path))}: no such file or folder")
    return path


def _read_part(source: Any, origin: Origin, options: ReadOptions) -> Part:
    chunks = []
    for records in read_records(source, origin, options):
        chunks.append(records)
        if len(stars := [star for star in origin.stars if star]) > 1:
            raise InputError(
                f"{origin.title} holds several stars ({stars[0]}, {stars[1]}{', ...' * (len(stars) > 2)}); "
                "fit them with `rvemu survey`, or ignore that column with --columns star="
            )
        if sum(map(len, chunks)) > ROW_LIMIT:
            raise InputError(
                f"{origin.title}: over {ROW_LIMIT:,} rows; the limit for one star is {MAX_EPOCHS:,} epochs"
            )
    return origin, np.concatenate(chunks)


def read_folder(folder: Path, prefix: str, options: ReadOptions, skipped: list[InputError]) -> list[Part]:
    files, folders, strays = list_folder(folder)
    strays += [(path, "a folder inside a star's folder") for path in folders]
    skipped += [InputError(f"{prefix}{printable(path.name)}: {reason}") for path, reason in strays]
    parts = []
    for path in files:
        try:
            parts.append(_read_part(path, Origin(path, prefix + printable(path.name)), options))
        except InputError as error:
            if not is_stray(path, error):
                raise
            skipped.append(error)
    if not parts:
        raise skipped[-1] if skipped else InputError(f"{prefix} is empty")
    return parts


def report_skipped(star: Star, skipped: list[InputError]) -> None:
    for error in skipped:
        # A table that was not understood may be an instrument that the fit now lacks.
        (star.warnings if isinstance(error, NotVelocitiesError) else star.notes).append(f"skipped {error}")
