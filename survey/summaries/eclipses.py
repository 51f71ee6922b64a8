"""A fit of a light curve in words."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import CERTAIN
from fit.spec.observations import UNSTATED
from fit.spec.photometry import UNSTATED_BAND
from survey.summaries.nuisances import exchange_lines, instrument_lines, noise_lines
from survey.summaries.orbits import OF_BOTH_STARS
from survey.summaries.quantities import counted, known, quantity_lines, trust_lines

# A column of binaries.csv, its label, and its unit.
_ORBIT = (
    ("period", "period", "d"),
    ("t0", "t0", "d"),
    ("incl_deg", "inclination", "deg"),
    ("e", "e", ""),
    ("ecosw", "e cos ω", ""),
    ("esinw", "e sin ω", ""),
)
_STARS = (("r_sum", "(R1 + R2)/a", ""), ("r_ratio", "R2/R1", ""), ("t_ratio", "T2/T1", ""))
_LIGHT = (("light_ratio", "L2/L1", ""), ("third_light", "third light", ""))
_SIZES = (("m1", "M1", "M_sun"), ("m2", "M2", "M_sun"), ("radius1", "R1", "R_sun"), ("radius2", "R2", "R_sun"))


def data_in_words(fit: StarFit) -> str:
    light = fit.observations.photometry if fit.observations else None
    epochs = int(fit.summary.get("n_obs") or 0)
    return f"{len(light or ()):,} fluxes" + f" and {counted(epochs, 'epoch')} of velocities" * bool(epochs)


def in_band(row: dict[str, Any]) -> str:
    """The passband of a `row` of binaries.csv, to follow a heading."""
    return "" if row.get("passband") in (None, UNSTATED_BAND) else f" in {row['passband']}"


def solution_condition(fit: StarFit) -> str:
    """Sentences on what an eclipsing binary's intervals cover, and on what they assume."""
    row: dict[str, Any] = fit.tables["binaries"][0]
    solutions = len(fit.tables.get("solutions", []))
    words = f" They span {solutions} separate solutions." if solutions > 1 else ""
    if row["mode_weight"] < CERTAIN:
        words += f" This period has {row['mode_weight']:.0%} of the probability."
    return words + (f" Conditional: {row['conditional']}." if row.get("conditional") else "")


def light_in_words(fit: StarFit) -> str:
    summary: dict[str, Any] = fit.summary
    found = "an eclipsing binary" if fit.eclipsing else "no solution"
    lines = [f"{fit.name}: {found} in {data_in_words(fit)} ({summary['status']})"]
    if not fit.eclipsing:
        return "\n".join([*lines, *trust_lines(summary)])
    row: dict[str, Any] = fit.tables["binaries"][0]
    unit = "" if summary["rv_unit"] in (None, UNSTATED) else summary["rv_unit"]
    groups = {"Orbit (star 1 is behind at t0)": _ORBIT, "Stars": _STARS + _SIZES, f"Light{in_band(row)}": _LIGHT}
    for heading, columns in (groups | {"Velocities": OF_BOTH_STARS}).items():
        units = ((column, label, unit if own is None else own) for column, label, own in columns)
        if values := [line for quantity in units for line in quantity_lines(row, *quantity)]:
            lines += ["", heading, *values]
    lines += [*exchange_lines(fit), *instrument_lines(fit, unit), *noise_lines(fit, unit), *_rival_lines(fit)]
    lines += ["", f"Values are medians, with the 16th and 84th percentiles.{solution_condition(fit)}"]
    sectors: list[dict[str, Any]] = fit.tables.get("sectors", [])
    if clipped := sum(sector["n_clipped"] for sector in sectors):
        lines.append(f"Fluxes clipped as flares or wild points: {clipped:,} (see sectors.csv).")
    lines += trust_lines(summary)
    if not known(row.get("m1")):
        needed = "--rv-unit m/s or --rv-unit km/s" if "k2" in fit.draws else "both stars' velocities"
        lines.append(f"Masses and radii need {needed}.")
    return "\n".join(lines)


def _rival_lines(fit: StarFit) -> Iterator[str]:
    solutions: list[dict[str, Any]] = fit.tables.get("solutions", [])
    if len(solutions) > 1:
        yield from ("", "Solutions (see solutions.csv)")
        for row in solutions:
            shape = f"(R1 + R2)/a {row['r_sum']:.4g}, R2/R1 {row['r_ratio']:.3g}, i {row['incl_deg']:.2f} deg"
            yield f"  {row['weight']:4.0%}  {row['period']:.7g} d, {shape}"
    if modes := fit.tables.get("modes"):
        yield from ("", "Periods that fit (see modes.csv)")
        yield from (f"  {mode['weight']:4.0%}  {mode['period']:.7g} d" for mode in modes)
