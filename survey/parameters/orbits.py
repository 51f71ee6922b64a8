"""The orbits' part of the table of parameters, from velocities, positions or both."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import CERTAIN
from fit.summary.kinds import BINARY, PLANET, orbit_heading, orbit_kinds
from fit.summary.rows import LIMITS
from survey.parameters.conditions import (
    ALL_PERIODS,
    AS_GIVEN,
    EITHER_NODE,
    NOT_DETECTED,
    conditions_on,
    node_is_doubtful,
    stated_conditions,
)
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

MASSES = ("mass_msun", "mass_mjup", "mass_mearth")  # one quantity, so a condition on one is on all
_EARTH_MASS = Label("M⊕", r"$M_\oplus$")
_LEAST_MASS, _MASS = Label("Minimum mass", r"Minimum mass $m \sin i$"), Label("Mass", "Mass $m$")


def orbit_sections(fit: StarFit, speed: Label) -> Iterator[Section]:
    kinds = orbit_kinds(fit.tables)
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    for row, kind in zip(planets, kinds, strict=True):
        elements = _elements(speed)
        entries = entries_of(_in_fitting_units(shown_cells(row, kinds), kind), elements)
        yield Section(
            orbit_heading(kinds, row["planet"]),
            [
                *(entry.given(*_conditions(row, column)) for column, entry in entries.items()),
                *(
                    Entry(*elements[column], upper_limit(row[limit]), (NOT_DETECTED,))
                    for column, limit in LIMITS.items()
                    if known(row.get(limit))
                ),
                *_probabilities(row),
            ],
        )
        if kind == BINARY:
            yield _both_stars(fit.tables["binaries"][0], speed)


def _elements(speed: Label) -> Labels:
    return {
        "period": (Label("Period P", "Period $P$"), DAY),
        "k": (Label("Semi-amplitude K", "Semi-amplitude $K$"), speed),
        "a0_mas": (Label("Angular semi-major axis a₀", "Angular semi-major axis $a_0$"), MAS),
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


def _in_fitting_units(row: dict[str, Any], kind: str) -> dict[str, Any]:
    """A planet is not weighed in suns, nor a star in Earths."""
    unfit = "mass_msun" if kind == PLANET else ("msini_mearth", "mass_mearth")
    return {column: value for column, value in row.items() if not column.startswith(unfit)}


def _conditions(row: dict[str, Any], column: str) -> Iterator[Condition]:
    if column in only_if_eccentric(row):
        yield Condition.of("if eccentric")
    if column == "radius_rearth" or (column == "incl_deg" and not known(row.get("node_deg"))):
        yield AS_GIVEN
    if column == "node_deg" and node_is_doubtful(row):
        yield EITHER_NODE
    yield from conditions_on(row, MASSES if column in MASSES else [column])


def _probabilities(row: dict[str, Any]) -> Iterator[Entry]:
    if known(row.get("p_eccentric")):
        name, verdict = Label("Probability that e is not 0", "Probability that $e > 0$"), row["eccentricity_verdict"]
        yield Entry(name, NO_UNIT, probability(row["p_eccentric"]), verdict=verdict_in_words(verdict))
    if node_is_doubtful(row):
        yield Entry(Label("Probability of this node"), NO_UNIT, probability(row["p_node"]))
    if row["mode_weight"] < CERTAIN:
        yield Entry(Label("Probability of this period"), NO_UNIT, probability(row["mode_weight"]))


def _both_stars(row: dict[str, Any], speed: Label) -> Section:
    conditions = (*[ALL_PERIODS] * (row["mode_weight"] < CERTAIN), *stated_conditions(row))
    return Section("Both stars", [*entries_of(row, of_both_stars(speed)).values()], conditions)
