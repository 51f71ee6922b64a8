"""What a fit returns: plain tables and arrays, so that it can be stored and read without JAX."""

import html
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fit.spec.observations import Observations

Cells = dict[str, str | int | float | None]  # a row of a catalogue, by column

_SHOWN = ("binaries", "planets", "instruments")  # in a notebook
CERTAIN = 0.995  # a condition more probable than this goes unsaid


def trend_is_doubtful(p_trend: float | None, slopes: np.ndarray) -> bool:
    """Whether a star's trend holds only if there is one, given its `p_trend` and the draws of its `slopes`."""
    return bool(slopes.any() and min(float(np.mean(slopes != 0)), 1 if p_trend is None else p_trend) < CERTAIN)


@dataclass
class StarFit:
    """The posterior of the star of this `name`, given its `observations`, and how far to trust it.

    `priors` are as resolved for this star, in values that JSON can hold. `diagnostics` are the sampler's own.

    `summary` is its row of stars.csv and `tables` holds its rows of the other catalogues; a missing
    or None cell is empty. `draws` are equally weighted, with leading axes (chain, draw):

    - period, k, e, omega (the star's, radians), tp, tc: (chain, draw, planet)
    - offset, jitter: (chain, draw, instrument), in the order of `observations.instruments`
    - trend (velocity a day, zero at `reference_time`), mode (0 is the leading period mode),
      log_likelihood (exact), log_prior, delta_lnl (as sampled − exact): (chain, draw)
    - if the planets' priors differ, prior_index: (chain, draw, planet), a place in `priors["planets"]`
    - if the unit and the star's mass are known, msini_mjup, a_au: (chain, draw, planet)
    - if transits give them, incl_deg, radius_rearth, and with the star's mass mass_mearth, density_gcm3:
      (chain, draw, planet), and NaN for the other planets
    - for the signals that are declared not planets, not_planet_period, _k, _e, _omega and _tc: (chain, draw, signal)
    - if in the model, activity: (chain, draw, term), in the order of `priors["activity_terms"]`
    - for a double-lined binary, whose orbit is the first, with star 1's k and omega: q, k2, secondary_offset and
      exchange_share (chain, draw); and secondary_jitter (chain, draw, instrument)
    - each other parameter of noise.csv, by its name: (chain, draw)

    A star with astrometry has these too, or without velocities these and period, e, omega, tp, tc, mode,
    log_likelihood, log_prior and delta_lnl. Positions are in mas, and `priors["astrometry"]` has `kind` and `epoch`.

    - incl_deg, node_deg, a0_mas (of Gaia's photocentre, or of an imaged companion about its star), and where the
      masses are known mass_mearth and a_au: (chain, draw, planet), and NaN for a planet that the positions leave out
    - parallax, astrometric_jitter: (chain, draw)
    - from Gaia, at the epoch: ra_offset, dec_offset, pmra, pmdec (a year), accel_ra, accel_dec (a year², and zero
      if absent): (chain, draw). With velocities, photocentre_share, which is 1 if dark: (chain, draw, planet)
    - for an imaged companion, total_mass, in suns: (chain, draw)

    A star with eclipses has no planets: its binary's draws are each (chain, draw), unless a last axis is named.

    - period, t0 (a conjunction with star 1 behind), tp, e, omega (star 1's), ecosw, esinw, incl_deg, r_sum, r_ratio,
      r1, r2, q, t_ratio, teff1, teff2, mode (its row of solutions.csv), log_likelihood, and
      log_prior, which is in the sampler's coordinates and up to a constant
    - third_light, light_ratio, limb1_a, limb1_b, limb2_a, limb2_b: (passband), in the order of `photometry.bands`
    - delta_lnl: NaN for the draws that the exact check's budget did not reach
    - with velocities: k1, trend; offset and jitter (instrument); with both stars', k2 and the other three above, and
      where the unit is known m1, m2, radius1, radius2, in solar units

    Its `light` holds the fit at the best draw, for each point of `observations.photometry`: `model`, the binary's flux
    over the exposure; `baseline`, which divides the flux to give that; and `used`, false for flares and wild points.
    `phase` and `curve` (passband, phase) are the same model on a fine grid, in turns from t0.

    A sparse star keeps its one-companion draws even when `n_planets` is 0.
    """

    name: str
    summary: Cells
    tables: dict[str, list[Cells]] = field(default_factory=dict)
    draws: dict[str, np.ndarray] = field(default_factory=dict)
    priors: dict[str, Any] = field(default_factory=dict)
    diagnostics: dict[str, float] = field(default_factory=dict)
    observations: Observations | None = None
    light: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def eclipsing(self) -> bool:
        """Whether this is the solution of a light curve."""
        return "r_sum" in self.draws

    @property
    def astrometric(self) -> bool:
        """Whether positions on the sky were fitted."""
        return "parallax" in self.draws

    def __repr__(self) -> str:
        periods = ", ".join(f"{row['period']:.6g} d" for row in self.tables.get("planets", []))
        found = f"P = {periods}" if periods else "no secure planet" if self.draws else None
        if self.eclipsing:
            found = f"an eclipsing binary, P = {self.tables['binaries'][0]['period']:.6g} d"
        parts = (self.summary.get("status"), found, self.summary.get("message"))
        return f"StarFit({self.name!r}: {'; '.join(str(part) for part in parts if part)})"

    def _repr_html_(self) -> str:
        import pandas as pd  # slow to import, and only a notebook calls this

        shown = [pd.DataFrame(self.tables.get(name)).dropna(axis=1, how="all") for name in _SHOWN]
        cells = [table.map(_number_text, na_action="ignore") for table in shown]
        tables = (table.fillna("").T.to_html(header=False) for table in cells if not table.empty)
        return f"<p><code>{html.escape(repr(self))}</code></p>{''.join(tables)}"

    @classmethod
    def failed(cls, name: str, message: str, observations: Observations | None = None) -> "StarFit":
        """For the star of this `name`, with a `message` that says why, and any `observations` that were read."""
        summary: Cells = {"status": "failed", "message": message}
        if observations is not None:
            summary |= {"n_obs": observations.epochs, "rv_unit": observations.unit}
            summary |= {"n_fluxes": len(observations.photometry)} if observations.photometry else {}
            summary |= {"n_positions": observations.astrometry.epochs} if observations.astrometry else {}
        return cls(name, summary, observations=observations)


def _number_text(cell: object) -> object:
    """Short, yet with the decimals of a Julian date."""
    return format(cell, ".5f" if abs(cell) > 100 else ".7g") if isinstance(cell, float) else cell
