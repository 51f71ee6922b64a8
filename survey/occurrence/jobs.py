"""The work done for one star's injections, wherever it runs."""

import logging
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fit.completeness.injections import is_reported
from survey.running.jobs import Recipe
from survey.store.injections import StarInjections
from survey.store.shards import Record

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InjectJob:
    """Draws a star's injections, and judges them by the shortcut if that applies."""

    record: Record
    stamp: str
    count: int

    @property
    def n_obs(self) -> int:
        return len(self.record.fit.observations or ())

    def run(self, recipe: Recipe) -> StarInjections:
        from fit.completeness import shortcut  # starts JAX
        from fit.completeness.host import Host, NotSearched
        from fit.pipeline import star_rng

        (settings, facts), fit, started = self.record.conditions(recipe.settings), self.record.fit, time.process_time()
        drawing, judging = star_rng(settings.seed, fit.name).spawn(2)
        try:
            host = Host.of(fit, settings, facts, recipe.emulator)
            rows = host.draw(self.count, drawing)
            if shortcut.applies(host):
                rows = shortcut.Shortcut(host, judging).judge(rows)
        except NotSearched as reason:
            return StarInjections(fit.name, self.stamp, problem=str(reason))
        except Exception as error:
            logger.debug("%s failed", fit.name, exc_info=True)
            return self.give_up(" ".join(f"{type(error).__name__}: {error}".split()))
        seconds = time.process_time() - started
        return StarInjections(fit.name, self.stamp, rows, host.periods, host.described, seconds=seconds)

    def give_up(self, reason: str) -> StarInjections:
        return StarInjections(self.record.fit.name, self.stamp, problem=reason, failed=True)


class Verdict(NamedTuple):
    star: str
    row: int
    recovered: bool | None  # None: the search did not finish
    reason: str = ""


@dataclass(frozen=True)
class SearchJob:
    """The survey's own fit, from scratch, of a star with one of its injections."""

    record: Record
    row: int
    injection: np.ndarray  # that one row

    @classmethod
    def of(cls, record: Record, star: StarInjections, row: int) -> "SearchJob":
        return cls(replace(record, fit=replace(record.fit, draws={})), row, star.rows[[row]])

    @property
    def n_obs(self) -> int:
        return len(self.record.fit.observations or ())

    def run(self, recipe: Recipe) -> Verdict:
        from fit.completeness.host import injected_signals  # starts JAX

        (settings, facts), before = self.record.conditions(recipe.settings), self.record.fit
        assert before.observations is not None
        data = before.observations.with_photometry(None)
        data = data.plus(injected_signals(self.injection, data)[:, 0])
        after = replace(recipe, settings=settings).fit(before.name, data, facts)
        # A fit that fails reports nothing, in a survey as here.
        period, k = self.injection[0][["period", "k"]].item()
        return Verdict(before.name, self.row, is_reported(period, k, after, before))

    def give_up(self, reason: str) -> Verdict:
        return Verdict(self.record.fit.name, self.row, None, reason)
