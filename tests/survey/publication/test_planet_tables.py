import re
from pathlib import Path

import numpy as np
import pytest
from astropy import units
from astropy.table import Table

from fit import InputError, StarFit
from fit.summary.flags import Flag, add_flag
from survey import latex_planet_table, mrt_planet_table, open_run
from survey.publication import machine_readable, write_survey_tables
from survey.store.report_folder import ReportFolder

READ_BACK = {
    "Per": ("period", units.day),
    "K": ("k", units.m / units.s),
    "ecc": ("e", None),
    "omega": ("omega_star_deg", units.deg),
    "Tc": ("tc", units.day),
    "a0": ("a0_mas", units.mas),
    "fM": ("mass_function_msun", units.M_sun),
    "Mass": ("mass_mjup", units.M_jup),
    "Rad": ("radius_rearth", units.R_earth),
    "rho": ("density_gcm3", units.g / units.cm**3),
}


def read(text):
    return Table.read(text, format="ascii.mrt")


def rows_with_notes(table):
    """For each orbit: its name if it is shown, its cells, and the text of its notes."""
    for part in table.split(r"\end{table*}"):
        notes = dict(re.findall(r"(?m)^\\textsuperscript\{(\w+)\}\\,(.*)\\par$", part))
        for name, cells, marks in re.findall(r"(?m)^(.*?) & \d+ & (.*) & (.*) \\\\$", part):
            marks = re.findall("[a-z]+", re.sub(r"\\[a-z]+|\[t\]\{3em\}", "", marks))
            yield name, cells.split(" & "), " ".join(notes[mark] for mark in marks)


@pytest.fixture
def mixed(odd, run_of):
    stars = {kind: odd.odd_star(kind, kind, planets=2, spread=1) for kind in odd.KINDS}
    add_flag(stars["planets"], Flag.NOT_CONVERGED, "R-hat is 2")
    add_flag(stars["planets"], Flag.LONG_PERIOD, "it is long", planet=1)
    stars["undetected"].tables["planets"][0]["k_limit"] = 3.21
    stars["unitless"] = odd.odd_star("unitless", spread=1)
    stars["unitless"].tables["planets"][0]["rv_unit"] = "unstated"
    return run_of(*stars.values(), StarFit.failed("failed", "too odd"), odd.odd_star("empty", planets=0))


@pytest.mark.parametrize("spread", [1, 100])
def test_the_machine_readable_table_reads_back(odd, run_of, monkeypatch, spread):
    monkeypatch.setattr(machine_readable, "_ROWS_AT_ONCE", 6)  # so that some parts lack whole columns
    kinds = ["planets"] * 6 + ["astrometry"] * 6 + ["transits"] * 3
    stars = (odd.odd_star(name, kinds[n], spread=spread, seed=n) for n, name in enumerate(odd.NAMES))
    run = run_of(*stars)
    text = mrt_planet_table(run)
    table = read(text)
    assert text.isascii() and max(map(len, text[: text.rindex("-" * 80)].splitlines())) == 80
    assert list(table["Star"][:3]) == ["HD 164922", "alpha1 Cen B", "Gaia DR3 4318465066420528000"]
    assert len(set(table["Star"])) == len(odd.NAMES)
    for label, (column, unit) in READ_BACK.items():
        value, low, high = (run.planets[column + end].to_numpy() for end in ("", "_lo", "_hi"))
        for prefix, expected in {"": value, "e_": value - low, "E_": high - value}.items():
            found = table[prefix + label]
            assert found.unit == unit and found.description
            assert (np.ma.getmaskarray(found) == np.isnan(expected)).all()
            assert np.nanmax(abs(np.ma.filled(found, np.nan) - expected) / (value - low)) < 0.06
    for least, most, label in ((*each[1:], each[0]) for each in re.findall(r"(\w+) +\[(\S+)/(\S+)\]", text)):
        assert float(least) <= table[label].min() and table[label].max() <= float(most) * (1 + 1e-13)


