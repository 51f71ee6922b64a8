import zipfile

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey, text

IDS = [4318465066420528001, 4318465066420528002]  # one number, as floats
FORMATS = {"ecsv": "ascii.ecsv", "fits": "fits", "xml": "votable"}


def assert_reads_as(sky, scans, rows=slice(None), shift=0.0):
    for column, expected in zip(sky.columns().values(), scans.values(), strict=True):
        np.testing.assert_allclose(column + shift * (column is sky.time), expected[rows], rtol=0, atol=1e-6)


def transits(ids=IDS[:1], count=12):
    """DataLink's table. Its first CCD is never used, the last of one transit is lost, and so is one whole transit."""
    rng, size = np.random.default_rng(4), count * len(ids)
    time = np.sort(rng.integers(15 * 10**16, 31 * 10**16, size))[:, None] + np.arange(4) * 4_860_000_000
    used = np.tile([False, True, True, True], (size, 1))
    position, lost = rng.normal(0, 30, (size, 4)), np.arange(size) == 5
    position[2, 3], position[lost], used[lost], time[lost] = np.nan, np.nan, False, 0
    return Table(
        {
            "source_id": np.tile(ids, count),
            "obs_time_tcb": time,
            "obs_time_bary_corr": MaskedColumn(rng.uniform(-4e11, 4e11, size).astype("f4"), mask=lost, unit="ns"),
            "centroid_pos_al": position,
            "centroid_pos_error_al": rng.uniform(0.05, 0.3, (size, 4)).astype("f4"),
            "scan_pos_angle": np.repeat(rng.uniform(-180, 180, (size, 1)), 4, axis=1),
            "parallax_factor_al": MaskedColumn(rng.uniform(-0.7, 0.7, size).astype("f4"), mask=lost),
            "used_by_agis_al": used,
            "g_mag": np.full(size, 12.0),
        }
    )


def as_csv(table):
    def cell(value):
        if np.ndim(value):
            return '"(' + ", ".join(str(own).lower().replace("nan", "NaN") for own in value) + ')"'
        return "" if value is np.ma.masked else str(value)

    return "".join(",".join(row) + "\n" for row in [table.colnames, *([*map(cell, row)] for row in table)])


def saved(table, path, varying=False):
    if path.suffix == ".csv":
        path.write_text(as_csv(table))
        return path
    table = table.copy()
    for name in (name for name in table.colnames if varying and table[name].ndim > 1):
        table[name] = np.fromiter(np.asarray(table[name]), object)
    table.write(path, format=FORMATS[path.suffix[1:]])
    return path


