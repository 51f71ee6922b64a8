"""The rows of the catalogues. Each column is declared here, once: the CSV files take their headers from these."""

from dataclasses import dataclass, fields
from typing import NamedTuple, get_args

import numpy as np

from fit.result import Cells
from fit.stats.quantiles import percentile

_ENDS = ("", "_lo", "_hi")
# The upper limits of a planet that is not detected, by the column of each quantity.
LIMITS = {
    "k": "k_limit",
    "msini_mjup": "msini_limit_mjup",
    "msini_mearth": "msini_limit_mearth",
    "mass_mearth": "mass_limit_mearth",
    "density_gcm3": "density_limit_gcm3",
}


class Estimate(NamedTuple):
    """A field `x` of this type makes the columns `x`, `x_lo` and `x_hi`."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        """The median of `draws`, and the percentiles that bound one standard deviation of a Gaussian."""
        return cls(*percentile(draws, (50.0, 15.865, 84.135)).tolist())

    def cells(self, name: str) -> Cells:
        """As the column `name` and its two bounds."""
        return {name + end: value for end, value in zip(_ENDS, self, strict=True)}


@dataclass(frozen=True, kw_only=True)
class Row:
    @classmethod
    def columns(cls) -> tuple[str, ...]:
        return tuple(item.name + end for item in fields(cls) for end in (_ENDS if _is_estimate(item.type) else [""]))

    def cells(self) -> Cells:
        """By column. An estimate that is missing has no cells."""
        cells: Cells = {}
        for item in fields(self):
            value = getattr(self, item.name)
            cells |= {item.name: value} if not _is_estimate(item.type) else value.cells(item.name) if value else {}
        return cells


def _is_estimate(annotation: object) -> bool:
    return Estimate in (annotation, *get_args(annotation))


@dataclass(frozen=True, kw_only=True)
class StarRow(Row):
    status: str = "ok"
    flags: str = ""
    message: str = ""
    n_obs: int
    n_planets: int
    sampler: str
    model: str
    rhat: float | None
    ess: float
    max_delta_lnl: float
    rv_unit: str
    seconds: float | None = None
    route: str
    review_score: float = 0.0
    exact_efficiency: float
    model_note: str | None = None
    khat: float | None
    divergences: float | None
    acceptance: float | None
    n_instruments: int
    n_outliers: int
    baseline: float
    reference_time: float
    p_companion: float | None
    p_trend: float | None
    trend: Estimate | None
    ln_z: float
    ln_z_err: float
    rms: float
    conditional: str | None
    noise: str
    noise_terms: str | None
    p_noise: float
    n_candidates: int
    n_fluxes: int | None = None
    # The rest need astrometry.
    astrometry: str | None = None
    n_positions: int | None = None
    n_position_outliers: int | None = None
    parallax: Estimate | None = None
    pmra: Estimate | None = None
    pmdec: Estimate | None = None
    accel_ra: Estimate | None = None
    accel_dec: Estimate | None = None
    p_acceleration: float | None = None
    astrometric_jitter: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class PlanetRow(Row):
    planet: int
    period: Estimate
    k: Estimate | None
    e: Estimate
    rv_unit: str | None
    omega_star_deg: Estimate | None
    tp: Estimate | None
    tc: Estimate
    mode_weight: float
    p_eccentric: float | None = None
    p_eccentric_err: float | None = None
    bf_eccentric: float | None = None
    eccentricity_verdict: str | None = None
    flags: str | None = None
    mass_function_msun: Estimate | None
    msini_mjup: Estimate | None = None
    a_au: Estimate | None = None
    k_limit: float | None = None
    msini_limit_mjup: float | None = None
    conditional: str | None
    kind: str | None = None
    msini_mearth: Estimate | None = None
    msini_limit_mearth: float | None = None
    # These need a transit, or astrometry.
    incl_deg: Estimate | None = None
    radius_rearth: Estimate | None = None
    mass_mjup: Estimate | None = None
    mass_mearth: Estimate | None = None
    density_gcm3: Estimate | None = None
    mass_limit_mearth: float | None = None
    density_limit_gcm3: float | None = None
    # The rest need astrometry.
    node_deg: Estimate | None = None
    p_node: float | None = None
    a0_mas: Estimate | None = None
    mass_msun: Estimate | None = None
    total_mass_msun: Estimate | None = None
    astrometric_mass_function_msun: Estimate | None = None
    photocentre_share: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class BinaryRow(Row):
    period: Estimate
    e: Estimate
    k1: Estimate | None = None
    k2: Estimate | None = None
    q: Estimate | None = None
    gamma: Estimate | None = None
    m1_sin3i: Estimate | None = None
    m2_sin3i: Estimate | None = None
    a_sini_rsun: Estimate | None = None
    secondary_offset: Estimate | None = None
    rv_unit: str | None = None
    instrument: str | None = None
    n_exchanged: int | None = None
    mode_weight: float
    p_names: float | None = None
    flags: str | None = None
    conditional: str | None
    # The rest need a light curve.
    t0: Estimate | None = None
    r_sum: Estimate | None = None
    r_ratio: Estimate | None = None
    incl_deg: Estimate | None = None
    ecosw: Estimate | None = None
    esinw: Estimate | None = None
    t_ratio: Estimate | None = None
    third_light: Estimate | None = None
    light_ratio: Estimate | None = None
    passband: str | None = None
    m1: Estimate | None = None
    m2: Estimate | None = None
    radius1: Estimate | None = None
    radius2: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class SolutionRow(Row):
    """One of the separate solutions of a light curve."""

    solution: int
    weight: float
    period: float
    r_sum: Estimate
    r_ratio: Estimate
    incl_deg: Estimate
    ecosw: Estimate
    esinw: Estimate
    t_ratio: Estimate
    third_light: Estimate


@dataclass(frozen=True, kw_only=True)
class SectorRow(Row):
    sector: str
    passband: str
    n_points: int
    n_clipped: int
    exposure_s: float
    scatter_ppm: float
    third_light: float | None


@dataclass(frozen=True, kw_only=True)
class ExchangeRow(Row):
    time: float
    instrument: str
    rv1: float | None
    rv2: float | None
    p_exchanged: float


@dataclass(frozen=True, kw_only=True)
class ModeRow(Row):
    mode: int
    weight: float
    planet: int
    period: Estimate
    k: Estimate | None
    e: Estimate
    conditional: str | None


@dataclass(frozen=True, kw_only=True)
class InstrumentRow(Row):
    instrument: str
    n_obs: int
    offset: Estimate
    jitter: Estimate
    jitter_limit: float
    conditional: str | None
    secondary_jitter: Estimate | None


@dataclass(frozen=True, kw_only=True)
class CountRow(Row):
    planets: int
    trend: int
    ln_z: float
    ln_z_err: float
    probability: float
    noise: str
    noise_terms: str | None


@dataclass(frozen=True, kw_only=True)
class OutlierRow(Row):
    time: float
    rv: float
    err: float
    instrument: str
    residual: float
    p_outlier: float
    component: int | None


@dataclass(frozen=True, kw_only=True)
class PositionOutlierRow(Row):
    """One of Gaia's transits, in mas."""

    time: float
    position: float
    err: float
    residual: float
    p_outlier: float


@dataclass(frozen=True, kw_only=True)
class LimitRow(Row):
    period_lo: float
    period_hi: float
    k_limit: float


@dataclass(frozen=True, kw_only=True)
class NoiseRow(Row):
    parameter: str
    value: Estimate
    unit: str | None
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class CandidateRow(Row):
    period: float
    k: float | None
    probability: float
    reason: str
    a0_mas: float | None = None


TABLES: dict[str, type[Row]] = {
    "planets": PlanetRow,
    "modes": ModeRow,
    "instruments": InstrumentRow,
    "counts": CountRow,
    "outliers": OutlierRow,
    "limits": LimitRow,
    "noise": NoiseRow,
    "candidates": CandidateRow,
    "binaries": BinaryRow,
    "exchanges": ExchangeRow,
    "solutions": SolutionRow,
    "sectors": SectorRow,
    "position_outliers": PositionOutlierRow,
}
