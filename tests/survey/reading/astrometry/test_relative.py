import numpy as np
import pytest
from astropy.table import Table
from astropy.time import Time

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey

EAST, NORTH = [0, 500, 0, -700], [400, 0, -600, 0]
ORVARA = "# From a paper of 2018\n# Date  Sep  Err_Sep  PA  Err_PA  Sep_PA_Corr  PlanetID\n" + "".join(
    f" {2008.5 + n} {0.4 + n / 10:.1f} 0.004 {90 * n} 0.5 0 0\n" for n in range(4)
)
ORBITIZE = """epoch,object,raoff,raoff_err,decoff,decoff_err,radec_corr,sep,sep_err,pa,pa_err,seppa_corr,rv,rv_err
55000,1,0,3,400,4,0.25,,,,,,,
56000,1,,,,,,500,4,90,0.5,0.5,,
57000,1,0,3,-600,4,,600,4,180,0.5,,,
58000,1,,,,,,700,4,270,0.5,,,
"""
SPEEDS = "".join(f"{55100 + 300 * n},0,,,,,,,,,,,0.0{n},0.002\n" for n in range(5))


def assert_is_the_companion(star):
    sky = star.observations.astrometry
    np.testing.assert_allclose([sky.ra, sky.dec], [EAST, NORTH], atol=1e-9)
    return sky


def test_errors_of_separation_and_angle_lie_along_and_across(write_columns, images):
    sky = assert_is_the_companion(read_star(write_columns("b.csv", images | {"dmag": 9.1})))
    np.testing.assert_allclose(sky.dec_error[:2], [4, 500 * np.radians(0.5)])
    assert sky.time_system == "MJD"


@pytest.mark.parametrize(
    ("names", "scale"),
    [
        ("mjd,ra (mas),dec (mas),ra_err (mas),dec_err (mas)", 1),
        ("epoch,ra,dec,σ_ra,σ_dec", 1),
        ("MJD,ΔRA [arcsec],ΔDec [arcsec],e_RA,e_Dec", 1e-3),
        ("mjd,Δα cos δ (″),Δδ (″),σ_Δα,σ_Δδ", 1e-3),
        ("mjd,ra_mas,dec_mas,dra,ddec", 1),
    ],
)
def test_offsets(write_columns, images, names, scale):
    columns = [images["mjd"], np.multiply(EAST, scale), np.multiply(NORTH, scale), 3 * scale, 4 * scale, -0.2]
    table = dict(zip([*names.split(","), "cor"], columns, strict=True))
    sky = assert_is_the_companion(read_star(write_columns("b.csv", table)))
    np.testing.assert_allclose([sky.ra_error[0], sky.dec_error[0], sky.correlation[0]], [3, 4, -0.2])
    assert sky.time_system == "MJD"


def test_octofitter_has_radians(write_columns, images):
    table = {"epoch": images["mjd"], "sep": images["sep (mas)"], "σ_sep": 4, "pa": np.arange(4) * np.pi / 2}
    sky = assert_is_the_companion(read_star(write_columns("b.csv", table | {"σ_pa": 0.01})))
    assert sky.ra_error[0] == pytest.approx(4.0)
    with pytest.raises(InputError, match="should be in radians"):
        read_star(write_columns("b.csv", table | {"pa": images["pa (deg)"], "σ_pa": 0.5}))


def test_orvara_has_years_and_arcseconds(write):
    star = read_star(write("b.txt", ORVARA))
    sky = assert_is_the_companion(star)
    np.testing.assert_allclose(sky.time, Time(2008.5 + np.arange(4), format="jyear", scale="tt").jd, rtol=0, atol=1e-6)
    assert sky.time_system == "JD"
    assert any("Sep is taken to be in arcsec" in note for note in star.notes)
    in_mas = write("b.txt", "Date Sep Err_Sep PA Err_PA\n2008.5 400 4 80 0.5\n")
    assert "400 arcsec is unusual" in read_star(in_mas).warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ORVARA[:-2] + "1\n", r"2 companions \(0, 1\)"),
        (ORBITIZE.replace("58000,1", "58000,2"), r"2 companions \(1, 2\)"),
        (ORVARA.replace("  PlanetID", ""), "a comment names columns of positions"),
        (ORVARA.replace("Err_Sep", "Serr"), "a comment names columns of positions"),
        ("# Separations are in mas\n" + ORVARA, "a comment says mas"),
        ("mjd,sep,sep_err,pa,pa_err\n55000,0.5,0.01,80,1\n", "sep has no unit"),
        ("mjd,sep (au),sep_err,pa,pa_err\n55000,5,0.1,80,1\n", "is in 'au'"),
        ("mjd,sep (mas),sep_err,pa,pa_err\n55000,500,4,3.1,0.1\n", "degrees or in radians"),
        ("mjd,sep (mas),pa\n55000,500,80\n55100,501,81\n", "no column separation_error or angle_error"),
        ("mjd,ra (mas),dec (mas),ra_err\n55000,500,80,1\n", "no column ra_error or dec_error"),
        ("mjd,sep (mas),sep_err,pa,pa_err\n55.000,500,4,80,1\n", "cannot be MJD"),
        ("date,sep (mas),sep_err,pa,pa_err\n20141012,500,4,80,1\n", "not in days"),
        ("mjd,ra,dec,ra_err,dec_err\n55000,210.1,-20.2,0.1,0.1\n", "seem to be coordinates"),
        ("epoch,ra,dec,σ_ra,σ_dec\n55000,210.1,-20.2,1,1\n56000,210.1001,-20.2,1,1\n", "seem to be coordinates"),
        ("star,epoch,sep (mas),e_sep,pa,e_pa\nHD 1,2010.1,5,1,80,1\nHD 2,2010.1,6,1,90,1\n", "a catalogue"),
    ],
)
def test_what_is_in_doubt_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_star(write("b.csv", text))


