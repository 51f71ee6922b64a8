"""Tables with the columns of the big archives, and invented numbers."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Table

from fit import InputError
from survey.reading import ReadOptions, parse_columns, read_star, read_survey


@pytest.mark.parametrize("names", [("APOGEE_ID", "VHELIO", "VRELERR"), ("sdss_id", "v_rad", "e_v_rel")])
def test_apogee(tmp_path, dates, noise, names):
    star, rv, err = names
    flags = np.resize([0, 1 << 19, 4 + 512, 0, 0, 0, 0, 0, 0, 8], 40)
    columns = {star: ["1", "2"] * 20, "TARGET_ID": list("pqrs") * 10, "MJD": (dates - 2.4e6).astype(int), "JD": dates}
    columns |= {"TELESCOPE": ["apo25m"] * 40, "VREL": noise + 9, err: np.full(40, 0.1), rv: noise, "STARFLAG": flags}
    Table(columns).write(tmp_path / "allVisit.fits")
    first, second = read_survey(tmp_path / "allVisit.fits")
    np.testing.assert_array_equal([first.observations.time, first.observations.rv], [dates[::2], noise[::2]])
    assert (first.dropped, second.dropped) == ({}, {"quality flag STARFLAG": 8})
    assert "km/s" in read_survey(tmp_path / "allVisit.fits", ReadOptions(rv_unit="m/s")).get("1").warnings[0]


@pytest.mark.parametrize("kind", ["votable", "csv"])
def test_gaia_epochs(tmp_path, dates, noise, kind):
    columns = {"source_id": [4318465066420528001] * 40, "transit_id": range(40), "rv_obs_time": dates - 2456197.5}
    columns |= {"radial_velocity": noise * u.km / u.s, "radial_velocity_error": np.ones(40) * u.km / u.s}
    Table(columns | {"rejected_by_variability": np.arange(40) == 5}).write(tmp_path / "epochs", format=kind)
    star = read_star(tmp_path / "epochs")
    assert (star.name, star.observations.time_zero) == ("4318465066420528001", 2455197.5)
    assert (len(star.observations), star.dropped) == (39, {"quality flag rejected_by_variability": 1})


@pytest.mark.parametrize(
    ("reductions", "flag", "instruments"),
    [
        (["RV_mlc_nzp", "RV_drs_nzp", "RV_drs"], "f_RV", ["a", "a from 2457170"]),
        (["DRVmlcnzp", "RVdrs"], "Flag", ["a", "a from 2457170"]),
        (["AVC", "RVC", "RV"], "FLAG", ["a"]),
        (["RVcor", "RV"], "f_RV", ["a"]),
    ],
)
@pytest.mark.parametrize("in_a_comment", [False, True])
def test_several_reductions_are_one_question(write_columns, dates, noise, reductions, flag, instruments, in_a_comment):
    columns = {"target": "HD1", "ra": 101.25, "dec": -33.5, "BJD": dates - 1300, flag: np.arange(40) // 37 * 64}
    for n, name in reversed(list(enumerate(reductions))):
        columns |= {name: noise + n, f"e_{name}": 1.5 + n}
    path = write_columns("a.csv", columns)
    if in_a_comment:
        path.write_text("# " + path.read_text().replace(",", " "))
    with pytest.raises(InputError) as refusal:
        read_star(path)
    message = str(refusal.value)
    assert all(f"rv={name},err=e_{name}" in message for name in reductions) and len(message) < 300
    advised = parse_columns(message.partition("--columns ")[2])
    assert advised["rv"] in reductions[: 1 + ("RV_drs_nzp" in reductions)]
    for given in (advised, {"rv": advised["rv"]}):
        star = read_star(path, ReadOptions(given))
        assert set(star.observations.error) == {columns[advised["err"]]}
        assert (star.dropped, star.observations.instruments) == ({f"quality flag {flag}": 3}, instruments)


def test_one_reduction_under_a_long_name(write_columns, dates, noise):
    path = write_columns(
        "a.csv", {"BJD": dates, "rv_err_terra": 2.0, "rv_terra": noise, "rv_res": 0.5, "e_rv_res": 3.0}
    )
    data = read_star(path).observations
    assert (data.rv.tolist(), set(data.error)) == (noise.tolist(), {2.0})


def test_a_column_for_each_instrument_is_not_read_in_part(write_columns, dates, noise):
    columns = {"BJD": dates, "RV_HARPS": noise, "e_RV_HARPS": 1.0, "RV_HIRES": -noise, "e_RV_HIRES": 2.0}
    with pytest.raises(InputError, match="2 sets of velocities"):
        read_star(write_columns("a.csv", columns))


@pytest.mark.parametrize(("good", "bad"), [("True", "False"), ("1", "0"), ("TRUE", "FALSE")])
def test_dace(write_columns, dates, noise, good, bad):
    columns = {"rjd": dates - 2.4e6, "vrad": noise, "svrad": 2.0, "ins_name": "HARPS03"}
    path = write_columns("a.rdb", columns | {"drs_qc": [bad] * 3 + [""] + [good] * 36})
    star = read_star(path)
    assert (star.observations.rv.tolist(), star.dropped) == (noise[3:].tolist(), {"quality flag drs_qc": 3})
    assert len(read_star(path, ReadOptions({"quality": ""})).observations) == 40


def test_any_other_flag_counts_only_when_it_is_named(write_columns, dates, noise):
    path = write_columns(
        "a.csv", {"jd": dates, "rv": noise, "err": 2.0, "flag": ["bad"] + [0] * 39, "f_RV": [1, 2] * 20}
    )
    assert not read_star(path).dropped
    assert read_star(path, ReadOptions({"quality": "flag"})).dropped == {"quality flag flag": 1}


def test_a_time_is_known_by_its_values(write_columns, dates, noise):
    columns = {"HD": 990001, "number": 2450001, "_tab1_2": dates, "RVel": noise, "e_RVel": 2.0}
    assert read_star(write_columns("a.csv", columns)).observations.time.tolist() == dates.tolist()
    with pytest.raises(InputError, match="--columns time="):
        read_star(write_columns("a.csv", columns | {"_tab1_3": dates + 1}))


def test_the_one_other_column_of_speeds_is_the_error(dates, noise):
    columns = {"JD": dates, "Radial_Velocity": noise * u.m / u.s}
    assert set(read_star(columns | {"Photon_Noise": np.full(40, 3) * u.m / u.s}).observations.error) == {3}
    for name, speeds in {"FWHM": 7000 + noise, "vsini": 2000 + noise, "Shift": noise}.items():
        with pytest.raises(InputError, match="no error column"):
            read_star(columns | {name: speeds * u.m / u.s})
