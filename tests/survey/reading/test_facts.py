import pytest

from fit import InputError, PlanetPriors, Prior, StarFacts
from survey.reading import read_facts, read_positions

HEADER = "star,mass,mass_err,period,period_err,tc,tc_err\n"
TABLE = HEADER + "007,1.12,0.05,42.4,,,\n007,,,20.9,0.01,2072.8,\nHD 1,0.9,,,,,\nnothing,,,,,,\n"


@pytest.mark.parametrize("text", [TABLE, TABLE.replace(",", ";").replace(".", ","), TABLE.replace(",", "\t")])
def test_masses_and_planets(write, text):
    inner = PlanetPriors(period=Prior.of("normal", mean=20.9, sd=0.01), tc=2072.8)
    assert read_facts(write("stars.csv", text)) == {
        "007": StarFacts(1.12, 0.05, (inner, PlanetPriors(period=42.4))),
        "HD 1": StarFacts(0.9),
        "nothing": StarFacts(),
    }


@pytest.mark.parametrize(
    "text", ["Name Mstar\nK2-24 1.12\n", "star,mass,mass_err\nK2-24,1.12", "# star mass\nK2-24 1.12\n"]
)
def test_a_mass_alone(write, text):
    assert read_facts(write("stars.txt", text)) == {"K2-24": StarFacts(1.12)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "a,1,,,,,\na,2,,,,,\n", "a: its rows give different masses"),
        (HEADER + "a,-1,,,,,\n", "a: mass must be"),
        (HEADER + "a,heavy,,3,,,\n", "'heavy'"),
        (HEADER + "a,,0.1,,,,\n", "mass_err needs a mass"),
        (HEADER + "a,1,,,,2000,\n", "tc needs a period"),
        (HEADER + "a,1,,3,,,\na,1,,3,,,\n", "same period"),
        (HEADER + "a,1,,-3,1,,\n", "period must be positive"),
        (HEADER + ",1,,,,,\n", "no star"),
        ("star,mass,perid\na,1,3\n", "did you mean 'period'"),
        ("star mass period\na 1 3\nb 1 3\nc 3\n", "line 4"),
        ("a,1\nb,2\n", "stars.csv"),
    ],
)
def test_mistakes_are_named(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_facts(write("stars.csv", text))


def test_columns_that_look_like_settings_are_reported(write, caplog):
    path = write("stars.csv", "star,mass,ecc,K,k_err,pl_orbper,trend,teff,ra\na,1,0.1,5,1,3.5,1,5700,10.5\n")
    assert read_facts(path) == {"a": StarFacts(1.0, teff1=5700)}
    assert "not used: ecc, K, k_err, pl_orbper, trend." in caplog.text


@pytest.mark.parametrize(
    "header",
    ["teff,teff_err,teff2,teff2_err", "Teff1 (K),e_Teff1,Teff2 (K),e_Teff2", "T_eff_A,T_eff_A_err,TeffB,sigma_TeffB"],
)
def test_temperatures(write, header):
    facts = read_facts(write("stars.csv", f"star,{header}\na,6800,90,6500,120\nb,5000,,,\n"))
    assert facts == {
        "a": StarFacts(teff1=6800, teff1_error=90, teff2=6500, teff2_error=120),
        "b": StarFacts(teff1=5000),
    }


@pytest.mark.parametrize("rows", ["a,1,-999\n", "a,1,3.76\n", "a,1,5700:\n", "a,1,5700\na,1,5750\n"])
def test_a_bad_temperature_is_reported_and_stops_nothing(write, caplog, rows):
    assert read_facts(write("stars.csv", "star,mass,teff\n" + rows)) == {"a": StarFacts(1.0)}
    assert "a: teff1 is not used" in caplog.text


def test_units_in_headings(write):
    assert read_facts(write("stars.csv", "star,period (h)\na,12\n"))["a"].planets == (PlanetPriors(period=0.5),)
    with pytest.raises(InputError, match="solar masses"):
        read_facts(write("stars.csv", "star,mass (Mjup)\na,12\n"))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("inclination,inclination_err,radius,radius_err", "88,0.5,2.2418,0.11209"),
        ("incl (rad),e_incl,radius (Rjup),radius_err", "1.53589,0.0087266,0.2,0.01"),
        ("i (deg),e_i (deg),radius,radius_err,planet_radius,planet_radius_err", "88,0.5,0.9,0.1,2.2418,0.11209"),
        ("incl_deg,incl_deg_err,radius (Rsun),radius_rearth,radius_err_rearth", "88,0.5,0.9,2.2418,0.11209"),
    ],
)
def test_an_inclination_and_a_radius_stay_with_their_planet(write, header, cells):
    inner, outer = read_facts(write("stars.csv", f"star,period,{header}\na,40,{cells}\na,3\n"))["a"].planets
    assert inner == PlanetPriors(period=3)
    assert [*outer.incl_deg.arguments, *outer.radius_rearth.arguments] == pytest.approx(
        [88, 0.5, 2.2418, 0.11209], 1e-4
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,3,200,2", "between 0 and 180"),
        ("a,3,1.55,2", "radians"),
        ("a,3,88,-2", "no planet's"),
        ("a,3,88,1\na,9,89,1", "star's"),
    ],
)
def test_a_transit_that_cannot_be_right_is_refused(write, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_facts(write("stars.csv", f"star,period,inclination,radius\n{rows}\n"))


def test_facts_without_a_transit_are_stored_and_hashed_as_before(write):
    facts = read_facts(write("stars.csv", "star,mass,radius,period,ra,dec\na,1,0.9,3,10,-20\n"))["a"]
    assert facts.to_dict() == {"mass": 1.0, "mass_error": 0.0, "planets": [{"period": 3.0}]}


@pytest.mark.parametrize(
    "text",
    [
        "star,ra,dec\na,339.375,-0.51\nb,,\n",
        "Name;RAJ2000;DEJ2000\na;22 37 30,0;-00 30 36\nb;-;-\n",
        "star ra dec\na 22h37m30s −00d30m36s\na 22:37:30 -0:30.6\n",
        "star,RA (hours),Dec (deg),mass\na,22.625,-0.51,1\n",
    ],
)
def test_coordinates(write, text):
    assert read_positions(write("stars.csv", text)) == {"a": pytest.approx((339.375, -0.51))}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,25:00:00,0", "ra is"), ("a,10,95", "dec is"), ("a,10,", "dec is"), ("a,1,1\na,2,1", "different")],
)
def test_bad_coordinates_are_named(write, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_positions(write("stars.csv", f"star,ra,dec\n{rows}\n"))
