"""The zip file in which DataLink hands out many stars, or many products."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from fit.errors import InputError
from survey.reading.origin import Origin, printable

_ASTROMETRY = re.compile(r"(?i)(?!\.).*epoch.?astrometry.*")


def is_bundle(source: Any) -> bool:
    """Whether `source` is the path of a zip file with epoch astrometry in it."""
    with suppress(OSError, zipfile.BadZipFile):
        if isinstance(source, Path) and zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as archive:
                return any(map(_is_wanted, archive.infolist()))
    return False


def unpacked(path: Path, title: str, skipped: list[str]) -> Iterator[tuple[Path | InputError, Origin]]:
    """Each file of epoch astrometry in the bundle at `path`, which has this `title`, or else why it cannot be had.

    A file lasts until the next is asked for. The other products are counted in `skipped`.
    """
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        members = [own for own in archive.infolist() if not own.is_dir() and not _name(own).startswith(".")]
        if others := [_name(own) for own in members if not _is_wanted(own)]:
            skipped.append(f"{title}: all but epoch astrometry ({len(others):,} of its files, such as {others[0]})")
        for member in filter(_is_wanted, members):
            origin = Origin(Path(_name(member)), f"{title}/{_name(member)}")
            copy = Path(folder, "member.gz" if member.filename.endswith(".gz") else "member")
            try:
                with archive.open(member) as packed, copy.open("wb") as file:
                    shutil.copyfileobj(packed, file)
            except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
                yield InputError(f"{origin.title}: cannot be unpacked ({error})"), origin
            else:
                yield copy, origin


def _name(member: zipfile.ZipInfo) -> str:
    return printable(PurePosixPath(member.filename).name)


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    return not member.is_dir() and _ASTROMETRY.fullmatch(_name(member)) is not None
