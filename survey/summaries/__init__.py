"""Results in words, for the terminal."""

from fit import StarFit
from survey.summaries.astrometry import found_on_the_sky, other_node, positions_in_words
from survey.summaries.eclipses import data_in_words, light_in_words, solution_condition
from survey.summaries.nuisances import (
    LIGHT_NOISE,
    if_there_is_a_companion,
    if_there_is_a_trend,
    noise_label,
    noise_value,
)
from survey.summaries.orbits import (
    VELOCITIES_ALONE,
    both_stars_heading,
    mode_condition,
    only_if_eccentric,
    orbits_in_words,
    shown_cells,
    verdict_in_words,
)
from survey.summaries.quantities import velocity_unit, with_errors
from survey.summaries.run import RunSummary, sought_kind

__all__ = [
    "LIGHT_NOISE",
    "VELOCITIES_ALONE",
    "RunSummary",
    "both_stars_heading",
    "data_in_words",
    "found_on_the_sky",
    "if_there_is_a_companion",
    "if_there_is_a_trend",
    "mode_condition",
    "noise_label",
    "noise_value",
    "only_if_eccentric",
    "other_node",
    "positions_in_words",
    "shown_cells",
    "solution_condition",
    "sought_kind",
    "star_in_words",
    "velocity_unit",
    "verdict_in_words",
    "with_errors",
]


def star_in_words(fit: StarFit) -> str:
    if fit.summary["status"] == "failed":
        return f"{fit.name}: failed: {fit.summary['message']}"
    has_orbits = fit.astrometric or (fit.summary.get("n_obs") and not fit.eclipsing)
    return orbits_in_words(fit) if has_orbits else light_in_words(fit)
