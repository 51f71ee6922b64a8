"""Tables as journals and the CDS give them."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from astropy.io.votable import from_table
from astropy.table import Table

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey

ROWS = [
    (2458127.6516, -13.785, 0.066),
    (2458181.588, 13.887, 0.05),
    (2458312.6265, 3.934, 0.052),
    (2458716.5, 4.8, 0.07),
]
IN_METRES = np.array(ROWS) * [1, 1000, 1000]


def body(pattern):
    return "".join(pattern.format(t=t, v=v, e=e, i="NS"[n % 2]) + "\n" for n, (t, v, e) in enumerate(ROWS))


def rows_of(star):
    return np.c_[star.observations.time, star.observations.rv, star.observations.error]


RULE = "-" * 80 + "\n"
DESCRIPTION = f"""Byte-by-byte Description of file: {{}}
{RULE}   Bytes Format Units   Label  Explanations
{RULE}   2-  7 A6     ---     Sys    Star name
   9- 20 F12.4  d       When   Barycentric Julian date
  22- 28 F7.3   km/s    RV     Velocity
  30- 34 F5.3   km/s  e_RV     Its error
      36 A1     ---     W      Observatory that took it
{RULE}"""
FIXED = body(" Mock 5 {t:12.4f} {v:7.3f} {e:5.3f} {i}")


def assert_whole(star):
    np.testing.assert_allclose(rows_of(star), IN_METRES, rtol=1e-15)
    assert (star.name, star.observations.instruments, star.warnings) == ("Mock 5", ["N", "S"], [])


@pytest.mark.parametrize(
    ("listed", "name"),
    [
        ("table[345].dat", "table4.dat"),
        ("table4.dat", "table4.dat.gz"),
        ("table3.dat, table4.dat", "table4.dat"),
        ("rv/*", "rv/mock5.dat"),
    ],
)
def test_a_readme_describes_its_tables(write, listed, name):
    other = DESCRIPTION.format("stars.dat").replace("km/s", "m/s ")
    write("ReadMe", f"Title\n\n{other}\n{DESCRIPTION.format(listed)}Note (1): none.\n{RULE}")
    assert_whole(read_star(write(name, gzip.compress(FIXED.encode()) if name.endswith(".gz") else FIXED)))


def test_a_shifted_row_is_put_back_or_named(write):
    head = DESCRIPTION.format("mock.txt")
    assert_whole(read_star(write("a.txt", head + FIXED.lstrip())))
    with pytest.raises(InputError, match="line 12 does not line up"):
        read_star(write("a.txt", head + FIXED.replace("5 2458181", "5  2458181")))


DETAILS = """#Title: Invented velocities
#---Details of Columns:
    Name        (a6)    Which star [ucd=meta.id;meta.main]
    JD (d)      (F12.4) When [ucd=time.epoch]
    RV (km/s)   (F7.3)  Speed [ucd=spect.dopplerVeloc]
    e_RV (km/s) (F5.3)  Its error [ucd=stat.error]
    Inst        (A1)    Where [ucd=meta.id;instr]
