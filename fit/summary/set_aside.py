"""Taking the orbits that are no planets out of a star's planets: from its draws, its counts and its messages."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from fit.model.family import ModelFamily
from fit.model.signals.not_planets import ELEMENTS, PREFIX, STORED
from fit.stats.quantiles import median
from fit.summary.draws import Draws, prior_places
from fit.summary.flags import Finding, Flag
from fit.summary.not_planets import SAME_PEAK, aliases, within
from fit.summary.period_modes import period_modes
from fit.summary.rows import CountRow

_NAMED = re.compile(r"\b(planets?|companion) (\d+)(?: and (\d+))?")


class SetAside:
    """The orbits in these `places` among the `draws` of a model of `family`. With none, nothing changes."""

    def __init__(self, family: ModelFamily, draws: Draws, places: Collection[int]) -> None:
        self._family, self._draws, self._places = family, draws, sorted(places)
        self._kept = [n for n in range(len(draws.planets)) if n not in places]
        self._period = median(draws.leading["period"], axis=0)

    def draws(self) -> Draws:
        """With the planets alone on their axis, and the other orbits under names of their own."""
        draws, kept = self._draws, self._kept
        if not self._places:
            return draws
        aside, values = self._in_each_draw(), dict(draws.values)
        count, planets = len(aside), tuple(draws.planets[n] for n in kept)
        values |= {PREFIX + name: values[name][aside].reshape(count, len(self._places)) for name in ELEMENTS}
        for name in values.keys() & {*draws.PER_PLANET, "prior_index"}:
            values[name] = values[name][~aside].reshape(count, len(kept))
        if (index := values.pop("prior_index", None)) is not None and len(set(planets)) > 1:
            values["prior_index"] = self._prior_places(index)
        # Modes that differ only in the other orbits are one mode of the planets.
        merged = period_modes(self._family.baseline / values["period"])
        if not draws.naming and not merged[values["mode"] == 0].any():
            values["mode"] = merged
        stored = {"planets": planets, STORED: [draws.planets[n] for n in self._places]}
        return replace(
            draws,
            values=values,
            leading={name: column[values["mode"] == 0] for name, column in values.items()},
            planets=planets,
            known=tuple(draws.known[n] for n in kept),
            period_probabilities=draws.period_probabilities[kept],
            priors=draws.priors | {key: [planet.to_dict() for planet in each] for key, each in stored.items()},
        )

    def counts(self, rows: list[CountRow]) -> list[CountRow]:
        """Those of `rows` that have room for the other orbits, by their number of planets."""
        if not (others := len(self._places)):
            return rows
        total = sum(row.probability for row in rows if row.planets >= others)
        return [
            replace(row, planets=row.planets - others, probability=row.probability / total)
            for row in rows
            if row.planets >= others
        ]

    def findings(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Those of `findings` that are not about the other orbits."""
        for flag, reason, planet in findings:
            if flag is Flag.PLANET_LIMIT and self._places:
                reason = f"the search stopped at max_planets = {len(self._kept)}"
            named = [int(number) - 1 for match in _NAMED.findall(reason) for number in match[1:] if number]
            if not {planet, *named}.intersection(self._places):
                yield Finding(flag, self.renumbered(reason), None if planet is None else self._kept.index(planet))

    def renumbered(self, text: str) -> str:
        """`text`, which counts every orbit as a planet."""

        def name(match: re.Match) -> str:
            places = [int(number) - 1 for number in match.groups()[1:] if number]
            if places[0] in self._places:
                return f"the signal at {self._period[places[0]]:.5g} d"
            return f"{match[1]} {' and '.join(str(self._kept.index(n) + 1) for n in places)}"

        return _NAMED.sub(name, text) if self._places else text

    def _in_each_draw(self) -> np.ndarray:
        """(draw, orbit): which are set aside. In another period mode they may have other places."""
        values = self._draws.values
        score = self._likeness(self._places) - self._likeness(self._kept)
        score += 2 * within(self._family.settings.not_planet, values["period"])
        score[values["mode"] == 0] = np.isin(np.arange(len(self._period)), self._places)
        score[self._exempt()[prior_places(values)]] = -np.inf
        return np.argsort(np.argsort(-score, axis=1, kind="stable"), axis=1) < len(self._places)

    def _likeness(self, places: list[int]) -> np.ndarray:
        """(draw, orbit): to the nearest leading orbit in these `places`: by period, by alias, and then by K."""
        values, baseline = self._draws.values, self._family.baseline
        best = np.zeros(values["period"].shape)
        for n in places:
            peaks = np.r_[1 / self._period[n], aliases(1 / self._period[n], baseline)]
            same = np.abs(1 / values["period"][:, :, None] - peaks) * baseline < SAME_PEAK
            k = median(self._draws.leading["k"][:, n])
            alike = np.minimum(values["k"], k) / np.maximum(values["k"], max(k, 1e-300))
            best = np.maximum(best, 4 * same[:, :, 0] + same.any(axis=2) + alike)
        return best

    def _exempt(self) -> np.ndarray:
        return np.array([known or self._family.is_binary(n) for n, known in enumerate(self._draws.known)])

    def _prior_places(self, index: np.ndarray) -> np.ndarray:
        """Each described planet keeps its prior. The blind ones all have the same, and take those places in turn."""
        exempt = self._exempt()
        blind = ~exempt[index]
        places = np.searchsorted(self._kept, index)
        places[blind] = np.tile(np.flatnonzero(~exempt[self._kept]), len(index))
        return places.astype(np.int8)
