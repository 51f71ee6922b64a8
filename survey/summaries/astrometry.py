"""What positions on the sky add to a fit, in words."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import CERTAIN
from survey.summaries.quantities import counted, known, quantity_lines

# A column of stars.csv, its label, and its unit.
_OF_THE_STAR = (
    ("parallax", "parallax", "mas"),
    ("pmra", "pm east", "mas/yr"),
    ("pmdec", "pm north", "mas/yr"),
    ("accel_ra", "accel. east", "mas/yr²"),
    ("accel_dec", "accel. north", "mas/yr²"),
    ("astrometric_jitter", "jitter", "mas"),
)
_SUBJECTS = {"all": "These values hold", "mass_limit_mearth": "That limit holds"}
_STELLAR = 0.075  # suns, above which hydrogen burns


def positions_in_words(fit: StarFit) -> str:
    """The data of a `fit` that has astrometry."""
    summary: dict[str, Any] = fit.summary
    noun = "image" if summary["astrometry"] == "imaged" else "Gaia transit"
    velocities = f" and {counted(summary['n_obs'], 'epoch')} of velocities" if summary["n_obs"] else ""
    return counted(summary["n_positions"], noun) + velocities


def found_on_the_sky(fit: StarFit, orbits: str) -> str:
    """All that a `fit` with astrometry found, given its `orbits` in words, which may be none."""
    if "acceleration" in str(fit.summary["astrometry"]):
        return f"{orbits} and an acceleration" if orbits else "an acceleration but no secure orbit"
    return orbits or "no secure orbit or acceleration"


def other_node(planet: dict[str, Any]) -> str:
    """A sentence for a row of planets.csv, if the data leave its two nodes in doubt."""
    if not known(planet.get("p_node")) or planet["p_node"] >= CERTAIN:
        return ""
    other = f"The other node, at {(planet['node_deg'] + 180) % 360:.1f} deg with ω turned by 180 deg,"
    if planet.get("k") is None:
        return f"{other} fits as well: only velocities tell them apart."
    return f"{other} has {1 - planet['p_node']:.0%} of the probability."


def assumptions(planet: dict[str, Any]) -> Iterator[str]:
    """A sentence for each condition in a row of planets.csv, but for those on its angles, which are said elsewhere."""
    for columns, _, condition in (part.partition(": ") for part in (planet.get("conditional") or "").split("; ")):
        if condition and "omega_star_deg" not in columns:
            yield f"{_SUBJECTS.get(columns, f'The {columns} hold')} only {condition}."


def idle_masses(planet: dict[str, Any]) -> tuple[str, ...]:
    """The starts of the columns that give a row's masses in units that do not suit a mass from astrometry."""
    if not known(planet.get("mass_msun")):
        return ()
    if planet["mass_msun"] > _STELLAR:
        return "mass_mjup", "mass_mearth", "msini"
    return "mass_msun", *(("mass_mearth", "msini_mearth") if planet["mass_mjup"] > 1 else ())


def star_lines(fit: StarFit) -> Iterator[str]:
    summary: dict[str, Any] = fit.summary
    yield from ("", "The star on the sky")
    accelerates = "acceleration" in summary["astrometry"]
    for column, label, unit in _OF_THE_STAR:
        if accelerates or not column.startswith("accel"):
            yield from quantity_lines(summary, column, label, unit)
    if known(summary.get("p_acceleration")):
        yield f"  {'P(accel.)':<15}{summary['p_acceleration']:.2f}"


def advice_lines(fit: StarFit) -> Iterator[str]:
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    if any(known(row.get("a0_mas")) and not known(row.get("mass_mjup")) for row in planets):
        if fit.summary["astrometry"] != "imaged":
            yield "For the companion's mass, pass --stars with a table of the columns star and mass."
        elif not fit.summary["n_obs"]:
            yield "Images weigh the two bodies together. The companion's own mass needs the star's velocities."
