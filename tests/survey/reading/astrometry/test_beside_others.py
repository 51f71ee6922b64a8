import argparse

import numpy as np
import pytest

from fit import InputError
from survey.commands import inspect
from survey.reading import ReadOptions, read_facts, read_star, read_survey


def test_a_folder_is_one_star_however_it_is_given(tmp_path, write_columns, images, velocities):
    write_columns("HD1/relative.csv", images)
    folder = write_columns("HD1/HARPS_rv.csv", velocities).parent
    for star in (read_star(folder), *read_survey(tmp_path), *read_survey(folder)):
        data = star.observations
        assert (star.name, len(data), star.warnings) == ("HD1", 40, [])
        assert data.astrometry.time.tolist() == [2455000.5, 2456000.5, 2457000.5, 2458000.5]
    star = read_star(folder, ReadOptions(astrometry=False))
    assert (star.observations.astrometry, star.warnings) == (None, [])


def test_loose_files_that_name_a_star_are_in_doubt(tmp_path, write_columns, scans, velocities):
    paths = [write_columns("HD1_astrometry.csv", scans), write_columns("HD1_rv.csv", velocities)]
    write_columns("HD2_rv.csv", velocities)
    assert [len(star.warnings) for star in read_survey(tmp_path)] == [1, 1, 0]
    assert read_star(paths).name == "HD1"


def test_velocities_need_a_unit_and_a_commented_header_will_do(write, write_columns, scans, dates):
    rows = "".join(f"{date} {n} 0.1\n" for n, date in enumerate(dates))
    positions, speeds = write_columns("gaia.csv", scans), write("rv.dat", "# JD RV[km/s] RV_err[km/s]\n" + rows)
    assert read_star(speeds).observations.unit == "unstated"
    assert read_star([positions, speeds]).observations.rv[:2].tolist() == [0, 1000]
    with pytest.raises(InputError, match=r"need a unit.*--rv-unit"):
        read_star([positions, write("rv.dat", rows)])


def test_what_cannot_be_fitted_together(write_columns, scans, images):
    gaia = write_columns("gaia.csv", scans)
    with pytest.raises(InputError, match=r"gaia\.csv has Gaia's positions and b\.csv an imaged"):
        read_star([gaia, write_columns("b.csv", images)])
    light = write_columns("lc.csv", {"bjd": 2458000 + np.arange(60) / 48, "flux": 1 + np.arange(60) % 3 / 100})
    with pytest.raises(InputError, match="--no-light-curves or --no-astrometry"):
        read_star([gaia, light])
    assert read_star([gaia, light], ReadOptions(light_curves=False)).observations.astrometry.epochs == 12


def test_too_little_of_either_is_left_out(write_columns, scans, velocities):
    few = {name: column[:9] for name, column in scans.items()}
    star = read_star([write_columns("gaia.csv", few), write_columns("rv.csv", velocities)])
    assert star.observations.astrometry is None
    assert "too few of Gaia's transits: 3" in star.warnings[0]
    two = {name: column[:2] if np.ndim(column) else column for name, column in velocities.items()}
    star = read_star([write_columns("gaia.csv", scans), write_columns("rv.csv", two)])
    assert (len(star.observations), star.observations.astrometry.epochs) == (0, 12)
    assert "too few points: 2" in star.notes[0]


@pytest.mark.parametrize(("zero", "is_shared"), [(2_400_000, True), (2_450_000, False)])
def test_an_unstated_time_zero(write_columns, images, velocities, zero, is_shared):
    speeds = write_columns("rv.csv", velocities | {"bjd": velocities["bjd"] - zero})
    star = read_star([write_columns("b.csv", images), speeds])
    assert bool(star.observations.astrometry) == is_shared
    assert ("taken to share" if is_shared else "cannot be put together") in star.warnings[0]


def test_inspect_tells_what_was_read(tmp_path, write_columns, scans, images, capsys):
    write_columns("A.csv", scans | {"outlier_flag": [1] + [0] * 35})
    write_columns("B.csv", images)
    parser = argparse.ArgumentParser()
    inspect.add_arguments(parser)
    assert inspect.run(parser.parse_args([str(tmp_path)])) == 0
    report = capsys.readouterr().out
    facts = ["35 positions in 12 transits", "dropped 1: astrometry", "taken to be in mas", "4 images", "39 rows kept"]
    assert [fact for fact in facts if fact not in report] == []
    assert inspect.run(parser.parse_args([str(tmp_path), "--csv"])) == 0
    assert capsys.readouterr().out == "star,time,rv,err,instrument\n"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("parallax,parallax_error,total_mass,total_mass_err", "50,0.02,1.2,0.1"),
        ("Plx,e_Plx,Mtot (Msun),e_Mtot", "50,0.02,1.2,0.1"),
        ("plx (arcsec),plx_err,system_mass,system_mass_error", "0.05,0.00002,1.2,0.1"),
    ],
)
def test_a_parallax_and_a_total_mass(write, header, row):
    facts = read_facts(write("stars.csv", f"star,{header}\nb,{row}\n"))["b"]
    found = facts.parallax, facts.parallax_error, facts.total_mass, facts.total_mass_error, facts.mass
    assert found == pytest.approx((50, 0.02, 1.2, 0.1, None))


def test_a_catalogue_s_bad_parallaxes_are_not_known(write, caplog):
    rows = "".join(f"s{n},1,{cell},0.3,5\n" for n, cell in enumerate(["", "0", "-0.2", "null", "0.1"]))
    facts = read_facts(write("stars.csv", "star,mass,parallax,parallax_error,parallax_over_error\n" + rows))
    assert [(own.mass, own.parallax) for own in facts.values()] == [(1, None)] * 4 + [(1, 0.1)]
    assert not caplog.records
