"""Shards: HDF5 files of a few stars each, written once and never changed."""

import hashlib
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from fit.errors import InputError
from fit.result import StarFit
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations
from fit.spec.prior_groups import PlanetPriors
from survey.store.astrometry import astrometry_arrays, astrometry_labels, read_astrometry
from survey.store.compression import write_compressed
from survey.store.derived import completed, without_derived
from survey.store.files import write_whole
from survey.store.manifest import FORMAT_VERSION, Manifest
from survey.store.migrations import from_format_1, with_new_columns
from survey.store.photometry import light_arrays, photometry_arrays, photometry_labels, read_light, read_photometry

SHARD_FOLDER = "shards"
_SHARD_NAME = re.compile(r"(\d{7})-([0-9a-f]{16})\.h5")
_HDF5_VERSION = ("v110", "v110")
_RECORDS_A_CHUNK = 16  # compressed together, since most of their words are the same

Document = dict[str, Any]  # all of a record but its arrays


class Packed(NamedTuple):
    """A record as a shard holds it, which is all that a worker sends back."""

    name: str
    document: bytes
    arrays: bytes  # an HDF5 file, whose compressed datasets a shard copies as they are


@dataclass
class Record:
    """A star's fit, with the rest of what it takes to repeat it."""

    fit: StarFit
    facts: StarFacts
    digest: str  # of the star's input
    doubts: tuple[str, ...] = ()  # the reader's warnings
    # For an older format: the settings, with all known planets, that make today's code fit the same model.
    as_fitted: dict[str, Any] | None = None
    own_settings: dict[str, Any] = field(default_factory=dict)  # as `Settings.own` gives them
    rounded: bool = False  # whether its draws are those of `rounding.rounded_draws`

    def conditions(self, shared: Settings) -> tuple[Settings, StarFacts]:
        """Under which today's code fits the model that made this record, in a run with these `shared` settings."""
        if self.as_fitted is not None:
            return replace(shared, **self.as_fitted), replace(self.facts, planets=())
        return shared.changed(self.own_settings), self.facts


def list_shards(folder: Path) -> list[Path]:
    """The shards of the run in `folder`, oldest first."""
    return sorted(path for path in (folder / SHARD_FOLDER).glob("*.h5") if _SHARD_NAME.fullmatch(path.name))


def shard_number(name: str) -> int:
    return int(name.partition("-")[0])


def is_intact(path: Path) -> bool:
    """A shard's name ends in the checksum of its bytes."""
    return path.stem.endswith(_checksum(path.read_bytes()))


def pack(record: Record) -> Packed:
    if record.rounded:
        record = replace(record, fit=replace(record.fit, draws=without_derived(record.fit.draws, record.fit.priors)))
    image = io.BytesIO()
    with h5py.File(image, "w", libver=_HDF5_VERSION) as file:
        for key, values in _arrays(record.fit).items():
            write_compressed(file, key, values, random=key.startswith("draws/"))
    return Packed(record.fit.name, _document(record).encode(), image.getvalue())


def write_shard(folder: Path, number: int, packed: Sequence[Packed], manifest: Manifest) -> Path:
    # Built in memory, so that a full disk is a plain OSError and not a half-closed HDF5 file.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=_HDF5_VERSION) as file:
        file.attrs.update(format_version=FORMAT_VERSION, manifest=manifest.to_json())
        documents, chunk = np.array([each.document for each in packed]), min(len(packed), _RECORDS_A_CHUNK)
        file.create_dataset("records", data=documents, chunks=(chunk,), compression="gzip", compression_opts=6)
        stars = file.create_group("stars")
        for slot, each in enumerate(packed):
            # The low level takes half the time, and the driver does this for every star.
            with closing(h5py.h5f.open_file_image(each.arrays)) as star:
                h5py.h5o.copy(star, b"/", stars.id, str(slot).encode())
    content = image.getvalue()
    path = folder / SHARD_FOLDER / f"{number:07d}-{_checksum(content)}.h5"
    path.parent.mkdir(exist_ok=True)
    write_whole(path, content)
    return path


def read_documents(path: Path) -> list[Document]:
    with _reading(path) as file:
        old = _format_1_settings(file)
        return [with_new_columns(json.loads(text), old) for text in file["records"][()]]


