"""A star's own place and motion, in the table of parameters."""

from typing import Any

from fit import StarFit
from fit.result import CERTAIN
from survey.parameters.conditions import conditions_on
from survey.parameters.entries import MAS, NO_UNIT, Condition, Entry, Label, Section, entries_of
from survey.parameters.numbers import probability
from survey.summaries.quantities import counted, known

_A_YEAR, _A_YEAR_SQUARED = Label("mas/yr", r"mas\,yr$^{-1}$"), Label("mas/yr²", r"mas\,yr$^{-2}$")
_LABELS = {
    "parallax": (Label("Parallax ϖ", r"Parallax $\varpi$"), MAS),
    "pmra": (Label("Proper motion in α cos δ", r"Proper motion $\mu_{\alpha*}$"), _A_YEAR),
    "pmdec": (Label("Proper motion in δ", r"Proper motion $\mu_\delta$"), _A_YEAR),
    "accel_ra": (Label("Acceleration in α cos δ", r"Acceleration $\dot\mu_{\alpha*}$"), _A_YEAR_SQUARED),
    "accel_dec": (Label("Acceleration in δ", r"Acceleration $\dot\mu_\delta$"), _A_YEAR_SQUARED),
    "astrometric_jitter": (Label("Jitter"), MAS),
}


def astrometry_section(fit: StarFit) -> Section:
    summary: dict[str, Any] = fit.summary
    found = entries_of(summary, _LABELS)
    if "accel_ra" in found:  # the proper motion then changes
        epoch = fit.priors["astrometry"]["epoch"]
        then = Condition(f"at {epoch:.3f}", f"At the time {epoch:.3f} d.")
        found |= {column: found[column].given(then) for column in ("pmra", "pmdec")}
    entries = [entry.given(*conditions_on(summary, column)) for column, entry in found.items()]
    if "accel_ra" in found and known(summary.get("p_acceleration")) and summary["p_acceleration"] < CERTAIN:
        entries.append(Entry(Label("Probability of an acceleration"), NO_UNIT, probability(summary["p_acceleration"])))
    return Section(f"Astrometry ({counted(summary.get('n_positions') or 0, 'position')})", entries)
