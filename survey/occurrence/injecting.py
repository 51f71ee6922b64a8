"""Measuring a run's completeness: inject what is missing, search a sample in full, write the table and the maps."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np

from fit import InputError
from fit.completeness.injections import UNSEARCHED
from survey.occurrence.completeness import Completeness
from survey.occurrence.jobs import InjectJob, SearchJob
from survey.occurrence.stars import Star, stars_of, tally
from survey.occurrence.writing import require_room_for_completeness, write_completeness
from survey.running.jobs import Executor, Recipe
from survey.running.runner import Progress, RunOptions, on_dask
from survey.running.spot_check import lot
from survey.store.injections import FEWEST_INJECTIONS, MOST_INJECTIONS, InjectionStore, StarInjections
from survey.store.lock import locked
from survey.store.run import Run

_CHECKED_SHARE, _FEWEST_CHECKED, _MOST_CHECKED = 0.01, 20, 200

logger = logging.getLogger(__name__)


def inject_run(
    folder: Path,
    recipe: Recipe,
    injections: int,
    check: int | str | None,
    options: RunOptions,
    progress: Progress | None = None,
    where: Callable[[Recipe, RunOptions], AbstractContextManager[Executor]] = on_dask,
) -> Completeness:
    if not _is_whole(injections) or not FEWEST_INJECTIONS <= injections <= MOST_INJECTIONS:
        raise InputError(f"a star takes from {FEWEST_INJECTIONS} to {MOST_INJECTIONS:,} injections, not {injections!r}")
    if check not in (None, "all") and not (_is_whole(check) and int(check or 0) >= 1):
        raise InputError(f'the number of injections to search in full must be at least 1, or "all", not {check!r}')
    report = progress or (lambda stage, done, total: None)
    with locked(folder):
        run, store = Run(folder), InjectionStore(folder)
        every = stars_of(run)
        if not (stars := {name: star for name, star in every.items() if not star.left_out}):
            reasons = tally(str(star.left_out) for star in every.values()) or "it has no stars"
            raise InputError(f"no star of {folder} can have a completeness: {reasons}")
        require_room_for_completeness(folder)
        try:
            with where(recipe, options) as execute:
                _inject(run, stars, store, injections, execute, report)
                store.save()
                _search(run, _to_search(stars, store, check, recipe.settings.seed), store, execute, report)
        finally:
            store.save()
        store.tidy()
        completeness = Completeness(run)
        write_completeness(completeness)
    return completeness


def _is_whole(number: object) -> bool:
    return isinstance(number, int | np.integer) and not isinstance(number, bool)


def _inject(
    run: Run, stars: Mapping[str, Star], store: InjectionStore, count: int, execute: Executor, report: Progress
) -> None:
    stored = {name: store.entries[name].document for name in stars if name in store.entries}
    current = {name: each for name, each in stored.items() if each["stamp"] == stars[name].stamp and not each["failed"]}
    left = [name for name in stars if name not in current or 0 < current[name]["count"] < count]
    left.sort(key=lambda name: -stars[name].n_obs)
    report("injecting", done := len(stars) - len(left), len(stars))
    for finished in execute(InjectJob(run.record(name), stars[name].stamp, count) for name in left):
        store.add(*(_extending(store.read(star.name), star) if star.name in current else star for star in finished))
        report("injecting", done := done + len(finished), len(stars))


def _extending(old: StarInjections, new: StarInjections) -> StarInjections:
    """More injections begin with the same ones, whose full searches are too dear to lose."""
    if new.failed:
        logger.warning("%s keeps the injections that it had: %s", new.name, new.problem)
        return old
    rows = new.rows.copy()
    if np.allclose(rows["k"][: len(old.rows)], old.rows["k"], rtol=1e-6, atol=0):
        rows[: len(old.rows)] = old.rows
    return replace(new, rows=rows)


def _to_search(
    stars: Mapping[str, Star], store: InjectionStore, check: int | str | None, seed: int
) -> dict[str, list[int]]:
    """Each star's rows that still need the full search: a random sample, and all that the shortcut cannot judge."""
    if check is None:
        total = sum(store.entries[name].document["count"] for name in stars)
        check = int(np.clip(_CHECKED_SHARE * total, _FEWEST_CHECKED, _MOST_CHECKED))
    chosen: dict[str, list[int]] = {}
    sample: list[tuple[float, str, int, bool]] = []
    for star in store.read_all(stars):
        judged, waiting = star.rows["shortcut"] != UNSEARCHED, star.rows["searched"] == UNSEARCHED
        if len(rows := np.flatnonzero(waiting & (~judged | (check == "all")))):
            chosen[star.name] = rows.tolist()
        if isinstance(check, str) or not judged.any():
            continue
        # Each injection has its own lot, so a survey that grows keeps most of its sample.
        lots = np.random.default_rng(int(lot(seed, star.name) * 2**48)).random(len(judged))
        drawn = np.flatnonzero(lots < (sample[-1][0] if len(sample) == check else 1)).tolist()
        sample = sorted([*sample, *((lots[row], star.name, row, waiting[row]) for row in drawn)])[:check]
    for _, name, row, is_waiting in sample:
        if is_waiting:
            chosen.setdefault(name, []).append(row)
    return chosen


def _search(
    run: Run, chosen: Mapping[str, list[int]], store: InjectionStore, execute: Executor, report: Progress
) -> None:
    def jobs() -> Iterator[SearchJob]:
        # Stars of one size share their kernels.
        for name in sorted(chosen, key=sizes.__getitem__, reverse=True):
            record, star = run.record(name), store.read(name)
            yield from (SearchJob.of(record, star, row) for row in chosen[name])

    sizes = {each["name"]: each["summary"]["n_obs"] for each in run.documents() if each["name"] in chosen}
    done, total = 0, sum(map(len, chosen.values()))
    for verdicts in execute(jobs()):
        for verdict in verdicts:
            if verdict.recovered is None:
                logger.warning("a full search of %s did not finish: %s", verdict.star, verdict.reason)
                continue
            star = store.read(verdict.star)
            star.rows["searched"][verdict.row] = verdict.recovered
            store.add(star)
        store.add()
        report("searching in full", done := done + len(verdicts), total)
