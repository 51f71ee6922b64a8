"""The orbits' part of the table of parameters, from velocities, positions or both."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import CERTAIN
from fit.summary.kinds import BINARY, IMAGED, orbit_heading, orbit_kinds
from fit.summary.rows import LIMITS
from survey.parameters.conditions import ALL_PERIODS, AS_GIVEN, conditions_on, conditions_on_all, conditions_on_limit
from survey.parameters.entries import (
    DAY,
    DEGREE,
    JUPITER_MASS,
    MAS,
    NO_UNIT,
    SOLAR_MASS,
    Condition,
    Entry,
    Label,
    Labels,
    Section,
    entries_of,
    of_both_stars,
)
from survey.parameters.numbers import probability, upper_limit
from survey.summaries import only_if_eccentric, shown_cells, verdict_in_words
from survey.summaries.quantities import known

_EARTH_MASS = Label("M⊕", r"$M_\oplus$")
_LEAST_MASS, _MASS = Label("Minimum mass", r"Minimum mass $m \sin i$"), Label("Mass", "Mass $m$")


def orbit_sections(fit: StarFit, speed: Label) -> Iterator[Section]:
    kinds, elements = orbit_kinds(fit.tables), _elements(speed, fit.summary.get("astrometry") == IMAGED)
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    for row, kind in zip(planets, kinds, strict=True):
        measured = entries_of(shown_cells(row, kinds), elements)
        entries = [entry.given(*_conditions(row, column)) for column, entry in measured.items()]
        entries += [
            Entry(*elements[column], upper_limit(row[limit])).given(*conditions_on_limit(row, limit))
            for column, limit in LIMITS.items()
            if known(row.get(limit))
        ]
        yield Section(orbit_heading(kinds, row["planet"]), [*entries, *_probabilities(row)], (*conditions_on_all(row),))
        if kind == BINARY:
            yield _both_stars(fit.tables["binaries"][0], speed)


def _elements(speed: Label, imaged: bool) -> Labels:
    axis = "Angular semi-major axis" if imaged else "Photocentre's semi-major axis"
    return {
        "period": (Label("Period P", "Period $P$"), DAY),
        "k": (Label("Semi-amplitude K", "Semi-amplitude $K$"), speed),
        "a0_mas": (Label(f"{axis} a₀", f"{axis} $a_0$"), MAS),
        "e": (Label("Eccentricity e", "Eccentricity $e$"), NO_UNIT),
        "omega_star_deg": (Label("Star's argument of periastron ω", r"Argument of periastron $\omega_\star$"), DEGREE),
        "incl_deg": (Label("Inclination i", "Inclination $i$"), DEGREE),
        "node_deg": (Label("Ascending node Ω", r"Ascending node $\Omega$"), DEGREE),
        "tp": (Label("Time of periastron", r"Time of periastron $T_\mathrm{p}$"), DAY),
        "tc": (Label("Time of conjunction", r"Time of conjunction $T_\mathrm{c}$"), DAY),
        "mass_function_msun": (Label("Mass function", "Mass function $f(m)$"), SOLAR_MASS),
        "astrometric_mass_function_msun": (Label("Astrometric mass function"), SOLAR_MASS),
        "msini_mjup": (_LEAST_MASS, JUPITER_MASS),
        "msini_mearth": (_LEAST_MASS, _EARTH_MASS),
        "mass_msun": (_MASS, SOLAR_MASS),
        "mass_mjup": (_MASS, JUPITER_MASS),
        "mass_mearth": (_MASS, _EARTH_MASS),
        "total_mass_msun": (Label("Total mass", r"Total mass $M_\star + m$"), SOLAR_MASS),
        "radius_rearth": (Label("Radius", "Radius $R$"), Label("R⊕", r"$R_\oplus$")),
        "density_gcm3": (Label("Density", r"Density $\rho$"), Label("g/cm³", r"g\,cm$^{-3}$")),
        "a_au": (Label("Semi-major axis a", "Semi-major axis $a$"), Label("au")),
        "photocentre_share": (Label("Photocentre's orbit over the star's"), NO_UNIT),
    }


def _conditions(row: dict[str, Any], column: str) -> Iterator[Condition]:
    if column in only_if_eccentric(row):
        yield Condition.of("if eccentric")
    if column == "radius_rearth" or (column == "incl_deg" and not known(row.get("node_deg"))):
        yield AS_GIVEN
    yield from conditions_on(row, column)


def _probabilities(row: dict[str, Any]) -> Iterator[Entry]:
    if known(row.get("p_eccentric")):
        name, verdict = Label("Probability that e is not 0", "Probability that $e > 0$"), row["eccentricity_verdict"]
        yield Entry(name, NO_UNIT, probability(row["p_eccentric"]), verdict=verdict_in_words(verdict))
    if known(row.get("p_node")) and row["p_node"] < CERTAIN:
        yield Entry(Label("Probability of this node"), NO_UNIT, probability(row["p_node"]))
    if row["mode_weight"] < CERTAIN:
        yield Entry(Label("Probability of this period"), NO_UNIT, probability(row["mode_weight"]))


def _both_stars(row: dict[str, Any], speed: Label) -> Section:
    conditions = (*[ALL_PERIODS] * (row["mode_weight"] < CERTAIN), *conditions_on_all(row))
    return Section("Both stars", [*entries_of(row, of_both_stars(speed)).values()], conditions)
