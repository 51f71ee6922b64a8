"""A light curve beside velocities, in a survey, and on its way to a job."""

import numpy as np
import pytest

from fit import InputError, StarFacts
from survey.cli import execute
from survey.reading import ReadOptions, read_star, read_survey
from survey.running.inputs import StarsInMemory, fit_job, largest_first


@pytest.fixture
def write_light(write_columns, curve):
    def write_light(name, heading="BTJD", shift=0, rows=None, **columns):
        return write_columns(name, {heading: curve[0][:rows] + shift, "flux": curve[1][:rows]} | columns)

    return write_light


def test_the_light_curve_moves_to_the_velocities_clock(write_light, write_curve, dates):
    velocities = write_curve("HD1.csv", dates - 2450000, header="BJD-2450000,rv,err")
    star = read_star([write_light("lc.csv"), velocities])
    data = star.observations
    assert (star.name, data.time_system, data.photometry.time[0], star.warnings) == ("HD1", "JD-2450000", 8500, [])
    assert np.array_equal(data.time, read_star(velocities).observations.time)


@pytest.mark.parametrize(
    ("of_velocities", "zero", "of_light", "shift", "is_joined"),
    [
        ("time", 2457000, "BTJD", 0, True),
        ("time", 2457000, "time", 0, True),
        ("bjd", 2450000, "BTJD", 0, False),
        ("time", 2450000, "time", 0, False),
        ("BJD", 0, "time", 0, False),
        ("MJD", 2400000.5, "bjd", 57000, False),
    ],
)
def test_an_unstated_zero_is_shared_only_within_a_season(
    write_light, write_curve, dates, of_velocities, zero, of_light, shift, is_joined
):
    velocities = write_curve("rv.csv", dates - zero, header=f"{of_velocities},rv,err")
    star = read_star([write_light("lc.csv", of_light, shift), velocities])
    assert (len(star.observations), bool(star.observations.photometry)) == (40, is_joined)
    assert ["cannot be put together" in text for text in star.warnings] == [True] * (not is_joined)


def test_two_missions_with_unstated_zeros(write_light):
    with pytest.raises(InputError, match="does not state its time zero point"):
        read_star([write_light("tess.csv", "time"), write_light("kepler.csv", "time", -900)])
    assert len(read_star([write_light("tess_2.csv", "time", 700), write_light("tess.csv", "time")]).flux_columns) == 2


@pytest.mark.parametrize("fault", [{"rows": 20}, {"heading": "time"}, {"flux": 1}, {"star": ["a", "b"] * 288}])
def test_a_bad_light_curve_costs_a_planet_host_nothing(write_light, write_curve, tmp_path, dates, fault):
    write_curve("HD1/rv.csv", dates)
    write_light("HD1/lc.csv", **fault)
    for star in (read_star(tmp_path / "HD1"), *read_survey(tmp_path)):
        assert (len(star.observations), star.observations.photometry, star.warnings, star.dropped) == (40, None, [], {})
        assert "lc.csv" in star.notes[-1]


def test_too_few_velocities_are_left_out(write_light, write_curve, dates):
    star = read_star([write_light("lc.csv"), write_curve("rv.csv", dates[:2])])
    assert (len(star.observations), star.observations.time_system, star.warnings) == (0, "BTJD", [])
    assert "velocities are left out: rv.csv: too few points" in star.notes[0]


def test_velocities_with_a_magnitude_stay_velocities(write_curve, dates):
    for header, given in (
        ("bjd,rv,err,Vmag", {}),
        ("bjd,speed,err,mag", {"rv": "2"}),
        ("bjd,flux,err,n", {"rv": "flux"}),
    ):
        data = read_star(write_curve("a.csv", dates, header=header, extra=",9.1"), ReadOptions(given)).observations
        assert (len(data), data.photometry) == (40, None)


def test_columns_of_the_velocities_leave_the_light_curve_alone(write_light, write_curve, dates):
    paths = [write_light("lc.csv", flux_err=0.01), write_curve("a.csv", dates, header="when,speed,doubt")]
    for given in ({"time": "when", "rv": "speed", "err": "doubt"}, {"time": "1", "rv": "2", "err": "3"}):
        data = read_star(paths, ReadOptions(given)).observations
        assert (len(data), len(data.photometry), data.photometry.error[0]) == (40, 576, 0.01)


def test_light_curves_can_be_ignored(write_light, write_mast, write_curve, tmp_path, dates):
    write_curve("HD1/rv.csv", dates)
    write_light("HD1/lc.csv")
    write_mast("kplr009246715-2009131105131_llc.fits", "Kepler")
    survey = read_survey(tmp_path, ReadOptions(light_curves=False))
    (star,) = survey
    assert (star.observations.photometry, star.warnings) == (None, [])
    assert all("--no-light-curves" in text for text in (*star.notes, *survey.skipped))


def test_a_survey_reads_loose_light_curves_late_and_fits_them_first(write_light, write_curve, tmp_path, dates):
    write_curve("a.csv", np.linspace(0, 900, 3000))
    write_light("b/light.csv", rows=60)
    write_light("c.csv", rows=60)
    survey = read_survey(tmp_path)
    write_light("c.csv", rows=70)
    assert len(survey.get("c").observations.photometry) == 70
    assert largest_first(survey, survey.names) == largest_first(StarsInMemory(survey), "abc") == ["b", "c", "a"]


def test_loose_files_of_one_star_are_doubted(write_light, write_curve, tmp_path, dates):
    write_curve("HD1.csv", dates)
    for name in ("HD1_tess.csv", "HD2_tess.csv"):
        write_light(name)
    assert [star.name for star in read_survey(tmp_path) if star.warnings] == ["HD1_tess"]


def test_the_digest_covers_the_light_curve(write_light, write_curve, curve, dates):
    def digest(facts=None, **columns):
        return fit_job(
            read_star(write_light("lc.csv", **{"band": "V", "exptime": 60} | columns)), facts or StarFacts()
        ).digest

    changes = [{}, {"flux": curve[1] * 2}, {"shift": 1}, {"err": 0.1}, {"band": "B"}, {"exptime": 90}]
    changes += [{"sector": [1] * 288 + [2] * 288}, {"sector": [1] * 289 + [2] * 287}, {"facts": StarFacts(teff1=6000)}]
    assert len({digest(**own) for own in (*changes, {})}) == len(changes)
    host = read_star(write_curve("rv.csv", dates))
    assert fit_job(host, StarFacts(teff1=6000)).digest == fit_job(host, StarFacts()).digest


def test_inspect(write_mast, write_curve, tmp_path, dates, capsys):
    write_mast("a/lc.fits")
    assert execute(["inspect", str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "a: a light curve, without velocities",
        "  light curve: 432 points over 3.0 d (1500.00000 to 1502.99306), time system BTJD",
        "    TESS sector 4: 432 points, passband TESS, exposure 600 s, column SAP_FLUX",
    ]
    write_curve("a/rv.csv", dates)
    assert execute(["inspect", str(tmp_path), "--csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 41
    assert execute(["inspect", str(tmp_path), "--no-light-curves"]) == 0
    assert "TESS sector" not in capsys.readouterr().out
