import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import Column, MaskedColumn
from astropy.time import Time, TimeDelta
from astropy.utils.masked import Masked

from fit import InputError, Observations
from fit.spec.time_systems import time_zero_in

TIME, RV, ERROR = np.array([58001.0, 58002.5, 58004.25, 58009.0]), np.array([1.0, -2.0, 3.0, 5.0]), np.full(4, 2.0)
SECOND = np.array([False, True, False, False])

MASKS = {
    "numpy": lambda values: np.ma.array(values, mask=SECOND),
    "column": lambda values: MaskedColumn(values, mask=SECOND),
    "astropy": lambda values: Masked(np.array(values), mask=SECOND),
    "pandas": lambda values: pd.Series(values).convert_dtypes().mask(SECOND),
    "objects": lambda values: pd.Series([values[0], pd.NA, *values[2:]], dtype=object),
}
WITH_UNIT = {
    "quantity": u.Quantity,
    "column": lambda values, unit: Column(values, unit=unit),
    "masked column": lambda values, unit: MaskedColumn(values, unit=unit),
    "masked quantity": lambda values, unit: Masked(u.Quantity(values, unit)),
    "list": lambda values, unit: list(u.Quantity(values, unit)),
}


@pytest.mark.parametrize("make", WITH_UNIT.values(), ids=WITH_UNIT)
def test_units_are_converted(make):
    data = Observations(
        make(TIME * 24, "h"),
        make(RV / 1000, "km/s"),
        make(ERROR * 100, "cm/s"),
        activity={"fwhm": make(RV, "km/s")},
        activity_error={"fwhm": make(ERROR, "m/s")},
    )
    np.testing.assert_allclose([data.time, data.rv, data.error], [TIME, RV, ERROR])
    np.testing.assert_allclose([data.activity["fwhm"], data.activity_error["fwhm"]], [RV, ERROR / 1000])
    assert data.unit == "m/s"


@pytest.mark.parametrize("role", ["time", "rv", "error"])
@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
def test_a_masked_measurement_is_no_row(mask, role):
    columns = {"time": TIME, "rv": RV, "error": ERROR}
    columns[role] = mask(np.where(SECOND, -999, columns[role]))
    data = Observations(**columns, instrument=list("abcd"), activity={"s": [1, 2, 3, 4]})
    assert (data.rv.tolist(), data.instruments, data.activity["s"].tolist()) == ([1, 3, 5], list("acd"), [1, 3, 4])


@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
def test_a_masked_indicator_costs_no_row_and_a_masked_instrument_is_refused(mask):
    data = Observations(TIME, RV, ERROR, activity={"s": mask([1.0, -999.0, 2.0, 3.0])})
    np.testing.assert_equal(data.activity["s"], [1, np.nan, 2, 3])
    with pytest.raises(InputError, match="instrument is missing in row 1"):
        Observations(TIME, RV, ERROR, mask(["a", "b", "a", "a"]))
    assert Observations(TIME, mask(RV), ERROR, mask(["a", "b", "a", "a"])).instruments == ["a"]


DATES = np.datetime64("1858-11-17") + (TIME * 24).astype("m8[h]")


@pytest.mark.parametrize(
    ("time", "offset", "system"),
    [
        (TIME, 0, "unstated"),
        (TIME + 2400000.5, 2400000.5, "JD"),
        (Time(TIME, format="mjd"), 0, "MJD"),
        (list(Time(TIME, format="mjd")), 0, "MJD"),
        (Time(Time(TIME, format="mjd").isot), 2400000.5, "JD"),
        (TimeDelta(TIME * 86400, format="sec"), 0, "unstated"),
        (Column(TIME, unit="BJD-2400000"), 0, "JD-2400000"),
        (Column(TIME, unit="days"), 0, "unstated"),
        (DATES, 2400000.5, "JD"),
        (pd.Series(DATES).dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+4"), 2400000.5, "JD"),
        (pd.DatetimeIndex(DATES), 2400000.5, "JD"),
    ],
)
def test_the_time_system_is_recorded(time, offset, system):
    data = Observations(time, RV, ERROR)
    np.testing.assert_allclose(data.time, TIME + offset, rtol=0, atol=1e-8)
    assert data.time_system == data.with_activity([]).time_system == system


def test_a_masked_astropy_time():
    assert Observations(Time(np.ma.array(TIME, mask=SECOND), format="mjd"), RV, ERROR).rv.tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    ("text", "zero"),
    [
        ("BJD - 2,457,000", 2457000),
        ("HJD-2.45e6", 2450000),
        ("JD-2400000.5", 2400000.5),
        ("Time (BKJD)", 2454833),
        ("Modified Julian Date", 2400000.5),
        ("MJD-50000", 2450000.5),
        ("BJD_TDB", None),
    ],
)
def test_written_time_zeros(text, zero):
    assert time_zero_in(text) == zero


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rv": RV * u.km / u.s}, "only one of rv and error has a unit"),
        ({"rv": RV * u.kg, "error": ERROR * u.kg}, "rv is in kg"),
        ({"time": TIME * u.m}, "time is in m"),
        ({"time": Time(TIME, format="mjd"), "time_zero": 2450000}, "time is in MJD, but time_zero says JD-2450000"),
        ({"time_zero": "MJD"}, "time_zero must be"),
        ({"rv": pd.Series([1, np.nan, 2, 3])}, "rv is not finite in row 1"),
        ({"rv": list("abcd")}, "rv must hold numbers"),
        ({"activity_error": {"s": ERROR}}, "activity does not"),
    ],
)
def test_contradictions_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        Observations(**{"time": TIME, "rv": RV, "error": ERROR} | changes)


def test_what_was_not_measured_has_no_effect():
    activity = {"s": [1, np.nan, 3, np.nan], "flat": [4, 4, 4, 9], "unasked": RV}
    data = Observations(TIME, RV, ERROR, list("aaab"), activity=activity, activity_error={"unasked": ERROR})
    with pytest.warns(UserWarning, match="no activity column 'fwhm'"):
        narrowed = data.with_activity(["fwhm", "s", "flat"])
    assert narrowed.standardised_activity().T.tolist() == [[0, 0, 0, 0], [-1, 0, 1, 0], [0, 0, 0, 0]]
    assert (narrowed.activity_error, list(data.activity)) == ({}, list(activity))


def test_unmeasured_activity_counts_as_noise_only_where_it_matters():
    rng = np.random.default_rng(0)
    time, spots, instrument = np.arange(300.0), rng.normal(size=300), np.repeat(["a", "b"], [200, 100])
    index = np.where((time < 20) | (instrument == "b"), np.nan, spots)
    active = Observations(time, 5 * spots, np.ones(300), instrument, activity={"s": index})
    np.testing.assert_allclose(active.variance(), np.where(time < 20, 26, 1), rtol=0.2)
    planet = Observations(time, 100 * np.sin(time), np.ones(300), instrument, activity={"s": index})
    assert (planet.variance() == 1).all()


def test_plain_arrays_need_no_other_library():
    code = "import sys, fit; fit.Observations([1], [2], [3]); sys.exit(bool({'astropy', 'pandas'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
