import numpy as np
import pytest
from astropy.table import Column, Table
from astropy.time import Time

import fit
from fit import InputError, Observations, PlanetPriors, Settings, StarFacts
from survey.reading import NewZeroPoint, ReadOptions, read_facts, read_star, read_survey
from survey.running.inputs import fit_job

MJD = 2400000.5
HEADINGS = {
    "bjd": 0,
    "MJD": MJD,
    "Time (MJD)": MJD,
    "rjd": 2400000,
    "Time (BTJD)": 2457000,
    "time_bkjd": 2454833,
    "BJD - 2450000": 2450000,
    "HJD-2.45e6": 2450000,
}


@pytest.fixture
def series(write_columns):
    return lambda name, heading, times: write_columns(name, {heading: times, "rv": 1.0, "err": 1.0})


@pytest.mark.parametrize("heading", [name for name in HEADINGS if name != "rjd"])
def test_stated_zero_points_are_converted(series, dates, heading):
    files = [series("a.csv", "rjd", dates[::2] - 2400000), series("b.csv", heading, dates[1::2] - HEADINGS[heading])]
    star = read_star(files)
    np.testing.assert_allclose(star.observations.time, dates, rtol=0, atol=1e-8)
    assert (star.observations.time_system, star.warnings) == ("JD", [])


def in_a_row_of_units(path, times):
    path.write_text("Time,rv,err\nMJD,,\n" + "".join(f"{t},1,1\n" for t in times))


def in_a_comment(path, times):
    path.write_text("# Fetched on RJD 59000\n# Times are MJD\n" + "".join(f"{t} 3 1\n" for t in times))


def as_astropy_time(path, times):
    Table({"time": Time(times, format="mjd"), "rv": times * 0, "err": times * 0 + 1}).write(path, format="ascii.ecsv")


def as_astropy_time_in_fits(path, times):
    Table({"time": Time(times, format="mjd"), "rv": times * 0, "err": times * 0 + 1}).write(path, format="fits")


def in_a_description(path, times):
    time = Column(times, description="Modified Julian date")
    Table({"Time": time, "rv": times * 0, "err": times * 0 + 1}).write(path, format="votable")


def in_a_fits_keyword(path, times):
    Table({"TIME": times + 0.5, "RV": times * 0, "ERR": times * 0 + 1}, meta={"JDREF": 2.4e6}).write(
        path, format="fits"
    )


@pytest.mark.parametrize(
    "save",
    [in_a_row_of_units, in_a_comment, as_astropy_time, as_astropy_time_in_fits, in_a_description, in_a_fits_keyword],
)
def test_other_ways_to_state_a_zero_point(tmp_path, series, dates, save):
    save(tmp_path / "b", dates[1::2] - MJD)
    star = read_star([series("a.csv", "jd", dates[::2]), tmp_path / "b"])
    np.testing.assert_allclose(star.observations.time, dates, rtol=0, atol=1e-8)


def test_files_that_agree_keep_their_system_and_repeats_are_found_across_systems(series, dates):
    first = series("a.csv", "mjd", dates - MJD)
    data = read_star([first, series("b.csv", "Time (MJD)", dates + 1 - MJD)]).observations
    assert (data.time_system, data.time[0]) == ("MJD", dates[0] - MJD)
    assert read_star([first, series("c.csv", "rjd", dates[:9] - 2400000)]).dropped == {"repeat of another file": 9}


def test_the_values_overrule_a_heading(series, dates):
    assert read_star(series("a.csv", "BJD-2450000", dates)).observations.time_system == "JD"
    assert read_star(series("b.csv", "MJD", dates - 2450000)).observations.time_system == "unstated"


def test_an_unstated_zero_point_beside_stated_ones(series, dates):
    unstated, mjd = series("u.csv", "time", dates - 2400000), series("m.csv", "mjd", dates + 1 - MJD)
    assert "half a day" in read_star([unstated, mjd]).warnings[0]
    with pytest.raises(InputError, match=r"u\.csv does not state"):
        read_star([unstated, mjd, series("r.csv", "rjd", dates + 2 - 2400000)])


@pytest.mark.parametrize(("slip", "rows"), [(-100_000, 39), (100_000, 39), (10_000, 40)])
def test_a_mistyped_date_is_named(series, dates, slip, rows):
    dates[7] += slip
    star = read_star(series("a.csv", "jd", dates))
    assert len(star.observations) == 40 - sum(star.dropped.values()) == rows
    assert str(dates[7]) in star.warnings[0]


