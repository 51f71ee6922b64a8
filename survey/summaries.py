"""Results in words, for the terminal."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import CERTAIN, trend_is_doubtful
from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY, kinds_in_words, orbit_heading, orbit_kinds
from survey.store.run import Run

FAILURES_SHOWN = 5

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
    ("a_au", "a", "au"),
)
_OF_BOTH_STARS = (
    ("k1", "K1", None),
    ("k2", "K2", None),
    ("q", "q = M2/M1", ""),
    ("gamma", "systemic", None),
    ("secondary_offset", "star 2 offset", None),
    ("m1_sin3i", "M1 sin³ i", "M_sun"),
    ("m2_sin3i", "M2 sin³ i", "M_sun"),
    ("a_sini_rsun", "a sin i", "R_sun"),
)
_EXCHANGES_SHOWN = 4


def with_errors(value: float, low: float, high: float) -> str:
    """A median and its interval, rounded to two digits of the smaller error."""
    errors = [error for error in (high - value, value - low) if error > 1e-13 * abs(value)]
    if not errors:
        return f"{value:.12g}"
    power = math.floor(math.log10(abs(value))) if 0 < abs(value) < 1e-3 and max(errors) < 1e-3 else 0
    scale = 10.0**power
    # A lopsided interval that ends at a bound would otherwise ask for endless digits.
    decimals = max(0, 1 - math.floor(math.log10(max(min(errors), max(errors) / 100) / scale)))
    centre, plus, minus = (f"{number / scale:.{decimals}f}" for number in (value, high - value, value - low))
    text = f"{centre} ± {plus}" if plus == minus else f"{centre} +{plus} -{minus}"
    return f"({text})e{power}" if power else text


def velocity_unit(unit: object) -> str:
    return "input units" if unit == UNSTATED else str(unit)


def only_if_eccentric(planet: dict[str, Any]) -> tuple[str, ...]:
    """The columns that describe the eccentric draws alone, where the orbit may be circular."""
    turns = planet.get("omega_star_deg_lo") != planet.get("omega_star_deg_hi")  # circular draws all have 90°
    doubtful = planet["e"] == 0 or (_known(planet.get("p_eccentric")) and planet["p_eccentric"] < CERTAIN)
    return ("omega_star_deg", "tp") if doubtful and turns else ()


def if_there_is_a_companion(fit: StarFit) -> str:
    """The condition on what a sparse star's draws say, when its companion is not detected."""
    hypothetical = fit.draws and fit.draws["period"].shape[2] > int(fit.summary["n_planets"] or 0)
    return ", if there is a companion" if hypothetical else ""


def if_there_is_a_trend(fit: StarFit) -> str:
    summary: dict[str, Any] = fit.summary
    return ", if there is one" if fit.draws and trend_is_doubtful(summary.get("p_trend"), fit.draws["trend"]) else ""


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


