"""A star's table of parameters, as text for its page and as LaTeX for a paper."""

from typing import Any

from fit import StarFit
from fit.result import CERTAIN
from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY, orbit_heading, orbit_kinds
from fit.summary.rows import LIMITS, Estimate
from survey.parameters.eclipses import eclipse_groups
from survey.parameters.entries import Entry, Groups, Label, entries_of, of_both_stars, qualified, same
from survey.summaries import (
    LIGHT_NOISE,
    both_stars_heading,
    if_there_is_a_companion,
    if_there_is_a_trend,
    noise_label,
    noise_value,
    only_if_eccentric,
    shown_cells,
    velocity_unit,
    verdict_in_words,
)
from survey.summaries.quantities import known


def parameter_groups(fit: StarFit) -> Groups:
    """By heading: each orbit, each instrument, and the terms that they share."""
    speed = same(velocity_unit(UNSTATED)) if fit.summary["rv_unit"] == UNSTATED else Label("m/s", r"m\,s$^{-1}$")
    return (eclipse_groups if fit.eclipsing else _orbit_groups)(fit, speed) | _nuisance_groups(fit, speed)


def _orbit_groups(fit: StarFit, speed: Label) -> Groups:
    day, none = same("d"), same("")
    jupiter, earth = Label("M Jup", r"$M_\mathrm{Jup}$"), Label("M⊕", r"$M_\oplus$")
    least, mass = Label("Minimum mass", r"Minimum mass $m \sin i$"), Label("Mass", "Mass $m$")
    elements = {
        "period": (Label("Period P", "Period $P$"), day),
        "k": (Label("Semi-amplitude K", "Semi-amplitude $K$"), speed),
        "e": (Label("Eccentricity e", "Eccentricity $e$"), none),
        "omega_star_deg": (
            Label("Star's argument of periastron ω", r"Argument of periastron $\omega_\star$"),
            same("deg"),
        ),
        "tp": (Label("Time of periastron", r"Time of periastron $T_\mathrm{p}$"), day),
        "tc": (Label("Time of conjunction", r"Time of conjunction $T_\mathrm{c}$"), day),
        "mass_function_msun": (Label("Mass function", "Mass function $f(m)$"), Label("M☉", r"$M_\odot$")),
        "msini_mjup": (least, jupiter),
        "msini_mearth": (least, earth),
        "incl_deg": (Label("Inclination i, as given", "Inclination $i$, as given"), same("deg")),
        "mass_mjup": (mass, jupiter),
        "mass_mearth": (mass, earth),
        "radius_rearth": (Label("Radius, as given", "Radius $R$, as given"), Label("R⊕", r"$R_\oplus$")),
        "density_gcm3": (Label("Density", r"Density $\rho$"), Label("g/cm³", r"g\,cm$^{-3}$")),
        "a_au": (Label("Semi-major axis a", "Semi-major axis $a$"), same("au")),
    }
    groups, kinds = {}, orbit_kinds(fit.tables)
    planets: list[dict[str, Any]] = fit.tables.get("planets", [])
    for row in planets:
        labels = elements | {name: qualified(*elements[name], ", if eccentric") for name in only_if_eccentric(row)}
        entries = groups[orbit_heading(kinds, row["planet"])] = list(entries_of(shown_cells(row, kinds), labels))
        if known(row.get("p_eccentric")):
            verdict = f"{row['p_eccentric']:.2f}, {verdict_in_words(row['eccentricity_verdict'])}"
            entries.append(Entry(same("Probability that e is not 0"), none, verdict))
        for column, limit in LIMITS.items():
            if known(row.get(limit)):
                label, unit = qualified(*elements[column], ", not detected: 95% limit")
                entries.append(Entry(label, unit, f"< {row[limit]:.3g}"))
        if row["mode_weight"] < CERTAIN:
            entries.append(Entry(same("Probability of this period"), none, f"{row['mode_weight']:.2f}"))
        if kinds[row["planet"] - 1] == BINARY:
            (binary,) = fit.tables["binaries"]
            groups[both_stars_heading(binary)] = list(entries_of(binary, of_both_stars(speed)))
    return groups


def _nuisance_groups(fit: StarFit, speed: Label) -> Groups:
    day, none, groups = same("d"), same(""), Groups()
    condition = if_there_is_a_companion(fit)
    for row in fit.tables.get("instruments", []):
        terms = {"offset": (same("Offset"), speed), "jitter": (same("Jitter"), speed)}
        terms["secondary_jitter"] = same("Jitter of star 2"), speed
        groups[f"Instrument {row['instrument']} ({row['n_obs']} epochs){condition}"] = list(entries_of(row, terms))
    shared = {
        "trend": (same(f"Trend{if_there_is_a_trend(fit)}"), Label(f"{speed.text} a day", speed.latex + r"\,d$^{-1}$")),
        "gp_amplitude": (same("Process amplitude"), speed),
        "gp_period": (same("Process period"), day),
        "gp_smoothness": (same("Process smoothness"), none),
        "gp_decay": (same("Process decay time"), day),
    }
    if fit.eclipsing:  # its process is of the light, and noise.csv has the units
        shared = {"trend": shared["trend"]}
    summary: dict[str, Any] = dict(fit.summary)
    leading = fit.draws["mode"] == 0
    for name in fit.draws.keys() & shared.keys() - {"trend"}:
        summary |= Estimate.of(fit.draws[name][leading]).cells(name)
    if entries := list(entries_of(summary, shared)):
        if if_there_is_a_trend(fit) and known(summary.get("p_trend")):
            entries.insert(1, Entry(same("Probability of a trend"), none, f"{summary['p_trend']:.2f}"))
        groups[f"All instruments{condition}"] = entries
    noise: list[dict[str, Any]] = [row for row in fit.tables.get("noise", []) if row["parameter"] not in shared]
    heading = LIGHT_NOISE if fit.eclipsing else f"Noise: {fit.summary.get('noise')}"
    for row in noise:
        unit = (
            speed
            if row["unit"] and row["unit"] == fit.summary["rv_unit"]
            else same(str(row["unit"] or "").replace(UNSTATED, speed.text))
        )
        label = same(noise_label(row)[0].upper() + noise_label(row)[1:])
        groups.setdefault(heading, []).append(Entry(label, unit, noise_value(row)))
    return groups
