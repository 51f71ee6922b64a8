"""The injections of a run, in files of many stars each. Like shards, they are written once and never changed."""

import json
import logging
import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fit.completeness.injections import INJECTION
from fit.errors import InputError
from survey.store.files import PARTIAL_PREFIX, reading_hdf5, writing_hdf5

INJECTIONS, FEWEST_INJECTIONS, MOST_INJECTIONS = 1000, 100, 100_000  # for each star
FOLDER = "injections"
FORMAT_VERSION = 1
SAVE_SECONDS, _MOST_ROWS = 30.0, 250_000
_NAME = re.compile(r"injections-(\d{7})\.h5")
_DAMAGE = (OSError, KeyError, RuntimeError, ValueError)  # HDF5's ways to report a bad checksum, and JSON's

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StarInjections:
    name: str
    stamp: str  # of the fit that they were made for
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, INJECTION))
    periods: tuple[float, float] = (0.0, 0.0)  # the range that they span
    described: tuple[int, ...] = ()  # the star's planets, from 0, that the search did not have to find
    problem: str | None = None  # why there are none
    failed: bool = False  # whether that is worth another try
    seconds: float = 0.0  # of CPU, for the shortcut


class Entry(NamedTuple):
    path: Path
    start: int  # its first row there
    document: dict[str, Any]


class InjectionStore:
    """Those in the run's `folder`. The newest entry for a star holds. Whoever writes must hold the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._waiting, self._saved_at = folder / FOLDER, dict[str, StarInjections](), time.monotonic()
        self.entries: dict[str, Entry] = {}
        for path in self._files():
            try:
                with reading_hdf5(path) as file:
                    if (number := file.attrs["format_version"]) > FORMAT_VERSION:
                        raise InputError(f"{path} has format version {number}: upgrade rvemu")
                    documents = [json.loads(text) for text in file["records"]]
                    file["injections"][()]  # checks its checksums
            except (PermissionError, InputError):
                raise
            except _DAMAGE:
                logger.warning("%s is damaged, so its injections are passed over", path)
                continue
            self._index(path, documents)

    def _files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*.h5") if _NAME.fullmatch(path.name))

    def _index(self, path: Path, documents: list[dict[str, Any]]) -> None:
        starts = np.cumsum([0, *(document["count"] for document in documents)]).tolist()
        self.entries |= {each["name"]: Entry(path, start, each) for each, start in zip(documents, starts, strict=False)}

    def read(self, name: str) -> StarInjections:
        return self._waiting.get(name) or next(self.read_all([name]))

    def read_all(self, names: Collection[str]) -> Iterator[StarInjections]:
        """Those that are saved, a file at a time and so in no fixed order."""
        by_file: dict[Path, list[Entry]] = {}
        for name in names:
            by_file.setdefault(self.entries[name].path, []).append(self.entries[name])
        for path, entries in sorted(by_file.items()):
            with reading_hdf5(path) as file:
                tables = [file["injections"][start : start + each["count"]] for _, start, each in entries]
            for (_, _, document), rows in zip(entries, tables, strict=True):
                fields = {key: value for key, value in document.items() if key != "count"}
                fields.update(periods=tuple(fields["periods"]), described=tuple(fields["described"]))
                yield StarInjections(rows=rows, **fields)

    def add(self, *stars: StarInjections) -> None:
        """They are saved now and then, and by `save`."""
        self._waiting |= {star.name: star for star in stars}
        rows = sum(len(star.rows) for star in self._waiting.values())
        if rows > _MOST_ROWS or time.monotonic() - self._saved_at > SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if stars := list(self._waiting.values()):
            documents = [{**vars(star), "count": len(star.rows)} for star in stars]
            documents = [{key: value for key, value in each.items() if key != "rows"} for each in documents]
            number = max((int(path.stem[-7:]) + 1 for path in self._files()), default=0)
            self._folder.mkdir(exist_ok=True)
            with writing_hdf5(path := self._folder / f"injections-{number:07d}.h5") as file:
                file.attrs["format_version"] = FORMAT_VERSION
                file.create_dataset("records", data=np.array(list(map(json.dumps, documents)), bytes), fletcher32=True)
                rows = np.concatenate([star.rows for star in stars])
                filters = {
                    "chunks": (min(len(rows), 1024),),
                    "compression": "gzip",
                    "shuffle": True,
                    "fletcher32": True,
                }
                file.create_dataset("injections", data=rows, **(filters if len(rows) else {}))
            self._index(path, documents)
        self._waiting, self._saved_at = {}, time.monotonic()

    def tidy(self) -> None:
        """Remove the files in which every star has been replaced, and any that a kill left half written."""
        needed = {entry.path for entry in self.entries.values()}
        for path in [*self._files(), *self._folder.glob(f"{PARTIAL_PREFIX}*")]:
            if path not in needed:
                path.unlink()
