import argparse
import re

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import QTable

from fit import InputError
from survey.commands import inspect
from survey.reading import ReadOptions, describe_star, parse_columns, read_star, read_survey

TIME = 2458000.5 + np.array([0.1, 3.2, 7.05, 12.3, 19.15, 26.2, 41.1, 55.25])
FIRST = np.array([12.1, 49.53, 20.77, -19.62, 48.21, -27.9, 33.36, 41.48])  # km/s
SECOND = (10 - 1.25 * (FIRST - 10)).round(3)
KM = "rv [km/s]", "err [km/s]"


def options(text, **others):
    return ReadOptions(parse_columns(text), **others)


def side_by_side(first=FIRST, second=SECOND, time=TIME, errors=(0.1, 0.2), unit=" [km/s]"):
    names = (f"{name}{unit}" for name in ("rv1", "e_rv1", "rv2", "e_rv2"))
    return {"bjd": time, **dict(zip(names, (first, errors[0], second, errors[1]), strict=True))}


def labelled(labels=("A", "B"), heading="component", first=FIRST, second=SECOND, time=TIME):
    n = len(time)
    columns = {"bjd": [*time, *time], KM[0]: [*first, *second], KM[1]: [0.1] * n + [0.2] * n}
    return columns | {heading: [labels[0]] * n + [labels[1]] * n}


def alone(rv, error=0.1, time=TIME):
    return {"bjd": time, KM[0]: rv, KM[1]: error}


def assert_is_the_binary(star, errors=(100, 200)):
    data = star.observations
    assert data.double_lined and data.unit == "m/s" and data.epochs == 8 and len(data.instruments) == 1
    for component, rv, error in ((1, FIRST, errors[0]), (2, SECOND, errors[1])):
        own = data.component == component
        np.testing.assert_allclose(data.time[own], TIME, rtol=0, atol=1e-6)
        np.testing.assert_allclose(data.rv[own], 1000 * rv)
        np.testing.assert_allclose(data.error[own], error)
    assert not star.warnings


def same(a, b):
    columns = ("time", "rv", "error", "instrument", "component")
    return a.unit == b.unit and all(np.array_equal(getattr(a, name), getattr(b, name)) for name in columns)


def orbit(rng, epochs, exchanged=0.0):
    """Times and both velocities in km/s, with errors of 0.1 and 0.2."""
    time = 2458000 + np.sort(rng.uniform(0, 900, epochs))
    curve = rng.uniform(8, 100) * np.sin(rng.uniform(0, 2 * np.pi, epochs))
    both = rng.normal(0, 30) + np.array([rng.uniform(0.2, 1) * curve, -curve])
    both += rng.normal(size=(2, epochs)) * [[0.1], [0.2]]
    return time, *np.where(rng.permutation(epochs) < int(exchanged * epochs), both[::-1], both)


@pytest.mark.parametrize(
    "headings",
    [
        "rv1,rv1_err,rv2,rv2_err",
        "vrad1,svrad1,vrad2,svrad2",
        "RV_A,e_RV_A,RV_B,e_RV_B",
        "RVAa,e_RVAa,RVAb,e_RVAb",
        "RVp,e_RVp,RVs,e_RVs",
        "HRV1,e_HRV1,HRV2,e_HRV2",
        "v1 (km/s),e_v1 (km/s),v2 (km/s),e_v2 (km/s)",
        "rv_pri,rv_err_pri,rv_sec,rv_err_sec",
        "primary,primary_err,secondary,secondary_err",
        "Primary RV,Primary RV error,Secondary RV,Secondary RV error",
        "Aa,e_Aa,Ab,e_Ab",
        "RV(A),sigma(A),RV(B),sigma(B)",
        "RV₁,σ₁,RV₂,σ₂",
        "rv1,err1,rv2,err2",
        "rv1,err,rv2,err",
        "rv1,err,rv2,err.1",
        "RV,e_RV,RV2,e_RV2",
        "rv,err,rv2,err2",
    ],
)
def test_a_column_for_each_star(write, headings):
    rows = "".join(f"{t},{a},0.1,{b},0.2\n" for t, a, b in zip(TIME, FIRST, SECOND, strict=True))
    assert_is_the_binary(read_star(write("x.csv", f"bjd,{headings}\n{rows}")))


