"""A whole run in words."""

from collections import Counter

from fit.summary.kinds import BINARY, ECLIPSING, PLANET, found_kinds, kinds_in_words
from survey.store.run import Run
from survey.summaries.quantities import counted

FAILURES_SHOWN = 5


def sought_kind(epochs: float, fluxes: float) -> str:
    """What a run with so many `epochs` of velocities and `fluxes` was looking for."""
    return ECLIPSING if fluxes and not epochs else PLANET


class RunSummary:
    def __init__(self, run: Run) -> None:
        self.folder = run.folder
        self.statuses: Counter[str] = Counter()
        self.models: Counter[str] = Counter()
        self.astrometry: Counter[str] = Counter()
        self.flags: Counter[str] = Counter()
        self.spot_checks: Counter[str] = Counter()
        self.orbits: Counter[str] = Counter()
        self.failures: list[str] = []
        self.points: Counter[str] = Counter()
        for document in run.documents():
            summary = document["summary"]
            self.statuses[summary["status"]] += 1
            self.points.update({name: summary.get(name) or 0 for name in ("n_obs", "n_fluxes")})
            self.orbits.update(found_kinds(document["tables"]))
            self.models.update(filter(None, [summary.get("model")]))
            self.astrometry.update(filter(None, [summary.get("astrometry")]))
            self.spot_checks.update(filter(None, [summary.get("spot_check")]))
            self.flags.update(filter(None, (summary.get("flags") or "").split(";")))
            if summary["status"] == "failed" and len(self.failures) < FAILURES_SHOWN:
                self.failures.append(f"{document['name']}: {summary['message']}")

    def __str__(self) -> str:
        statuses = ", ".join(f"{self.statuses[status]:,} {status}" for status in ("ok", "flagged", "failed"))
        sought = sought_kind(self.points["n_obs"], self.points["n_fluxes"])
        lines = [
            f"{counted(self.statuses.total(), 'star')}: {statuses}; {kinds_in_words(self.orbits.elements(), sought)}"
        ]
        tallies = {"Astrometry": self.astrometry, "Model": self.models, "Spot check": self.spot_checks}
        for label, counts in (tallies | {"Flags": self.flags}).items():
            if counts:
                lines.append(f"{label}: " + ", ".join(f"{count:,} {name}" for name, count in counts.most_common()))
        if self.failures:
            lines += ["Failed (stars.csv has every reason):", *(f"  {failure}" for failure in self.failures)]
        review = " and review.csv" if self.statuses["flagged"] else ""
        planets = sought == PLANET and set(self.orbits) != {ECLIPSING}
        binaries = BINARY in self.orbits or ECLIPSING in self.orbits
        tables = "stars.csv" + ", planets.csv" * planets + ", binaries.csv" * binaries
        return "\n".join([*lines, f"Results are in {self.folder}: start with {tables}{review}"])
