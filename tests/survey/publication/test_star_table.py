import re

import pytest

from fit import InputError, StarFit
from fit.summary.flags import Flag, add_flag
from survey import latex_table
from survey.parameters import parameter_sections


def notes_on(table, label):
    """The texts of the notes that the first row with this label points to, in its own float."""
    part = next(part for part in table.split(r"\end{table}") if label in part)
    marks = re.search(re.escape(label) + r"[^&\n]*\\textsuperscript\{([a-z,]+)\}", part)
    notes = dict(re.findall(r"(?m)^\\textsuperscript\{(\w+)\}\\,(.*)\\par$", part))
    return " ".join(notes[mark] for mark in marks[1].split(",")) if marks else ""


def labels(fit):
    return [f"{each.label.text} [{each.unit.text}]" for section in parameter_sections(fit) for each in section.entries]


def test_verdicts_and_conditions_are_in_notes_and_a_page_has_them_in_line(odd):
    fit = odd.odd_star("star", "undetected")
    fit.tables["planets"][0] |= {"k_limit": 3.21, "eccentricity_verdict": "strong circular (bound)"}
    table = latex_table(fit)
    assert "strong evidence that it is circular" in notes_on(table, "Probability that")
    assert "only if the orbit is eccentric" in notes_on(table, "Time of periastron")
    assert not notes_on(table, "Time of conjunction")
    assert "not detected" in notes_on(table, "Semi-amplitude $K$") and r"& $< 3.21$ \\" in table
    assert {"Time of periastron, if eccentric [d]", "Semi-amplitude K, not detected: 95% limit [m/s]"} <= {*labels(fit)}
    verdicts = {entry.verdict: entry.number.text for entry in parameter_sections(fit)[0].entries}
    assert verdicts["strong evidence that it is circular"] == "0.60"


def test_an_orbit_that_is_surely_eccentric_has_no_condition(odd):
    fit = odd.odd_star("star")
    fit.tables["planets"][0] |= {"conditional": None, "p_eccentric": 0.999}
    assert not notes_on(latex_table(fit), "Time of periastron")
    fit.tables["planets"][0]["e"] = 0.0  # as release 0.1.0 could store it
    assert notes_on(latex_table(fit), "Time of periastron")


def test_astrometry_says_what_it_assumes(odd):
    fit = odd.odd_star("star", "astrometry")
    table = latex_table(fit)
    assert all(r"180$^\circ$ more" in notes_on(table, label) for label in ("Ascending node", "Argument of"))
    assert "if the companion is dark" in notes_on(table, "Mass $m$")
    assert not notes_on(table, "Inclination") and "2457936.875" in notes_on(table, "Proper motion")
    assert all(words in table for words in ("Parallax", "Proper motion", "Acceleration", "$a_0$"))
    assert "Semi-amplitude" not in table and "Instrument" not in table
    assert all("if the companion is dark" in label for label in labels(fit) if re.match(r"Mass[, ]+(if|\[)", label))
    imaged = odd.odd_star("star", "imaged")
    assert "adds little" in parameter_sections(imaged)[0].heading and "adds little" in latex_table(imaged)
    assert "not measured" in notes_on(latex_table(odd.odd_star("star", "transits")), "Inclination")


def test_a_limit_from_positions_does_not_deny_the_velocities(odd):
    fit = odd.odd_star("star")
    fit.tables["planets"][0] |= {"mass_limit_mearth": 900.0, "conditional": "mass_limit_mearth: if it is dark"}
    notes = notes_on(latex_table(fit), "Mass $m$")
    assert "positions do not show" in notes and "if it is dark" in notes and "not detected" not in notes


def test_flags_are_under_the_first_float(odd):
    fit = odd.odd_star("star", planets=6)
    add_flag(fit, Flag.COMPETING_PERIOD, "others hold 40%")
    assert r"Flagged: others hold 40\%." in latex_table(fit).partition(r"\end{table}")[0]


def test_any_star_keeps_every_row_in_floats_that_a_page_can_hold(odd):
    for fit in odd.odd_stars()[::2]:
        table = latex_table(fit)
        values = re.findall(r"(?m)^\\raggedright .*(?:& |r@\{\}\}\{)\$([^$]+)\$\}? \\\\$", table)
        assert len(values) == len(labels(fit))
        assert not re.search("[a-z]", re.sub(r"\\pm|\\times", "", "".join(values)))
        assert table.isascii() and "\n\n" not in table
        for part in table.split(r"\end{table}"):
            body, _, notes = part.partition(r"\end{tabular}")
            assert 14.3 * body.count(r"\\") + 9.5 * notes.count(r"\par") < 500
            used = {mark for marks in re.findall(r"superscript\{([a-z,]+)\}", body) for mark in marks.split(",")}
            assert used == set(re.findall(r"(?m)^\\textsuperscript\{([a-z]+)\}", notes))


def test_a_failed_star_has_no_table():
    with pytest.raises(InputError, match="too few points"):
        latex_table(StarFit.failed("star", "too few points"))
