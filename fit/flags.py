"""Reasons to look at a star before trusting its row."""

from fit.result import StarFit

# Each flag's weight in the review list's ranking.
SEVERITY = {
    "spot_check_failed": 10.0,
    "emulator_inaccurate": 10.0,
    "not_converged": 8.0,
    "suspect_input": 6.0,
    "crossing_orbits": 5.0,
    "prior_edge": 4.5,
    "competing_period": 4.0,
    "rests_on_outlier": 4.0,
    "correlated_noise": 3.5,
    "weak_signal": 3.0,
    "sampling_period": 3.0,
    "phase_coverage": 2.5,
    "excess_scatter": 2.0,
    "many_outliers": 2.0,
    "long_period": 1.5,
    "possible_planet": 1.5,
    "planet_limit": 1.0,
}


def add_flag(fit: StarFit, code: str, reason: str, planet: int | None = None) -> None:
    """Flags the star and, if given, its planet of that index too."""
    summary = fit.summary
    if code not in _codes(summary.get("flags")):
        summary["flags"] = ";".join([*_codes(summary.get("flags")), code])
        summary["review_score"] = float(summary.get("review_score") or 0) + SEVERITY[code]
    if reason not in str(summary.get("message")):
        summary["message"] = "; ".join(str(text) for text in (summary.get("message"), reason) if text)
    if summary.get("status") != "failed":
        summary["status"] = "flagged"
    if planet is not None:
        row = fit.tables["planets"][planet]
        row["flags"] = ";".join(dict.fromkeys([*_codes(row.get("flags")), code]))


def _codes(cell: object) -> list[str]:
    return str(cell).split(";") if cell else []
