"""A fit of velocities, of positions or of both, in words."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.astrometry.projections import YEAR
from fit.result import CERTAIN
from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY, kinds_in_words, orbit_heading, orbit_kinds
from fit.summary.masses import EARTHS_A_JUPITER
from fit.summary.rows import LIMITS
from survey.summaries import astrometry
from survey.summaries.nuisances import exchange_lines, instrument_lines, noise_lines
from survey.summaries.quantities import counted, known, quantity_lines, trust_lines

VELOCITIES_ALONE = "The light curve has no solution, so this fit is of the velocities alone."

_DECADE = 10 * YEAR  # an orbit on the sky that is longer is given in years too
# A column of planets.csv, its label, and its unit; None stands for the unit of the velocities.
_ELEMENTS = (
    ("period", "period", "d"),
    ("k", "K", None),
    ("e", "e", ""),
    ("omega_star_deg", "ω (star's)", "deg"),
    ("tp", "periastron", "d"),
    ("tc", "conjunction", "d"),
    ("mass_function_msun", "mass function", "M_sun"),
    ("msini_mjup", "m sin i", "M_Jup"),
    ("msini_mearth", "m sin i", "M_Earth"),
    ("incl_deg", "inclination", "deg"),
    ("node_deg", "node", "deg"),
    ("a0_mas", "a0", "mas"),
    ("photocentre_share", "a0 / star's a", ""),
    ("astrometric_mass_function_msun", "a0³/(ϖ³ P²)", "M_sun"),
    ("total_mass_msun", "total mass", "M_sun"),
    ("mass_msun", "mass", "M_sun"),
    ("mass_mjup", "mass", "M_Jup"),
    ("mass_mearth", "mass", "M_Earth"),
    ("radius_rearth", "radius", "R_Earth"),
    ("density_gcm3", "density", "g/cm³"),
    ("a_au", "a", "au"),
)
OF_BOTH_STARS = (
    ("k1", "K1", None),
    ("k2", "K2", None),
    ("q", "q = M2/M1", ""),
    ("gamma", "systemic", None),
    ("secondary_offset", "star 2 offset", None),
    ("m1_sin3i", "M1 sin³ i", "M_sun"),
    ("m2_sin3i", "M2 sin³ i", "M_sun"),
    ("a_sini_rsun", "a sin i", "R_sun"),
)


def only_if_eccentric(planet: dict[str, Any]) -> tuple[str, ...]:
    """The columns that describe the eccentric draws alone, where the orbit may be circular."""
    turns = planet.get("omega_star_deg_lo") != planet.get("omega_star_deg_hi")  # circular draws all have 90°
    doubtful = planet["e"] == 0 or (known(planet.get("p_eccentric")) and planet["p_eccentric"] < CERTAIN)
    return ("omega_star_deg", "tp") if doubtful and turns else ()


def mode_condition(fit: StarFit) -> str:
    """A sentence, if other period modes have any weight."""
    modes: list[dict[str, Any]] = fit.tables.get("modes", [])
    if not modes or modes[0]["weight"] >= CERTAIN:
        return ""
    if any(row["conditional"] for row in fit.tables.get("binaries", [])):
        return (
            f" They are conditional on the period and the stars' names, which have {modes[0]['weight']:.0%} together."
        )
    return f" They are conditional on the leading period mode, which has {modes[0]['weight']:.0%} of the probability."


def verdict_in_words(verdict: str) -> str:
    """The catalogue's "(bound)" is about the Bayes factor, but in prose it reads as a bound orbit."""
    strength, _, side = verdict.removesuffix(" (bound)").partition(" ")
    return f"{strength} evidence that it is {side}" if side else strength


