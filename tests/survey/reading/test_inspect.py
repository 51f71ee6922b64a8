import argparse
import subprocess
import sys

import pytest

from fit import InputError
from survey.commands import inspect
from survey.reading import ReadOptions, parse_columns

TABLE = "star,time,rv,err,tel\n=a,3,0.5,0.25,j\n=a,1,1.5,0.25,j\n=a,2,2,0.25,j\n=a,4,,1,j\nb,1,1,1,k\n"


def run(*arguments):
    parser = argparse.ArgumentParser()
    inspect.add_arguments(parser)
    return inspect.run(parser.parse_args(map(str, arguments)))


def test_report(write, capsys):
    assert run(write("long.csv", TABLE)) == 0
    report = capsys.readouterr().out
    for fact in ("=a: 3 rows kept over 2.0 d", "j (3)", "dropped 1: missing value", "too few points", "--rv-unit"):
        assert fact in report


def test_a_conversion_can_be_seen(write_curve, capsys):
    run(write_curve("a.csv", [1, 2, 3], 0.001, "time,rv [km/s],err [km/s]"))
    assert "median error: 2 m/s" in capsys.readouterr().out


def test_csv_holds_only_observations(write, capsys):
    run(write("long.csv", TABLE), "--csv", "--rv-unit", "km/s")
    assert capsys.readouterr().out.splitlines() == [
        "star,time,rv,err,instrument",
        "'=a,1.0,1500.0,250.0,j",
        "'=a,2.0,2000.0,250.0,j",
        "'=a,3.0,500.0,250.0,j",
        "b,1.0,1000.0,1000.0,k",
    ]


def test_one_stars_folder(tmp_path, write_curve, capsys):
    write_curve("hd1/a.csv", [1, 2])
    write_curve("hd1/b.csv", [3, 4])
    assert run(tmp_path / "hd1") == 1
    assert run(tmp_path / "hd1", "--one-star") == 0
    assert "hd1: 4 rows" in capsys.readouterr().out


def test_a_text_file_needs_no_heavy_import(write):
    code = "import sys, survey.cli; assert survey.cli.execute(sys.argv[1:]) == 0; "
    code += "assert not {'jax', 'pandas', 'astropy', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, "inspect", write("long.csv", TABLE)], check=True, capture_output=True)


def test_parse_columns():
    assert parse_columns("Time=JD, rv = V,star=") == {"time": "JD", "rv": "V", "star": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("JD", "ROLE=COLUMN"), ("tim=JD", "'tim'"), ("rv=", "needs"), ("rv=a,rv=b", "twice"), ("rv=a,err=a", "two roles")],
)
def test_mistakes_in_columns(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_columns(text)


def test_a_mistaken_unit():
    with pytest.raises(InputError, match="'mph'"):
        ReadOptions(rv_unit="mph")


def test_time_system_indicators_and_new_zero_points(write, capsys):
    text = "mjd,rv,err,sval,sval_err\n57160,1,1,0.2,0.01\n57165,2,1,-1,\n57170,9,1,0.3,0.01\n57175,8,1,0.25,0.01\n"
    run(write("a.csv", text), "--new-zero-point", "2457170")
    report = capsys.readouterr().out
    for fact in ("time system: MJD", "activity indicators: s_index (3, with errors)", "a (2), a from 2457170 (2)"):
        assert fact in report
