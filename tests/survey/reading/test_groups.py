"""Stars and instruments are never merged, or taken apart, in silence."""

import numpy as np
import pytest

from fit import InputError
from survey.reading import ReadOptions, read_star, read_survey

TWO = np.resize([0, 1], 40)


@pytest.fixture
def table(write_columns, dates, noise):
    return lambda name="a.csv", **more: write_columns(name, {"jd": dates, "rv": 2 * noise, "err": 2.0} | more)


@pytest.mark.parametrize(
    ("name", "labels"),
    [("CPS", ["10700", "gl687"]), ("sdss_id", ["54", "55"]), ("Karmn", ["J1", "J2"]), ("what", ["HD 1", "HIP 22"])],
)
def test_star_columns(table, name, labels):
    assert read_survey(table(**{name: labels * 20})).names == labels


@pytest.mark.parametrize("name", ["Obs", "Set", "Code", "CCD"])
def test_instrument_columns_count_if_their_cells_are_labels(table, name):
    assert read_star(table(**{name: ["N", "S"] * 20})).observations.instruments == ["N", "S"]
    assert read_star(table(**{name: np.arange(40) // 2})).observations.instruments == ["a"]


@pytest.mark.parametrize("groups", [TWO, np.arange(40) // 20, np.arange(40) % 8], ids=["mixed", "in turn", "many"])
def test_groups_that_plainly_disagree_get_their_own_zero_points(table, noise, groups):
    path = table(rv=2 * noise + 60 * groups, batch=groups)
    star = read_star(path)
    assert star.observations.instrument.tolist() == list(map(str, groups))
    assert "--columns instrument=batch or --columns star=batch" in star.warnings[0]
    assert not read_star(path, ReadOptions({"instrument": "batch"})).warnings
    merged = read_star(path, ReadOptions({"instrument": "", "star": ""}))
    assert (merged.observations.instruments, merged.warnings) == (["a"], [])


@pytest.mark.parametrize("name", ["Flag", "n_RV"])
def test_a_flag_counts_only_if_its_groups_lie_apart(table, noise, name):
    marks = {name: np.where(TWO, "a", "b")}
    assert read_star(table(rv=noise + 60 * TWO, **marks)).observations.instruments == ["a", "b"]
    star = read_star(table(**marks))
    assert (len(star.observations.instruments), star.notes, star.warnings) == (1, [], [])


def test_groups_are_compared_within_an_instrument(table, noise):
    modes = np.arange(40) // 2 % 2
    star = read_star(table(rv=noise + 500 * TWO + 30 * modes, tel=TWO, mode=np.where(modes, "EGGS", "HAM")))
    assert star.observations.instruments == ["0 EGGS", "0 HAM", "1 EGGS", "1 HAM"]
    assert not read_star(table(rv=noise + 500 * TWO, tel=TWO, team=np.where(TWO, "x", "y"))).warnings


def test_stars_about_one_mean_are_not_passed_over(table, dates, noise):
    who = np.where(TWO, "one", "other")
    loud = read_star(table(rv=2 * noise + 80 * TWO * np.sin(dates), who=who, tel="j"))
    assert "--columns star=who" in loud.warnings[0]
    together = np.repeat(dates[::2], 2)
    field = read_star(table(jd=together, rv=80 * np.sin((1 + TWO) * together), who=who))
    assert "different stars" in field.warnings[0]
    quiet = read_star(table(who=who, tel="j"))
    assert "--columns star=who" in quiet.notes[0] and not quiet.warnings


def test_two_spellings_of_an_instrument_are_doubted(table):
    assert "HARPS-N and harpsn" in read_star(table(tel=["HARPS-N", "harpsn"] * 20)).warnings[0]


def test_an_orbit_is_not_mistaken_for_groups():
    rng = np.random.default_rng(0)
    doubted = 0
    for _ in range(200):
        runs = np.repeat(np.arange(rng.integers(2, 9)), rng.integers(3, 15))
        time = 2455000 + 365 * runs + rng.uniform(0, rng.choice([5, 150]), len(runs))
        rv = 10 ** rng.uniform(0, 3) * np.sin(time / 10 ** rng.uniform(0, 3.5)) + rng.normal(size=len(runs))
        table = {"jd": time, "rv": rv, "err": 1.0, "programme": runs, "observer": rng.choice(list("pqr"), len(runs))}
        doubted += bool(read_star(table).warnings)
    assert doubted <= 4


def test_a_source_beside_the_instrument_is_the_paper(table):
    star = read_star(table(tel=["north", "south"] * 20, source=["paper_a"] * 20 + ["paper_b"] * 20))
    assert (len(star.observations), star.observations.instruments, star.warnings) == (40, ["north", "south"], [])


def test_a_name_without_velocities_is_no_second_star(table):
    star = read_star(table(target=["Old_Name"] * 2 + ["HD1"] * 38, err=[""] * 2 + [2.0] * 38))
    assert (star.name, len(star.observations), star.dropped) == ("HD1", 38, {"missing value": 2})


def test_astrometry_of_a_companion_beside_the_velocities(tmp_path, write):
    text = "epoch,object,sep,sep_err,rv,rv_err\n58010.2,1,411,5,,\n" + "".join(
        f"5811{n},0,,,0.0{n},0.002\n" for n in "123"
    )
    star = read_star(write("hd1.csv", text))
    assert (star.name, len(star.observations), star.observations.time_system) == ("hd1", 3, "MJD")
    write("hd2.csv", text)
    assert [star.name for star in read_survey(tmp_path) if star.observations] == ["hd1", "hd2"]


@pytest.mark.parametrize("ids", [["5.85350E+18", "4.31847E+18"], ["5853498713190520000", "4318465066420520000"]])
def test_rounded_ids_are_refused(table, ids):
    with pytest.raises(InputError, match=r"rounded.*as text"):
        read_survey(table(source_id=ids * 20))


def test_a_name_in_another_encoding_is_refused(table):
    path = table(star="é Eri")
    assert read_star(path).name == "é Eri"
    path.write_bytes(path.read_text(encoding="utf-8").encode("latin-1"))
    with pytest.raises(InputError, match=r"Latin-1.*UTF-8"):
        read_star(path)


@pytest.mark.parametrize(
    ("stems", "doubted"),
    [
        (["Mock12_1_NORTH", "Mock12_2_SOUTH"], True),
        (["tauCet_HARPS_pre", "tauCet_HIRES"], True),
        (["HD_1234_north", "HD_1234_south"], True),
        (["HARPS", "ELODIE"], True),
        (["HD1_HARPS", "HD2_HARPS"], False),
        (["TOI-1_HARPS", "TOI-2_HIRES"], False),
        (["HD1_A", "HD1_B"], False),
        (["14_And", "14_Her"], False),
        (["K2-24", "K2-140"], False),
        (["TrES-1", "TrES-2"], False),
        (["NGC_2682_Sand_364", "NGC_2682_YBP_1194"], False),
    ],
)
def test_one_stars_files_read_as_a_survey_are_doubted(tmp_path, table, stems, doubted):
    for stem in stems:
        table(f"{stem}.csv")
    assert [any("one star's files" in text for text in star.warnings) for star in read_survey(tmp_path)] == [
        doubted
    ] * 2