def star_in_words(fit: StarFit) -> str:
    summary: dict[str, Any] = fit.summary
    if summary["status"] == "failed":
        return f"{fit.name}: failed: {summary['message']}"
    unit = "" if summary["rv_unit"] == UNSTATED else summary["rv_unit"]
    kinds = orbit_kinds(fit.tables)
    found = kinds_in_words(kinds) if kinds else "no secure planet"
    lines = [f"{fit.name}: {found} in {_count(summary['n_obs'], 'epoch')} ({summary['status']})"]
    if _known(summary.get("p_companion")) and not summary["n_planets"]:
        lines.append(f"The probability of a companion is {summary['p_companion']:.3g}; limits.csv has limits on K.")
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    for planet in planets:
        lines += ["", orbit_heading(kinds, planet["planet"]), *_planet_lines(shown_cells(planet, kinds), unit)]
        if kinds[planet["planet"] - 1] == BINARY:
            lines += ["", *_binary_lines(fit, unit)]
    condition = if_there_is_a_companion(fit)
    for instrument in fit.tables.get("instruments", []):
        lines += ["", f"Instrument {instrument['instrument']} ({instrument['n_obs']} epochs){condition}"]
        lines += [*_quantity(instrument, "offset", "offset", unit), *_quantity(instrument, "jitter", "jitter", unit)]
        lines += _quantity(instrument, "secondary_jitter", "star 2 jitter", unit)
    if any(summary.get(column) for column in ("trend_lo", "trend_hi")):
        doubt = if_there_is_a_trend(fit)
        lines += ["", f"All instruments{condition}", *_quantity(summary, "trend", "trend", f"{unit} per day{doubt}")]
        if doubt and _known(summary.get("p_trend")):
            lines.append(f"  {'P(trend)':<15}{summary['p_trend']:.2f}")
    lines += _noise_lines(fit, unit)
    if candidates := fit.tables.get("candidates"):
        lines += ["", "Other signals, which are not secure"]
        lines += [
            f"  {row['period']:.6g} d, K {row['k']:.3g}, probability {row['probability']:.2f}: {row['reason']}"
            for row in candidates
        ]
    lines += ["", f"Values are medians, with the 16th and 84th percentiles.{mode_condition(fit)}"]
    lines += _trust_lines(summary)
    if not unit:
        lines.append("The velocities' unit is not stated; for masses, pass --rv-unit m/s or --rv-unit km/s.")
    elif set(kinds) - {BINARY} and not _known(planets[0].get("msini_mjup")):
        lines.append("For m sin i, pass --stars with a table of the columns star and mass.")
    return "\n".join(lines)


def noise_label(row: dict[str, Any]) -> str:
    """For a `row` of noise.csv."""
    name = row["parameter"].replace("_", " ")
    return f"{name} ({row['detail']})" if row["detail"] else name


def _noise_lines(fit: StarFit, unit: str) -> Iterator[str]:
    rows: list[dict[str, Any]] = fit.tables.get("noise", [])
    if noise := fit.summary.get("noise"):
        probability = fit.summary.get("p_noise")
        doubt = f" (probability {probability:.2f})" if isinstance(probability, float) and probability < CERTAIN else ""
        yield from ("", f"Noise: {noise}{doubt}")
    for row in rows:
        value = with_errors(row["value"], row["value_lo"], row["value_hi"])
        yield f"  {noise_label(row)}: {value} {(row['unit'] or '').replace(UNSTATED, unit).strip()}".rstrip()


def shown_cells(planet: dict[str, Any], kinds: list[str]) -> dict[str, Any]:
    """Those of a row of planets.csv that are worth showing. Both stars of a binary say more of its masses."""
    if kinds[planet["planet"] - 1] != BINARY:
        return planet
    hidden = ("mass_function", "msini", "a_au", *(["k_"] if planet["mode_weight"] >= CERTAIN else []))
    return {name: value for name, value in planet.items() if not name.startswith(hidden)}


def both_stars_heading(row: dict[str, Any]) -> str:
    """For a `row` of binaries.csv."""
    periods = ", over all periods" if row["mode_weight"] < CERTAIN else ""
    return f"Both stars{periods}" + (f", {row['conditional']}" if row["conditional"] else "")


def _binary_lines(fit: StarFit, unit: str) -> Iterator[str]:
    (row,), times = fit.tables["binaries"], [f"{each['time']:.5f}" for each in fit.tables["exchanges"]]
    yield both_stars_heading(row)
    for column, label, own_unit in _OF_BOTH_STARS:
        yield from _quantity(row, column, label, unit if own_unit is None else own_unit)
    if times:
        shown = ", ".join(times[:_EXCHANGES_SHOWN]) + "…" * (len(times) > _EXCHANGES_SHOWN)
        yield f"  The stars are exchanged in {_count(len(times), 'epoch')} (see exchanges.csv): {shown}"


