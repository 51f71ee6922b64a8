"""A run from start to end: find what is left to do, fit it, spot-check it, write the catalogues."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fit import InputError, Settings, StarFacts
from survey.running import spot_check
from survey.running.inputs import Stars, check_names, fit_job, largest_first
from survey.running.jobs import Executor, FitJob, Job, Outcome, Recipe
from survey.store.output_folder import writing_run
from survey.store.run import Run
from survey.store.writer import RunWriter

if TYPE_CHECKING:
    from distributed import Client

Progress = Callable[[str, int, int], None]  # the stage, and how many of its stars are done out of how many

SPOT_CHECK = 0.02
TIME_LIMIT = 3600.0
MAX_BATCH = 1024


@dataclass(frozen=True)
class RunOptions:
    """How a run is carried out. Unlike `fit.Settings`, these may change when it is resumed.

    Args:
        workers: The number of fitting processes. By default there is one for each core.
        scheduler: A Dask client, or a scheduler's address, to use in place of a local cluster.
        time_limit: The seconds after which one star is given up.
        spot_check: The share of stars that are fitted again with the exact model.
        overwrite: Start afresh, and replace the folder's results once the new run has worked.
        retry_failed: Fit again the stars that failed.
        batch: How many stars each worker fits at once, to keep a GPU busy.
    """

    workers: int | None = None
    scheduler: "Client | str | None" = None
    time_limit: float = TIME_LIMIT
    spot_check: float = SPOT_CHECK
    overwrite: bool = False
    retry_failed: bool = False
    batch: int = 1

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be at least 1, not {self.workers}")
        if self.workers is not None and self.scheduler is not None:
            raise InputError("give workers or a scheduler, not both: a scheduler has its own workers")
        if not 1 <= self.batch <= MAX_BATCH:
            raise InputError(f"a batch holds from 1 to {MAX_BATCH} stars, not {self.batch}")
        if not 0 < self.time_limit < 1e9:
            raise InputError(f"the time limit must be a positive number of seconds, not {self.time_limit}")
        if not 0 <= self.spot_check <= 1:
            raise InputError(f"the spot check is a share from 0 to 1, not {self.spot_check}")


def on_dask(recipe: Recipe, options: RunOptions) -> AbstractContextManager[Executor]:
    from survey.running.cluster import dask_executor  # one star is fitted without waiting for Dask to load

    return dask_executor(recipe, options.scheduler, options.workers, options.time_limit, options.batch)


def in_this_process(recipe: Recipe, options: RunOptions) -> AbstractContextManager[Executor]:
    """With no time limit, and no shelter from a crash."""

    def execute(jobs: Iterable[Job[Outcome]]) -> Iterator[list[Outcome]]:
        return ([job.run(recipe)] for job in jobs)

    return nullcontext(execute)


def run_survey(
    stars: Stars,
    folder: str | os.PathLike[str],
    recipe: Recipe,
    options: RunOptions,
    facts: Mapping[str, StarFacts],
    progress: Progress | None = None,
    where: Callable[[Recipe, RunOptions], AbstractContextManager[Executor]] = on_dask,
) -> Run:
    from emulate.eclipse.weights_file import ShippedWeights  # starts JAX

    check_names(stars, recipe.settings, facts)
    report = progress or (lambda stage, done, total: None)
    light_emulator = recipe.light_emulator or ShippedWeights()

    settings, recipe = recipe.settings, replace(recipe, settings=recipe.settings.shared())

    def job_of(name: str) -> FitJob:
        return fit_job(stars.get(name), facts.get(name, StarFacts()), settings)

    with (
        where(recipe, options) as execute,
        writing_run(Path(folder), recipe.settings, recipe.emulator, light_emulator, options.overwrite) as writer,
    ):
        total = len(stars.names)
        left = writer.begin(stars.names, lambda name: job_of(name).digest, options.retry_failed or options.overwrite)
        done = total - len(left)
        report("fitting", done, total)
        for records in execute(map(job_of, largest_first(stars, left))):
            writer.add(records)
            done += len(records)
            report("fitting", done, total)
        if options.spot_check:
            _spot_check(writer, execute, stars, recipe.settings, options.spot_check, report)
    return Run(Path(folder))


def _spot_check(
    writer: RunWriter, execute: Executor, stars: Stars, settings: Settings, share: float, report: Progress
) -> None:
    run = writer.checkpoint()
    emulated = spot_check.emulated_stars(run)
    names = [name for name in spot_check.choose(emulated, settings.seed, share) if not emulated[name]]
    done = 0
    for comparisons in execute(spot_check.RefitJob(run.record(name)) for name in largest_first(stars, names)):
        writer.add(spot_check.apply(each, run.record(each.star), settings.model) for each in comparisons)
        done += len(comparisons)
        report("spot check", done, len(names))
