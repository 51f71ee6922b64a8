"""What a run's folder holds, when run.json or index.json cannot be relied on to say."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fit.errors import InputError
from survey.store.files import reading_hdf5
from survey.store.index import Index
from survey.store.manifest import MANIFEST_FILE, Manifest, ManifestUnreadable
from survey.store.shards import Document, is_intact, list_shards, read_documents

logger = logging.getLogger(__name__)


def read_manifest(folder: Path) -> Manifest:
    """From run.json, or else from the copy in a shard."""
    try:
        return Manifest.read(folder)
    except ManifestUnreadable:
        for path in filter(is_intact, reversed(list_shards(folder))):
            logger.warning("%s is damaged or missing; using the copy in its shards", folder / MANIFEST_FILE)
            with reading_hdf5(path) as file:
                return Manifest.parse(file.attrs["manifest"], folder)
        raise


def read_index(folder: Path) -> Index:
    """Empty if it is damaged, since the shards can rebuild it."""
    try:
        return Index.read(folder)
    except InputError:
        return Index({})


def stored_documents(folder: Path) -> Iterator[Document]:
    """Every result that can be read, replaced ones too."""
    for path in list_shards(folder):
        with suppress(InputError):
            yield from read_documents(path)


def listed_stars(folder: Path) -> list[str]:
    """The stars of the run's input, fitted or not."""
    return list(read_index(folder).stars or dict.fromkeys(document["name"] for document in stored_documents(folder)))


def fitted_stars(folder: Path) -> set[str]:
    """The stars that have a result other than a failure, though it may be out of the catalogues."""
    return {document["name"] for document in stored_documents(folder) if document["summary"]["status"] != "failed"}
