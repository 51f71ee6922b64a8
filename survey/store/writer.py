"""Adding results to a run's folder."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from survey.store.catalogues import catalogue_paths, write_catalogues
from survey.store.index import Index, Place
from survey.store.manifest import Manifest
from survey.store.recovery import read_index
from survey.store.run import Run
from survey.store.shards import (
    SHARD_FOLDER,
    Packed,
    Record,
    is_intact,
    list_shards,
    pack,
    read_documents,
    shard_number,
    write_shard,
)

SHARD_SECONDS = 30.0  # the most finished work that a kill can lose
SHARD_STARS = 128
SHARD_BYTES = 32 * 2**20

logger = logging.getLogger(__name__)


class Stored(NamedTuple):
    place: Place
    digest: str
    failed: bool


def _announce(names: list[str], fate: str) -> None:
    if names:
        logger.warning("%s: %s%s", fate, names[0], f" and {len(names) - 1:,} more" * (len(names) > 1))


class RunWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder = folder
        self._manifest = manifest
        self._index = Index({})
        self._waiting: list[Packed] = []
        self._waiting_bytes = 0
        self._flushed_at = time.monotonic()

    def begin(self, names: Sequence[str], digest_of: Callable[[str], str], retry_failed: bool) -> list[str]:
        """Make `names` the run's stars, and return those that need a fit.

        Other results stay in their shards, unlisted: a wrong input path must not cost a finished survey.
        """
        previous = read_index(self._folder)
        stored = self._take_stock(previous)
        changed = []
        for name in names:
            results = stored.pop(name, [])
            digest = digest_of(name) if results else None
            # Not always the latest: a run with a mistyped option may have come in between.
            found = next((result for result in reversed(results) if result.digest == digest), None)
            self._index.stars[name] = found.place if found and not (found.failed and retry_failed) else None
            if results and not found and not results[-1].failed:
                changed.append(name)
        # Either may be a forgotten option or a wrong path.
        _announce(
            changed, "fitted again, as the data, --rv-unit, the row of --stars or the star's own settings changed"
        )
        _announce([name for name in stored if name in previous.stars], "not in the input, so out of the catalogues")
        for path in catalogue_paths(self._folder).values():
            path.unlink(missing_ok=True)
        self._index.write(self._folder)
        return [name for name, place in self._index.stars.items() if place is None]

    def add(self, records: Iterable[Record | Packed]) -> None:
        """Queue results, and write a shard when one is due. Call this often, even with no records."""
        for record in records:
            packed = record if isinstance(record, Packed) else pack(record)
            self._waiting.append(packed)
            self._waiting_bytes += len(packed.document) + len(packed.arrays)
        full = len(self._waiting) >= SHARD_STARS or self._waiting_bytes >= SHARD_BYTES
        if full or time.monotonic() - self._flushed_at >= SHARD_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        path = write_shard(self._folder, self._index.next_shard, self._waiting, self._manifest)
        self._index.next_shard += 1
        self._index.stars.update({each.name: Place(path.name, slot) for slot, each in enumerate(self._waiting)})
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

    def _take_stock(self, previous: Index) -> dict[str, list[Stored]]:
        """Each star's results in intact shards, oldest first."""
        stored: dict[str, list[Stored]] = {}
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
                result = Stored(Place(path.name, slot), document["digest"], failed)
                stored.setdefault(document["name"], []).append(result)
        for shard in sorted(lost):
            logger.warning("%s is damaged or missing; its stars are fitted again", self._folder / SHARD_FOLDER / shard)
        # What a lost result had replaced does not take its place.
        for name, place in previous.stars.items():
            if place and place.shard in lost and name in stored:
                stored[name] = [result for result in stored[name] if result.place > place]
        return stored
