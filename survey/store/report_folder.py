"""A folder of pages, which knows its own files and touches no others."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from fit.errors import InputError
from survey.store.files import write_whole

REPORT_FOLDER, POPULATION_FOLDER = "report", "population"  # within a run's folder
PAGE = "index.html"
LEDGER = ".rvemu-files"  # a line for each file written: its SHA-256 and its path


def star_folder(name: str) -> str:
    return f"stars/{file_name(name)}"


def file_name(name: str) -> str:
    """Safe on any file system, and different for names that differ only in case or in odd characters."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "star"
    return f"{readable}-{_checksum(name.encode(errors='surrogatepass'))[:10]}"


class ReportFolder:
    """A file is ours while it holds the bytes that we wrote, so one that the user has edited is safe too."""

    def __init__(self, path: Path, ledger: str = LEDGER) -> None:
        self.path, self._ledger = path, path / ledger
        lines = self._ledger.read_text(errors="replace").splitlines() if self._ledger.is_file() else []
        self._written = {name: checksum for checksum, _, name in (line.partition(" ") for line in lines)}

    def __contains__(self, name: str) -> bool:
        path = self.path / name
        return name in self._written and path.is_file() and _checksum(path.read_bytes()) == self._written[name]

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._written)

    def require_free(self, name: str) -> None:
        if (self.path / name).exists() and name not in self:
            raise InputError(f"{self.path / name} is not as rvemu wrote it and would be replaced; move it first")

    def write(self, name: str, content: bytes) -> Path:
        self.require_free(name)
        path = self.path / name
        if self._written.get(name) == _checksum(content) and path.exists():
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        # In this order, a kill at any point leaves no file of ours that the ledger does not know.
        path.unlink(missing_ok=True)
        self._written[name] = _checksum(content)
        with self._ledger.open("a") as ledger:
            ledger.write(f"{self._written[name]} {name}\n")
        write_whole(path, content)
        return path

    def recorded(self) -> list[str]:
        """All that we wrote, whether or not it is still so. Unlike iteration, this reads no file."""
        return list(self._written)

    def remove(self, names: Collection[str]) -> None:
        """Those of these files that are still ours, and the folders that this leaves empty."""
        for name in filter(self.__contains__, names):
            (self.path / name).unlink()
        for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                (self.path / folder).rmdir()

    def discard(self) -> None:
        """Remove all our files."""
        if self._written:
            self.remove(self._written)
            self._ledger.unlink()
            self._written = {}


def completeness_files(run_folder: Path) -> ReportFolder:
    """They lie beside the catalogues, where another command's pages may be too, so they have a ledger of their own."""
    return ReportFolder(run_folder, f"{LEDGER}-completeness")


def discard_report(run_folder: Path) -> None:
    """Call this before a run's results change, so that no page, completeness table or rate outlives them."""
    for name in (REPORT_FOLDER, POPULATION_FOLDER):
        ReportFolder(run_folder / name).discard()
    completeness_files(run_folder).discard()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
