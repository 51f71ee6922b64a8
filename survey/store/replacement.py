"""Overwriting a run: the new one grows in a folder inside it, and takes its place only when it has worked."""

import shutil
from pathlib import Path

from survey.store.catalogues import catalogue_paths
from survey.store.index import INDEX_FILE
from survey.store.lock import locked
from survey.store.manifest import EMULATOR_FILE, LIGHT_EMULATOR_FILE, MANIFEST_FILE
from survey.store.report_folder import discard_report
from survey.store.shards import SHARD_FOLDER, list_shards

UNDER_WAY = ".rvemu-new"
ACCEPTED = ".rvemu-accepted"


def products(folder: Path) -> list[Path]:
    """The files that a run may have besides its manifest, each before those that it refers to."""
    named = [folder / name for name in (INDEX_FILE, EMULATOR_FILE, LIGHT_EMULATOR_FILE)]
    return [*catalogue_paths(folder).values(), *named, *list_shards(folder)]


def accept(folder: Path) -> None:
    """Put the new run in the place of the old. The rename decides it: after a kill, `move_in` does the rest."""
    (folder / UNDER_WAY).rename(folder / ACCEPTED)
    move_in(folder)


def move_in(folder: Path) -> None:
    """Safe to repeat from any point. The caller holds the lock."""
    accepted = folder / ACCEPTED
    if not accepted.is_dir():
        return
    # Until the new manifest moves, everything in `folder` is old. From then on, everything there is new.
    if (accepted / MANIFEST_FILE).exists():
        discard_report(folder)
        for path in products(folder):
            path.unlink(missing_ok=True)
        (accepted / MANIFEST_FILE).replace(folder / MANIFEST_FILE)
    (folder / SHARD_FOLDER).mkdir(exist_ok=True)
    for path in filter(Path.exists, reversed(products(accepted))):
        shutil.move(path, folder / path.relative_to(accepted))  # shards/ may be a link to another disk
    shutil.rmtree(accepted)


def finish_interrupted_move(folder: Path) -> None:
    """For readers, who hold no lock."""
    if (folder / ACCEPTED).is_dir():
        with locked(folder):
            move_in(folder)
