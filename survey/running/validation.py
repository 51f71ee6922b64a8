"""Checking a finished run: refit some of its stars with the exact model and compare the posteriors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fit import InputError
from survey.reading.spelling import require_matches
from survey.running.jobs import Recipe
from survey.running.runner import Progress, RunOptions, on_dask
from survey.running.spot_check import Comparison, RefitJob, lot
from survey.store.run import Run

SAMPLE = 10


@dataclass(frozen=True)
class RunValidation:
    comparisons: tuple[Comparison, ...]

    @property
    def passed(self) -> bool:
        """No refit disagreed or went unfinished, and not all of them were inconclusive."""
        verdicts = {each.verdict for each in self.comparisons}
        return verdicts <= {"passed", "inconclusive"} and verdicts != {"inconclusive"}

    def __str__(self) -> str:
        if not self.comparisons:
            return "No result of this run rests on the emulator, so there is nothing to compare."
        lines = [f"{each.star}: {_in_words(each)}" for each in self.comparisons]
        agreeing = sum(each.verdict == "passed" for each in self.comparisons)
        return "\n".join([*lines, f"{agreeing} of {len(self.comparisons)} stars agree with an exact refit."])

    __repr__ = __str__


def _in_words(comparison: Comparison) -> str:
    if comparison.reason:
        return f"{'INCONCLUSIVE' if comparison.verdict == 'inconclusive' else 'FAILED'}: {comparison.reason}"
    return f"agrees, with medians within {comparison.shift:.2f} σ" if math.isfinite(comparison.shift) else "agrees"


def refit_exactly(
    run: Run, recipe: Recipe, options: RunOptions, sample: int | Sequence[str], progress: Progress | None = None
) -> RunValidation:
    """`sample` is the stars' names, or how many to choose. Nothing in the run's folder changes."""
    names = _choose(run, sample)
    found: list[Comparison] = []
    with on_dask(recipe, options) as execute:
        for comparisons in execute(RefitJob(run.record(name)) for name in names):
            found += comparisons
            if progress:
                progress("refitting", len(found), len(names))
    return RunValidation(tuple(sorted(found, key=lambda each: each.star)))


def _choose(run: Run, sample: int | Sequence[str]) -> list[str]:
    models = {document["name"]: document["summary"].get("model") for document in run.documents() if document["draws"]}
    if not models:
        raise InputError(f"{run.folder} has no fitted star")
    if not isinstance(sample, int):
        require_matches(sample, models, "asked to check", "fitted star")
        return list(dict.fromkeys(sample))
    if sample < 1:
        raise InputError(f"the number of stars to refit must be at least 1, not {sample}")
    # From the far end of the spot check's order, so that other stars get their turn.
    seed = run.settings.seed
    return sorted((name for name in models if models[name] == "emulator"), key=lambda name: -lot(seed, name))[:sample]