def test_the_order_and_the_units_of_columns(write_columns):
    columns = {"e2 (m/s)": 200, "rv2 (m/s)": 1000 * SECOND, "e1 (m/s)": 100, "rv1 (km/s)": FIRST, "bjd": TIME}
    assert_is_the_binary(read_star(write_columns("x.csv", columns)))


def test_a_shared_error(write_columns):
    star = read_star(write_columns("x.csv", {"bjd": TIME, "rv1": FIRST, "rv2": SECOND, "err": 0.1}))
    assert_is_the_binary(star, errors=(100, 100))


def test_columns_of_any_name_or_none(write, write_columns):
    path = write_columns("x.csv", {"bjd": TIME, "RV_giant": FIRST, "e_RV_giant": 0.1, "RV_wd": SECOND, "e_RV_wd": 0.2})
    with pytest.raises(InputError, match="rv2"):
        read_star(path)
    assert_is_the_binary(read_star(path, options("rv=RV_giant,rv2=RV_wd")))
    path = write("x.txt", "".join(f"{t} {a} 0.1 {b} 0.2\n" for t, a, b in zip(TIME, FIRST, SECOND, strict=True)))
    assert_is_the_binary(read_star(path, options("rv=2,err=3,rv2=4,err2=5")))


@pytest.mark.parametrize(
    ("heading", "labels"),
    [
        ("component", (1, 2)),
        ("component", (1.0, 2.0)),
        ("Comp", "ab"),
        ("comp", ("Aa", "Ab")),
        ("component", "ps"),
        ("note", ("", "B")),
        ("component", ("Star A", "Star B")),
        ("star", ("primary", "secondary")),
        ("Star", "AB"),
        ("which", ("giant", "white dwarf")),
    ],
)
def test_a_column_of_components(write_columns, heading, labels):
    backwards = {name: cells[::-1] for name, cells in labelled(labels, heading).items()}
    assert_is_the_binary(read_star(write_columns("x.csv", backwards)))


