"""Tables of flux or magnitude."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import Table
from astropy.time import Time

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey
from survey.reading.passbands import passband_named


def light_of(source, **options):
    return read_star(source, ReadOptions(**options)).observations.photometry


def magnitudes(flux):
    return (12 - 2.5 * np.log10(flux)).round(7)


def test_every_format_gives_the_same(write, write_columns, tmp_path, curve):
    time, flux = curve
    columns = {"BTJD": time, "flux": flux, "flux_err": np.full(len(time), 1e-3)}
    text = write_columns("a.csv", columns).read_text()
    Table(columns).write(tmp_path / "a.ecsv")
    pd.DataFrame(columns).to_parquet(tmp_path / "a.parquet")
    sources = [
        write("b.csv.gz", gzip.compress(text.encode())),
        write("c.csv", "My star\r\n\r\n" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")),
        write("d.dat", "# " + text.replace(",", "  ")),
        write("twice.csv", text + text),
        tmp_path / "a.ecsv",
        tmp_path / "a.parquet",
        pd.DataFrame(columns).sample(frac=1, random_state=0),
    ]
    for source in sources:
        light = light_of(source)
        assert np.array_equal([light.time, light.flux, light.error], [*columns.values()]), source
        assert (light.time_system, light.passbands) == ("BTJD", ["TESS"])
        assert light.exposures == pytest.approx([1 / 144], rel=1e-4)


def test_a_file_with_two_light_curves_asks_which(tmp_path, curve):
    for name, rows in (("EARLY", 100), ("LATE", 200)):
        Table({"BTJD": curve[0][:rows], "flux": curve[1][:rows]}, meta={"EXTNAME": name}).write(
            tmp_path / "a.fits", append=True
        )
    with pytest.raises(InputError, match="--table"):
        light_of(tmp_path / "a.fits")
    assert len(light_of(tmp_path / "a.fits", table="LATE")) == 200


def test_astropy_times_and_units(curve):
    time, flux = curve
    table = Table({"time": Time(time + 2457000, format="jd"), "V": magnitudes(flux) * units.mag})
    light = light_of(table)
    assert (light.time_system, light.passbands, light.error) == ("JD", ["V"], None)
    assert light.flux == pytest.approx(flux / np.median(flux))


@pytest.mark.parametrize(
    ("heading", "error", "written", "size"),
    [
        ("mag", "mag_err", magnitudes, 1.0857e-3),
        ("Vmag", "e_Vmag", magnitudes, 1.0857e-3),
        ("dmag (mmag)", "err", lambda flux: 1e3 * (magnitudes(flux) - 12), 1.0857),
        ("flux (ppm)", "flux_err", lambda flux: 1e6 * (flux - 1), 1e3),
        ("rel_flux_ppt", "rel_flux_err_ppt", lambda flux: 1e3 * (flux - 1), 1),
        ("flux [%]", "sigma", lambda flux: 100 * flux, 0.1),
    ],
)
def test_magnitudes_and_fractions(write_columns, curve, heading, error, written, size):
    time, flux = curve
    light = light_of(write_columns("a.csv", {"HJD": time + 2457000, heading: written(flux), error: size}))
    assert light.flux == pytest.approx(flux, rel=1e-3)
    assert np.median(light.error) == pytest.approx(1e-3, rel=2e-3)


@pytest.mark.parametrize("level", [np.median, np.mean])
def test_flux_about_zero_needs_a_unit(write_columns, curve, level):
    time, flux = curve
    with pytest.raises(InputError, match=r"add it again.*flux \(ppm\)"):
        light_of(write_columns("a.csv", {"BTJD": time, "flux": flux - level(flux)}))


def test_bands_in_rows_or_in_columns(write_columns, curve):
    time, flux = curve
    blue, red = magnitudes(flux), magnitudes(flux**0.5)
    long = {"BJD": np.tile(time, 2), "mag": [*blue, *red], "err": [0.02] * 576 + [0.01] * 576}
    wide = {"BJD": time, "Rmag": blue, "rmag": red, "e_rmag": 0.01, "e_Rmag": 0.02}
    for columns in (long | {"filter": ["Rc"] * 576 + ["sdss_r"] * 576}, wide):
        star = read_star(write_columns("a.csv", columns))
        light = star.observations.photometry
        assert (light.passbands, len(light), star.warnings) == (["R", "r"], 1152, [])
        for n, (depth, error) in enumerate([(0.7, 0.02), (0.7**0.5, 0.01)]):
            own = light.sector_index == n
            assert light.flux[own].min() == pytest.approx(depth, abs=0.01)
            assert np.median(light.error[own]) == pytest.approx(error / 1.0857, rel=0.01)


def test_passbands_by_their_spellings():
    spellings = {"zg": "g", "G": "Gaia_G", "RP": "Gaia_RP", "rp": "r", "i'": "i", "Ic": "I", "Johnson V": "V"}
    spellings |= {"tess": "TESS", "Kp": "Kepler", "V-band": "V", "clear": None, "y": None}
    assert {text: passband_named(text) for text in spellings} == spellings


@pytest.mark.parametrize(
    ("file", "time", "flux", "option", "band"),
    [
        ("a.csv", "BJD", "flux", None, "unstated"),
        ("a.csv", "BJD", "flux", "kepler", "Kepler"),
        ("a.csv", "BKJD", "flux", None, "Kepler"),
        ("a.csv", "BJD", "TESS flux", "V", "TESS"),
        ("a_V.csv", "BTJD", "flux", None, "V"),
        ("a_tess_s4.csv", "BJD", "flux", None, "TESS"),
        ("Kepler-16.csv", "BJD", "flux", None, "unstated"),
        ("U_Cep.csv", "BJD", "flux", None, "unstated"),
    ],
)
def test_where_the_passband_comes_from(write_columns, curve, file, time, flux, option, band):
    star = read_star(write_columns(file, dict(zip((time, flux), curve, strict=True))), ReadOptions(passband=option))
    assert star.observations.photometry.passbands == [band]
    assert any("passband is unstated" in note for note in star.notes) == (band == "unstated")


def test_unknown_filters_are_not_joined_in_silence(write_columns, curve):
    star = read_star(write_columns("a.csv", {"MJD": curve[0] + 57000, "flux": curve[1], "band": ["o", "c"] * 288}))
    assert star.observations.photometry.sectors == ["a c", "a o"]
    assert "passbands c, o are not known" in star.warnings[0]


def test_exposures(write_columns, curve):
    def seconds(columns, **options):
        light = light_of(write_columns("a.csv", {"BTJD": curve[0], "flux": curve[1]} | columns), **options)
        return np.round(np.multiply(light.exposures, 86_400)).tolist()

    assert seconds({}, exposure=30) == [30]
    assert seconds({"exptime": 60}, exposure=30) == seconds({"exposure (min)": 1}) == [60]
    assert seconds({"exptime": [60] * 288 + [600] * 288}) == [60, 600]
    assert seconds({"BTJD": [*(1400 + np.arange(100) / 48), *curve[0][:476]]}) == [1800, 600]


def test_asas_sn(write_columns, dates, noise):
    mag, flux, error = (14 + noise / 50).tolist() * 2, (9 + noise / 10).tolist() * 2, [0.2] * 80
    mag[3], flux[3], error[3] = ">16.9", 0.6, 99.99
    mag[4], flux[4], error[4] = 99.99, 99.99, 99.99
    columns = {"HJD": [*dates, *dates + 0.5], "UT Date": "2017-09-03.1", "Camera": ["bd"] * 40 + ["bq"] * 40}
    columns |= {"Limit": 16.9, "mag": mag, "mag_err": 0.02, "flux(mJy)": flux, "flux_err": error}
    path = write_columns("a.csv", columns | {"Filter": ["V"] * 40 + ["g"] * 40})
    for given in ({}, {"mag": "mag"}):
        star = read_star(path, ReadOptions(given))
        light = star.observations.photometry
        assert (light.sectors, light.passbands, light.exposures) == (["bd V", "bq g"], ["V", "g"], [0, 0])
        assert star.dropped == {"light curve, upper limit": 1, "light curve, placeholder value": 1}
        assert not star.warnings


def test_ztf_and_gaia(write_columns, dates, noise):
    time, twice = np.append(dates, dates + 0.1), np.tile(noise, 2)
    ztf = {"oid": [1] * 40 + [2] * 40, "hjd": time, "mjd": time - 2400000.5, "mag": 15 + twice / 50, "magerr": 0.02}
    ztf |= {"catflags": [32768] + [0] * 79, "filtercode": ["zg"] * 40 + ["zr"] * 40, "limitmag": 20, "magzp": 26}
    light = light_of(write_columns("ztf.csv", ztf))
    assert (len(light), light.passbands, light.time_system) == (79, ["g", "r"], "JD")
    gaia = {"source_id": 4295806720, "transit_id": range(80), "band": ["G", "BP"] * 40, "time": time - 2455197.5}
    gaia |= {"mag": 15, "flux": 1e4 + twice, "flux_error": 9, "flux_over_error": 1e3}
    star = read_star(write_columns("a.csv", gaia | {"rejected_by_photometry": ["true"] + ["false"] * 79}))
    light = star.observations.photometry
    assert (star.name, len(light), light.bands, light.error[0]) == ("4295806720", 79, ["Gaia_BP", "Gaia_G"], 9)
    assert light.time_zero == 2455197.5


def test_columns_without_names(write, write_curve, curve, dates):
    path = write("a.dat", "".join(f"{time + 2457000} {flux} 0.001\n" for time, flux in zip(*curve, strict=True)))
    with pytest.raises(InputError, match="--columns flux=2"):
        read_star(path)
    bare = write("b.vels", write_curve("c.csv", dates).read_text().partition("\n")[2])
    for velocities in (bare, path.with_name("c.csv")):
        data = read_star([path, velocities], ReadOptions({"flux": "2"})).observations
        assert (len(data), len(data.photometry), data.photometry.error[0]) == (40, 576, 0.001)
    with pytest.raises(InputError, match="numbers both velocities and light"):
        read_star(path, ReadOptions({"flux": "2", "rv": "2"}))


def test_columns_with_odd_names(write_columns, curve):
    path = write_columns("a.csv", {"when": curve[0], "V": magnitudes(curve[1]), "dV": 0.01, "night": [1, 2] * 288})
    light = light_of(path, columns={"time": "when", "mag": "V", "sector": "night"})
    assert (light.sectors, light.bands) == (["night 1", "night 2"], ["V"])
    assert np.median(light.error) == pytest.approx(0.0092, rel=0.01)


def test_many_stars_in_one_table(write_columns, curve):
    columns = {"star": ["a", "b"] * 288, "BJD": curve[0], "flux": curve[1], "sector": 3, "passband": "TESS"}
    path = write_columns("all.csv", columns)
    for star, start in zip(read_survey(path), (0, 1), strict=True):
        assert np.array_equal(star.observations.photometry.flux, curve[1][start::2])
    with pytest.raises(InputError, match="several stars"):
        read_star(path)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda time: {"BTJD": time.round(1)}, "share their time"),
        (lambda time: {"flag": [0] * 100 + [1] * 476}, "marks most rows as bad"),
        (lambda time: {"exptime": 6000}, "cannot be 600 s apart"),
        (lambda time: {"flux_err": ["0.0.1"] + [0.01] * 575}, "'0.0.1'"),
    ],
)
def test_doubts(write_columns, curve, change, warning):
    (found,) = read_star(write_columns("a.csv", {"BTJD": curve[0], "flux": curve[1]} | change(curve[0]))).warnings
    assert warning in found


def test_mistakes_are_named(write, write_columns, curve):
    time, flux = curve
    text = write_columns("a.csv", {"BTJD": time, "flux": flux}).read_text()
    faults = {
        "second header has mag": write("b.csv", text + text.replace("flux", "mag")),
        "could each be meant": write_columns("c.csv", {"BTJD": time, "raw_flux": flux, "sap_flux": flux}),
        "same in every row": write_columns("d.csv", {"BTJD": time, "Vmag": 9.1}),
        "catalogue": write_columns("e.csv", {"star": range(576), "BJD": time, "Vmag": flux}),
    }
    for cause, path in faults.items():
        with pytest.raises(InputError, match=cause):
            read_star(path)
    for options in ({"passband": "Q"}, {"exposure": -1}, {"columns": {"flux": "a", "mag": "b"}}):
        with pytest.raises(InputError, match=next(iter(options))):
            ReadOptions(**options)


def test_reading_does_not_start_jax(write_columns, curve):
    path = write_columns("a.csv", {"BTJD": curve[0], "Vmag": curve[1]})
    code = f"import sys, survey.reading as r; r.read_star({str(path)!r}); sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
