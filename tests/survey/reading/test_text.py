import gzip

import numpy as np
import pytest

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey

ROWS = [(2450001.5, -1203.25, 1.5), (2450002.25, 4.5, 2.0), (2450010.125, 17.0, 1.25), (2450031.75, 8.75, 3.0)]


def body(pattern):
    return "".join(pattern.format(t=t, v=v, e=e, n=n, i="AB"[n % 2]) + "\n" for n, (t, v, e) in enumerate(ROWS))


CSV, SPACED, TABBED = body("{t},{v},{e}"), body("{t} {v} {e}"), body("{t}\t{v}\t{e}")
CLEAN = "time,rv,err\n" + CSV


def rows_of(star):
    data = star.observations
    return list(zip(data.time.tolist(), data.rv.tolist(), data.error.tolist(), strict=True))


FORMS = {
    "csv": CLEAN,
    "no final newline": CLEAN.strip(),
    "headerless csv": CSV,
    "headerless spaces": body("  {t}   {v} {e} "),
    "headerless aligned tabs": body("{t}\t\t{v}\t{e}"),
    "vels": body("{t} {v} {e} 0.45 -1.0 48290 {n}"),
    "nan in unused columns": body("{t} {v} {e} nan 0.{n}"),
    "rdb": "rjd\tvrad\tsvrad\n---\t----\t-----\n" + TABBED,
    "rdb with types": "rjd\tvrad\tsvrad\nN\tN\t10N\n" + TABBED,
    "spaces above tabs": "bjd rv e_rv\n" + TABBED,
    "any order and case": "RV_Err,BJD_TDB,Rv\n" + body("{e},{t},{v}"),
    "pandas index": ",errvel,t,vel\n" + body("{n},{e},{t},{v}"),
    "R row names": '"err" "time" "rv"\n' + body('"{n}" {e} {t} {v}'),
    "commented header": "# from a paper of 2009\n# rv bjd error\n" + body("{v} {t} {e}"),
    "commented header with a lead": "# Columns: rv, bjd, error\n" + body("{v} {t} {e}"),
    "comment with unknown names": "# bjd RV_mlc e_RV_mlc\n" + SPACED,
    "comment units do not count": "# Epoch[JD] RV[km/s] RV_err[km/s]\n" + SPACED,
    "inline comments": body("{t} {v} {e} # night {n}"),
    "bom, crlf, empty rows": "\ufeff" + CLEAN.replace("\n", "\r\n,,\r\n\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Radial velocity, time series of HD 1 (2003),,\n\n" + CLEAN,
    "title without header": "HD 106252 ELODIE 2003\n" + SPACED,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas between spaces": SPACED.replace(".", ","),
    "quoted decimal commas": "time,rv,err\n" + body('"{t}","{v}","{e}"').replace(".", ","),
    "grouped thousands": "time,rv,err\n" + body('"{t:,}","{v:,}",{e}'),
    "typographic minus": CLEAN.replace("-", "−"),
    "fortran exponents": body("{t:.12E} {v:.6E} {e}").replace("E", "D"),
    "trailing delimiters": "time,rv,err\n" + body("{t},{v},{e},"),
    "markdown": "| time | rv | err |\n|---|---|---|\n" + body("| {t} | {v} | {e} |"),
    "names with spaces": "Time   Radial Velocity   RV Error\n" + SPACED,
    "date beside bjd": "date,mjd,bjd,rvs,err\n" + body("2020-01-01,5000{n},{t},{v},{e}"),
    "row ids": "id,time,rv,err\n" + body("{n},{t},{v},{e}"),
    "free notes": "time rv err note\n" + SPACED.replace("\n", " thin cloud\n", 1).replace("2.0\n", "2.0 ok\n"),
    "plus-minus signs": body("{t} {v} ± {e}"),
    "latex rows": body("{t} & {v} & {e} \\\\"),
    "long preamble": "Key = value\n" * 300 + CLEAN,
    "ipac without types": "|  time      |  rv     | err |\n" + body(" {t:12} {v:9} {e:5}"),
    "latin-1 comment": b"# Gen\xe8ve\n" + CLEAN.encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(write, form):
    star = read_star(write("star.txt", FORMS[form]))
    assert rows_of(star) == ROWS
    assert (star.name, star.observations.instruments, star.observations.unit) == ("star", ["star"], "unstated")
    assert not star.dropped and not star.warnings


def test_gzip(write):
    star = read_star(write("hd1.csv.gz", gzip.compress(CLEAN.encode())))
    assert (star.name, rows_of(star)) == ("hd1", ROWS)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("time mnvel errvel tel svalue\n" + body("{t} {v} {e} {i} \\nodata"), "ABAB"),
        ("jd,mnvel,errvel,inst,tel\n" + body("{t},{v},{e},b'HIRES',b'{i}'"), "ABAB"),
        (body("{t} {v} {e} {i} 0.{n}"), "ABAB"),
        (body("{t} {v} {e} 0"), "0000"),
        (body("{t} {v} {e} spectrum{n}.fits"), "ssss"),
    ],
)
def test_instruments(write, text, labels):
    assert read_star(write("s.txt", text)).observations.instrument.tolist() == list(labels)


