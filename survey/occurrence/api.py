"""Completeness and the population from Python. The commands are thin layers over these."""

from collections.abc import Collection, Sequence
from pathlib import Path

from survey.api import PathLike, load_weights
from survey.occurrence.completeness import Completeness, open_completeness
from survey.occurrence.injecting import inject_run
from survey.occurrence.population import PopulationFit, population_of
from survey.occurrence.writing import write_population
from survey.running.jobs import Recipe
from survey.running.runner import Progress, RunOptions
from survey.store.injections import INJECTIONS
from survey.store.run import open_run


def measure_completeness(
    folder: PathLike,
    injections: int = INJECTIONS,
    check: int | str | None = None,
    options: RunOptions | None = None,
    *,
    progress: Progress | None = None,
) -> Completeness:
    """Inject planets into a run's stars, on Dask, and store which it would have reported. Calling it again resumes.

    Args:
        folder: The run's folder, which also takes completeness.csv and the maps.
        injections: How many each star should have, at least.
        check: How many of the survey's get the full search, or "all". By default 1%, from 20 to 200.
        options: The workers or scheduler, the time limit and the batch. The rest is not used.
        progress: Called often with the stage, the number of its jobs done, and their total.
    """
    run = open_run(folder)
    recipe = Recipe(run.settings, load_weights(run.emulator_path))
    return inject_run(run.folder, recipe, injections, check, options or RunOptions(), progress)


def fit_population(
    folder: PathLike,
    *,
    period: Sequence[float] | None = None,
    a_au: Sequence[float] | None = None,
    k: Sequence[float] | None = None,
    msini_mearth: Sequence[float] | None = None,
    stars: Collection[str] | None = None,
    without_flags: Collection[str] = (),
    out: PathLike | None = None,
) -> PopulationFit:
    """Occurrence rates, and the distribution of eccentricities, of a run whose completeness has been measured.

    Args:
        folder: The run's folder.
        period: The bins' edges in days. By default, each power of ten from 1 to 10,000.
        a_au: Or their edges in semi-major axis.
        k: Their edges in m/s.
        msini_mearth: Or their edges in Earth masses. By default the bins are in mass if most stars have one.
        stars: The names of those to use. By default, all.
        without_flags: Leave out the stars that have any of these flags.
        out: A folder for the tables and figures. By default nothing is written.
    """
    edges = {"period": period, "a_au": a_au, "k": k, "msini_mearth": msini_mearth}
    names, flags = ([given] if isinstance(given, str) else given for given in (stars, without_flags))
    population = population_of(open_completeness(folder), edges, None if names is None else list(names), flags or ())
    if out is not None:
        write_population(population, Path(out))
    return population