def orbits_in_words(fit: StarFit) -> str:
    summary: dict[str, Any] = fit.summary
    unit = "" if summary.get("rv_unit") in (None, UNSTATED) else summary["rv_unit"]
    kinds = orbit_kinds(fit.tables)
    found, data = kinds_in_words(kinds) if kinds else "", counted(summary["n_obs"], "epoch")
    if fit.astrometric:
        found, data = astrometry.found_on_the_sky(fit, found), astrometry.positions_in_words(fit)
    lines = [f"{fit.name}: {found or 'no secure planet'} in {data} ({summary['status']})"]
    if fit.observations and fit.observations.photometry:
        lines.append(VELOCITIES_ALONE)
    if known(summary.get("p_companion")) and not summary["n_planets"]:
        limits = "; limits.csv has limits on K" * bool(fit.tables.get("limits"))
        lines.append(f"The probability of a companion is {summary['p_companion']:.3g}{limits}.")
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    for planet in planets:
        lines += ["", orbit_heading(kinds, planet["planet"]), *_planet_lines(shown_cells(planet, kinds), unit)]
        if kinds[planet["planet"] - 1] == BINARY:
            lines += ["", *_binary_lines(fit, unit)]
    if fit.astrometric:
        lines += astrometry.star_lines(fit)
    if summary["n_obs"]:
        lines += [*instrument_lines(fit, unit), *noise_lines(fit, unit)]
    if candidates := fit.tables.get("candidates"):
        lines += ["", "Other signals, which are not reported as planets"]
        lines += map(_candidate_line, candidates)
    lines += ["", f"Values are medians, with the 16th and 84th percentiles.{mode_condition(fit)}"]
    lines += trust_lines(summary)
    if fit.astrometric:
        lines += astrometry.advice_lines(fit)
    elif not unit:
        lines.append("The velocities' unit is not stated; for masses, pass --rv-unit m/s or --rv-unit km/s.")
    elif set(kinds) - {BINARY} and not known(planets[0].get("msini_mjup")):
        lines.append("For m sin i, pass --stars with a table of the columns star and mass.")
    return "\n".join(lines)


def shown_cells(planet: dict[str, Any], kinds: list[str]) -> dict[str, Any]:
    """Those of a row of planets.csv that are worth showing. Both stars of a binary say more of its masses."""
    if kinds[planet["planet"] - 1] != BINARY:
        hidden = astrometry.idle_masses(planet)
    else:
        hidden = ("mass_", "msini", "a_au", "density", *(["k_"] if planet["mode_weight"] >= CERTAIN else []))
    return {name: value for name, value in planet.items() if not name.startswith(hidden)}


def both_stars_heading(row: dict[str, Any]) -> str:
    """For a `row` of binaries.csv."""
    periods = ", over all periods" if row["mode_weight"] < CERTAIN else ""
    return f"Both stars{periods}" + (f", {row['conditional']}" if row["conditional"] else "")


def _candidate_line(row: dict[str, Any]) -> str:
    sizes = [text.format(row[name]) for name, text in (("k", "K {:.3g}"), ("a0_mas", "a0 {:.3g} mas")) if row.get(name)]
    return ", ".join([f"  {row['period']:.6g} d", *sizes, f"probability {row['probability']:.2f}: {row['reason']}"])


def _binary_lines(fit: StarFit, unit: str) -> Iterator[str]:
    (row,) = fit.tables["binaries"]
    yield both_stars_heading(row)
    for column, label, own_unit in OF_BOTH_STARS:
        yield from quantity_lines(row, column, label, unit if own_unit is None else own_unit)
    yield from exchange_lines(fit)


def _planet_lines(row: dict[str, Any], unit: str) -> Iterator[str]:
    if known(row.get("a0_mas")) and row["period"] > _DECADE:
        yield from quantity_lines(
            {key: row[key] / YEAR for key in row if key.startswith("period")}, "period", "period", "yr"
        )
    for column, label, own_unit in _ELEMENTS:
        condition = ", if eccentric" if column in only_if_eccentric(row) else ""
        yield from quantity_lines(row, column, label, (unit if own_unit is None else own_unit) + condition)
    if known(row.get("p_eccentric")):
        verdict = f" ({verdict_in_words(row['eccentricity_verdict'])})" if row.get("eccentricity_verdict") else ""
        yield f"  {'P(eccentric)':<15}{row['p_eccentric']:.2f}{verdict}"
    if known(row.get("k_limit")):
        limits = [
            f"{label} < {row[LIMITS[column]]:.3g} {unit if own_unit is None else own_unit}".rstrip()
            for column, label, own_unit in _ELEMENTS
            if known(row.get(LIMITS.get(column, "")))
        ]
        yield f"  Not detected in these data: at 95%, {', '.join(limits)}."
    elif known(row.get("mass_limit_mearth")):
        yield f"  Not seen in the positions: at 95%, mass < {row['mass_limit_mearth'] / EARTHS_A_JUPITER:.3g} M_Jup."
    yield from (f"  {sentence}" for sentence in (astrometry.other_node(row), *astrometry.assumptions(row)) if sentence)
    if known(row.get("mode_weight")) and row["mode_weight"] < CERTAIN:
        yield f"  This period has {row['mode_weight']:.0%} of the probability; modes.csv lists the others."
