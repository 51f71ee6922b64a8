"""Which stars of a run can have a completeness, and whether the injections on disk are still theirs."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version
from typing import NamedTuple

from fit.summary.kinds import ECLIPSING, found_kinds
from survey.store.run import Run
from survey.store.shards import Document

_CROWDED = 12  # epochs for each planet, with one injected: with fewer, they can hide each other from the search


class Star(NamedTuple):
    name: str
    left_out: str | None  # why it has no completeness
    stamp: str = ""
    n_obs: int = 0
    unit: str = ""
    mass: float | None = None  # None too if the unit is unstated
    flags: tuple[str, ...] = ()
    crowded: bool = False


def stars_of(run: Run) -> dict[str, Star]:
    """In the order of the input, and then those that are not yet fitted."""
    shared = run.manifest.settings, run.manifest.emulator, version("rvemu")
    found = {document["name"]: _star(document, shared) for document in run.documents()}
    return {name: found[name] for name in run} | {name: Star(name, "not fitted yet") for name in run.pending}


def _star(document: Document, shared: tuple) -> Star:
    summary = document["summary"]
    if reason := _left_out(document):
        return Star(document["name"], reason)
    # All that a verdict depends on. A spot check that passes, or a fit's time, is no change.
    orbits = [[row[key] for key in ("period", "k", "e")] for row in document["tables"]["planets"]]
    decisive = shared, orbits, *(document.get(key) for key in ("digest", "facts", "priors", "own_settings"))
    stamp = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]
    mass = document["facts"]["mass"] if summary["rv_unit"] == "m/s" else None
    flags = tuple(filter(None, (summary.get("flags") or "").split(";")))
    crowded = bool(orbits) and summary["n_obs"] < _CROWDED * (len(orbits) + 1)
    return Star(document["name"], None, stamp, summary["n_obs"], summary["rv_unit"], mass, flags, crowded)


def _left_out(document: Document) -> str | None:
    if document["summary"]["status"] == "failed":
        return "the fit failed"
    if document["summary"].get("n_positions"):
        return "it has astrometry"  # which helps to find its planets, and takes no injections
    if ECLIPSING in found_kinds(document["tables"]):
        return "an eclipsing binary"
    if not document["summary"].get("n_obs"):
        return "no velocities"
    return "a double-lined binary" if document["tables"].get("binaries") else None


def tally(reasons: Iterable[str]) -> str:
    """How often each of the `reasons` occurs, the commonest first."""
    return "; ".join(f"{reason} ({count:,})" for reason, count in Counter(reasons).most_common())
