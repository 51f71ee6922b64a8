"""What a fit returns: plain tables and arrays, so that it can be stored and read without JAX."""

import html
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fit.observations import Observations

Row = dict[str, str | int | float | None]


def _with_interval(*names: str) -> tuple[str, ...]:
    return tuple(name + end for name in names for end in ("", "_lo", "_hi"))


# fmt: off
SUMMARY_COLUMNS = (
    "status", "flags", "message", "n_obs", "n_planets", "sampler", "model", "rhat", "ess", "max_delta_lnl", "rv_unit",
    "seconds", "route", "review_score", "exact_efficiency", "model_note", "khat", "divergences", "acceptance",
    "n_instruments", "n_outliers", "baseline", "reference_time", "p_companion", "p_trend", *_with_interval("trend"),
    "ln_z", "ln_z_err", "rms", "conditional",
)
TABLE_COLUMNS = {
    "planets": (
        "planet", *_with_interval("period", "k", "e"), "rv_unit", *_with_interval("omega_star_deg", "tp", "tc"),
        "mode_weight", "p_eccentric", "p_eccentric_err", "bf_eccentric", "eccentricity_verdict", "flags",
        *_with_interval("mass_function_msun", "msini_mjup", "a_au"), "k_limit", "msini_limit_mjup", "conditional",
    ),
    "modes": ("mode", "weight", "planet", *_with_interval("period", "k", "e"), "conditional"),
    "instruments": ("instrument", "n_obs", *_with_interval("offset", "jitter"), "jitter_limit", "conditional"),
    "counts": ("planets", "trend", "ln_z", "ln_z_err", "probability"),
    "outliers": ("time", "rv", "err", "instrument", "residual", "p_outlier"),
    "limits": ("period_lo", "period_hi", "k_limit"),
}
# fmt: on
CERTAIN = 0.995  # a condition more probable than this goes unsaid


def trend_is_doubtful(summary: Row, slopes: np.ndarray) -> bool:
    """Whether the trend in a star's `summary` holds only if there is one. `slopes` are the draws of it."""
    probability = summary.get("p_trend")
    return bool(
        slopes.any() and (np.mean(slopes != 0) < CERTAIN or (probability is not None and float(probability) < CERTAIN))
    )


@dataclass
class StarFit:
    """One star's posterior, and how far to trust it.

    `summary` is its row of stars.csv and `tables` holds its rows of the other catalogues; a missing
    or None cell is empty. `draws` are equally weighted, with leading axes (chain, draw):

    - period, k, e, omega (the star's, radians), tp, tc: (chain, draw, planet)
    - offset, jitter: (chain, draw, instrument), in the order of `observations.instruments`
    - trend (velocity a day, zero at `reference_time`), mode (0 is the leading period mode),
      log_likelihood (exact), delta_lnl (as sampled − exact): (chain, draw)
    - if the planets' priors differ, prior_index: (chain, draw, planet), a place in `priors["planets"]`
    - if in the model, activity: (chain, draw, column), and gp_amplitude, gp_period, gp_smoothness,
      gp_decay: (chain, draw)

    A sparse star keeps its one-companion draws even when `n_planets` is 0.
    """

    name: str
    summary: Row
    tables: dict[str, list[Row]] = field(default_factory=dict)
    draws: dict[str, np.ndarray] = field(default_factory=dict)
    priors: dict[str, Any] = field(default_factory=dict)  # as resolved for this star; JSON can hold them
    diagnostics: dict[str, float] = field(default_factory=dict)  # the sampler's own
    observations: Observations | None = None

    def __repr__(self) -> str:
        periods = ", ".join(f"{row['period']:.6g} d" for row in self.tables.get("planets", []))
        found = f"P = {periods}" if periods else "no secure planet" if self.draws else None
        parts = (self.summary.get("status"), found, self.summary.get("message"))
        return f"StarFit({self.name!r}: {'; '.join(str(part) for part in parts if part)})"

    def _repr_html_(self) -> str:
        import pandas as pd  # slow to import, and only a notebook calls this

        shown = [pd.DataFrame(self.tables.get(name)).dropna(axis=1, how="all") for name in ("planets", "instruments")]
        cells = [table.map(_number_text, na_action="ignore") for table in shown]
        tables = (table.fillna("").T.to_html(header=False) for table in cells if not table.empty)
        return f"<p><code>{html.escape(repr(self))}</code></p>{''.join(tables)}"

    @classmethod
    def failed(cls, name: str, message: str, observations: Observations | None = None) -> "StarFit":
        summary: Row = {"status": "failed", "message": message}
        if observations is not None:
            summary |= {"n_obs": len(observations), "rv_unit": observations.unit}
        return cls(name, summary, observations=observations)


def _number_text(cell: object) -> object:
    """Short, yet with the decimals of a Julian date."""
    return format(cell, ".5f" if abs(cell) > 100 else ".7g") if isinstance(cell, float) else cell