def _planet_lines(row: dict[str, Any], unit: str) -> Iterator[str]:
    for column, label, own_unit in _ELEMENTS:
        condition = ", if eccentric" if column in only_if_eccentric(row) else ""
        yield from _quantity(row, column, label, (unit if own_unit is None else own_unit) + condition)
    if _known(row.get("p_eccentric")):
        verdict = f" ({verdict_in_words(row['eccentricity_verdict'])})" if row.get("eccentricity_verdict") else ""
        yield f"  {'P(eccentric)':<15}{row['p_eccentric']:.2f}{verdict}"
    if _known(row.get("k_limit")):
        mass = f", m sin i < {row['msini_limit_mjup']:.3g} M_Jup" if _known(row.get("msini_limit_mjup")) else ""
        yield f"  Not detected in these data: at 95%, K < {row['k_limit']:.3g} {unit}".rstrip() + f"{mass}."
    if _known(row.get("mode_weight")) and row["mode_weight"] < CERTAIN:
        yield f"  This period has {row['mode_weight']:.0%} of the probability; modes.csv lists the others."


def _quantity(row: dict[str, Any], column: str, label: str, unit: str) -> Iterator[str]:
    values = [row.get(column + end) for end in ("", "_lo", "_hi")]
    if all(map(_known, values)):
        yield f"  {label:<15}{with_errors(*values)} {unit.strip()}".rstrip()  # type: ignore[arg-type]


def _trust_lines(summary: dict[str, Any]) -> Iterator[str]:
    figures = (("rhat", "R-hat {:.3f}"), ("ess", "ESS {:.0f}"), ("max_delta_lnl", "largest |Δ ln L| {:.2g}"))
    measured = [text.format(summary[column]) for column, text in figures if _known(summary.get(column))]
    yield ", ".join([f"Sampler {summary.get('sampler')}", f"model {summary.get('model')}", *measured]) + "."
    remarks = {
        "model_note": "Model: {}.",
        "spot_check": "Spot check: {}.",
        "dropped": "Rows dropped: {}.",
        "input_notes": "Input: {}.",
        "n_outliers": "Points discounted as outliers: {} (see outliers.csv).",
    }
    yield from (text.format(summary[column]) for column, text in remarks.items() if summary.get(column))
    if summary.get("flags"):
        yield f"Flagged ({summary['flags'].replace(';', ', ')}): {summary['message']}"


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class RunSummary:
    def __init__(self, run: Run) -> None:
        self.folder = run.folder
        self.statuses: Counter[str] = Counter()
        self.models: Counter[str] = Counter()
        self.flags: Counter[str] = Counter()
        self.spot_checks: Counter[str] = Counter()
        self.orbits: Counter[str] = Counter()
        self.failures: list[str] = []
        for document in run.documents():
            summary = document["summary"]
            self.statuses[summary["status"]] += 1
            self.orbits.update(orbit_kinds(document["tables"]))
            self.models.update(filter(None, [summary.get("model")]))
            self.spot_checks.update(filter(None, [summary.get("spot_check")]))
            self.flags.update(filter(None, (summary.get("flags") or "").split(";")))
            if summary["status"] == "failed" and len(self.failures) < FAILURES_SHOWN:
                self.failures.append(f"{document['name']}: {summary['message']}")

    def __str__(self) -> str:
        statuses = ", ".join(f"{self.statuses[status]:,} {status}" for status in ("ok", "flagged", "failed"))
        lines = [f"{_count(self.statuses.total(), 'star')}: {statuses}; {kinds_in_words(self.orbits.elements())}"]
        for label, counts in (("Model", self.models), ("Spot check", self.spot_checks), ("Flags", self.flags)):
            if counts:
                lines.append(f"{label}: " + ", ".join(f"{count:,} {name}" for name, count in counts.most_common()))
        if self.failures:
            lines += ["Failed (stars.csv has every reason):", *(f"  {failure}" for failure in self.failures)]
        review = " and review.csv" if self.statuses["flagged"] else ""
        tables = "stars.csv, planets.csv" + ", binaries.csv" * (BINARY in self.orbits)
        return "\n".join([*lines, f"Results are in {self.folder}: start with {tables}{review}"])
