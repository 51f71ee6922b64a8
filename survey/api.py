"""Fitting and checking from Python. The commands are thin layers over the same parts."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fit
from fit import InputError, Observations, Settings, StarFacts, StarFit
from survey.kernel_cache import caching_kernels
from survey.reading import ReadOptions, read_survey
from survey.running.inputs import Stars, StarsInMemory, StarsReadAsAsked, fit_job
from survey.running.jobs import FitJob, Recipe, light_weights, mark_input
from survey.running.one_star import read_one
from survey.running.runner import Progress, RunOptions, run_survey
from survey.running.validation import SAMPLE, RunValidation, refit_exactly
from survey.store.run import Run, open_run

if TYPE_CHECKING:
    from emulate import Emulator
    from emulate.eclipse import EclipseEmulator

PathLike = str | os.PathLike[str]
SKIPS_SHOWN = 10

logger = logging.getLogger(__name__)


def fit_one(
    source: Any,
    settings: Settings | None = None,
    *,
    name: str | None = None,
    facts: StarFacts | None = None,
    emulator: "Emulator | None" = None,
    light_emulator: "EclipseEmulator | None" = None,
    reading: ReadOptions | None = None,
) -> StarFit:
    """Read one star and fit it in this process. No results are written, only compiled kernels.

    Args:
        source: A file, the star's folder, a DataFrame or an astropy Table, or a list of these.
        settings: What to fit, and with which priors.
        name: The star's name, which also seeds its draws. By default it comes from the files.
        facts: The star's mass and known planets.
        emulator: Other weights than the shipped ones.
        light_emulator: Likewise for light curves, from `emulate.eclipse.load_emulator`.
        reading: Columns and units, where the files do not make them plain.
    """
    settings = settings or Settings()
    job = read_job(source, settings, name, facts, reading)
    assert job.observations is not None
    light = light_weights(job.observations, light_emulator)
    with caching_kernels():
        result = fit.fit_star(job.observations, settings, name=job.name, facts=job.facts, emulator=emulator, **light)
    mark_input(result, job.doubts, job.cells)
    return result


def read_job(
    source: Any, settings: Settings, name: str | None, facts: StarFacts | None, reading: ReadOptions | None
) -> FitJob:
    """One star, read and checked against the settings."""
    star, settings = read_one(source, settings, reading or ReadOptions(), name)
    return fit_job(star, facts or StarFacts(), settings)


def fit_survey(
    source: Any,
    out: PathLike,
    settings: Settings | None = None,
    options: RunOptions | None = None,
    *,
    facts: Mapping[str, StarFacts] | None = None,
    emulator: "Emulator | None" = None,
    light_emulator: "EclipseEmulator | None" = None,
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
) -> Run:
    """Fit many stars on Dask, and store the results. Calling it again resumes.

    Stars that fail are listed in the result. They raise RunError only if the run was to overwrite a better one.

    Args:
        source: A folder, a table file, a DataFrame, an astropy Table, or `fit.Observations` by name.
        out: The folder for the results.
        settings: What to fit, and with which priors.
        options: The workers, the time limit, the spot check, and whether to overwrite.
        facts: Masses and known planets, by the star's name.
        emulator: Other weights than the shipped ones.
        light_emulator: Likewise for light curves, from `emulate.eclipse.load_emulator`.
        reading: Columns and units, where the files do not make them plain.
        progress: Called often with the stage, the number of its stars done, and their total.
    """
    settings = settings or Settings()
    stars: Stars
    if isinstance(source, Mapping) and any(isinstance(value, Observations) for value in source.values()):
        stars = StarsInMemory.of(source)
    else:
        if isinstance(source, str | os.PathLike):
            require_own_folder(out, source)
        survey = read_survey(source, _with_activity(reading, settings.activity))
        stars = StarsReadAsAsked(
            survey, settings, lambda columns: read_survey(source, _with_activity(reading, columns))
        )
        for skipped in survey.skipped[:SKIPS_SHOWN]:
            logger.warning("skipped %s", skipped)
        if len(survey.skipped) > SKIPS_SHOWN:
            logger.warning("skipped %d more; `rvemu inspect` lists them", len(survey.skipped) - SKIPS_SHOWN)
    recipe = Recipe(settings, emulator or load_weights(None), light_emulator=light_emulator)
    return run_survey(stars, out, recipe, options or RunOptions(), facts or {}, progress)


def validate_run(
    folder: PathLike,
    sample: int | Sequence[str] = SAMPLE,
    options: RunOptions | None = None,
    *,
    progress: Progress | None = None,
) -> RunValidation:
    """Refit stars of a run with the exact model and compare. The folder does not change.

    Args:
        folder: The run's folder.
        sample: The stars' names, or how many to choose.
        options: The workers or scheduler, the time limit and the batch. The rest is not used.
        progress: Called often with the stage, the number of stars done, and their total.
    """
    run = open_run(folder)
    light_emulator = load_light_weights(path) if (path := run.light_emulator_path) else None
    recipe = Recipe(run.settings, load_weights(run.emulator_path), light_emulator=light_emulator)
    return refit_exactly(
        run, recipe, options or RunOptions(), [sample] if isinstance(sample, str) else sample, progress
    )


def require_own_folder(out: PathLike, source: PathLike) -> None:
    if Path(source).expanduser().resolve() == Path(out).resolve():
        raise InputError(f"{out} is the input; the results need a folder of their own")


def velocities_alone(job: FitJob, purpose: str) -> FitJob:
    """The `job` without any light curve, for a `purpose` that has no use for one. The user is told."""
    if not (job.observations and job.observations.photometry):
        return job
    if not len(job.observations):
        raise InputError(f"{job.name} has only a light curve, and {purpose} takes velocities; use `rvemu fit`")
    logger.warning("%s takes velocities alone, so the light curve of %s is left out", purpose, job.name)
    return replace(job, observations=job.observations.with_photometry(None))


def load_weights(path: Path | None) -> "Emulator":
    import emulate  # starts JAX, which --help and a mistyped option need not wait for

    with reading_weights():
        return emulate.load_emulator(path)


def load_light_weights(path: Path | None) -> "EclipseEmulator":
    from emulate import eclipse

    with reading_weights():
        return eclipse.load_emulator(path)


@contextmanager
def reading_weights() -> Iterator[None]:
    from emulate import WeightsError

    try:
        yield
    except WeightsError as error:
        raise InputError(str(error)) from None


def _with_activity(reading: ReadOptions | None, columns: tuple[str, ...]) -> ReadOptions:
    return replace(reading or ReadOptions(), activity=columns)
