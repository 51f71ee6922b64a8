"""A fit's positions and draws, as the figures of the sky need them. This loads without Matplotlib."""

from typing import NamedTuple

import erfa
import numpy as np

from fit import InputError, StarFit
from fit.astrometry import paths
from fit.astrometry.projections import STAR_TERMS, YEAR, Projections
from fit.spec.astrometry import Astrometry
from survey.plots.curves import flat_draws

ORBIT_DRAWS = 80
_WORST_FACTOR = 0.02  # rms; Gaia is 0.01 au from the Earth


class Shape(NamedTuple):
    """The eccentric draws of one orbit in the leading mode, or the circular ones."""

    name: str
    share: float
    draws: np.ndarray  # places among the flattened draws

    @property
    def label(self) -> str:
        return f"{self.name} ({self.share:.0%} of draws)"

    def some(self, most: int) -> np.ndarray:
        """About its share of `most` draws, and enough to be seen."""
        count = min(len(self.draws), max(round(most * self.share), most // 8))
        return self.draws[np.linspace(0, len(self.draws) - 1, count).astype(int)]


def positions_of(fit: StarFit) -> Astrometry:
    if not (fit.observations and fit.observations.astrometry):
        raise InputError(f"{fit.name} has no astrometry to plot")
    return fit.observations.astrometry


def seen_orbits(fit: StarFit) -> list[int]:
    """The planets, counted from 0, whose orbits the positions show."""
    return [n for n, row in enumerate(fit.tables.get("planets", [])) if row.get("incl_deg") and row.get("a0_mas")]


def shapes(fit: StarFit, planet: int) -> list[Shape]:
    """Those that have draws, for a `planet` counted from 0."""
    draws = flat_draws(fit)
    leading, eccentric = (draws["mode"] == 0) & ~np.isnan(draws["a0_mas"][:, planet]), draws["e"][:, planet] > 0
    groups = {"eccentric": leading & eccentric, "circular": leading & ~eccentric}
    return [
        Shape(name, rows.sum() / leading.sum(), np.flatnonzero(rows)) for name, rows in groups.items() if rows.any()
    ]


def ellipses(fit: StarFit, planet: int, draws: np.ndarray) -> np.ndarray:
    """(east and north, draw, point): whole orbits of what the positions measure, each from its periastron."""
    flat, anomaly = flat_draws(fit), np.linspace(0, 2 * np.pi, 361)
    elements = {name: flat[name][draws, planet] for name in ("e", "omega", "incl_deg", "node_deg", "a0_mas")}
    phase = (anomaly - 0.9 * np.sin(anomaly)) / (2 * np.pi)  # closer near periastron, which passes quickly
    offsets = paths.sky_orbit(phase, elements | {"period": 1.0, "tp": 0.0})
    return offsets if positions_of(fit).kind == "gaia" else -offsets


def star_terms(fit: StarFit, transits: Projections, time: np.ndarray, draws: np.ndarray) -> dict[str, np.ndarray]:
    """A Gaia star's "motion", "acceleration" and, if it can be told, "parallax": each (east and north, draw, time)."""
    flat, years = flat_draws(fit), (time - transits.epoch) / YEAR
    values = np.array([flat[name][draws, None] for name in STAR_TERMS])
    terms = {"motion": values[:2] + values[2:4] * years, "acceleration": values[5:] * years**2 / 2}
    if (factors := _parallax_factors(transits, positions_of(fit).time_zero, time)) is not None:
        terms["parallax"] = values[4] * factors[:, None]
    return terms


def transit_scatter(fit: StarFit, transits: Projections) -> np.ndarray:
    """Each one's error, with the median jitter."""
    return np.sqrt(transits.variance + np.median(fit.draws["astrometric_jitter"]) ** 2)


def listed_transits(fit: StarFit, transits: Projections) -> np.ndarray:
    """Which are in position_outliers.csv."""
    listed = np.array([row["time"] for row in fit.tables.get("position_outliers", [])], dtype=float)
    return (np.abs(transits.time[:, None] - listed) < 1e-4).any(axis=1)


def _parallax_factors(transits: Projections, time_zero: float | None, time: np.ndarray) -> np.ndarray | None:
    """(east and north, time). The star's place is not in the data, but its factors are linear in the Earth's."""
    if time_zero is None:
        return None
    # Within the ecliptic, since the Earth hardly leaves it.
    at_transits, wanted = (
        erfa.ecm06(erfa.DJ00, 0.0)[:2] @ erfa.ufunc.epv00(time_zero, days)[1]["p"].T for days in (transits.time, time)
    )
    basis = np.vstack([at_transits * transits.east, at_transits * transits.north]).T
    directions = np.linalg.lstsq(basis, transits.parallax_factor)[0]
    misfit = np.sqrt(np.mean((basis @ directions - transits.parallax_factor) ** 2))
    return directions.reshape(2, 2) @ wanted if misfit < _WORST_FACTOR else None
