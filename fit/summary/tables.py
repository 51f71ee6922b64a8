"""The catalogues' rows for one star."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fit.model.family import ModelFamily
from fit.model.velocities import PointFit
from fit.result import CERTAIN
from fit.search.record import SearchResult
from fit.spec.observations import Observations
from fit.stats.convergence import effective_size
from fit.stats.quantiles import median, percentile
from fit.summary import masses
from fit.summary.draws import Draws, prior_places
from fit.summary.rows import LIMITS, CountRow, Estimate, InstrumentRow, ModeRow, NoiseRow, OutlierRow, PlanetRow

LISTED_MODE_WEIGHT = 0.01
LIMIT = 0.95  # the probability below an upper limit
_VERDICTS = ((10, "strong"), (3, "moderate"))


def planet_row(draws: Draws, planet: int, unit: str | None, chains: int, ess: float) -> PlanetRow:
    """For the leading mode of `draws` alone: a median across aliases would describe no orbit at all.

    `planet` counts from 0, and `unit` is the velocities'. The draws are so many `chains`, worth `ess` independent ones.
    """
    own = {name: values[:, planet] for name, values in draws.leading.items() if name in draws.PER_PLANET}
    period, k, e = own["period"], own.get("k"), own["e"]
    # Periastron means something only in the eccentric draws.
    oriented = e > 0 if (e > 0).sum() >= 20 else e == 0
    amplitude = None if k is None else Estimate.of(k)
    # By the lower side alone: an unseen periastron gives a plain detection a long tail upwards.
    undetected = amplitude and draws.known[planet] and amplitude.median < 3 * (amplitude.median - amplitude.low)
    doubtful = (e[oriented] > 0).any() and (e > 0).mean() < CERTAIN
    cells: dict[str, Any] = {name: Estimate.of(values) for name, values in _derived(own).items()}
    cells |= _upper_limits(draws, planet) if undetected else {}
    row = PlanetRow(
        planet=planet + 1,
        period=Estimate.of(period),
        k=amplitude,
        e=Estimate.of(e),
        rv_unit=unit,
        omega_star_deg=angle_estimate(own["omega"][oriented]) if oriented.any() else None,
        tp=Estimate.of(own["tp"][oriented]) if oriented.any() else None,
        tc=Estimate.of(own["tc"]),
        mode_weight=float(draws.period_probabilities[planet]),
        mass_function_msun=Estimate.of(masses.mass_function(period, k, e)) if k is not None and unit == "m/s" else None,
        conditional="omega_star_deg, tp: if eccentric" if doubtful else None,
        **cells,
    )
    if (prior := draws.planets[planet].p_eccentric) == 1:
        return row
    return _with_eccentricity_odds(row, draws.values["e"][:, planet] > 0, draws.values["mode"] == 0, chains, ess, prior)


def _derived(own: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those that one planet has, by column."""
    given = {name: own[name][~np.isnan(own[name])] for name in Draws.DERIVED if name in own}
    derived = {name: values for name, values in given.items() if 2 * len(values) > len(own[name])}
    if "msini_mjup" in derived:
        derived["msini_mearth"] = derived["msini_mjup"] * masses.EARTHS_A_JUPITER
    if "mass_mearth" in derived:
        derived["mass_mjup"] = derived["mass_mearth"] / masses.EARTHS_A_JUPITER
    return derived


def _upper_limits(draws: Draws, planet: int) -> dict[str, float]:
    """Over all period modes, since a limit must not rest on the period of a peak in the noise."""
    its = prior_places(draws.values) == planet
    own = {name: values[its] for name, values in draws.values.items() if name in draws.PER_PLANET}
    own = {"k": own["k"], **_derived(own)}
    return {column: float(percentile(own[name], 100 * LIMIT)) for name, column in LIMITS.items() if name in own}


def mode_rows(draws: Draws, conditional: str | None) -> list[ModeRow]:
    """For each planet of each period mode of `draws`. `conditional` says on what they all depend."""
    modes, rows = draws.values["mode"], []
    weights = np.bincount(modes) / len(modes)
    for mode in np.flatnonzero(weights >= min(LISTED_MODE_WEIGHT, weights[0])).tolist():
        for n in range(len(draws.planets)):
            period, e = (Estimate.of(draws.values[name][modes == mode, n]) for name in ("period", "e"))
            k = Estimate.of(draws.values["k"][modes == mode, n]) if "k" in draws.values else None
            weight, own = float(weights[mode]), conditional
            if draws.naming and not draws.naming.usual[modes == mode][0]:
                own = "if the stars are named the other way round"
            rows.append(ModeRow(mode=mode, weight=weight, planet=n + 1, period=period, k=k, e=e, conditional=own))
    return rows


