import numpy as np
import pytest

from fit import InputError, Settings
from survey.api import fit_one
from survey.reading import ReadOptions, read_star, read_survey
from survey.running.inputs import check_names


@pytest.fixture
def table(write_columns, dates, noise):
    return lambda columns, name="a.csv": write_columns(name, {"jd": dates, "rv": noise, "err": 2.0} | columns)


@pytest.fixture
def index(noise):
    return (0.2 + noise / 100).round(5)


@pytest.mark.parametrize(
    ("kind", "name", "error"),
    [
        ("s_index", "S-index", "e_S-index"),
        ("s_index", "s_mw", "sig_s"),
        ("s_index", "spectro_smw", "spectro_smw_err"),
        ("log_rhk", "log(R'HK)", "RHKerr"),
        ("log_rhk", "lgRHK", "e_lgRHK"),
        ("halpha", "Hα", "sig_ha"),
        ("halpha", "I_Ha06", "I_Ha06_err"),
        ("fwhm", "FWHM_DRS", "fwhm_err"),
        ("bisector", "bis_span", "sig_bis_span"),
    ],
)
def test_names(table, index, kind, name, error):
    data = read_star(table({"snr": index * 500, error: index / 8, name: index})).observations
    np.testing.assert_equal([data.activity, data.activity_error], [{kind: index}, {kind: index / 8}])


def test_h_is_an_index_only_beside_s(table, index):
    assert list(read_star(table({"S": index, "H": index})).observations.activity) == ["s_index", "halpha"]
    assert not read_star(table({"J": index, "H": index})).observations.activity


def test_rhk_is_given_as_its_logarithm(table, index):
    data = read_star(table({"RHKp": index * 1e-4})).observations
    np.testing.assert_allclose(data.activity["log_rhk"], np.log10(index) - 4)


@pytest.mark.parametrize("blank", ["-1.00000", "", "nan", "\\nodata", "-9999999", "-99", "0", "1..2"])
@pytest.mark.parametrize("asked", [(), ("halpha",)])
def test_what_was_not_measured_costs_no_row(table, index, blank, asked):
    star = read_star(table({"halpha": [blank] * 8 + index[8:].tolist()}), ReadOptions(activity=asked))
    np.testing.assert_equal(star.observations.activity["halpha"], [np.nan] * 8 + index[8:].tolist())
    assert not star.dropped and not star.warnings
    assert not star.observations.standardised_activity()[:8].any()


def test_activity_that_was_not_measured_is_no_planet(table, dates, noise):
    spots = np.sin(2 * np.pi * dates / 23.4)
    path = table({"rv": 7 * spots + noise, "err": 1.0, "halpha": np.where(np.arange(40) < 8, -1, 0.04 + spots / 500)})
    summary = fit_one(path, Settings(activity=("halpha",))).summary
    assert (summary["n_obs"], summary["n_planets"], summary["n_outliers"]) == (40, 0, 0)


def test_a_column_of_the_users_own_keeps_its_whole_numbers(table):
    data = read_star(table({"side": [-1, 0, 1, 1] * 10}), ReadOptions(activity=("side",))).observations
    assert data.activity["side"].tolist() == [-1, 0, 1, 1] * 10


def test_files_spell_an_indicator_differently_or_lack_it(table, dates, index):
    files = [
        table({"sval": index, "FWHM (km/s)": 7 + index}),
        table({"jd": dates + 2000, "S_HK": index, "FWHM (m/s)": 7000 + 1000 * index}, "b.csv"),
        table({"jd": dates + 4000}, "c.csv"),
    ]
    data = read_star(files, ReadOptions(activity=("sval",))).observations
    assert list(data.activity) == ["sval", "fwhm"]
    np.testing.assert_allclose(data.activity["sval"], [*index, *index, *[np.nan] * 40])
    np.testing.assert_allclose(data.activity["fwhm"][:80], np.tile(7 + index, 2))


def test_a_star_may_lack_an_indicator_but_not_every_star(tmp_path, table, index):
    table({}, "a.csv")
    table({"halpha": index}, "b.csv")
    survey = read_survey(tmp_path, ReadOptions(activity=("halpha",)))
    check_names(survey, Settings(activity=("halpha",)), {})
    assert len(survey.get("a").observations) == 40 and "fitted without it" in survey.get("a").notes[0]
    with pytest.raises(InputError, match="did you mean 'halpha'"):
        check_names(read_survey(tmp_path, ReadOptions(activity=("halhpa",))), Settings(activity=("halhpa",)), {})
