"""Taking a folder for a run: whether it is new, resumed or overwritten, and where the results go meanwhile."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from fit import InputError, Settings
from survey.errors import RunError
from survey.store import replacement
from survey.store.files import PARTIAL_PREFIX, replacing, write_whole
from survey.store.lock import locked
from survey.store.manifest import EMULATOR_FILE, LIGHT_EMULATOR_FILE, MANIFEST_FILE, Manifest, ManifestUnreadable
from survey.store.recovery import fitted_stars, read_index, read_manifest
from survey.store.report_folder import discard_report
from survey.store.run import Run
from survey.store.shards import SHARD_FOLDER
from survey.store.writer import RunWriter

logger = logging.getLogger(__name__)


class Weights(Protocol):
    @property
    def fingerprint(self) -> str: ...

    def save(self, path: Path) -> None: ...


@contextmanager
def writing_run(
    folder: Path, settings: Settings, emulator: Weights, light_emulator: Weights, overwrite: bool
) -> Iterator[RunWriter]:
    """Lock `folder` for a run, which is complete if the block ends well. Results are saved however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        replacement.move_in(folder)
        manifest = Manifest.of(settings, emulator.fingerprint, light_emulator.fingerprint)
        target = _choose_target(folder, manifest, overwrite)
        try:
            _prepare(target, manifest, {EMULATOR_FILE: emulator, LIGHT_EMULATOR_FILE: light_emulator})
            writer = RunWriter(target, manifest)
            try:
                yield writer
            finally:
                writer.flush()
            run = writer.finish()
            if target != folder:
                _require_working(run, folder)
                replacement.accept(folder)
        except Exception:  # not an interrupt, after which the run is resumed
            if target != folder and target.exists() and not fitted_stars(target):
                shutil.rmtree(target)
            raise


def _choose_target(folder: Path, manifest: Manifest, overwrite: bool) -> Path:
    """`folder` itself, or the one within it where a run grows that is to replace it."""
    earlier = _earlier_manifest(folder)
    beside = folder / replacement.UNDER_WAY
    differences = earlier.differences(manifest) if earlier else []
    has_fits = bool(fitted_stars(beside))
    with suppress(ManifestUnreadable):
        # One that has fitted nothing must not draw a run away from old results that would serve it.
        if (has_fits or differences) and not read_manifest(beside).differences(manifest):
            logger.warning("continuing the unfinished run that is to replace the results in %s", folder)
            return beside
    if overwrite or not (has_fits or differences):
        with suppress(FileNotFoundError):
            shutil.rmtree(beside)
    elif has_fits:
        logger.warning("%s holds an unfinished run with other settings; delete it if you do not need it", beside)
    if overwrite and earlier:
        return beside
    if differences:
        raise InputError(
            f"{folder} holds a different run: {'; '.join(differences)}. "
            "Choose another folder, or pass --overwrite to discard its results"
        )
    return folder


def _earlier_manifest(folder: Path) -> Manifest | None:
    """None if the folder holds no results. Files of the user's under our names are refused."""
    try:
        return read_manifest(folder)
    except ManifestUnreadable:
        if read_index(folder).stars:  # ours, but with no intact shard
            return None
        if taken := next(filter(Path.exists, [folder / MANIFEST_FILE, *replacement.products(folder)]), None):
            raise InputError(
                f"{taken} is not part of a run and would be replaced; choose another output folder"
            ) from None
        return None


def _prepare(target: Path, manifest: Manifest, weights: dict[str, Weights]) -> None:
    target.mkdir(exist_ok=True)
    discard_report(target)
    for leftovers in (target, target / SHARD_FOLDER):
        for path in leftovers.glob(f"{PARTIAL_PREFIX}*"):
            path.unlink()
    try:
        stored = Manifest.read(target)
    except ManifestUnreadable:
        stored = None
    if not (stored and stored.light_emulator):
        completed = replace(stored or manifest, light_emulator=manifest.light_emulator)
        write_whole(target / MANIFEST_FILE, completed.to_json().encode())
    for name, emulator in weights.items():
        with replacing(target / name) as partial:
            emulator.save(partial)


def _require_working(new: Run, folder: Path) -> None:
    """Refuse a run that fails most of the stars that the old one fitted or, if they share none, most of its own."""
    if not (fitted_before := fitted_stars(folder)):
        return
    judged = fitted_before.intersection(new) or set(new)
    failures = {
        document["name"]: document["summary"]["message"]
        for document in new.documents()
        if document["name"] in judged and document["summary"]["status"] == "failed"
    }
    if 2 * len(failures) > len(judged):
        name, reason = min(failures.items())
        kept = f" Its own results are in {new.folder}." if fitted_stars(new.folder) else ""
        raise RunError(
            f"the new run failed on {len(failures):,} of {len(judged):,} stars, so the earlier results in {folder} "
            f"are kept.{kept} {name}: {reason}"
        )