def test_units_of_a_row_or_a_format_overrule_a_convention(write, tmp_path, images):
    rows = "".join(f"{2008.5 + n} {400 + 100 * n} 4 {90 * n} 0.5\n" for n in range(4))
    assert_is_the_companion(read_star(write("b.txt", "Date Sep Err_Sep PA Err_PA\nyr mas mas deg deg\n" + rows)))
    columns = [Time(images["mjd"], format="mjd"), [0.4, 0.5, 0.6, 0.7], [4] * 4, images["pa (deg)"], [0.5] * 4]
    table = Table(columns, names=["date", "rho", "e_rho", "theta", "e_theta"], units={"rho": "arcsec", "e_rho": "mas"})
    table.write(tmp_path / "b.ecsv")
    assert assert_is_the_companion(read_star(tmp_path / "b.ecsv")).dec_error[0] == pytest.approx(4)


def test_orbitize_mixes_its_rows(write):
    sky = assert_is_the_companion(read_star(write("b.csv", ORBITIZE)))
    # Due east, a larger angle is further south.
    np.testing.assert_allclose(sky.correlation, [0.25, -0.5, 0, 0], atol=1e-12)
    path = write("hd1.csv", ORBITIZE + SPEEDS)
    for star in (read_star(path), *read_survey(path)):
        assert_is_the_companion(star)
        assert (star.name, star.dropped, star.observations.unit) == ("hd1", {}, "m/s")
        np.testing.assert_allclose(star.observations.rv, [0, 10, 20, 30, 40])
    alone = read_star(path, ReadOptions(astrometry=False)).observations
    assert (len(alone), alone.astrometry) == (5, None)


@pytest.mark.parametrize(("own", "count"), [("", 0), (SPEEDS, 5)])
def test_a_companion_s_velocities_are_not_the_star_s(write, own, count):
    star = read_star(write("hd1.csv", ORBITIZE + own + SPEEDS.replace(",0,", ",1,")))
    assert_is_the_companion(star)
    assert (star.name, len(star.observations)) == ("hd1", count)
    assert "velocities of a companion" in star.warnings[0]


def test_a_table_from_a_paper(write):
    rows = "".join(f"{2010.5 + n} & ${400 + 100 * n} \\pm 4$ & ${90 * n}\\pm0.5$ \\\\\n" for n in range(4))
    head = r"\begin{tabular}{ccc} Date & $\rho$ (mas) & $\theta$ ($^\circ$) \\"
    assert_is_the_companion(read_star(write("b.tex", f"{head}\n{rows}\\end{{tabular}}\n")))


def test_bad_rows_are_counted(write):
    bad = ["59000,1,,,,,,500,0,90,1,,,", "59001,1,,,,,,500,4,,1,,,", "59002,1,,,,,,-9999,4,90,1,,,"]
    bad += ["59003,0,1,1,1,1,,,,,,,,", "59004,1,1,1,1,1,1.5,,,,,,,", "59005,1,,,,,,5o0,4,90,1,,,"]
    star = read_star(write("b.csv", ORBITIZE + "\n".join([*bad, ORBITIZE.splitlines()[1]])))
    assert_is_the_companion(star)
    assert list(star.dropped.values()) == [1] * 7
    assert "5o0" in star.warnings[0]


def test_files_of_one_companion_are_joined_without_repeats(write, write_columns, images):
    again = write("a.csv", "jd,raoff_mas,decoff,raoff_err,decoff_err\n2456000.9,500.1,0,4,4\n2459000.5,10,710,4,4\n")
    star = read_star([again, write_columns("b.csv", images)])
    assert star.observations.astrometry.time.tolist() == [2455000.5, 2456000.5, 2457000.5, 2458000.5, 2459000.5]
    other = write_columns("c.csv", images | {"pa (deg)": 45.0})
    assert "two companions" in read_star([other, write_columns("b.csv", images)]).warnings[0]


def test_other_tables_may_describe_their_star(write_columns, velocities):
    place = {"ra": 210.1, "dec": -20.2, "ra_err": 0.1, "dec_err": 0.1}
    companion = {"sep (mas)": 500, "sep_err": 4, "pa": 80, "pa_err": 1}
    data = read_star(write_columns("a.csv", velocities | place | companion)).observations
    assert (len(data), data.astrometry) == (40, None)
    light = {"bjd": 2458000 + np.arange(60) / 48, "flux": 1 + np.arange(60) % 3 / 100}
    assert len(read_star(write_columns("b.csv", light | place)).observations.photometry) == 60
