"""The one process that may change a run's folder."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import filelock

from fit.errors import InputError
from fit.settings import Settings
from survey.errors import RunError
from survey.store.catalogues import catalogue_paths, write_catalogues
from survey.store.files import PARTIAL_PREFIX, replacing, write_whole
from survey.store.index import INDEX_FILE, Index, Place
from survey.store.manifest import EMULATOR_FILE, MANIFEST_FILE, Manifest
from survey.store.report_folder import discard_report
from survey.store.run import Run
from survey.store.shards import SHARD_FOLDER, Record, is_intact, list_shards, read_documents, shard_number, write_shard

if TYPE_CHECKING:
    from emulate import Emulator

LOCK_FILE = ".rvemu.lock"
SHARD_SECONDS = 30.0  # the most finished work that a kill can lose
SHARD_STARS = 128
SHARD_BYTES = 32 * 2**20

logger = logging.getLogger(__name__)


class Stored(NamedTuple):
    place: Place
    digest: str
    failed: bool


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / LOCK_FILE, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise RunError(f"{folder} is in use by another run") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing_run(folder: Path, settings: Settings, emulator: "Emulator", overwrite: bool) -> Iterator["RunWriter"]:
    """Lock `folder` for a new or resumed run. Results added so far are saved however the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        manifest = Manifest.of(settings, emulator.fingerprint)
        _prepare(folder, manifest, overwrite)
        with replacing(folder / EMULATOR_FILE) as partial:
            emulator.save(partial)
        writer = RunWriter(folder, manifest)
        try:
            yield writer
        finally:
            writer.flush()


def _prepare(folder: Path, manifest: Manifest, overwrite: bool) -> None:
    products = [*catalogue_paths(folder).values(), folder / INDEX_FILE, folder / EMULATOR_FILE, *list_shards(folder)]
    resuming = (folder / MANIFEST_FILE).exists()
    if not resuming:
        if taken := next(filter(Path.exists, products), None):
            raise InputError(f"{taken} is not part of a run and would be replaced; choose another output folder")
    elif (differences := Manifest.read(folder).differences(manifest)) and not overwrite:
        raise InputError(
            f"{folder} holds a different run: {'; '.join(differences)}. "
            "Choose another folder, or pass --overwrite to discard its results"
        )
    discard_report(folder)
    for leftovers in (folder, folder / SHARD_FOLDER):
        for path in leftovers.glob(f"{PARTIAL_PREFIX}*"):
            path.unlink()
    if overwrite or not resuming:
        # The old results go first, so that a kill cannot leave them under the new manifest.
        for path in products:
            path.unlink(missing_ok=True)
        write_whole(folder / MANIFEST_FILE, manifest.to_json().encode())


def _announce(names: list[str], fate: str) -> None:
    if names:
        logger.warning("%s: %s%s", fate, names[0], f" and {len(names) - 1:,} more" * (len(names) > 1))


class RunWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder = folder
        self._manifest = manifest
        self._index = Index({})
        self._waiting: list[Record] = []
        self._waiting_bytes = 0
        self._flushed_at = time.monotonic()

    def begin(self, names: Sequence[str], still_good: Callable[[str, Stored], bool]) -> list[str]:
        """Make `names` the run's stars, and return those that need a fit.

        Other results stay in their shards, unlisted: a wrong input path must not cost a finished survey.
        """
        try:
            previous = Index.read(self._folder)
        except InputError:
            previous = Index({})
        stored = self._take_stock(previous)
        changed = []
        for name in names:
            found = stored.pop(name, None)
            self._index.stars[name] = found.place if found and still_good(name, found) else None
            if found and not found.failed and not self._index.stars[name]:
                changed.append(name)
        # Either may be a forgotten option or a wrong path.
        _announce(changed, "fitted again, as the data, --rv-unit or the row of --stars changed")
        _announce([name for name in stored if name in previous.stars], "not in the input, so out of the catalogues")
        for path in catalogue_paths(self._folder).values():
            path.unlink(missing_ok=True)
        self._index.write(self._folder)
        return [name for name, place in self._index.stars.items() if place is None]

    def add(self, records: Iterable[Record]) -> None:
        """Queue results, and write a shard when one is due. Call this often, even with no records."""
        for record in records:
            self._waiting.append(record)
            self._waiting_bytes += sum(values.nbytes for values in record.fit.draws.values())
        full = len(self._waiting) >= SHARD_STARS or self._waiting_bytes >= SHARD_BYTES
        if full or time.monotonic() - self._flushed_at >= SHARD_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        path = write_shard(self._folder, self._index.next_shard, self._waiting, self._manifest)
        self._index.next_shard += 1
        self._index.stars.update({record.fit.name: Place(path.name, slot) for slot, record in enumerate(self._waiting)})
        self._waiting, self._waiting_bytes, self._flushed_at = [], 0, time.monotonic()

    def checkpoint(self) -> Run:
        """Save everything, and open the run as it now stands."""
        self.flush()
        self._index.write(self._folder)
        return Run(self._folder)

    def finish(self) -> Run:
        run = self.checkpoint()
        write_catalogues(self._folder, run, run.documents())
        return run

    def _take_stock(self, previous: Index) -> dict[str, Stored]:
        """Each star's latest result in an intact shard."""
        stored = {}
        self._index.next_shard = previous.next_shard
        lost = {place.shard for place in previous.stars.values() if place}
        for path in list_shards(self._folder):
            self._index.next_shard = max(self._index.next_shard, shard_number(path.name) + 1)
            if not is_intact(path):
                lost.add(path.name)
                path.unlink()
                continue
            lost.discard(path.name)
            for slot, document in enumerate(read_documents(path)):
                failed = document["summary"]["status"] == "failed"
                stored[document["name"]] = Stored(Place(path.name, slot), document["digest"], failed)
        for shard in sorted(lost):
            logger.warning("%s is damaged or missing; its stars are fitted again", self._folder / SHARD_FOLDER / shard)
        # What a lost result had replaced does not take its place.
        for name, place in previous.stars.items():
            if place and place.shard in lost and name in stored and stored[name].place < place:
                del stored[name]
        return stored