@pytest.mark.parametrize(
    ("header", "option", "scales"),
    [
        ("time,rv (km/s),err (km/s)\n", None, (1000, 1000)),
        ("time,RV [km s-1],e_RV [m/s]\n", None, (1000, 1)),
        ("time,rv_kms,rv_err_kms\n", "m/s", (1000, 1000)),
        ("time,rv,err\nd,km/s,km/s\n", None, (1000, 1000)),
        ("time,rv,err\n(d),(km/s),(m/s)\n---,--,---\n", None, (1000, 1)),
        ("time,rv,err\n", "km/s", (1000, 1000)),
        ("time,rv,err\n", "cm/s", (0.01, 0.01)),
    ],
)
def test_stated_units_are_converted(write, header, option, scales):
    star = read_star(write("s.csv", header + CSV), ReadOptions(rv_unit=option))
    assert star.observations.unit == "m/s"
    np.testing.assert_allclose(rows_of(star), np.array(ROWS) * [1, *scales], rtol=1e-15)


def test_a_vizier_export(write):
    head = "#RESOURCE=yCat\nrecno\tName\tBJD\tRV\te_RV\n \t \td\tkm/s\tkm/s\n-----\t--\t--\t--\t--\n"
    star = read_star(write("asu.tsv", head + body("{n}\tHD 1 \t{t}\t{v}\t{e}")))
    assert (star.name, star.observations.rv[1]) == ("HD 1", 4500)


def test_numbered_instruments_as_numpy_saves_them(tmp_path):
    np.savetxt(tmp_path / "s.txt", [(2450000.5 + n, n, 1, n % 2) for n in range(8)])
    assert len(read_star(tmp_path / "s.txt").observations.instruments) == 2


