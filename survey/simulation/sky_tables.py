"""Positions on the sky, and what is known of their stars, as the columns of flat tables."""

import numpy as np

from fit import GaiaAstrometry, RelativeAstrometry, StarFacts
from fit.spec.astrometry import Astrometry
from fit.spec.time_systems import MJD
from survey.error_ellipses import polar_errors

_KNOWN = "mass", "total_mass", "parallax"
FACTS = tuple(name + end for name in _KNOWN for end in ("", "_err"))


def facts_row(facts: StarFacts) -> list[float | None]:
    """Under the headings FACTS."""
    return [getattr(facts, name) and getattr(facts, name + end) for name in _KNOWN for end in ("", "_error")]


def positions_table(positions: Astrometry, polar: bool) -> dict[str, np.ndarray]:
    """Gaia's under ESA's headings, with no outlier marked. Images as offsets, or if `polar` as separations."""
    dates = positions.time + (positions.time_zero or 0.0)
    if isinstance(positions, GaiaAstrometry):
        transit = positions.transit
        return {
            "transit_id": transit + 1,
            "ccd_id": np.arange(len(transit)) - np.searchsorted(transit, transit) + 1,
            "obs_time_tcb": dates.round(8),
            "centroid_pos_al": positions.position.round(5),
            "centroid_pos_error_al": positions.error.round(5),
            "parallax_factor_al": positions.parallax_factor.round(8),
            "scan_pos_angle": positions.scan_angle.round(8),
            "outlier_flag": 0 * transit,
        }
    assert isinstance(positions, RelativeAstrometry)
    if polar:
        names = "sep (mas)", "pa (deg)", "sep_err (mas)", "pa_err (deg)"
        columns = positions.separation, positions.angle, *polar_errors(positions)
    else:
        names = "ra (mas)", "dec (mas)", "ra_err (mas)", "dec_err (mas)"
        columns = positions.ra, positions.dec, positions.ra_error, positions.dec_error
    return {name: column.round(8) for name, column in zip(("mjd", *names), (dates - MJD, *columns), strict=True)}
