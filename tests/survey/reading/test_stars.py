from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from fit import InputError
from survey.reading import ReadOptions, read_star
from survey.reading.repeats import find_repeats

MINUTE = 1 / 1440
NIGHTS = 2450000.5 + 7.0 * np.arange(20)


def counts(star):
    return Counter(star.observations.instrument.tolist())


def test_the_longest_file_stays_whole_in_any_order(write_curve):
    files = [
        write_curve("hd1_new.csv", NIGHTS),
        write_curve("hd1_old.csv", [*NIGHTS[:8] + 8 * MINUTE, *NIGHTS[:3] + 2]),
        write_curve("hd1_oldest.csv", [*NIGHTS[:4], NIGHTS[0] + 2]),
    ]
    for order in permutations(files):
        star = read_star(order)
        assert (star.name, counts(star)) == ("hd1", {"hd1_new": 20, "hd1_old": 3})
        assert star.dropped == {"repeat of another file": 13}


def test_exposures_of_one_file_are_matched_one_to_one(write_curve):
    burst = NIGHTS[0] + MINUTE * np.array([-4, -2, 0.1, 2])
    star = read_star([write_curve("a.csv", NIGHTS), write_curve("b.csv", [*burst, NIGHTS[1] + 11 * MINUTE])])
    kept = star.observations.time[star.observations.instrument == "b"]
    assert kept.tolist() == [*burst[[0, 1, 3]], NIGHTS[1] + 11 * MINUTE]


def test_overlapping_copies_of_a_dense_series_lose_only_the_overlap():
    series = 2450000.5 + MINUTE * np.arange(90)
    assert find_repeats(series[30:], series[:60]).tolist() == [True] * 30 + [False] * 30


@pytest.mark.parametrize("seed", range(30))
def test_as_many_repeats_are_found_as_an_assignment_solver_finds(seed):
    rng = np.random.default_rng(seed)
    a, b = (np.sort(rng.choice(300, rng.integers(1, 40), replace=False) + shift) for shift in (0, 0.5))
    close = np.abs(a[:, None] - b) <= 10
    repeated = find_repeats(a * MINUTE, b * MINUTE)
    assert repeated.sum() == close[linear_sum_assignment(close, maximize=True)].sum()
    assert close[repeated][linear_sum_assignment(close[repeated], maximize=True)].all()


def test_files_never_share_a_zero_point(write_curve):
    labelled = [write_curve(f"{n}.csv", NIGHTS + n, header="time,rv,err,tel", extra=",HIRES") for n in (1, 2)]
    assert read_star(labelled).observations.instruments == ["HIRES (1)", "HIRES (2)"]
    namesakes = [write_curve(f"{n}/rv.csv", NIGHTS + n) for n in (3, 4)]
    assert list(counts(read_star(namesakes)).values()) == [20, 20]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"times": NIGHTS - 2_400_000}, "zero point"),
        ({"times": NIGHTS - 2_450_000}, {"times": NIGHTS - 2_400_000}, "zero point"),
        ({"times": NIGHTS - 2.4e6, "header": "bjd,rv,err"}, {"times": NIGHTS - 2.4e6, "header": "mjd,rv,err"}, "zero"),
        ({}, {"scale": 0.001}, "units differ"),
        ({"header": "time,rv (m/s),err (m/s)"}, {}, "--rv-unit"),
    ],
)
def test_plain_mismatches_are_refused(write_curve, first, second, cause):
    files = [write_curve("a.csv", **{"times": NIGHTS} | first), write_curve("b.csv", **{"times": NIGHTS + 1} | second)]
    with pytest.raises(InputError, match=cause) as refusal:
        read_star(files)
    assert "a.csv" in str(refusal.value) and "b.csv" in str(refusal.value)


def test_stated_units_are_brought_together(write_curve):
    files = [write_curve("a.csv", NIGHTS), write_curve("b.csv", NIGHTS + 1, 0.001, "time,rv (km/s),err (km/s)")]
    star = read_star(files, ReadOptions(rv_unit="m/s"))
    np.testing.assert_allclose(star.observations.rv, 20 * np.sin(star.observations.time))
    assert not star.warnings


def test_doubtful_mismatches_are_warnings(write_curve):
    header = "time,rv (m/s),err (m/s)"
    files = [write_curve("a.csv", NIGHTS, 1000, header), write_curve("b.csv", NIGHTS + 1, 1, header)]
    assert "same unit" in read_star(files).warnings[0]
    files = [write_curve("c.csv", NIGHTS - 2_449_000), write_curve("d.csv", NIGHTS - 2_442_000)]
    assert "zero point" in read_star(files).warnings[0]


def test_decades_between_full_julian_dates_are_no_mismatch(write_curve):
    assert not read_star([write_curve("a.csv", NIGHTS - 33_000, 30), write_curve("b.csv", NIGHTS)]).warnings


def test_a_file_dated_after_its_own_paper_is_left_out(write):
    def archive_file(name, times):
        head = '\\BIBCODE = "2002PASP..114..529F"\n|        JD | Radial_Velocity | Radial_Velocity_Uncertainty |\n'
        head += f"|    double |{'double':>16} |{'double':>28} |\n|      days |{'m/s':>16} |{'m/s':>28} |\n"
        return write(name, head + "".join(f"{t:12.1f}{np.sin(t):18.3f}{1.0:30}\n" for t in times))

    star = read_star([archive_file("a.tbl", NIGHTS[:5]), archive_file("b.tbl", NIGHTS + 10_000)])
    assert (counts(star), star.dropped) == ({"a": 5}, {"dated after its paper": 20})
    assert "b.tbl" in star.warnings[0]


@pytest.mark.parametrize(
    ("first", "second", "doubted"),
    [
        ("HD 1234", "TOI-99", True),
        ("star1", "star2", True),
        ("HD1234_a", "hd_001234_b", False),
        ("HARPS03", "HARPS15", False),
    ],
)
def test_a_survey_read_as_one_star_is_doubted(write_curve, first, second, doubted):
    write_curve(f"stars/{first}.csv", [1, 2, 3])
    folder = write_curve(f"stars/{second}.csv", [4, 5, 6]).parent
    assert any("rvemu survey" in warning for warning in read_star(folder).warnings) == doubted


def test_kilometres_given_as_metres_are_doubted(write_curve):
    path = write_curve("a.csv", [1, 2, 3], scale=0.001)
    assert "km/s" in read_star(path, ReadOptions(rv_unit="m/s")).warnings[0]
    assert not read_star(path, ReadOptions(rv_unit="km/s")).warnings


def test_an_unreadable_file_among_several_is_left_out(write, write_curve):
    star = read_star([write_curve("a.csv", NIGHTS), write_curve("b.csv", NIGHTS + 1, header="time,rv,width")])
    assert counts(star) == {"a": 20} and "left out b.csv: found no error column" in star.warnings[0]
