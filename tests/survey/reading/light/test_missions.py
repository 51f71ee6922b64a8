"""Light curves as MAST serves them."""

import shutil

import numpy as np
import pytest
from astropy.table import Table

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey

SPOC = "tess2018292075959-s{:04}-{:016}-0124-s"


@pytest.mark.parametrize(
    ("file", "mission", "expected"),
    [
        ("a_lc.fits", "TESS", ("TIC 98853987", ["TESS sector 4"], ["TESS"], "BTJD")),
        ("a_llc.fits.gz", "Kepler", ("KIC 98853987", ["Kepler quarter 4"], ["Kepler"], "BKJD")),
        ("a_llc.fits", "K2", ("EPIC 98853987", ["K2 campaign 4"], ["Kepler"], "BKJD")),
    ],
)
def test_the_header_says_it_all(write_mast, file, mission, expected):
    star = read_star(write_mast(file, mission))
    light = star.observations.photometry
    assert (star.name, light.sectors, light.passbands, light.time_system) == expected
    assert (len(light), len(star.observations), star.notes, star.warnings) == (432, 0, [], [])
    assert light.exposures == pytest.approx([600 / 86_400])


def test_sap_flux_unless_another_is_asked_for(write_mast, write_curve, dates):
    paths = [write_mast("a.fits"), write_curve("rv.csv", dates)]
    sap, pdc = (read_star(paths, ReadOptions(own)).observations for own in ({}, {"flux": "pdcsap_flux"}))
    assert pdc.photometry.flux - sap.photometry.flux == pytest.approx(999)
    assert (sap.photometry.error[0], pdc.photometry.error[0], len(pdc)) == (30, 40, 40)
    with pytest.raises(InputError, match="no column 'PDC_FLUX'"):
        read_star(paths[0], ReadOptions({"flux": "PDC_FLUX"}))


@pytest.mark.parametrize(
    ("mission", "heading", "bad", "harmless"),
    [("TESS", "QUALITY", [1, 128, 16], [512, 64]), ("Kepler", "SAP_QUALITY", [1, 256, 1048576], [2048, 128])],
)
def test_flags_drop_bad_cadences_but_not_outliers(write_mast, mission, heading, bad, harmless):
    flags, errors = np.zeros(432, int), np.full(432, 30.0)
    flags[:5], errors[9] = bad + harmless, np.nan
    path = write_mast("a.fits", mission, SAP_FLUX_ERR=errors, **{heading: flags})
    flagged = f"light curve, quality flag {heading}"
    assert read_star(path).dropped == {flagged: 3, "light curve, missing value": 1}
    assert read_star(path, ReadOptions({"quality": heading})).dropped[flagged] == 5
    assert flagged not in read_star(path, ReadOptions({"quality": ""})).dropped


def test_a_sector_counts_once(write_mast, tmp_path):
    best = write_mast("star/spoc.fits", seconds=120)
    shutil.copy(best, tmp_path / "star" / "spoc (1).fits")
    write_mast("star/fast.fits", seconds=20)
    write_mast("star/qlp.fits", seconds=1800, start=1499.9, SAP_FLUX_ERR=None)
    Table.read(best)["TIME", "SAP_FLUX"].write(tmp_path / "star" / "export.csv")
    star = read_star(tmp_path / "star")
    light = star.observations.photometry
    assert (len(light), light.sectors, light.error[0]) == (2160, ["TESS sector 4"], 30)
    assert star.dropped == {"light curve, repeat of another sector": 2 * 2160 + 12960 + 144}


def test_long_cadence_fills_in_around_short(write_mast):
    paths = [write_mast("slc.fits", "Kepler", seconds=60), write_mast("llc.fits", "Kepler", seconds=1800, start=1502)]
    light = read_star(paths).observations.photometry
    assert np.bincount(light.sector_index).tolist() == [96, 4320]
    assert np.round(np.multiply(light.exposures, 86_400)).tolist() == [1800, 60]


def test_a_sector_without_errors_takes_its_scatter(write_mast):
    qlp = write_mast("qlp.fits", number=5, start=1530, SAP_FLUX_ERR=None, KSPSAP_FLUX=1.0, KSPSAP_FLUX_ERR=1e-3)
    assert read_star(qlp).observations.photometry.error is None
    error = read_star([write_mast("a.fits"), qlp]).observations.photometry.error
    assert error[0] == 30
    assert 5 < error[-1] < 150


def test_kepler_and_tess_together(write_mast):
    light = read_star([write_mast("t.fits"), write_mast("k.fits", "Kepler", start=400)]).observations.photometry
    assert (light.time_system, light.time[0], light.time[432]) == ("JD", 2455233, 2458500)


@pytest.mark.parametrize("layout", ["{0}_lc.fits", "{0}/{0}_lc.fits", "renamed_{0}.fits"])
def test_a_download_groups_by_star(write_mast, tmp_path, layout):
    for target, sector in ((11, 4), (11, 5), (22, 4)):
        write_mast(layout.format(SPOC.format(sector, target)), number=sector, start=1400 + 27 * sector, target=target)
    found = {star.name: (star.observations.photometry.sectors, star.warnings) for star in read_survey(tmp_path)}
    assert found == {"TIC 11": (["TESS sector 4", "TESS sector 5"], []), "TIC 22": (["TESS sector 4"], [])}
    with pytest.raises(InputError, match=r"several stars \(TIC 11, TIC 22\)"):
        read_star(sorted(tmp_path.rglob("*.fits")))


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("kplr009246715-2009131105131_llc.fits", "KIC 9246715"),
        ("ktwo201367065-c01_llc.fits", "EPIC 201367065"),
        ("hlsp_qlp_tess_ffi_s0011-0000000277554109_tess_v01_llc.fits", "TIC 277554109"),
        ("hlsp_tess-spoc_tess_phot_0000000261136679-s0001_tess_v1_lc.fits", "TIC 261136679"),
    ],
)
def test_a_survey_names_mast_files_without_opening_them(write, tmp_path, file, name):
    write(file, b"")
    (star,) = read_survey(tmp_path)
    assert (star.name, star.problem) == (name, f"{file}: the file is empty")


def test_target_pixel_file(write_mast):
    with pytest.raises(InputError, match="target-pixel file"):
        read_star(write_mast("a_tp.fits", RAW_CNTS=1, FLUX=1.0, SAP_FLUX=None, PDCSAP_FLUX=None))


@pytest.mark.parametrize(("mission", "system"), [("TESS", "BTJD"), ("Kepler", "BKJD")])
def test_text_from_lightkurve(write_mast, tmp_path, mission, system):
    frame = Table.read(write_mast("a.fits", mission)).to_pandas().rename(columns=str.lower)
    frame = frame.assign(flux=frame.pdcsap_flux, flux_err=frame.pdcsap_flux_err, quality=0)
    for flux, column in ((frame.flux, "sap_flux"), (frame.flux / 5e4, "flux")):
        frame.assign(flux=flux).to_csv(tmp_path / "a.csv", index=False)
        star = read_star(tmp_path / "a.csv")
        light = star.observations.photometry
        assert (light.time_system, light.bands, star.flux_columns) == (system, [mission], {"a": column})