@pytest.mark.parametrize(("data", "known"), [("MJD", "BJD-2400000"), ("BJD-2450000", "BTJD"), ("bjd", "MJD")])
def test_a_transit_time_is_converted(series, write, dates, data, known):
    zeros = HEADINGS | {"BJD-2400000": 2400000, "BJD-2450000": 2450000, "BTJD": 2457000}
    star = read_star(series("a.csv", data, dates - zeros[data]))
    facts = read_facts(write("stars.csv", f"star,period,tc ({known}),tc_err\na,3.5,{2458500 - zeros[known]},0.25\n"))
    job = fit_job(star, facts["a"])
    assert job.facts.planets[0].tc.spec() == {"dist": "normal", "mean": 2458500 - zeros[data], "sd": 0.25}
    assert not job.doubts
    assert fit_job(star, job.facts).facts == job.facts


def test_a_fit_from_python_converts_it_too(dates, noise):
    rv = 2 * noise - 50 * np.sin(2 * np.pi * (dates - 2458500) / 3.5)
    data = Observations(Time(dates - MJD, format="mjd"), rv, np.full(40, 2.0))
    facts = StarFacts(planets=(PlanetPriors(period=3.5, tc=58500),), time_zero=2400000)
    result = fit.fit_star(data, Settings(planets=1, eccentricity="circular", trend="no"), facts=facts)
    assert result.tables["planets"][0]["k"] == pytest.approx(50, abs=1.5)


@pytest.mark.parametrize(
    ("data", "zero", "column", "tc", "doubt"),
    [
        ("BJD-2450000", 2450000, "tc", 1500, "years from the observations"),
        ("time", 2400000, "tc_mjd", 58500, "half a day"),
        ("BJD-2450000", 2450000, "tc", 8500, ""),
        ("bjd", 0, "tc", 2451000, ""),
    ],
)
def test_a_transit_time_that_cannot_be_converted(series, write, dates, data, zero, column, tc, doubt):
    facts = read_facts(write("stars.csv", f"star,period,{column}\na,3.5,{tc}\n"))["a"]
    job = fit_job(read_star(series("a.csv", data, dates - zero)), facts)
    assert job.facts.planets[0].tc.low == tc
    assert [doubt in text for text in job.doubts] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("heading", "zero", "date"),
    [("jd", 0, "2458484.5"), ("mjd", MJD, "2019-01-01"), ("time", 2450000, "8484.5"), ("time", 2400000, "2458484.5")],
)
def test_a_new_zero_point(series, dates, heading, zero, date):
    data = read_star(series("a.csv", heading, dates - zero), ReadOptions(new_zero_points=[date])).observations
    assert data.instrument.tolist() == ["a" if time < 2458484.5 else f"a from {date}" for time in dates]


def test_new_zero_points_for_one_instrument_or_star(write_columns, dates):
    columns = {"star": list("xxyy") * 10, "jd": dates, "rv": 1.0, "err": 1.0, "tel": list("AB") * 20}
    path = write_columns("long.csv", columns)
    steps = ["2458800,instrument=a", NewZeroPoint(2458400, star="y"), "2450000", "2460000"]
    x, y = (star.observations.instruments for star in read_survey(path, ReadOptions(new_zero_points=steps)))
    assert x == ["A", "A from 2458800", "B"]
    assert y == ["A", "A from 2458400", "A from 2458800", "B", "B from 2458400"]
    for step, cause in [("2458400,star=z", "matches no star"), ("2458400,instrument=C", "matches no instrument")]:
        with pytest.raises(InputError, match=cause):
            read_survey(path, ReadOptions(new_zero_points=[step]))


@pytest.mark.parametrize(
    ("zero", "step", "cause"),
    [
        (0, "May", "needs a date"),
        (0, "2458400,HARPS", "takes DATE"),
        (0, "58400", "whole Julian dates"),
        (2450000, "2458400", "do not say how they are counted"),
    ],
)
def test_mistakes_in_a_new_zero_point(series, dates, zero, step, cause):
    with pytest.raises(InputError, match=cause):
        read_star(series("a.csv", "time", dates - zero), ReadOptions(new_zero_points=[step]))