def read_record(path: Path, slot: int) -> Record:
    with _reading(path) as file:
        old = _format_1_settings(file)
        document = with_new_columns(json.loads(file["records"][slot]), old)
        draws = {key: file[f"stars/{slot}/draws/{key}"][()] for key in document["draws"]}
        labels = document["observations"]
        observations = _observations(file[f"stars/{slot}"], labels) if labels else None
        light = read_light(file[f"stars/{slot}"])
    if rounded := document.get("rounded", False):
        draws = completed(draws, document["priors"])
    parts = {key: document[key] for key in ("name", "summary", "tables", "priors", "diagnostics")}
    known = document["facts"]
    facts = StarFacts(**known | {"planets": tuple(PlanetPriors(**table) for table in known["planets"])})
    fit = StarFit(**parts, draws=draws, observations=observations, light=light)
    as_fitted = None if old is None else from_format_1(fit, old, known)
    own = document.get("own_settings", {})
    digest, doubts = document["digest"], tuple(document["doubts"])
    return Record(fit, facts, digest, doubts, as_fitted=as_fitted, own_settings=own, rounded=rounded)


def _format_1_settings(file: h5py.File) -> dict[str, Any] | None:
    return json.loads(file.attrs["manifest"])["settings"] if file.attrs["format_version"] == 1 else None


def _observations(star: h5py.Group, labels: Document) -> Observations:
    time, rv, error, index, *activity = star["observations"][()].T
    with_errors = labels.get("activity_error", [])
    return Observations(
        time,
        rv,
        error,
        np.array(labels["instruments"], dtype=str)[index.astype(int)],
        labels["unit"],
        dict(zip(labels["activity"], activity, strict=True)),
        activity_error={name: star["activity_error"][:, n] for n, name in enumerate(with_errors)},
        time_zero=labels.get("time_zero"),
        component=star["component"][()] if "component" in star else None,
        photometry=read_photometry(star, labels["photometry"]) if labels.get("photometry") else None,
        astrometry=read_astrometry(star, labels["astrometry"]) if labels.get("astrometry") else None,
    )


def _labels(data: Observations) -> Document:
    return {
        "unit": data.unit,
        "time_zero": data.time_zero,
        "instruments": data.instruments,
        "activity": list(data.activity),
        "activity_error": list(data.activity_error),
        "photometry": photometry_labels(data.photometry) if data.photometry else None,
        "astrometry": astrometry_labels(data.astrometry) if data.astrometry else None,
    }


@contextmanager
def _reading(path: Path) -> Iterator[h5py.File]:
    try:
        # Given a stream, HDF5 takes no lock, which many cluster file systems would refuse.
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            yield file
    except PermissionError:
        raise
    except (OSError, KeyError, RuntimeError) as error:  # all three are HDF5's ways to report a bad checksum
        raise InputError(f"{path} is damaged or missing; run the survey again to refit its stars") from error


def _document(record: Record) -> str:
    fit, data = record.fit, record.fit.observations
    document = {
        "name": fit.name,
        "digest": record.digest,
        "doubts": record.doubts,
        "summary": fit.summary,
        "tables": fit.tables,
        "priors": fit.priors,
        "diagnostics": fit.diagnostics,
        "facts": record.facts.to_dict(),
        "own_settings": record.own_settings,
        "draws": list(fit.draws),
        "rounded": record.rounded,
        "observations": _labels(data) if data else None,
    }
    return json.dumps(document, default=lambda value: np.asarray(value).tolist())


def _arrays(fit: StarFit) -> dict[str, np.ndarray]:
    arrays = {f"draws/{key}": np.asarray(values) for key, values in fit.draws.items()}
    if data := fit.observations:
        columns = [data.time, data.rv, data.error, data.instrument_index, *data.activity.values()]
        arrays["observations"] = np.column_stack(columns)
        if data.double_lined:
            arrays["component"] = data.component
        if data.activity_error:
            arrays["activity_error"] = np.column_stack(list(data.activity_error.values()))
        if data.photometry:
            arrays |= photometry_arrays(data.photometry)
        if data.astrometry:
            arrays |= astrometry_arrays(data.astrometry)
    return arrays | light_arrays(fit.light)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
