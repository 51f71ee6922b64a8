import pytest

from survey.summaries import RunSummary, star_in_words, verdict_in_words, with_errors


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        ((20.885258, 20.884948, 20.885568), "20.88526 ± 0.00031"),
        ((4.567, 3.5, 6.0), "4.6 +1.4 -1.1"),
        ((2457123.456, 2457123.4, 2457123.5), "2457123.456 +0.044 -0.056"),
        ((5234.2, 4800.0, 5900.0), "5234 +666 -434"),
        ((0.0, 0.0, 0.123), "0.00 +0.12 -0.00"),
        ((3.21e-12, 2.9e-12, 3.52e-12), "(3.21 ± 0.31)e-12"),
        ((2072.79438, 2072.79438, 2072.79438), "2072.79438"),
    ],
)
def test_digits_match_the_error(interval, text):
    assert with_errors(*interval) == text


def test_a_star_is_described_with_its_flags_and_a_way_to_masses(bench):
    fit = bench.run(bench.stars(["odd1"]))["odd1"]
    assert "the chains disagree" in star_in_words(fit)
    assert "--rv-unit" not in star_in_words(fit)
    assert "--stars" in star_in_words(fit)
    fit.tables["planets"][0]["msini_mjup"] = 1.0
    assert "--stars" not in star_in_words(fit)
    fit.summary["rv_unit"] = "unstated"
    assert "--rv-unit" in star_in_words(fit)


def test_a_verdict_does_not_speak_of_a_bound_orbit():
    assert verdict_in_words("strong eccentric (bound)") == "strong evidence that it is eccentric"
    assert verdict_in_words("ambiguous") == verdict_in_words("ambiguous (bound)") == "ambiguous"


def test_a_run_is_summed_up_with_its_failures(bench):
    text = str(RunSummary(bench.run(bench.stars(["a", "binary", "odd1", "unusable"]))))
    assert "4 stars: 2 ok, 1 flagged, 1 failed; 3 planets" in text
    assert "Model: 2 emulator, 1 exact" in text
    assert "unusable: too odd" in text


def test_an_orbit_on_the_sky_is_described_with_both_nodes_and_what_its_mass_assumes(astrometric):
    fit = astrometric("orbit and acceleration")
    text, (row,) = star_in_words(fit), fit.tables["planets"]
    assert f"and an acceleration in {fit.summary['n_positions']} Gaia transits" in text
    for words in (
        f"other node, at {row['node_deg'] + 180:.1f}",
        "only velocities",
        "masses hold only if it",
        "accel. east",
    ):
        assert words in text
    assert not any(words in text for words in ("--rv-unit", "--stars", "Noise", "M_Jup"))
    row |= {"k": 5.0, "p_node": 0.9}
    assert "has 10% of the probability" in star_in_words(fit)


def test_a_single_star_is_described_by_its_motion(astrometric):
    fit = astrometric("single")
    fit.tables["candidates"] = [{"period": 9.0, "k": None, "a0_mas": 0.2, "probability": 0.3, "reason": "not secure"}]
    text = star_in_words(fit)
    assert "no secure orbit or acceleration" in text and "parallax" in text and "accel. east" not in text
    assert "9 d, a0 0.2 mas, probability 0.30" in text
