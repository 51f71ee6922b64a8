"""Stars and instruments that a table names once, for all the rows below."""

import pytest

from survey.reading import read_star, read_survey

LATEX = "\\begin{{tabular}}{{cccc}}\n{}\\end{{tabular}}\n"
# The whole file, the start of a section, and a row.
LAYOUTS = {
    "spaces": ("bjd rv err\n@", "{}\n", "{} {} 2\n"),
    "commas": ("bjd,rv,err\n@", "{},,\n", "{},{},2\n"),
    "multicolumn": (
        LATEX.format("bjd & rv & err \\\\\n@"),
        "\\multicolumn{{3}}{{c}}{{{}}} \\\\\n",
        "{} & {} & 2 \\\\\n",
    ),
    "cutinhead": ("\\tablehead{bjd & rv & err}\\startdata\n@\\enddata\n", "\\cutinhead{{{}}}\n", "{} & {} & 2 \\\\\n"),
    "merged cells": ("ROLE,bjd,rv,err\n@", "{}", ",{},{},2\n"),
    "multirow": (LATEX.format("ROLE & bjd & rv & err \\\\\n@"), "\\multirow{{20}}{{*}}{{{}}}", " & {} & {} & 2 \\\\\n"),
}


@pytest.fixture
def table(write, dates, noise):
    def table(layout, labels, role=""):
        whole, start, row = LAYOUTS[layout]
        rows = [row.format(time, rv) for time, rv in zip(dates, noise, strict=True)]
        body = "".join([start.format(labels[0]), *rows[:15], start.format(labels[1]), *rows[15:]])
        return write("a.txt", whole.replace("ROLE", role).replace("@", body))

    return table


@pytest.mark.parametrize("layout", LAYOUTS)
def test_instruments(table, layout):
    star = read_star(table(layout, ["HARPS", "CORALIE"], "tel"))
    assert star.observations.instrument.tolist() == ["HARPS"] * 15 + ["CORALIE"] * 25
    assert not star.dropped


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stars(table, layout):
    stars = read_survey(table(layout, ["HD 12", "HD 34"], "star"))
    assert {star.name: len(star.observations) for star in stars} == {"HD 12": 15, "HD 34": 25}


def test_other_headings_start_no_zero_point(table):
    star = read_star(table("spaces", ["First season", "Second season"]))
    assert star.observations.instruments == ["a"]
    assert "--columns instrument=section" in star.notes[0]


@pytest.mark.parametrize(("header", "star"), [("", ""), ("star bjd rv err\n", "HD1 ")])
def test_headings_without_a_header_or_under_a_star_column(write, dates, noise, header, star):
    rows = [f"{star}{time} {rv} 2\n" for time, rv in zip(dates, noise, strict=True)]
    for heading, instruments in (("CORALIE", ["CORALIE", "a"]), ("continued", ["a"])):
        path = write("a.txt", "".join([header, *rows[:15], heading + "\n", *rows[15:]]))
        assert read_star(path).observations.instruments == instruments


def test_a_gap_among_repeated_labels_is_not_filled(write_columns, dates, noise):
    path = write_columns("a.csv", {"jd": dates, "rv": noise, "err": 2, "tel": ["N", "", "", ""] * 10})
    assert read_star(path).observations.instrument.tolist() == ["N", "a", "a", "a"] * 10
