"""Reasons to look at a star before trusting its row."""

from enum import Enum
from typing import NamedTuple

from fit.result import StarFit


class Flag(Enum):
    """Each has a weight in the review list's ranking, and says what it means. Its code is its name in lower case."""

    SPOT_CHECK_FAILED = 10.0, "A refit with the exact model gave another answer. Fit this star with --model exact."
    EMULATOR_INACCURATE = 10.0, "The emulator is not accurate enough for these data. Fit this star with --model auto."
    OUTSIDE_DOMAIN = 9.0, "The binary is at or beyond a limit of the model, as a contact binary is. It has no solution."
    NOT_CONVERGED = 8.0, "The sampler's draws cannot be trusted. Do not quote these intervals."
    SUSPECT_INPUT = 6.0, "Something in the input looks wrong. Check the file with rvemu inspect."
    POOR_LIGHT_CURVE = 5.5, "The model leaves a pattern in the eclipses: a disc, spots, or an orbit that changes."
    NO_PERIOD = 5.0, "There are eclipses, but too few to give the period. Give it with --stars."
    CROSSING_ORBITS = 5.0, "Two orbits cross, which a stable system rarely allows. One signal may not be a planet."
    PRIOR_EDGE = 4.5, "A value is pressed against a limit of its prior, and the truth may lie beyond. Widen the prior."
    COMPETING_PERIOD = 4.0, "Other periods fit the data too. The values shown hold only if this one is right."
    PARALLAX_PERIOD = 4.0, "The period is near a year, so the orbit and the parallax can stand in for each other."
    MASS_CONFLICT = 4.0, "The orbit asks for another mass than was given. Check the mass, the parallax and the units."
    RESTS_ON_OUTLIER = 4.0, "The answer changes if a discounted point is real. Check that point in outliers.csv."
    ONE_ECLIPSE = 4.0, "Only one of the two eclipses is seen, so the orbit's shape and the radii lean on the priors."
    STARS_CONFUSED = 4.0, "So many spectra may be exchanged that star 1 could be star 2. Then q is its inverse."
    ACTIVITY_PERIOD = 4.0, "An activity indicator has the period of a planet, which may be activity too."
    INTERACTING = 4.0, "Massive planets near a resonance pull on each other. Their elements need an N-body fit."
    UNSEEN_PERIASTRON = 3.5, "No data lie near an eccentric orbit's periastron, so K and e may be far larger."
    CORRELATED_NOISE = 3.5, "Nearby epochs share their noise, and a weak signal could be no more than that."
    COMPETING_SOLUTION = 3.5, "Separate solutions fit the light curve. Intervals span them all; see solutions.csv."
    WEAK_SIGNAL = 3.0, "A planet only just passed the threshold. More data may remove it."
    SAMPLING_PERIOD = 3.0, "A period is close to a rhythm of the observing itself, and may be an artefact of it."
    DECLARED_PERIOD = 3.0, "It is not clear whether a signal is one that you declared not a planet. See candidates.csv."
    PHASE_COVERAGE = 2.5, "An important part of an orbit was not observed, so K and e lean on the priors."
    EXCESS_SCATTER = 2.0, "The scatter is far above the stated errors: activity, a further companion or wrong errors."
    MANY_OUTLIERS = 2.0, "Many points were discounted. The model may be missing something."
    LUMINOUS_COMPANION = 1.5, "The light moves less than the star does, so the companion shines. Its mass is from K."
    RESONANT_PAIR = 1.5, "Two circular orbits, one with half the period, fit as well as this eccentric one."
    LONG_PERIOD = 1.5, "The data cover less than one orbit, so its period and K lean on the priors."
    POSSIBLE_PLANET = 1.5, "One more planet is favoured, but not by enough to report. See candidates.csv."
    NO_ECLIPSE = 1.0, "The light curve shows no eclipse, so it was not fitted."
    PLANET_LIMIT = 1.0, "The search stopped at the limit on planets. There may be more; raise --max-planets."

    def __init__(self, weight: float, meaning: str) -> None:
        self.weight, self.meaning, self.code = weight, meaning, self.name.lower()


class Finding(NamedTuple):
    flag: Flag
    reason: str
    planet: int | None = None  # counted from 0


def add_flag(fit: StarFit, flag: Flag, reason: str, planet: int | None = None) -> None:
    """Gives `fit` this `flag` for this `reason`, and its `planet` of that index too, if one is given."""
    summary = fit.summary
    if flag.code not in _codes(summary.get("flags")):
        summary["flags"] = ";".join([*_codes(summary.get("flags")), flag.code])
        summary["review_score"] = float(summary.get("review_score") or 0) + flag.weight
    if reason not in str(summary.get("message")):
        summary["message"] = "; ".join(str(text) for text in (summary.get("message"), reason) if text)
    if summary.get("status") != "failed":
        summary["status"] = "flagged"
    for row in fit.tables.get("binaries", []):
        row["flags"] = summary["flags"]
    if planet is not None:
        row = fit.tables["planets"][planet]
        row["flags"] = ";".join(dict.fromkeys([*_codes(row.get("flags")), flag.code]))


def _codes(cell: object) -> list[str]:
    return str(cell).split(";") if cell else []
