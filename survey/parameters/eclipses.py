"""An eclipsing binary's part of the table of parameters."""

from typing import Any

from fit import StarFit
from survey.parameters.entries import Groups, Label, entries_of, of_both_stars, same
from survey.summaries.eclipses import in_band


def eclipse_groups(fit: StarFit, speed: Label) -> Groups:
    row: dict[str, Any] = fit.tables["binaries"][0]
    day, none, mass, radius = same("d"), same(""), Label("M☉", r"$M_\odot$"), Label("R☉", r"$R_\odot$")
    groups = {
        "Orbit": {
            "period": (Label("Period P", "Period $P$"), day),
            "t0": (Label("Conjunction, star 1 behind, T₀", "Conjunction, star 1 behind, $T_0$"), day),
            "incl_deg": (Label("Inclination i", "Inclination $i$"), same("deg")),
            "e": (Label("Eccentricity e", "Eccentricity $e$"), none),
            "ecosw": (Label("e cos ω", r"$e \cos \omega$"), none),
            "esinw": (Label("e sin ω", r"$e \sin \omega$"), none),
        },
        "Stars": {
            "r_sum": (Label("Summed radii (R₁ + R₂)/a", "Summed radii $(R_1 + R_2)/a$"), none),
            "r_ratio": (Label("Radius ratio R₂/R₁", "Radius ratio $R_2/R_1$"), none),
            "t_ratio": (Label("Temperature ratio T₂/T₁", "Temperature ratio $T_2/T_1$"), none),
            "m1": (Label("Mass M₁", "Mass $M_1$"), mass),
            "m2": (Label("Mass M₂", "Mass $M_2$"), mass),
            "radius1": (Label("Radius R₁", "Radius $R_1$"), radius),
            "radius2": (Label("Radius R₂", "Radius $R_2$"), radius),
        },
        f"Light{in_band(row)}": {
            "light_ratio": (Label("Light ratio L₂/L₁", "Light ratio $L_2/L_1$"), none),
            "third_light": (same("Third light, as a share of the flux"), none),
        },
        "Velocities": of_both_stars(speed),
    }
    return {heading: entries for heading, labels in groups.items() if (entries := list(entries_of(row, labels)))}
