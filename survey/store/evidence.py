"""The files of `rvemu evidence`. The HDF5 file says whose they all are."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fit import InputError, Observations
from fit.result import Cells
from fit.summary.evidence import BayesFactorRow, EvidenceRow, StarEvidence
from survey.store.catalogues import csv_cell
from survey.store.files import reading_hdf5, replacing, writing_csv, writing_hdf5
from survey.store.lock import locked
from survey.store.manifest import Manifest

FORMAT = "rvemu evidence"
FORMAT_VERSION = 1
DRAWS_FILE = "evidence.h5"
EVIDENCE_FILE = "evidence.csv"
BAYES_FACTOR_FILE = "bayes_factors.csv"


@contextmanager
def claiming(folder: Path, question: str, overwrite: bool) -> Iterator[None]:
    """Lock `folder`, if it holds nothing that must be kept. `question` is a digest of all that decides the result."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        earlier = _earlier_question(folder / DRAWS_FILE)
        paths = (folder / name for name in (DRAWS_FILE, EVIDENCE_FILE, BAYES_FACTOR_FILE))
        if earlier is None and (taken := next(filter(Path.exists, paths), None)):
            raise InputError(
                f"{taken} is not from `rvemu evidence` and would be replaced; choose another output folder"
            )
        if earlier not in (None, question) and not overwrite:
            raise InputError(
                f"{folder} holds evidences for other data or settings. "
                "Choose another folder, or pass --overwrite to discard them"
            )
        yield


def write_evidence(
    folder: Path, result: StarEvidence, observations: Observations, manifest: Manifest, question: str
) -> None:
    with replacing(folder / DRAWS_FILE) as partial:
        with writing_hdf5(partial) as file:
            file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, question=question)
            about = {
                "star": result.name,
                "rv_unit": observations.unit,
                "instruments": observations.instruments,
                "evidence": result.evidence_rows(),
                **vars(manifest),
            }
            file["about"] = json.dumps(about)
            for count in result.counts:
                group = file.create_group(f"planets_{count.planets}")
                group.update(count.draws)
                group.attrs.update(ln_z=count.ln_z, ln_z_err=count.ln_z_err, priors=json.dumps(count.priors))
        # The old tables go first, so that a kill cannot leave them beside the new draws.
        for name in (EVIDENCE_FILE, BAYES_FACTOR_FILE):
            (folder / name).unlink(missing_ok=True)
    _write_table(folder / BAYES_FACTOR_FILE, result.name, BayesFactorRow.columns(), result.bayes_factor_rows())
    _write_table(folder / EVIDENCE_FILE, result.name, EvidenceRow.columns(), result.evidence_rows())


def _earlier_question(path: Path) -> str | None:
    """None unless the file is ours."""
    try:
        with reading_hdf5(path) as file:
            attrs = dict(file.attrs)
    except PermissionError:
        raise
    except OSError:  # absent, or not HDF5
        return None
    if str(attrs.get("format")) != FORMAT:
        return None
    if (version := attrs["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this rvemu reads up to {FORMAT_VERSION}: upgrade rvemu"
        )
    return attrs["question"]


def _write_table(path: Path, star: str, columns: Sequence[str], rows: Sequence[Cells]) -> None:
    with writing_csv(path) as writer:
        writer.writerow(["star", *columns])
        writer.writerows(map(csv_cell, [star, *(row[column] for column in columns)]) for row in rows)
