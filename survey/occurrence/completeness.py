"""A run's completeness, read from its injections."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from fit import InputError
from fit.completeness.injections import UNSEARCHED, recovered
from fit.completeness.recovery import Recovery
from fit.population.bins import Bins, physical
from fit.summary.masses import EARTHS_A_JUPITER
from survey.occurrence.stars import Star, stars_of, tally
from survey.reading.spelling import require_matches
from survey.store.injections import InjectionStore, StarInjections
from survey.store.run import Run, open_run

AGREEMENT = 0.95  # that the shortcut must reach
NOT_INJECTED, NOT_FINISHED = "no injections for its present fit", "the injections failed"
COLUMNS = (
    *("star", "period", "period_lo", "period_hi", "n_injections", "k_50", "k_90", "rv_unit"),
    *("a_au", "msini_50_mearth", "msini_90_mearth", "flags", "message"),
)
_CHANCE = 0.01  # below which a lower agreement is not put down to the size of the sample
_MAP_CELLS = 96


class Agreement(NamedTuple):
    """Of the shortcut with the full search, on the injections that had both."""

    searched: int
    both: int  # recovered by both
    only_shortcut: int
    only_search: int
    unsearched: int  # the injections that rest on the shortcut alone

    @property
    def agreeing(self) -> int:
        return self.searched - self.only_shortcut - self.only_search

    @property
    def passed(self) -> bool:
        """False if results rest on a shortcut that is unchecked, or that falls short of 95% by more than chance."""
        likely = self.searched > 0 and special.bdtr(self.agreeing, self.searched, AGREEMENT) >= _CHANCE
        return bool(likely or not self.unsearched)

    def __str__(self) -> str:
        if not self.searched:
            return "The shortcut has not been checked" if self.unsearched else "Every injection had the full search"
        text = (
            f"The shortcut agrees with the full search on {self.agreeing:,} of {self.searched:,} random injections "
            f"({self.agreeing / self.searched:.1%}); it recovers {self.both + self.only_shortcut:,} of them, "
            f"and the search {self.both + self.only_search:,}"
        )
        if not self.passed:
            return f"{text}. That is SHORT of {AGREEMENT:.0%}: use --check all, which searches every one in full"
        if self.unsearched and self.agreeing < AGREEMENT * self.searched:
            return f"{text}. That is under {AGREEMENT:.0%}, which may be chance; a larger --check would tell"
        return text


def open_completeness(folder: str | os.PathLike[str]) -> "Completeness":
    """Read what `rvemu completeness` measured. Injections that were made for an earlier fit of a star are passed over.

    Args:
        folder: The run's folder.
    """
    return Completeness(open_run(folder))


class Completeness:
    """Which planets a survey would have reported. `measure_completeness` and `open_completeness` give one.

    `stars` has those that have a completeness, and `left_out` the reason for each of the others.

    Args:
        run: The survey's results.
    """

    def __init__(self, run: Run) -> None:
        self.run, self._store = run, InjectionStore(run.folder)
        self.stars: dict[str, Star] = {}
        self.left_out: dict[str, str] = {}
        self.failures: dict[str, str] = {}
        every, counts = stars_of(run), np.zeros(5, int)
        stored = {name: entry.document["stamp"] for name, entry in self._store.entries.items()}
        reasons: dict[str, str | None] = {}
        for star in self._store.read_all([name for name in every if stored.get(name) == every[name].stamp]):
            quick, full = star.rows["shortcut"], star.rows["searched"]
            if star.failed or ((quick == UNSEARCHED) & (full == UNSEARCHED)).any():
                self.failures[star.name] = star.problem or "not all of its full searches have finished"
            reasons[star.name] = NOT_FINISHED if star.name in self.failures else star.problem
            checked = (quick != UNSEARCHED) & (full != UNSEARCHED)
            alone = (quick != UNSEARCHED) & (full == UNSEARCHED)
            outcomes = (quick == 1) & (full == 1), (quick == 1) & (full == 0), (quick == 0) & (full == 1)
            counts += np.sum([checked, *outcomes, alone], axis=1)
        for name, each in every.items():
            if reason := each.left_out or reasons.get(name, NOT_INJECTED):
                self.left_out[name] = reason
            else:
                self.stars[name] = each
        self.agreement = Agreement(*counts.tolist())

    def __iter__(self) -> Iterator[StarInjections]:
        return self._store.read_all(self.stars)

    def __repr__(self) -> str:
        documents = [self._store.entries[name].document for name in self.stars]
        count, seconds = (sum(each[key] for each in documents) for key in ("count", "seconds"))
        lines = [f"{count:,} injections in {len(self.stars):,} of {len(self.stars) + len(self.left_out):,} stars"]
        lines[0] += f", which took {seconds:,.1f} s of CPU besides the full searches"
        if self.left_out:
            lines.append(f"Left out: {tally(self.left_out.values())}")
        lines += [f"  {name}: {reason}" for name, reason in list(self.failures.items())[:5]]
        if caveats := [text for star in self.stars.values() for text in _caveats(star)]:
            lines.append(f"Among the rest: {tally(caveats)}")
        return "\n".join(lines + [str(self.agreement)] * bool(self.stars))

    def injections(self, name: str) -> pd.DataFrame:
        """One star's: each orbit, and whether it was `recovered`.

        Args:
            name: The star's name.
        """
        if name in self.left_out:
            raise InputError(f"{name} has no completeness: {self.left_out[name]}")
        require_matches([name], self.stars, "asked for", "star")
        rows = self._store.read(name).rows
        return pd.DataFrame(rows).assign(recovered=recovered(rows))

    @cached_property
    def table(self) -> pd.DataFrame:
        """That of completeness.csv."""
        parts = {star.name: _rows(self.stars[star.name], star) for star in self}
        for name, reason in self.left_out.items():
            message = ": ".join(filter(None, [reason, self.failures.get(name)]))
            parts[name] = [{"star": name, "message": message}]
        rows = [row for name in (*self.run, *self.run.pending) for row in parts[name]]
        return pd.DataFrame(rows, columns=list(COLUMNS)).astype({"n_injections": "Int64"})

    def map(self, by_mass: bool = False) -> pd.DataFrame:
        """The mean completeness of the stars in m/s, with a column for each period and a row for each K.

        Args:
            by_mass: Take a_au and msini_mearth instead, and the stars that have a mass.
        """
        stars = {name: star for name, star in self.stars.items() if (star.mass if by_mass else star.unit == "m/s")}
        if not stars:
            raise InputError(f"no star with a completeness has {'a mass, and ' * by_mass}velocities in a stated unit")
        rows = self.table[self.table["star"].isin(stars)]
        names, weakest = (("a_au", "msini_mearth"), "msini_50_mearth") if by_mass else (("period", "k"), "k_50")
        levels = rows[weakest].dropna() if rows[weakest].notna().any() else pd.Series([1.0, 100.0])
        planets = self.run.planets[self.run.planets["star"].isin(stars)]
        highest = (planets["msini_mjup"] * EARTHS_A_JUPITER if by_mass else planets["k"]).to_numpy()
        across = np.append(rows[names[0]], planets[names[0]])
        x = np.geomspace(np.nanmin(across) / 1.4, np.nanmax(across) * 1.4, _MAP_CELLS)
        y = np.geomspace(levels.min() / 3, np.nanmax([30 * levels.quantile(0.9), *(2 * highest)]), _MAP_CELLS)
        bins, total = Bins(names[0], (), names[1], ()), np.zeros((len(y), len(x)))
        for star in self._store.read_all(stars):
            orbits = bins.orbit(*np.meshgrid(x, y), stars[star.name].mass or np.nan)
            total += Recovery(star.rows, star.periods, by_mass)(*orbits)
        shares = pd.DataFrame(total / len(stars), pd.Index(y, name=names[1]), pd.Index(x, name=names[0]))
        shares.attrs["stars"] = list(stars)
        return shares


def _caveats(star: Star) -> list[str]:
    lacking = "no stated unit" if star.unit != "m/s" else "no mass" if star.mass is None else None
    crowded = "so crowded with planets that the shortcut is too hopeful" * star.crowded
    return [text for text in ("flagged" * bool(star.flags), lacking, crowded) if text]


def _rows(star: Star, injected: StarInjections) -> list[dict]:
    recovery = Recovery(injected.rows, injected.periods)
    period = recovery.centres
    columns = {"period": period, "period_lo": recovery.edges[:-1], "period_hi": recovery.edges[1:]}
    columns |= {"n_injections": recovery.counts, "k_50": recovery.k_at(0.5), "k_90": recovery.k_at(0.9)}
    if star.mass:
        by_mass = Recovery(injected.rows, injected.periods, by_mass=True)
        columns["a_au"] = physical(period, 0 * period, 0 * period, star.mass)["a_au"]
        for percent in (50, 90):
            orbits = period, by_mass.k_at(percent / 100), 0 * period
            columns[f"msini_{percent}_mearth"] = physical(*orbits, star.mass)["msini_mearth"]
    shared = {"star": star.name, "rv_unit": star.unit, "flags": ";".join(star.flags)}
    return [shared | dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
