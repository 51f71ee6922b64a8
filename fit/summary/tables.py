"""The catalogues' rows for one star."""

import math
from dataclasses import replace

import numpy as np

from fit.model.velocities import PointFit
from fit.result import CERTAIN
from fit.search.record import SearchResult
from fit.spec.observations import Observations
from fit.stats.convergence import effective_size
from fit.stats.mixture import log_sum_exp
from fit.summary import masses
from fit.summary.draws import Draws
from fit.summary.rows import CountRow, Estimate, InstrumentRow, ModeRow, OutlierRow, PlanetRow

LISTED_MODE_WEIGHT = 0.01
_LIMIT = 0.95  # the probability below an upper limit
_VERDICTS = ((10, "strong"), (3, "moderate"))


def planet_row(draws: Draws, planet: int, unit: str, chains: int, ess: float) -> PlanetRow:
    """For the leading mode of `draws` alone: a median across aliases would describe no orbit at all.

    `planet` counts from 0, and `unit` is the velocities'. The draws are so many `chains`, worth `ess` independent ones.
    """
    own = {name: values[:, planet] for name, values in draws.leading.items() if name in draws.PER_PLANET}
    period, k, e = own["period"], own["k"], own["e"]
    # Periastron means something only in the eccentric draws.
    oriented = e > 0 if (e > 0).sum() >= 20 else e == 0
    amplitude = Estimate.of(k)
    undetected = draws.known[planet] and amplitude.median < 1.5 * (amplitude.high - amplitude.low)
    doubtful = (e[oriented] > 0).any() and (e > 0).mean() < CERTAIN
    row = PlanetRow(
        planet=planet + 1,
        period=Estimate.of(period),
        k=amplitude,
        e=Estimate.of(e),
        rv_unit=unit,
        omega_star_deg=_angle(own["omega"][oriented]) if oriented.any() else None,
        tp=Estimate.of(own["tp"][oriented]) if oriented.any() else None,
        tc=Estimate.of(own["tc"]),
        mode_weight=float(draws.period_probabilities[planet]),
        mass_function_msun=Estimate.of(masses.mass_function(period, k, e)) if unit == "m/s" else None,
        msini_mjup=Estimate.of(own["msini_mjup"]) if "msini_mjup" in own else None,
        a_au=Estimate.of(own["a_au"]) if "a_au" in own else None,
        k_limit=float(np.quantile(k, _LIMIT)) if undetected else None,
        msini_limit_mjup=float(np.quantile(own["msini_mjup"], _LIMIT)) if undetected and "msini_mjup" in own else None,
        conditional="omega_star_deg, tp: if eccentric" if doubtful else None,
    )
    if (prior := draws.planets[planet].p_eccentric) == 1:
        return row
    return _with_eccentricity_odds(row, draws.values["e"][:, planet] > 0, draws.values["mode"] == 0, chains, ess, prior)


def mode_rows(draws: Draws, conditional: str | None) -> list[ModeRow]:
    """For each planet of each period mode of `draws`. `conditional` says on what they all depend."""
    modes, rows = draws.values["mode"], []
    weights = np.bincount(modes) / len(modes)
    for mode in np.flatnonzero(weights >= min(LISTED_MODE_WEIGHT, weights[0])).tolist():
        for n in range(len(draws.planets)):
            period, k, e = (Estimate.of(draws.values[name][modes == mode, n]) for name in ("period", "k", "e"))
            weight = float(weights[mode])
            rows.append(
                ModeRow(mode=mode, weight=weight, planet=n + 1, period=period, k=k, e=e, conditional=conditional)
            )
    return rows


def instrument_rows(observations: Observations, draws: Draws, conditional: str | None) -> list[InstrumentRow]:
    """For each instrument of `observations`, from `draws`. `conditional` says on what they all depend."""
    values = draws.leading if len(draws.leading["mode"]) >= 20 else draws.values
    return [
        InstrumentRow(
            instrument=name,
            n_obs=int(np.sum(observations.instrument_index == j)),
            offset=Estimate.of(values["offset"][:, j]),
            jitter=Estimate.of(values["jitter"][:, j]),
            jitter_limit=float(np.quantile(values["jitter"][:, j], _LIMIT)),
            conditional=conditional,
        )
        for j, name in enumerate(observations.instruments)
    ]


def count_rows(search: SearchResult) -> list[CountRow]:
    """For each model that `search` weighed, and that the settings allow."""
    evidences = {key: search.evidence(key) for key in search.keys if key.planets >= search.family.fewest_planets}
    logs = np.array([evidence.log_z + search.log_prior(key.planets) for key, evidence in evidences.items()])
    return [
        CountRow(planets=key.planets, trend=int(key.trend), ln_z=log_z, ln_z_err=error, probability=float(probability))
        for (key, (log_z, error)), probability in zip(evidences.items(), np.exp(logs - log_sum_exp(logs)), strict=True)
    ]


def outlier_rows(observations: Observations, typical: PointFit) -> list[OutlierRow]:
    """For the points of `observations` that the `typical` fit more likely than not discounts."""
    return [
        OutlierRow(
            time=float(observations.time[i]),
            rv=float(observations.rv[i]),
            err=float(observations.error[i]),
            instrument=str(observations.instrument[i]),
            residual=float(typical.residual[i]),
            p_outlier=float(1 - typical.inlier[i]),
        )
        for i in np.flatnonzero(typical.inlier < 0.5)
    ]


def _angle(radians: np.ndarray) -> Estimate:
    """The median lies in 0–360°; its bounds may run past either end."""
    centre = np.angle(np.exp(1j * radians).sum())
    degrees = np.degrees(centre + (radians - centre + np.pi) % (2 * np.pi) - np.pi)
    return Estimate.of(degrees - 360 * np.floor(np.median(degrees) / 360))


def _with_eccentricity_odds(
    row: PlanetRow, eccentric: np.ndarray, leading: np.ndarray, chains: int, ess: float, prior: float
) -> PlanetRow:
    share = float(eccentric[leading].mean())
    flipped = 0 < share < 1
    if flipped and chains > 1:
        ess = effective_size(((eccentric - share) * leading).reshape(chains, -1))
    count = max(ess * float(leading.mean()), 1.0)
    # Half a draw on each side keeps the odds finite; with no flip they are then a bound.
    probability = (share * count + 0.5) / (count + 1)
    factor = probability / (1 - probability) * (1 - prior) / prior
    side, strength = ("eccentric", factor) if factor > 1 else ("circular", 1 / factor)
    verdict = next((f"{word} {side}" for threshold, word in _VERDICTS if strength > threshold), "ambiguous")
    return replace(
        row,
        p_eccentric=probability,
        p_eccentric_err=math.sqrt(probability * (1 - probability) / count),
        bf_eccentric=factor,
        eccentricity_verdict=verdict if flipped else f"{verdict} (bound)",
    )