def test_it_keeps_units_limits_flags_and_conditions_apart(mixed):
    text = mrt_planet_table(mixed)
    rows = {(row["Star"], row["Orbit"]): row for row in read(text)}
    assert list(rows) == list(zip(mixed.planets.star, mixed.planets.planet, strict=True))
    assert rows["unitless", 1]["K"] is np.ma.masked and rows["planets", 1]["Kin"] is np.ma.masked
    assert rows["unitless", 1]["Kin"] == pytest.approx(mixed.planets.k.iloc[-1], rel=0.02)
    assert rows["undetected", 1]["Kmax"] == 3.21
    assert rows["double-lined", 1]["Msini"] is np.ma.masked and rows["double-lined", 2]["Msini"] > 0
    assert rows["astrometry", 1]["Cond"] == (
        "omega, Tp: if eccentric; Node, omega, Tc: if this is the ascending node; else the angles are 180 deg more; "
        "Mass, fMast, a: if the companion is dark"
    )
    assert [rows["planets", 2][label] for label in ("Flags", "SFlags")] == ["long_period", "not_converged"]
    assert rows["planets", 1]["Flags"] is np.ma.masked and "not_converged = The sampler's draws cannot" in text


def test_the_latex_has_each_orbit_with_its_own_notes(mixed):
    velocities, sky, images = re.split(r"from \w+ alone\.", latex_planet_table(mixed))
    names = [name for name in mixed.planets.star if name not in ("astrometry", "imaged")]
    rows = {}
    for name, (_, cells, notes) in zip(names, rows_with_notes(velocities), strict=True):
        rows.setdefault(name, []).append((cells, notes))
    assert ["cannot be trusted" in notes for _, notes in rows["planets"]] == [True, True]
    assert ["less than one orbit" in notes for _, notes in rows["planets"]] == [False, True]
    assert rows["undetected"][0][0][1] == "$< 3.21$" and "not detected" in rows["undetected"][0][1]
    assert "true one" in rows["transits"][0][1] and "dark" not in rows["transits"][0][1]
    assert "a minimum" in rows["planets"][0][1] and r"\sin" not in velocities
    assert "dark" in rows["joint"][0][1]
    assert rows["double-lined"][0][0][3] == r"\ldots"
    assert "not stated" in rows["unitless"][0][1]
    assert "$K$" not in sky and ["dark" in notes for *_, notes in rows_with_notes(sky)] == [True, True]
    assert ["adds little" in notes for *_, notes in rows_with_notes(images)] == [True, True]


def test_a_long_table_is_split_and_loses_no_orbit(odd, run_of):
    run = run_of(*(odd.odd_star(f"s{n}", planets=10, spread=1 + 20 * (n > 27), seed=n) for n in range(30)))
    table = latex_planet_table(run)
    assert len(list(rows_with_notes(table))) == 300
    for part in table.split(r"\end{table*}")[:-1]:
        assert part.count(r"\\") * 13.8 < 500
        assert re.match(r"\{s\d+\}|\\rlap", part.split("\\hline\n")[2])  # each float starts with a name
    assert max(part.count(r"\begin{table*}") for part in table.split(r"\clearpage")) < 18  # all that LaTeX can hold


def test_some_planets_can_be_chosen(mixed):
    chosen = mixed.planets[mixed.planets.planet == 1].sort_values("period")
    assert list(read(mrt_planet_table(mixed, chosen))["Star"]) == list(chosen.star)
    assert "less than one orbit" not in latex_planet_table(mixed, chosen)
    for wrong, words in (
        (chosen[:0], "no planet to"),
        (mixed.stars, "no column"),
        (chosen.assign(planet=7), "planet 7"),
    ):
        with pytest.raises(InputError, match=words):
            latex_planet_table(mixed, wrong)


def test_a_run_of_the_first_release_gets_its_files(tmp_path):
    run = open_run(Path(__file__).parents[1] / "store" / "format-1-pair")
    assert list(write_survey_tables(ReportFolder(tmp_path), run)) == ["planets.tex", "planets.mrt"]
    table = read((tmp_path / "planets.mrt").read_text())
    assert list(table["Per"]) == pytest.approx([7.7, 61], rel=0.01) and list(table["Kind"]) == ["planet"] * 2
    assert len(list(rows_with_notes((tmp_path / "planets.tex").read_text()))) == 2


def test_a_survey_without_planets_gets_none(odd, run_of, tmp_path):
    run = run_of(odd.odd_star("empty", planets=0), StarFit.failed("failed", "too odd"))
    assert write_survey_tables(ReportFolder(tmp_path / "report"), run) == {}