def test_labels_without_a_header_are_no_instruments(write):
    rows = zip(*labelled().values(), strict=True)
    assert_is_the_binary(read_star(write("x.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))))


def test_tables_in_memory():
    assert_is_the_binary(read_star(pd.DataFrame(side_by_side())))
    assert_is_the_binary(read_star(pd.DataFrame(labelled((1, 2)))))
    speeds = {"RV1": FIRST, "e_RV1": np.full(8, 0.1), "RV2": SECOND, "e_RV2": np.full(8, 0.2)}
    table = QTable({"bjd": TIME} | {name: own * units.km / units.s for name, own in speeds.items()})
    assert_is_the_binary(read_star(table))


@pytest.mark.parametrize(
    ("names", "name"),
    [
        (("j11.rv1", "j11.rv2"), "j11"),
        (("star_A.txt", "star_B.txt"), "star"),
        (("HD7A.csv", "HD7B.csv"), "HD7"),
        (("primary.dat", "secondary.dat"), "star"),
        (("x_rv1.csv", "x_rv2.csv"), "x"),
        (("giant.csv", "white_dwarf.csv"), "star"),
    ],
)
def test_a_file_for_each_star(tmp_path, write_columns, names, name):
    paths = [write_columns(f"s/x/{names[1]}", alone(SECOND, 0.2)), write_columns(f"s/x/{names[0]}", alone(FIRST))]
    assert read_star(paths).name == name
    assert_is_the_binary(read_star(paths))
    assert_is_the_binary(read_survey(tmp_path / "s").get("x"))


def test_a_file_of_one_star_keeps_its_label(write_columns):
    second = write_columns("early.csv", alone(SECOND, 0.2) | {"comp": "B"})
    assert_is_the_binary(read_star([second, write_columns("late.csv", alone(FIRST) | {"comp": "A"})]))
    data = read_star([second, write_columns("both.csv", labelled(time=TIME + 100))]).observations
    assert data.component[data.instrument == "early"].tolist() == [2] * 8


def test_pairs_of_files_from_two_instruments(write_columns):
    paths = [
        write_columns(f"x_{instrument}_{mark}.csv", alone(rv[rows], time=TIME[rows]))
        for instrument, rows in (("FEROS", slice(6)), ("HARPS", slice(6, 8)))
        for mark, rv in (("A", FIRST), ("B", SECOND))
    ]
    data = read_star(paths).observations
    assert data.instruments == ["x_FEROS", "x_HARPS"] and (data.pairs >= 0).all() and data.epochs == 8


def test_loose_files_are_two_stars_unless_they_show_one_orbit(tmp_path, write_columns):
    wobble = np.array([1, -2, 0.5, 3, -1, 2, -3, 0]) / 100
    files = {"X_A": FIRST, "X_B": SECOND, "Cyg_A": -27 + wobble, "Cyg_B": -28 - wobble[::-1]}
    files |= {"Y_A": FIRST, "Y_B": 11 + wobble}  # a single-lined binary and its distant companion
    for stem, rv in files.items():
        write_columns(f"{stem}.csv", alone(rv, 0.2 if stem == "X_B" else 0.1))
    write_columns("Z_A.csv", alone(FIRST))
    write_columns("Z_B.csv", alone(SECOND, time=TIME + 0.02))
    survey = read_survey(tmp_path)
    assert survey.names == ["Cyg_A", "Cyg_B", "X", "Y_A", "Y_B", "Z_A", "Z_B"]
    assert_is_the_binary(survey.get("X"))
    assert "X_B" in read_survey(tmp_path, options("component=")).names
    assert read_survey(tmp_path, options("component=files")).get("Cyg").observations.double_lined


@pytest.mark.parametrize("layout", ["columns", "labels"])
def test_single_lined_stars_beside_binaries(write_columns, layout):
    single = {"star": "one", "tel": [*"jjjjkkkk"], "fwhm": np.arange(8) + 6.5}
    gappy = [np.nan, *FIRST[1:]]
    if layout == "columns":
        rows = [side_by_side(gappy, np.nan, errors=(0.1, np.nan)) | single, side_by_side()]
        second = ["rv2 [km/s]", "e_rv2 [km/s]"]
    else:
        rows, second = [alone(gappy) | {"component": 1} | single, labelled((1, 2))], ["component"]
    table = pd.concat(
        [pd.DataFrame(rows[0]), pd.DataFrame(rows[1]).assign(star="two", tel="j", fwhm=lambda t: t.index)]
    )
    survey = read_survey(table)
    assert_is_the_binary(survey.get("two"))
    assert not survey.get("two").observations.activity
    one, without = survey.get("one"), read_survey(table.drop(columns=second)).get("one")
    assert same(one.observations, without.observations) and list(one.observations.activity) == ["fwhm"]
    assert (one.notes, one.warnings, one.dropped) == (without.notes, without.warnings, {"missing value": 1})


def test_a_plain_velocity_beside_those_of_two_stars():
    blend = {KM[0]: 3 + np.arange(8.0), KM[1]: 0.5}
    rows = [side_by_side() | blend | {"star": "two"}, alone(FIRST) | {"star": "one"}]
    survey = read_survey(pd.concat(map(pd.DataFrame, rows)))
    assert_is_the_binary(survey.get("two"))
    assert same(survey.get("one").observations, read_star(alone(FIRST)).observations)


def test_a_bad_value_costs_only_itself(write_columns):
    first, second = ["", *FIRST[1:]], [SECOND[0], "", -9999, *SECOND[3:]]
    errors = ["", *[0.1] * 7], [0.2, "", 0.2, 0, "", 0.2, 0.2, 0.2]
    star = read_star(write_columns("x.csv", side_by_side(first, second, errors=errors)))
    assert star.dropped == {"placeholder value": 1, "error not positive": 1, "missing value": 1} and not star.warnings
    assert (star.observations.pairs >= 0).tolist() == [[0, 1, 1, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 1, 1, 1]]


@pytest.mark.parametrize("filler", [0, -99.9])
def test_a_filler_beside_a_shared_error(filler):
    star = read_star({"bjd": TIME, "rv1": FIRST, "rv2": [filler, filler, *SECOND[2:]], "err": 0.1})
    assert sum(star.dropped.values()) == 2 and len(star.observations) == 14
    assert len(read_star({"bjd": TIME, "rv1": [0, 0, *FIRST[2:]], "rv2": SECOND, "err": 0.1}).observations) == 14
    assert len(read_star({"bjd": TIME, "rv": [0, 0, *FIRST[2:]], "err": 0.1}).observations) == 8


def test_equal_velocities_at_conjunction_are_no_copy():
    star = read_star(side_by_side([10, *FIRST[1:]], [10, *SECOND[1:]], errors=(0.1, 0.1)))
    assert len(star.observations) == 16 and not star.dropped


def test_republished_spectra(write_columns):
    later = write_columns("b.csv", side_by_side(FIRST[5:], SECOND[5:], TIME[5:]))
    star = read_star([write_columns("a.csv", side_by_side(FIRST[:7], SECOND[:7], TIME[:7])), later])
    assert star.dropped == {"repeat of another file": 4} and star.observations.epochs == 8 and not star.warnings


def test_a_faint_second_star_is_in_no_other_unit(write_columns):
    first = write_columns("x.rv1", {"bjd": TIME, "rv": 10 + FIRST / 1e4, "err": 0.002})
    star = read_star(
        [first, write_columns("x.rv2", {"bjd": TIME, "rv": 30 + FIRST[::-1] / 40, "err": 1.0})],
        options("component=files"),
    )
    assert star.observations.double_lined and not star.warnings


@pytest.mark.parametrize("layout", ["columns", "labels", "files"])
def test_a_third_star_is_left_out_with_a_warning(write_columns, layout):
    third = np.full(8, 9.5)
    if layout == "columns":
        source = side_by_side() | {"rv3": third, "e_rv3": 0.1}
    elif layout == "labels":
        source = pd.concat([pd.DataFrame(labelled(("Aa", "Ab"))), pd.DataFrame(alone(third) | {"component": "B"})])
    else:
        files = {"A": alone(FIRST), "B": alone(SECOND, 0.2), "C": alone(third)}
        source = [write_columns(f"x_{mark}.csv", columns) for mark, columns in files.items()]
    star = read_star(source)
    assert "third component" in star.warnings.pop() and star.dropped == {"neither of the two stars": 8}
    assert_is_the_binary(star)


@pytest.mark.parametrize("epochs", [3, 4, 12])
def test_a_component_column_is_always_believed(epochs):
    rng = np.random.default_rng(epochs)
    for _ in range(40):
        time, first, second = orbit(rng, epochs, exchanged=0.5)
        star = read_star(labelled((1, 2), first=first, second=second, time=time))
        assert star.observations.double_lined and star.observations.epochs == epochs and not star.warnings


@pytest.mark.parametrize("exchanged", [0, 0.5])
def test_binaries_are_not_taken_for_reductions(exchanged):
    rng = np.random.default_rng(3)
    for epochs in rng.integers(4, 30, 100):
        time, first, second = orbit(rng, epochs, exchanged)
        star = read_star(side_by_side(first, second, time))
        assert star.observations.double_lined and not star.warnings


def test_a_binary_that_barely_moves(write_columns):
    rng = np.random.default_rng(4)
    first, second = 14 + rng.normal(0, 0.1, 8), 2 + rng.normal(0, 0.2, 8)
    files = [write_columns("x_A.csv", alone(first)), write_columns("x_B.csv", alone(second, 0.2))]
    for source in (labelled(first=first, second=second), files):
        star = read_star(source)
        assert star.observations.double_lined and not star.warnings
    assert "do not plainly move" in read_star(side_by_side(first, second)).warnings[0]
    # The same numbers may be two reductions in m/s.
    assert "without a unit may be a few m/s" in describe_star(side_by_side(first, second, unit="")).problem
    unitless = {"bjd": [*TIME, *TIME], "rv": [*first, *second], "err": 0.2, "component": [1] * 8 + [2] * 8}
    assert read_star(unitless).observations.unit == "unstated"


@pytest.mark.parametrize(("heading", "time"), [("mjd", TIME - 2_400_000.5), ("bjd", TIME + 0.004)])
def test_two_files_may_count_or_round_time_differently(write_columns, heading, time):
    second = {heading: time, "rv [km/s]": SECOND, "err [km/s]": 0.2}
    star = read_star([write_columns("x_A.csv", alone(FIRST)), write_columns("x_B.csv", second)])
    assert star.observations.double_lined and len(star.observations) == 16


def reductions(rng, epochs, amplitude, offset):
    """In m/s, with errors of 2, which are mostly the same photons."""
    time = 2458000 + np.sort(rng.uniform(0, 900, epochs))
    rv = amplitude * np.sin(time) + rng.normal(0, 2, epochs)
    return time, rv + offset + rng.normal(0, 1, epochs), rv + rng.normal(0, 1, epochs)


@pytest.mark.parametrize("unit", [" [m/s]", ""])
@pytest.mark.parametrize(("amplitude", "offset"), [(0, 0), (50, 0), (50, 300), (0, 31_000), (50, 31_000), (2e4, 900)])
def test_two_reductions_are_refused(unit, amplitude, offset):
    rng = np.random.default_rng(5)
    for epochs in (6, 15, 60):
        time, first, second = reductions(rng, epochs, amplitude, offset)
        first[0] += 200 * (epochs > 10)
        with pytest.raises(InputError, match=r"two reductions of one star.*--columns .?rv=rv1.*rv2=rv2"):
            read_star(side_by_side(first, second, time, (2, 2), unit))


def test_the_user_settles_it_either_way():
    table = side_by_side(FIRST, FIRST + 0.05, unit="")
    assert read_star(table, options("rv2=rv2")).observations.double_lined
    for choice in ("rv=rv1", "rv2=", "err=e_rv1"):
        for source in (table, side_by_side(unit="")):
            assert read_star(source, options(choice)).observations.rv.tolist() == FIRST.tolist()
    assert not read_star(labelled(), options("component=")).observations.double_lined
    table = labelled(second=FIRST + 0.05)
    assert "two reductions" in read_star(table).warnings[0]
    assert not read_star(table, options("component=component")).warnings


def test_both_pieces_of_advice_work():
    table = {"bjd": TIME, "RV A": FIRST, "err A": 0.1, "RV B": FIRST + 0.05, "err B": 0.2}
    one, two = re.findall("--columns '(.*?)'", describe_star(table).problem)
    assert read_star(table, options(one)).observations.error.tolist() == [0.1] * 8
    assert read_star(table, options(two)).observations.error.tolist() == [0.1, 0.2] * 8


def test_reductions_that_have_one_reading_keep_it(write_columns):
    expected = read_star(alone(FIRST))
    star = read_star(alone(FIRST) | {"rv2 [km/s]": FIRST + 3, "e_rv2 [km/s]": 0.2})
    assert same(star.observations, expected.observations) and not (star.notes or star.warnings or star.dropped)
    assert same(read_star(side_by_side(second=FIRST)).observations, expected.observations)
    star = read_star([write_columns("x.rv1", alone(FIRST)), write_columns("x.rv2", alone(FIRST + 3, 0.2))])
    assert star.dropped == {"repeat of another file": 8} and not star.observations.double_lined


def test_stars_that_are_never_measured_together(write_columns):
    table = labelled() | {"bjd": [*TIME, *(TIME + 1)]}
    assert "never measured together" in read_star(table).warnings[0]
    assert read_star(table, options("component=component")).observations.epochs == 16
    paths = [write_columns("x_A.csv", alone(FIRST)), write_columns("x_B.csv", alone(SECOND, time=TIME + 1))]
    assert read_star(paths).observations.instruments == ["x_A", "x_B"]


@pytest.mark.parametrize(("scale", "unit", "to_metres"), [(1, "m/s", 1000), (1000, "m/s", 1), (17, "unstated", 1)])
def test_the_separation_settles_the_unit(scale, unit, to_metres):
    star = read_star(side_by_side(scale * FIRST, scale * SECOND, errors=(scale / 10, scale / 5), unit=""))
    data = star.observations
    assert data.unit == unit and any("no unit is stated" in note for note in star.notes) == (unit == "m/s")
    np.testing.assert_allclose(data.rv[data.component == 1], to_metres * scale * FIRST)
    np.testing.assert_allclose(data.error[data.component == 2], to_metres * scale / 5)


def test_three_epochs_are_needed_not_three_velocities():
    assert "too few points: 2" in describe_star(side_by_side(FIRST[:2], SECOND[:2], TIME[:2])).problem


def test_inspect(tmp_path, write, write_columns, capsys):
    def run(*arguments):
        parser = argparse.ArgumentParser()
        inspect.add_arguments(parser)
        assert inspect.run(parser.parse_args(map(str, arguments))) == 0
        return capsys.readouterr().out

    write_columns("s/a.csv", alone(FIRST) | {"component": 1})
    assert run(tmp_path / "s", "--csv").startswith("star,time,rv,err,instrument\n")
    path = write_columns("s/b.csv", side_by_side(second=["", *SECOND[1:]]))
    report = run(path)
    assert "b: double-lined, 8 epochs" in report and "8 of the first star and 7 of the second" in report
    again = read_survey(write("again.csv", run(tmp_path / "s", "--csv")), ReadOptions(rv_unit="m/s"))
    assert all(same(star.observations, again.get(star.name).observations) for star in read_survey(tmp_path / "s"))
    assert same(read_star(write("b.csv", run(path, "--csv"))).observations, read_star(path).observations)
