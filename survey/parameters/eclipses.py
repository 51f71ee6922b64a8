"""An eclipsing binary's part of the table of parameters."""

from typing import Any

from fit import StarFit
from survey.parameters.entries import (
    DAY,
    DEGREE,
    NO_UNIT,
    SOLAR_MASS,
    SOLAR_RADIUS,
    Label,
    Section,
    entries_of,
    of_both_stars,
)
from survey.summaries.eclipses import in_band


def eclipse_sections(fit: StarFit, speed: Label) -> list[Section]:
    row: dict[str, Any] = fit.tables["binaries"][0]
    groups = {
        "Orbit": {
            "period": (Label("Period P", "Period $P$"), DAY),
            "t0": (Label("Conjunction, star 1 behind, T₀", "Conjunction, star 1 behind, $T_0$"), DAY),
            "incl_deg": (Label("Inclination i", "Inclination $i$"), DEGREE),
            "e": (Label("Eccentricity e", "Eccentricity $e$"), NO_UNIT),
            "ecosw": (Label("e cos ω", r"$e \cos \omega$"), NO_UNIT),
            "esinw": (Label("e sin ω", r"$e \sin \omega$"), NO_UNIT),
        },
        "Stars": {
            "r_sum": (Label("Summed radii (R₁ + R₂)/a", "Summed radii $(R_1 + R_2)/a$"), NO_UNIT),
            "r_ratio": (Label("Radius ratio R₂/R₁", "Radius ratio $R_2/R_1$"), NO_UNIT),
            "t_ratio": (Label("Temperature ratio T₂/T₁", "Temperature ratio $T_2/T_1$"), NO_UNIT),
            "m1": (Label("Mass M₁", "Mass $M_1$"), SOLAR_MASS),
            "m2": (Label("Mass M₂", "Mass $M_2$"), SOLAR_MASS),
            "radius1": (Label("Radius R₁", "Radius $R_1$"), SOLAR_RADIUS),
            "radius2": (Label("Radius R₂", "Radius $R_2$"), SOLAR_RADIUS),
        },
        f"Light{in_band(row)}": {
            "light_ratio": (Label("Light ratio L₂/L₁", "Light ratio $L_2/L_1$"), NO_UNIT),
            "third_light": (Label("Third light, as a share of the flux"), NO_UNIT),
        },
        "Velocities": of_both_stars(speed),
    }
    return [Section(name, [*entries_of(row, labels).values()]) for name, labels in groups.items()]