def test_a_flat_table_loses_its_outliers(write_columns, scans):
    flags = np.arange(36) % 7 == 0
    star = read_star(write_columns("BH.csv", {"transit_id": np.arange(36) // 3, **scans, "outlier_flag": flags * 1}))
    assert_reads_as(star.observations.astrometry, scans, ~flags)
    assert (star.name, len(star.observations), star.observations.time_system) == ("BH", 0, "JD")
    assert star.dropped == {"astrometry, quality flag outlier_flag": 6}


def test_the_release_of_esa_needs_no_header(write, scans):
    rows = [
        f" {20114916805338633 + n // 3} {n % 3 + 1} {t} {w} {error} {factor} {angle} {int(n == 4)}\n"
        for n, (t, w, error, angle, factor) in enumerate(zip(*scans.values(), strict=True))
    ]
    path = write("epochast.dat", "# Copyright\n" + "".join(rows))
    for options in (ReadOptions(), ReadOptions({"time": "2", "rv": "3", "err": "4"})):
        assert_reads_as(read_star(path, options).observations.astrometry, scans, np.arange(36) != 4)
    with pytest.raises(InputError, match="do not look like"):
        read_star(write("other.dat", "".join(row[:-2] + "7\n" for row in rows)))


@pytest.mark.parametrize(
    ("names", "zero", "scales"),
    [
        ("tcb w sigw psi pf", 2_400_000, (1, 1, 1, np.pi / 180, 1)),
        ("t_ast_yr ast_obs ast_err psi plx_factor", 2_457_936.875, (1 / 365.25, 1, 1, np.pi / 180, 1)),
        ("mjd al_uas al_err scan_angle[rad] parallax_factor", 2_400_000.5, (1, 1e3, 1e3, np.pi / 180, 1)),
    ],
)
def test_other_programs_names_and_units(write_columns, scans, names, zero, scales):
    columns = [scans["obs_time_tcb"] - zero, *list(scans.values())[1:]]
    table = {name: column * scale for name, column, scale in zip(names.split(), columns, scales, strict=True)}
    data = read_star(write_columns("a.csv", table)).observations
    assert_reads_as(data.astrometry, scans, shift=zero)
    assert data.time_zero == (zero if "mjd" in names else None)


def test_years_that_are_not_called_so_are_refused(write_columns, scans):
    years = {"t": (scans.pop("obs_time_tcb") - 2_457_936.875) / 365.25}
    with pytest.raises(InputError, match=r"t \(yr\)"):
        read_star(write_columns("a.csv", years | scans))


def test_a_missing_column_is_named(write_columns, scans):
    del scans["parallax_factor_al"]
    with pytest.raises(InputError, match="no column parallax_factor"):
        read_star(write_columns("a.csv", scans))


def test_every_format_of_datalink_gives_the_same_rows(tmp_path):
    table = transits()
    used = np.asarray(table["used_by_agis_al"] & np.isfinite(table["centroid_pos_al"]))
    nanoseconds = np.asarray(table["obs_time_tcb"]) + np.asarray(table["obs_time_bary_corr"], float)[:, None]
    first = read_star(table).observations.astrometry
    np.testing.assert_allclose(first.time, 2_455_197.5 + nanoseconds[used] / 86_400e9, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(first.position, table["centroid_pos_al"][used])
    np.testing.assert_array_equal(first.error, table["centroid_pos_error_al"][used])
    for suffix, varying in [("csv", False), *((suffix, varying) for suffix in FORMATS for varying in (False, True))]:
        star = read_star(saved(table, tmp_path / f"{varying}.{suffix}", varying))
        assert star.name == str(IDS[0])
        assert star.dropped == {"astrometry, quality flag used_by_agis_al": 15, "astrometry, missing value": 1}
        for name, column in star.observations.astrometry.columns().items():
            np.testing.assert_array_equal(column, first.columns()[name], err_msg=f"{name} of {suffix}")
    together = read_star(tmp_path)
    assert (len(together.observations.astrometry), together.dropped["astrometry, repeat of another file"]) == (32, 192)


def test_a_long_table_is_a_survey_read_in_chunks(tmp_path, monkeypatch, write_columns, velocities):
    monkeypatch.setattr(text, "_LONG_ROWS", 5)
    table = transits(IDS)
    path = saved(table, tmp_path / "all.csv")
    write_columns("rv.csv", {"source_id": IDS[1], **velocities})
    stars = list(read_survey(tmp_path))
    assert [(star.name, len(star.observations)) for star in stars] == [(str(IDS[0]), 0), (str(IDS[1]), 40)]
    for star, source in zip(stars, IDS, strict=True):
        alone = read_star(table[table["source_id"] == source]).observations.astrometry
        np.testing.assert_array_equal(star.observations.astrometry.position, alone.position)
    with pytest.raises(InputError, match="several stars"):
        read_star(path)


def test_the_zip_of_datalink(tmp_path):
    table = transits(IDS)
    texts = {n: as_csv(table[table["source_id"] == n][table.colnames[1:]]) for n in IDS}
    with zipfile.ZipFile(path := tmp_path / "download.zip", "w") as archive:
        archive.writestr("XP_SAMPLED-Gaia DR4 7.csv", "wavelength,flux\n1,2\n")
        for source, content in (texts | {7: texts[IDS[0]][:-60]}).items():
            archive.writestr(f"EPOCH_ASTROMETRY-Gaia DR4 {source}.csv", content)
    for survey in (read_survey(path), read_survey(tmp_path)):
        assert [(star.name, bool(star.observations)) for star in survey] == [
            *((str(source), True) for source in IDS),
            ("7", False),
        ]
        assert "truncated" in survey.get("7").problem
        assert "XP_SAMPLED" in survey.skipped[0]
    with pytest.raises(InputError, match="several stars"):
        read_star(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"EPOCH_ASTROMETRY-Gaia DR4 {IDS[0]}.csv", texts[IDS[0]])
    assert read_star(path).name == str(IDS[0])


def test_two_sources_are_not_one_star(tmp_path):
    paths = [saved(transits([source]), tmp_path / f"{source}.csv") for source in IDS]
    with pytest.raises(InputError, match="several of Gaia's sources"):
        read_star(paths)


def test_arrays_of_unequal_length_are_refused(write):
    with pytest.raises(InputError, match="4 CCDs, but 3 values of used_by_agis_al"):
        read_star(write("a.csv", as_csv(transits()).replace("(false, true,", "(true,", 1)))


def test_an_accountant_s_minus_is_no_array(write_columns, scans):
    angles = [f"({-angle})" if angle < 0 else angle for angle in np.sort(scans["scan_pos_angle"]) + 100]
    star = read_star(write_columns("a.csv", scans | {"scan_pos_angle": angles}))
    assert star.dropped == {"astrometry, not a number": sum(isinstance(angle, str) for angle in angles)}
    assert "cells such as '(" in star.warnings[0]


def test_nameless_velocities_join_one_source_but_not_two(tmp_path, write_columns, velocities):
    write_columns("velocities.csv", velocities)
    saved(transits(), tmp_path / "epoch_astrometry.csv")
    assert [(star.name, len(star.observations)) for star in read_survey(tmp_path)] == [(tmp_path.name, 40)]
    saved(transits(IDS), tmp_path / "epoch_astrometry.csv")
    assert read_survey(tmp_path).names == [*map(str, IDS), "velocities"]