def test_iso_dates_become_julian_dates(write):
    text = "date,rv,err\n2000-01-01T12:00:00,1,1\n2000-01-02 00:00:00,2,1\n2000-01-11,3,1\n"
    assert read_star(write("s.csv", text)).observations.time.tolist() == [2451545.0, 2451545.5, 2451554.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (bytes(range(256)), "binary"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        ("time,rv,err\n", "no rows"),
        ("Observed in 2019 and 2020.\nAsk about nights 3 and 4.\n", "no table"),
        (CLEAN + "2450040.5,3.", "truncated"),
        ("time,rv,err\n2450001.5,1,1\n2450002.5,2,1\n", "too few points"),
        ("time,rv,vrad,err\n" + body("{t},{v},{n},{e}"), "rv and vrad could each be.*--columns rv="),
        ("time,rv,width\n" + CSV, "no error column; the columns are time, rv, width.*--columns err="),
        ("time,rv,err,source\n" + body("{t},{v},{e},{i}"), "--columns star=source or --columns instrument=source"),
        ("star,time,rv,err\n" + body("{i},{t},{v},{e}"), "several stars.*rvemu survey"),
        (body("{t} {v}"), "2 columns"),
        (body("{n} {t} {v} {e}"), "--columns time=2"),
        ("# rv time err\n" + body("{e} {n}.5 {e} 1 2"), "a comment names the columns"),
        ("# time rv[km/s] err[m/s]\n" + SPACED, "km/s and errors in m/s"),
        (CSV.replace(".", ","), "both columns and decimals"),
        ("time,rv,err\n" + CSV.replace(".", ","), "line 2 has 6 fields"),
        ("time;rv;err\n1,500;2,250;1,125\n2,500;2,250;1,125\n3,500;2,250;1,125\n", "decimals or thousands"),
        ("time;rv;err\n" + body("{t};{v};1,5"), "mixed"),
        ("time rv err fwhm\n" + body("{t} {v} {e} 7.1") + "2450050.5 1.5 7.1\n", "line 6 has 3 fields"),
        ("time,rv,err,note\n" + body("{t},{v},{e},x").replace("x", '"x', 1), "quote"),
        ("date,rv,err\n" + body("0{n}/02/2024,{v},{e}"), "00/02/2024"),
        ("time,rv,err\n" + body("160000{n}000,{v},{e}"), "not in days"),
        (CLEAN + "time,err,rv\n2450040.5,3.0,1.0\n", "second header"),
        ("time n rv err\nd km/s m/s\n" + body("{t} {n} {v} {e}"), "units does not line up"),
        (CLEAN + "50040.5,3.0,1.0\n", "zero point"),
    ],
)
def test_refusals_name_the_file_and_the_cause(write, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_star(write("odd.csv", content))
    assert "odd.csv" in str(refusal.value) and "\n" not in str(refusal.value)


def test_columns_by_name_and_number(write):
    path = write("s.csv", "A,b,C,d\n" + body("{e},{i},{t},{v}"))
    star = read_star(path, ReadOptions({"time": "c", "rv": "4", "err": "A", "instrument": "b"}))
    assert rows_of(star) == ROWS and star.observations.instruments == ["A", "B"]
    with pytest.raises(InputError, match="no column 'JD'; the columns are A, b, C, d"):
        read_star(path, ReadOptions({"time": "JD", "rv": "d", "err": "A"}))


def test_bad_rows_are_dropped_and_counted(write):
    bad = [
        "{},,1",
        "{},n/a,1",
        "{},1,-NaN",
        "{},999999,1",
        "{},-9999.99,1",
        "{},1,99.9",
        "{},1,0",
        "{},1,-1",
        "{},1x,1",
    ]
    star = read_star(write("s.csv", CLEAN + "".join(row.format(2450040.5 + n) + "\n" for n, row in enumerate(bad))))
    assert rows_of(star) == ROWS
    assert star.dropped == {"missing value": 3, "placeholder value": 3, "error not positive": 2, "not a number": 1}
    assert "'1x'" in star.warnings[0]


@pytest.mark.parametrize(("cell", "reason"), [("#DIV/0!", "missing value"), ("about 2450001.5", "not a number")])
def test_a_bad_time_in_the_first_row_is_counted(write, cell, reason):
    header, _, rows = CLEAN.partition("\n")
    star = read_star(write("s.csv", f"{header}\n{cell},1.5,1.5\n{rows}"))
    assert (rows_of(star), star.dropped) == (ROWS, {reason: 1})


def test_day_zero_and_a_velocity_of_99_are_data(write):
    star = read_star(write("s.txt", "0 -99 2\n1.5 80 2\n7 -60 2\n99 10 2\n120 3 2\n"))
    assert len(star.observations) == 5


def test_a_table_pasted_twice_counts_once(write):
    once, twice = read_star(write("a.csv", CLEAN)), read_star(write("s.csv", CLEAN + CLEAN))
    assert twice.observations.rv.tolist() == once.observations.rv.tolist()
    assert twice.dropped["copy of another row"] == len(once.observations)


def test_activity_columns_follow_their_rows(write):
    text = "time,rv,err,FWHM\n3,1,1,7.3\n1,2,1,7.1\n2,3,1,\n4,4,1,7.4\n"
    star = read_star(write("s.csv", text), ReadOptions(activity=("fwhm",)))
    np.testing.assert_equal(star.observations.activity["fwhm"], [7.1, np.nan, 7.3, 7.4])
    assert not star.dropped


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_in_random_dress_read_back_exactly(write, seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(4, 200))
    columns = {
        rng.choice(["time", "BJD", "jd", "t"]): np.sort(rng.uniform(0, 3000, count)) + rng.choice([0, 5e4, 2.45e6]),
        rng.choice(["rv", "VRAD", "mnvel"]): rng.normal(0, 10.0 ** rng.integers(-3, 5), count),
        rng.choice(["err", "e_RV", "svrad"]): rng.uniform(0.5, 3, count),
        rng.choice(["tel", "Instrument"]): np.resize(["01", "harps-n"], count),
        "snr": rng.uniform(10, 200, count),
    }
    delimiter = rng.choice([",", ";", "\t", " ", "   ", ", "])
    mark = "." if "," in delimiter else rng.choice([".", ","])
    order = rng.permutation(list(columns))
    lines = [delimiter.join(str(columns[name][n]).replace(".", mark) for name in order) for n in rng.permutation(count)]
    lines.insert(int(rng.integers(count)), rng.choice(["", "# a remark, 1 2 3"]))
    lines = [rng.choice(["", "# 2020", "Table 2: velocities"]), delimiter.join(order), *lines]
    data = read_star(write("s.dat", rng.choice(["\n", "\r\n"]).join(lines))).observations
    for found, expected in zip((data.time, data.rv, data.error, data.instrument), columns.values(), strict=False):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_is_read_or_refused_but_never_crashes(write, seed):
    rng = np.random.default_rng(seed)
    refused = 0
    for text in FORMS.values():
        for _ in range(4):
            content = bytearray(text if isinstance(text, bytes) else text.encode())
            for place in rng.integers(len(content), size=rng.integers(6)):
                content[place] = rng.choice(list(b' \t\n,;"#-.e9x|('))
            try:
                read_star(write("s.txt", bytes(content[: rng.integers(1, 2 * len(content))])))
            except InputError as error:
                assert "s.txt" in str(error)
                refused += 1
    assert 0 < refused < 4 * len(FORMS)


def test_ids_stay_text(write):
    names = ["007", "7", "4318465066420528001", "4318465066420528002", "NA", "1e5", "α Cen", "a/b", "=1+1", "s #1"]
    text = "source_id,time,rv,err\n" + "".join(body(name + ",{t},{v},{e}") for name in names)
    assert read_survey(write("long.csv", text)).names == sorted(names)


def test_a_heading_that_is_a_number_counts_once_the_user_names_it(write):
    path = write("star.csv", "5,time,5500\n" + body("{e},{t},{v}"))
    with pytest.raises(InputError):
        read_star(path)
    assert rows_of(read_star(path, ReadOptions(columns={"rv": "5500", "err": "5"}))) == ROWS
