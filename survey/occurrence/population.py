"""The planets of a survey as a population: how many there are in each bin, and how eccentric they are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fit import InputError
from fit.population.bins import X_AXES, Y_AXES, Bins
from fit.population.eccentricities import Eccentricities, Refusal, eccentricity_distribution
from fit.population.planets import E_MIDDLES, Counted, counted_planets
from fit.population.rates import FEWEST_STARS, Rates, occurrence_rates
from fit.population.selection import Selection
from fit.result import Cells
from fit.summary.flags import Flag
from fit.summary.rows import Estimate
from survey.occurrence.completeness import NOT_INJECTED, Agreement, Completeness
from survey.occurrence.stars import Star, tally
from survey.reading.spelling import require_matches

DEFAULT_EDGES = {
    "period": (1, 10, 100, 1000, 10_000),
    "k": (1, 3, 10, 30, 100, 300, 1000),
    "msini_mearth": (3, 10, 30, 100, 300, 1000, 4000),
}
_E_RANGES = (0.1, 0.3, 0.6)
_MOST_BLIND = 0.25  # of a bin, before its rate is said to lean on the model


@dataclass(frozen=True, repr=False)
class PopulationFit:
    """What `fit_population` found.

    Attributes:
        occurrence: The table of occurrence.csv, with a row for each bin.
        rate_draws: (draw, bin): planets for each star, or NaN in a bin that the survey cannot see.
        eccentricities: Draws of their distribution, or None if there is a refusal.
        refusal: Why there is no such distribution.
        selection: The chance that a planet is recovered, against its e, over that of the injections.
        sample: The table of sample.csv, which says of each star whether it was used, and how many planets it gave.
        agreement: That of the completeness's shortcut with the full search. No rate is corrected for it.
    """

    occurrence: pd.DataFrame
    rate_draws: np.ndarray
    eccentricities: Eccentricities | None
    refusal: str | None
    selection: pd.Series | None
    sample: pd.DataFrame
    agreement: Agreement

    @property
    def eccentricity(self) -> pd.DataFrame:
        """The table of eccentricity.csv."""
        columns = ["quantity", "value", "value_lo", "value_hi", "message"]
        if (found := self.eccentricities) is None:
            return pd.DataFrame([{"message": f"refused: {self.refusal}"}], columns=columns)
        draws = {"circular_share": found.circular_share, "mean_e": found.mean, "beta_a": found.a, "beta_b": found.b}
        draws |= {f"share_above_{e:g}": found.above(e) for e in _E_RANGES}
        rows = [{"quantity": name, **Estimate.of(values).cells("value")} for name, values in draws.items()]
        if not found.circular_share.any():
            rows[0] = {"quantity": "circular_share", "message": "taken as 0: the fits did not allow circular orbits"}
        return pd.DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        used, out = self.sample[self.sample["left_out"].isna()], self.sample["left_out"].dropna()
        lines = [f"{len(used):,} of {len(self.sample):,} stars, of which {(used['flags'] != '').sum():,} are flagged"]
        lines += [f"Left out: {tally(out)}"] * bool(len(out))
        reported, described, counted = used[["n_planets", "n_described", "n_counted"]].sum()
        lines.append(f"Of their {reported:,.0f} orbits, {counted:,.1f} are in a bin that is seen, at the right period")
        lines += [f"{described:,.0f} were given as known, and are in no rate"] * bool(described)
        lines += [str(self.agreement)] * bool(self.agreement.unsearched)
        lines += ["", "Planets for each star:", _shown(self.occurrence.drop(columns=["n_flagged", "completeness"])), ""]
        if (found := self.eccentricities) is None:
            lines.append(f"No distribution of eccentricities: {self.refusal}. The rates take the prior's.")
        else:
            lines += [f"Eccentricities, from {found.planets:,.1f} planets:", _shown(self.eccentricity)]
        return "\n".join(lines)


def _shown(table: pd.DataFrame) -> str:
    table = table.assign(message=table["message"].astype("string").fillna(""))
    text = table.to_string(index=False, na_rep="", float_format=lambda value: f"{value:.{3 if value < 100 else 6}g}")
    return "\n".join(line.rstrip() for line in text.splitlines())


def population_of(
    completeness: Completeness,
    edges: Mapping[str, Sequence[float] | None],
    names: Collection[str] | None = None,
    without_flags: Collection[str] = (),
) -> PopulationFit:
    run = completeness.run
    require_matches(without_flags, [flag.code for flag in Flag], "asked to leave out", "flag")
    every = [*run, *run.pending]
    require_matches(names or (), set(every), "asked for", "star")
    wanted = set(every if names is None else names)
    _require_measured(completeness, wanted)
    stars = {name: star for name, star in completeness.stars.items() if name in wanted}
    bins = _bins(edges, stars.values())
    reasons = {name: _unusable(star, bins, without_flags) for name, star in stars.items()}
    reasons |= completeness.left_out | dict.fromkeys(set(every) - wanted, "not asked for")
    if all(reasons.values()):
        raise InputError(f"no star is left to count planets round: {tally(map(str, reasons.values()))}")

    selection, planets = Selection(bins), list[Counted]()
    rows: dict[str, dict] = {name: {"star": name, "left_out": reasons[name]} for name in every}
    counts = {document["name"]: document["summary"].get("n_planets") for document in run.documents()}
    for star in (star for star in completeness if not reasons[star.name]):
        own = stars[star.name]
        selection.add(star.rows, star.periods, own.mass or np.nan)
        if counts[star.name]:
            planets += counted_planets(run[star.name], bins, star.periods, star.described)
        rows[star.name] |= {"flags": ";".join(own.flags), "n_planets": counts[star.name]}
        rows[star.name] |= {"n_described": len(star.described), "n_counted": 0.0}
    planets.sort(key=lambda planet: (planet.star, planet.number))  # the files' order must not decide the draws

    rng, stars_seen = np.random.default_rng(run.settings.seed), selection.effective_stars
    rates = occurrence_rates(planets, stars_seen, bins.areas, rng)
    for planet, share in zip(planets, rates.members.sum(axis=1), strict=True):
        rows[planet.star]["n_counted"] += share
    sample = pd.DataFrame(rows.values()).astype({"n_planets": "Int64", "n_described": "Int64"}).round(3)
    means = np.nan_to_num(rates.draws.mean(axis=0))
    by_e, eccentricities, refusal = selection.by_eccentricity(means / bins.areas), None, None
    overall = None if by_e is None else np.average(by_e, axis=0, weights=means * stars_seen)
    try:
        eccentricities = eccentricity_distribution(planets, means / bins.areas, overall, rng)
    except Refusal as reason:
        refusal = str(reason)
    if eccentricities and by_e is not None:
        # Completeness was measured for the prior's eccentricities, and these are the planets' own.
        factors = eccentricities.cells @ by_e.T
        rates, stars_seen = rates._replace(draws=rates.draws / factors), stars_seen * np.median(factors, axis=0)
    relative = None if overall is None else pd.Series(overall, pd.Index(E_MIDDLES, name="e"), name="selection")
    table = _table(bins, selection, np.minimum(stars_seen, selection.stars), rates, planets)
    return PopulationFit(table, rates.draws, eccentricities, refusal, relative, sample, completeness.agreement)


def _require_measured(completeness: Completeness, wanted: Collection[str]) -> None:
    stale = [name for name, reason in completeness.left_out.items() if reason == NOT_INJECTED and name in wanted]
    if stale:
        others = f" and {len(stale) - 1:,} more have" if len(stale) > 1 else " has"
        raise InputError(
            f"{stale[0]}{others} no injections, or was fitted again since: "
            f"run `rvemu completeness` on {completeness.run.folder} first"
        )
    if not completeness.agreement.passed:
        advice = "" if completeness.agreement.searched else ": run `rvemu completeness` again"
        raise InputError(f"the completeness cannot be trusted. {completeness.agreement}{advice}")


def _bins(edges: Mapping[str, Sequence[float] | None], stars: Collection[Star]) -> Bins:
    """By default in period, and in mass if most stars have one."""
    given = {name: values for name, values in edges.items() if values is not None}
    with_mass = sum(star.mass is not None for star in stars) > sum(star.unit == "m/s" for star in stars) / 2
    for names, default in ((X_AXES, "period"), (Y_AXES, "msini_mearth" if with_mass else "k")):
        if not given.keys() & set(names):
            given[default] = DEFAULT_EDGES[default]
    return Bins.of(given)


def _unusable(star: Star, bins: Bins, without_flags: Collection[str]) -> str | None:
    if star.unit != "m/s":
        return "no stated unit, which the survey's --rv-unit gives"
    if bins.needs_mass and star.mass is None:
        return "no mass, which the survey's --stars gives"
    return next((f"flagged {flag}" for flag in star.flags if flag in without_flags), None)


def _table(
    bins: Bins, selection: Selection, stars: np.ndarray, rates: Rates, planets: Sequence[Counted]
) -> pd.DataFrame:
    counted = rates.members.sum(axis=0)
    flagged, rows = rates.members[np.array([planet.flagged for planet in planets], bool)].sum(axis=0), list[Cells]()
    for draws, count, blind in zip(rates.draws.T, counted, selection.blind_share, strict=True):
        if np.isnan(draws).all():
            rows.append({"message": f"fewer than {FEWEST_STARS:g} effective stars"})
            continue
        # With no planet, a median would be the prior's.
        estimate = Estimate.of(draws).cells("rate") if count >= 0.5 else {}
        message = f"{blind:.0%} of the bin is hardly seen" if blind > _MOST_BLIND else None
        rows.append({**estimate, "rate_limit": np.quantile(draws, 0.95), "message": message})
    seen = np.where(np.isnan(rates.draws[0]), np.nan, 1)
    columns = {**bins.bounds(), "n_planets": seen * counted.round(2), "n_flagged": seen * flagged.round(2)}
    columns |= {"effective_stars": stars, "completeness": stars / selection.stars}
    return pd.DataFrame(columns).join(
        pd.DataFrame(rows, columns=["rate", "rate_lo", "rate_hi", "rate_limit", "message"])
    )