def instrument_rows(observations: Observations, draws: Draws, conditional: str | None) -> list[InstrumentRow]:
    """For each instrument of `observations`, from `draws`. `conditional` says on what they all depend."""
    values = draws.leading if len(draws.leading["mode"]) >= 20 else draws.values
    see_both = set(observations.instrument_index[observations.component == 2].tolist())
    by_epoch = observations.instrument_index[observations.pairs.max(axis=0) if draws.naming else slice(None)]
    return [
        InstrumentRow(
            instrument=name,
            n_obs=int(np.sum(by_epoch == j)),
            offset=Estimate.of(values["offset"][:, j]),
            jitter=Estimate.of(values["jitter"][:, j]),
            jitter_limit=float(percentile(values["jitter"][:, j], 100 * LIMIT)),
            conditional=conditional,
            secondary_jitter=Estimate.of(values["secondary_jitter"][:, j]) if j in see_both else None,
        )
        for j, name in enumerate(observations.instruments)
    ]


def count_rows(search: SearchResult) -> list[CountRow]:
    """For each model that `search` weighed, and that the settings allow. Those of its own nuisance come first."""
    rows = []
    for model, probability in zip(search.all_models(), search.probabilities().tolist(), strict=True):
        parts = [(model.modes.key.trend, model.evidence, 1.0)]
        if model.family is search.family and model.fitted:
            keys = (key for key in search.keys if key.planets == model.planets)
            parts = [(key.trend, search.evidence(key), search.share_of_count(key)) for key in keys]
        rows += [
            CountRow(
                planets=model.planets,
                trend=int(trend),
                ln_z=evidence.log_z,
                ln_z_err=evidence.error,
                probability=probability * share,
                noise=model.family.nuisance.noise,
                noise_terms=model.family.nuisance.listed_terms(),
            )
            for trend, evidence, share in parts
        ]
    return rows


def noise_rows(family: ModelFamily, draws: Draws) -> Iterator[NoiseRow]:
    """For each free parameter of the nuisance of `family`, from `draws`."""
    priors, values, unit = family.priors, draws.leading, family.observations.unit
    for name in (name for block in family.velocities.noise.blocks(priors) for name in block.shapes()):
        if np.ptp(values[name]):
            own = {"amplitude": unit, "period": "d", "timescale": "d", "decay": "d"}.get(name.rpartition("_")[2])
            seen = family.witnesses.rotation if name == "rotation_period" and family.nuisance.rotation_period else None
            detail = f"sought near the {seen.period:.3g} d of {seen.indicator}" if seen else None
            yield NoiseRow(parameter=name, value=Estimate.of(values[name]), unit=own, detail=detail)
    for n, term in enumerate(priors.activity_terms):
        yield NoiseRow(parameter="activity", value=Estimate.of(values["activity"][:, n]), unit=unit, detail=term.label)
    if priors.curvature and not priors.curvature.fixed:
        yield NoiseRow(parameter="curvature", value=Estimate.of(values["curvature"]), unit=f"{unit} per d²")
    if step := priors.step:
        detail = f"{step.instrument}, between {step.after:.2f} and {step.before:.2f}"
        yield NoiseRow(parameter="step", value=Estimate.of(values["step"]), unit=unit, detail=detail)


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
            component=int(observations.component[i]) if observations.double_lined else None,
        )
        for i in np.flatnonzero(typical.inlier < 0.5)
    ]


def angle_estimate(radians: np.ndarray) -> Estimate:
    """Of `radians`, in degrees. The median lies in 0–360°; its bounds may run past either end."""
    centre = np.angle(np.exp(1j * radians).sum())
    degrees = np.degrees(centre + (radians - centre + np.pi) % (2 * np.pi) - np.pi)
    return Estimate.of(degrees - 360 * np.floor(median(degrees) / 360))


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