"""
WRAPPED = """------ ------------ ------- ----- -
                            e_    I
                            RV (  n
                    RV      km/   s
Name   JD (d)       (km/s)  s)    t
------ ------------ ------- ----- -
"""
PLAIN = body("Mock 5 {t:12.4f} {v:7.3f} {e:5.3f} {i}")
TABBED = "Name\tJD\tRV\te_RV\tW\n \td\tkm/s\tkm/s\t\n----\t--\t--\t----\t-\n" + body("Mock 5\t{t}\t{v}\t{e}\t{i}")
STAR_LIST = "#Table\tstars:\n#Name: J/X/stars\n\nName\tRV\te_RV\n \tkm/s\tkm/s\n----\t--\t--\nMock 5\t1.5\t0.1\n\n"
EXPORTS = {
    "wrapped": DETAILS + WRAPPED + PLAIN,
    "closed": DETAILS + WRAPPED + PLAIN + "------ ------------ ------- ----- -\n\n#END#\n",
    "headings alone": "#RESOURCE=yCat\n" + WRAPPED + PLAIN,
    "bars": DETAILS + WRAPPED.replace("- -", "-|-") + body("Mock 5|{t:12.4f}|{v:7.3f}|{e:5.3f}|{i}"),
    "two tables": f"#RESOURCE=yCat\n{STAR_LIST}#Table\trv:\n#Column\tW\t(A1)\tSpectrograph\t[ucd=meta.code]\n{TABBED}",
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_vizier_exports(write, kind):
    assert_whole(read_star(write("asu.txt", EXPORTS[kind])))


LATEX = {
    "tabular": "\\begin{tabular}{rrr}\n\\hline\n{jd} & {rv (km/s)} & {e_rv (km/s)} \\\\\n\\hline\n"
    + body("{t} & {v} & {e}\\\\")
    + "\\hline\n\\end{tabular}\n",
    "a paper": "\\begin{tabular}{ll} Mass & 1.0 \\\\ \\end{tabular}\nText.\n\\begin{table}\\caption{RVs of HD 1}\n"
    "\\begin{tabular}{@{}cc@{}}\\toprule BJD$_{\\rm TDB}$ & RV \\\\ % & old\n & (km\\,s$^{-1}$) \\\\ \\midrule\n"
    + body("{t}$^{{a}}$ & ${v} \\pm {e}$ \\\\[2pt]")
    + "\\end{tabular}\\end{table}\n",
    "macros": "\\begin{tabular}{rrr} JD & RV & err \\\\ & (\\kms) & (\\kms) \\\\\n"
    + body("{t} & {v} & {e}\\\\")
    + "\\end{tabular}\n",
    "longtable": "\\begin{longtable}{lrr} JD & RV & $1\\sigma$ \\\\ & (km/s) & (km/s) \\\\ \\endfirsthead\n"
    "JD & RV & $1\\sigma$ \\\\ \\endhead\n" + body("{t} & {v} & {e}\\\\") + "\\end{longtable}\n",
    "deluxetable": "\\begin{deluxetable}{lrr}\n"
    "\\tablehead{\\colhead{BJD} & \\colhead{RV} & \\colhead{$\\sigma_{RV}$} \\\\\n"
    "\\colhead{} & \\colhead{(km s$^{-1}$)} & \\colhead{(km s$^{-1}$)}}\n\\startdata\n"
    + body("{t}\\tablenotemark{{a}} & {v} & {e} \\\\").replace("-", "$-$")
    + "\\enddata\n\\end{deluxetable}\n",
}


@pytest.mark.parametrize("kind", LATEX)
def test_latex(tmp_path, write, kind):
    write("table.tex", LATEX[kind])
    write("paper.tex", "\\section{Data}\nThere are 4 velocities.\n")
    (star,) = read_survey(tmp_path)
    np.testing.assert_allclose(rows_of(star), IN_METRES, rtol=1e-15)


def save_workbook(path, tables):
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        for title, frame in tables.items():
            frame.to_excel(writer, sheet_name=title, startrow=2, index=False)
            writer.sheets[title]["A1"] = "Table 2 of 2020"


def save_votable(path, tables):
    documents = [from_table(Table.from_pandas(frame), table_id=title) for title, frame in tables.items()]
    for title, document in zip(tables, documents, strict=True):
        document.get_first_table().name = title
    documents[0].resources.extend(document.resources[0] for document in documents[1:])
    documents[0].to_xml(str(path))


@pytest.mark.parametrize(("save", "name"), [(save_workbook, "a.xlsx"), (save_votable, "a.vot")])
def test_the_table_with_velocities_is_found_among_several(tmp_path, save, name):
    stars = pd.DataFrame({"Name": ["x", "y"], "RV": 1.5, "e_RV": 0.5, "Inst": "N"})
    velocities = pd.DataFrame(ROWS, columns=["BJD", "RV", "e_RV"])
    save(tmp_path / name, {"stars": stars, "old": velocities})
    np.testing.assert_array_equal(rows_of(read_star(tmp_path / name)), ROWS)
    save(tmp_path / name, {"stars": stars, "old": velocities, "new": velocities[1:].assign(Inst="N")})
    with pytest.raises(InputError, match=r"tables old, new .*--table"):
        read_star(tmp_path / name)
    np.testing.assert_array_equal(rows_of(read_star(tmp_path / name, ReadOptions(table="new"))), ROWS[1:])


def test_a_workbook_cannot_hold_a_long_id_as_a_number(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["BJD", "RV", "e_RV"])
    save_workbook(tmp_path / "a.xlsx", {"rv": frame.assign(source_id="4318465066420528001")})
    assert read_star(tmp_path / "a.xlsx").name == "4318465066420528001"
    save_workbook(tmp_path / "a.xlsx", {"rv": frame.assign(source_id=4318465066420528001)})
    with pytest.raises(InputError, match="rounded"):
        read_star(tmp_path / "a.xlsx")


def test_a_zip_archive_is_no_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", body("{t},{v},{e}"))
    with pytest.raises(InputError, match="unpack it"):
        read_star(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("comment", "doubted"),
    [
        ("value_units = KM/S", True),
        ("RVs in km s-1", True),
        ("vsini = 3 km/s", False),
        ("RV in m/s, FWHM in km/s", False),
    ],
)
def test_a_unit_in_a_comment_is_doubted_but_not_obeyed(write, comment, doubted):
    star = read_star(write("a.vels", f"# {comment}\n" + body("{t} {v} {e}")), ReadOptions(rv_unit="m/s"))
    np.testing.assert_array_equal(rows_of(star), ROWS)
    assert ["a comment says" in warning for warning in star.warnings] == [True] * doubted
