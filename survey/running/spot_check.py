"""Refitting stars from scratch with the exact model, which can find a mode that the emulator missed."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import fit
from fit import StarFit
from fit.summary.flags import Flag, add_flag
from survey.running.jobs import Recipe, count_points, mark_input
from survey.store.catalogues import SURVEY_COLUMNS
from survey.store.run import Run
from survey.store.shards import Record


def lot(seed: int, name: str) -> float:
    """A number in [0, 1) that depends on no other star, so that a growing survey keeps its choice."""
    digest = hashlib.sha256(f"{seed}:{name}".encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def choose(names: Iterable[str], seed: int, share: float) -> list[str]:
    """About `share` of the names, and at least one unless `share` is 0."""
    lots = sorted((lot(seed, name), name) for name in names) if share else []
    return [name for rank, (number, name) in enumerate(lots) if number < share or rank == 0]


def emulated_stars(run: Run) -> dict[str, str | None]:
    """The stars that were fitted on the emulator, each with the outcome of its spot check, if it had one."""
    summaries = ((document["name"], document["summary"]) for document in run.documents() if document["draws"])
    return {
        name: summary.get("spot_check")
        for name, summary in summaries
        if summary.get("model") == "emulator" or summary.get("spot_check")
    }


@dataclass(frozen=True)
class Comparison:
    """How a star's stored fit compares with an exact one."""

    star: str
    verdict: str  # passed, failed, inconclusive or unfinished
    shift: float  # as fit.compare_fits measures it; NaN if there is none
    reason: str
    exact: StarFit | None = None


@dataclass(frozen=True)
class RefitJob:
    record: Record

    @property
    def n_obs(self) -> int:
        return count_points(self.record.fit.observations)

    def run(self, recipe: Recipe) -> Comparison:
        stored = self.record.fit
        assert stored.observations is not None
        settings, facts = self.record.conditions(recipe.settings)
        recipe = replace(recipe, settings=settings)
        exact = recipe.fit(stored.name, stored.observations, facts, exact=True)
        if exact.summary["status"] == "failed":
            return self.give_up(str(exact.summary["message"]))
        agreement = fit.compare_fits(stored, exact)
        if agreement.agree:
            return Comparison(stored.name, "passed", agreement.shift, "")
        if agreement.verdict == "inconclusive":
            return Comparison(stored.name, "inconclusive", agreement.shift, agreement.reason)
        reason = f"the emulator's fit and an exact refit disagree: {agreement.reason}"
        return Comparison(stored.name, "failed", agreement.shift, reason, exact)

    def give_up(self, reason: str) -> Comparison:
        return Comparison(self.record.fit.name, "unfinished", math.nan, f"the exact refit did not finish: {reason}")


def apply(comparison: Comparison, record: Record, model: str) -> Record:
    """The star's record after its spot check. `model` is the run's, and the star may have its own."""
    kept, reason = record.fit, comparison.reason
    if comparison.exact and record.own_settings.get("model", model) == "auto":
        kept, reason = comparison.exact, f"{reason}; the exact fit is reported"
        mark_input(kept, record.doubts, {column: record.fit.summary.get(column) for column in SURVEY_COLUMNS})
        kept.summary["model_note"] = "the spot check failed"
    kept.summary.update(spot_check=comparison.verdict, spot_check_shift=comparison.shift)
    if comparison.verdict in ("failed", "unfinished"):
        add_flag(kept, Flag.SPOT_CHECK_FAILED, reason)
    return replace(record, fit=kept, rounded=record.rounded and kept is record.fit)
