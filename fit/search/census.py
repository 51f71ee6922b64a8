"""Choosing the noise and the planets together.

False planets absorb correlated noise, so no test of the residuals can find it. Each count is therefore weighed roughly
under every nuisance, and whichever leads is fitted and searched in its turn, until the lead stays where it is.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.model.nuisance import Nuisance, noise_kinds, witnessed_rotation
from fit.model.velocities import PointFit
from fit.search import greedy, starts
from fit.search.modes import Modes, find_modes
from fit.search.record import Rival, SearchResult
from fit.search.rivals import Nuisances
from fit.search.witnesses import hear_witnesses
from fit.settings import PLANET_LIMIT

_MOST_FITS = 12
_SAME_COUNT = 0.8  # in log odds: what a rough evidence and its error must gain, to be worth a fit of the same count
_CONTENDING = 3.5  # how far behind another count may be, and still be worth a search of its own
_PLAUSIBLE_TERM = 2.5
_BETTER = 1.5
_DECIDED = 12.0
_LIKE_ACTIVITY = 6.0  # the largest K, in the residuals' rms, that noise could stand in for

logger = logging.getLogger(__name__)


def kinds_of_noise(family: ModelFamily) -> dict[Nuisance, float]:
    """Those that the star of `family` may have, with their prior probabilities."""
    period = seen.period if (seen := family.witnesses.rotation) else None
    if family.settings.noise == "auto":
        return noise_kinds(family.observations, family.sparse, period)
    if family.nuisance.noise == "rotation" and period:
        return witnessed_rotation(period)
    return {Nuisance(family.nuisance.noise): 1.0}


def search_all(family: ModelFamily, rng: np.random.Generator, suspect: bool = True) -> SearchResult:
    """The search of the likeliest nuisance, with the others as its rivals. It sets out from `family`, with `rng`.

    Unless it may `suspect` planets at the indicators' periods, those keep their whole prior.
    """
    if family.weighs_nuisances and not family.sparse:
        witnesses = hear_witnesses(family, rng)
        family = replace(family, witnesses=witnesses if suspect else replace(witnesses, series=()))
    first = greedy.without_planets(family, rng)
    if family.double_lined:
        return greedy.add_planets(greedy.with_binary(first, rng), rng, 1)
    first = greedy.add_planets(first, rng)
    return _Census(first, rng).complete() if family.weighs_nuisances else first


def side_by_side(searches: Sequence[SearchResult], leader: SearchResult) -> SearchResult:
    """`leader`, with the rest of `searches` as its rivals."""
    others = [search for search in searches if search is not leader]
    return replace(leader, rivals=tuple(rival for search in others for rival in search.as_rivals()))


class _Census:
    def __init__(self, first: SearchResult, rng: np.random.Generator) -> None:
        self._nuisances, self._rng = Nuisances(first.family, kinds_of_noise(first.family)), rng
        self._base = first.family.nuisance
        self._searches = {self._base: replace(first, log_weight=self._nuisances.log_prior(self._base))}
        self._rough: dict[tuple[Nuisance, int], Rival] = {}
        self._stiff: set[tuple[Nuisance, int]] = set()
        self._examined: list[Modes] = []
        self._replaced: set[tuple[Nuisance, int]] = set()

    def complete(self) -> SearchResult:
        self._examine(self._searches[self._base])
        for _ in range(_MOST_FITS):
            if (rival := self._contender()) is None:
                self._examine_without_each(self._leader())
                rival = self._contender() or self._stand_in() or self._unsearched() or self._stiffer()
            if rival is None:
                break
            self._fit(rival)
        while (rival := self._contender()) and not self._has_fit(self._whole(self._base).chosen()):
            self._fit(rival, extend=False)
        return self._leader()

    def _has_fit(self, planets: int) -> bool:
        return any(search.has_modes(planets) for search in self._searches.values())

    def _whole(self, nuisance: Nuisance) -> SearchResult:
        whole = side_by_side(list(self._searches.values()), self._searches[nuisance])
        rough = [rival for rival in self._rough.values() if self._fitted_log_z(rival) == -np.inf]
        return replace(whole, rivals=(*whole.rivals, *rough))

    def _fitted_log_z(self, rival: Rival) -> float:
        search = self._searches.get(rival.family.nuisance)
        return search.own_log_z(rival.planets) if search else -np.inf

    def _leader(self) -> SearchResult:
        count = self._whole(self._base).chosen()
        best = max(self._searches.values(), key=lambda search: search.own_log_z(count) + search.log_weight)
        return self._whole(best.family.nuisance)

    def _contender(self) -> Rival | None:
        """The rough model that most deserves a fit."""
        leader = self._leader()
        count = leader.chosen()
        lead = leader.own_log_z(count) + leader.log_weight + leader.log_standing(count)

        def excess(rival: Rival) -> float:
            if rival.evidence.log_z < self._fitted_log_z(rival) + _BETTER:
                return -np.inf
            needed = _SAME_COUNT - rival.evidence.error if rival.planets == count else -_CONTENDING
            return rival.evidence.log_z + rival.log_weight + leader.log_standing(rival.planets) - lead - needed

        allowed = [rival for rival in self._rough.values() if rival.planets >= leader.family.fewest_planets]
        if lead == -np.inf:
            allowed = [rival for rival in allowed if rival.planets == count]
            return max(allowed, key=lambda rival: rival.evidence.log_z + rival.log_weight)
        best = max(allowed, key=excess, default=None)
        return best if best and excess(best) > 0 else None

    def _stand_in(self) -> Rival | None:
        """The leader, with an indicator, a step or curvature in place of a planet that it may explain.

        A fit that only lacks that planet would bend the others to make up for it, and hide the term.
        """
        leader = self._leader()
        if (planets := leader.chosen()) <= leader.family.fewest_planets:
            return None
        for slot in range(len(leader.family.priors.known), planets):
            rival = self._nuisances.in_place_of(leader.best(planets), slot, self._rng)
            if rival and (key := (rival.family.nuisance, planets - 1)) not in self._replaced:
                self._replaced.add(key)
                return rival
        return None

    def _unsearched(self) -> Rival | None:
        """A planet and a term of like size hide each other, so a plausible term gets a scan of its own."""
        leader = self._leader()
        if (planets := leader.chosen()) >= leader.family.most_planets:
            return None
        new = [
            rival
            for rival in self._rough.values()
            if rival.planets == planets
            and rival.evidence.log_z + rival.log_weight > leader.log_z(planets) - _PLAUSIBLE_TERM
            and not any(set(rival.family.nuisance.terms()) <= set(searched.terms()) for searched in self._searches)
        ]
        return max(new, key=lambda rival: rival.evidence.log_z + rival.log_weight, default=None)

    def _stiffer(self) -> Rival | None:
        """Correlated noise hides planets from the scan by taking them up, so the scan is also tried without it.

        That is once under white noise, if the leader has terms that the first search lacked, and once at each count
        without rotation.
        """
        leader = self._leader()
        nuisance, planets = leader.family.nuisance, leader.chosen()
        if (
            nuisance.noise in ("white", "nightly")
            or planets >= leader.family.most_planets
            or self._base.noise != "white"
        ):
            return None
        rival: Rival | None
        if nuisance.terms() != self._base.terms() and not any(tried.noise == "white" for tried, _ in self._stiff):
            rival = self._nuisances.stiffest(leader.best(planets), self._rng)
        else:
            rival = self._rough.get((replace(nuisance, noise="short-lived", rotation_period=None), planets))
        if rival is None or (key := (rival.family.nuisance, planets)) in self._stiff or key[0] == nuisance:
            return None
        self._stiff.add(key)
        return rival

    def _fit(self, rival: Rival, extend: bool = True) -> None:
        family, planets, whole = rival.family, rival.planets, self._whole(self._base)
        logger.info("trying %d planets with %s", planets, family.nuisance.in_words())
        self._rough.pop((family.nuisance, planets), None)
        search = self._searches.get(family.nuisance) or SearchResult(family, log_weight=rival.log_weight)
        try:
            search = greedy.try_starts(search, rival.starts, rival.guide, rival.modes.key.trend, self._rng)
            if not search.has_modes(planets):
                return
            self._searches[family.nuisance] = search
            leader = self._leader()
            behind = leader.standing(leader.chosen()) - search.standing(planets)
            if (family.nuisance, planets) in self._stiff and family.nuisance.noise == "white":
                search = greedy.add_planets(search, self._rng, planets, revisited=range(PLANET_LIMIT + 1))
            elif (family.nuisance, planets) in self._stiff:
                search = greedy.add_planet(search, planets, self._rng)
            elif extend and behind < _CONTENDING + 2:
                doubtful = planets > family.fewest_planets and whole.log_odds(planets, planets - 1) < _DECIDED
                search = greedy.resume(search, planets, doubtful, self._rng)
            search = greedy.pruned(search, self._rng) if extend else search
        except InputError:  # the orbits do not survive under this noise, and the other models stand
            return
        self._searches[family.nuisance] = search
        if extend:
            self._examine(search)

    def _examine(self, search: SearchResult) -> None:
        """Weighs the counts of `search` under the other nuisances, down to one that is clearly too few."""
        for planets in self._counts(search):
            leader = self._whole(self._base)
            top = leader.standing(leader.chosen())
            if planets > search.chosen() and search.standing(planets) < search.standing(search.chosen()) - _DECIDED:
                continue
            self._add_rivals(search.best(planets), search.own_log_z(planets), top - leader.log_standing(planets))
            leader = self._whole(self._base)
            if planets < leader.chosen() and leader.standing(planets) < leader.standing(leader.chosen()) - _DECIDED:
                break

    def _counts(self, search: SearchResult) -> Iterator[int]:
        fewest = max(search.family.fewest_planets - 1, len(search.family.priors.known))
        return (n for n in range(search.chosen() + 1, fewest - 1, -1) if search.has_modes(n))

    def _examine_without_each(self, leader: SearchResult) -> None:
        """Any one of the planets may be noise, and not only the last that was found.

        Each must also stand against a true fit without it: a rough one can be far too low, as when the leader's terms
        lay bare an outlier.
        """
        family, planets = leader.family, leader.chosen()
        if planets <= family.fewest_planets:
            return
        full = leader.best(planets)
        too_strong = full.best.parameters.orbits.k[:, 0] > _LIKE_ACTIVITY * full.best.scatter
        for slot in range(len(family.priors.known), planets):
            rest = starts.without_planet(family, full.best, slot)
            if too_strong[slot] or self._was_examined(family, rest):
                continue
            if modes := find_modes(family, full.key.trend, rest.parameters, rest):
                log_z, own = modes.evidence.log_z - math.log(len(family.trends)), self._searches[family.nuisance]
                if log_z > own.own_log_z(planets - 1):
                    own = greedy.try_starts(own, modes.parameters, modes.best, full.key.trend, self._rng)
                    self._searches[family.nuisance] = own
                self._add_rivals(modes, log_z, leader.standing(planets) - leader.log_standing(planets - 1))
        if (fewer := self._leader()).chosen() < planets and fewer.has_modes(fewer.chosen()):
            self._examine_without_each(fewer)

    def _was_examined(self, family: ModelFamily, fit: PointFit) -> bool:
        """Whether the same periods were, under the same nuisance."""
        cycles = np.sort(fit.parameters.orbits.frequency[:, 0]) * family.baseline
        return any(
            modes.posterior.family.nuisance == family.nuisance
            and modes.key.planets == len(cycles)
            and np.allclose(np.sort(modes.best.parameters.orbits.frequency[:, 0]) * family.baseline, cycles, 0, 0.5)
            for modes in self._examined
        )

    def _add_rivals(self, modes: Modes, log_z: float, floor: float) -> None:
        if self._was_examined(modes.posterior.family, modes.best):
            return
        self._examined.append(modes)
        for rival in self._nuisances.rivals(modes, log_z, floor, self._rng):
            known = self._rough.get(key := (rival.family.nuisance, rival.planets))
            if known is None or rival.evidence.log_z > known.evidence.log_z:
                self._rough[key] = rival
