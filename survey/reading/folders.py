"""Tell the data in a folder from whatever else lies there."""

import re
from pathlib import Path

from fit.errors import InputError
from survey.reading.origin import printable
from survey.reading.table import NotATableError, NotVelocitiesError, ProseError

_STRAY_NAME = re.compile(r"(?:readme|licen[cs]e|changelog|makefile)(?:[._-].*)?|~\$.*|.*~", re.IGNORECASE)
_STRAY_SUFFIX = re.compile(
    r"\.(?:md|rst|pdf|e?ps|png|jpe?g|gif|svg|html?|bib|docx?|py|pyc|ipynb|sh|toml|json|ya?ml|ini|log|db|bak|orig)"
)
_TABLE_SUFFIX = re.compile(r"\.(?:csv|tsv|dat|rv|rdb|vels|tbl|ipac|ecsv|mrt|fits?|parquet|vot|xlsx?|txt)")


def list_folder(folder: Path) -> tuple[list[Path], list[Path], list[tuple[Path, str]]]:
    """The files and subfolders that may hold data, and the others with a reason each. Hidden ones are ignored."""
    files, folders, strays = [], [], []
    try:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name in ("__MACOSX", "__pycache__"):
                continue
            if not path.is_dir():
                if _STRAY_NAME.fullmatch(path.name) or _STRAY_SUFFIX.fullmatch(path.suffix.lower()):
                    strays.append((path, "not a data file, by its name"))
                elif path.exists() and not path.is_file():
                    strays.append((path, "not a regular file"))
                else:
                    files.append(path)
            elif _is_results(path):
                strays.append((path, "the results of an rvemu run"))
            else:
                folders.append(path)
    except OSError as error:
        raise InputError(f"{printable(str(folder))}: cannot be read: {error.strerror}") from None
    return files, folders, strays


def _is_results(folder: Path) -> bool:
    try:
        return (folder / "run.json").exists()
    except OSError:
        return False


def is_stray(path: Path, error: InputError) -> bool:
    """Whether a file that could not be read was never meant to be, as opposed to a star's damaged data."""
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower()
    if (
        suffix == ".tex"
        or isinstance(error, NotVelocitiesError)
        or (isinstance(error, ProseError) and suffix == ".txt")
    ):
        return True
    return isinstance(error, NotATableError) and not _TABLE_SUFFIX.fullmatch(suffix)
