"""Made-up results that are hard to set in a table: awkward names, extreme numbers, and more rows than a page holds."""

from typing import Any

import numpy as np

from fit import StarFit
from fit.summary.flags import Flag, add_flag
from fit.summary.rows import LIMITS, BinaryRow, Estimate, InstrumentRow, PlanetRow, StarRow

NAMES = (
    "HD 164922",
    "α¹ Cen B",
    "Gaia DR3 4318465066420528000",
    "2MASS J12345678+1234567",
    r"a_1 & 50% #$^~ \input{x} |<`--\">",
    "[KM2002] *x",
    "------------",
    "}\n\n\\end{table}\x00",
    "Тау Кита",
    "天狼星 ★ 🌞",
    "الدبران",
    "Čerňa Łódź Þór ę",
    "W" * 300,
    "鬱" * 300,
    "word " * 100,
)
_TRANSITS = ("radius_rearth", "density_gcm3")
_SKY = ("node_deg", "a0_mas", "mass_msun", "total_mass_msun", "astrometric_mass_function_msun", "photocentre_share")
_MASSES = ("incl_deg", "mass_mjup", "mass_mearth")
_VELOCITIES = ("k", "mass_function_msun", "msini_mjup", "msini_mearth")
_NODE = "node_deg, omega_star_deg, tc: if this is the ascending node; else the angles are 180° more"
_ASSUMED = ("masses: if the companion is dark", "all: if the companion adds little to the star's mass")
KINDS = ("planets", "transits", "undetected", "double-lined", "eclipsing", "astrometry", "imaged", "joint")


def odd_star(
    name: str, kind: str = "planets", planets: int = 1, instruments: int = 1, spread: float = 2, seed: int = 0
) -> StarFit:
    """A star of one of the `KINDS`. Its numbers lie within `spread` powers of ten of 1."""
    rng = np.random.default_rng(seed)

    def estimate(value: float | None = None) -> Estimate:
        value = value or 10 ** rng.uniform(-spread, spread)
        error = value * 10 ** -rng.uniform(0.5, min(2 * spread, 13))
        return Estimate(value, value - error, value + error * rng.choice([1, 1.5]))

    def cells(row: type, without: tuple[str, ...] = ()) -> dict[str, Any]:
        names = (column.removesuffix("_lo") for column in row.columns() if column.endswith("_lo"))
        found = {name: estimate(2458200.5 if name in ("tp", "tc", "t0") else None) for name in names}
        return {key: cell for name in found if name not in without for key, cell in found[name].cells(name).items()}

    on_sky = kind in ("astrometry", "imaged", "joint")
    without = {
        "transits": _SKY,
        "joint": _TRANSITS,
        "astrometry": (*_TRANSITS, *_VELOCITIES, "total_mass_msun"),
        "imaged": _TRANSITS + _VELOCITIES,
    }.get(kind, _TRANSITS + _SKY + _MASSES)
    unit = None if kind in ("astrometry", "imaged") else "m/s"
    summary = {"status": "ok", "n_obs": 30 * bool(unit), "n_planets": planets, "rv_unit": unit, "time_system": "JD"}
    summary |= cells(StarRow, ("trend",)) | {"n_positions": 70, "p_acceleration": 0.8} if on_sky else {}
    tables: dict[str, list[Any]] = {"planets": [], "instruments": []}
    for number in range(1, planets + 1 if kind != "eclipsing" else 0):
        row = cells(PlanetRow, without) | {"planet": number, "rv_unit": unit, "mode_weight": 0.7, "p_eccentric": 0.6}
        row |= {"eccentricity_verdict": "ambiguous", "conditional": "omega_star_deg, tp: if eccentric"}
        row["kind"] = "binary" if kind == "double-lined" and number == 1 else "planet"
        if kind == "undetected":
            row |= {limit: 3 * row[column] for column, limit in LIMITS.items() if column in row}
        if on_sky:
            row |= {"p_node": 0.5, "conditional": f"{row['conditional']}; {_NODE}; {_ASSUMED[kind == 'imaged']}"}
            row |= Estimate(*(row[f"mass_mjup{end}"] / 1047.6 for end in ("", "_lo", "_hi"))).cells("mass_msun")
        tables["planets"].append(row)
    if kind in ("double-lined", "eclipsing"):
        row = cells(BinaryRow, ("r_sum",) * (kind == "double-lined"))
        tables["binaries"] = [row | {"mode_weight": 0.9, "conditional": "if the stars are named this way round"}]
    for number in range(instruments * bool(unit)):
        row = cells(InstrumentRow, ("secondary_jitter",) * (kind != "double-lined"))
        tables["instruments"].append(row | {"instrument": f"{NAMES[number % len(NAMES)]} {number}", "n_obs": 30})
    draws = {"mode": np.zeros((1, 2), int), **({"r_sum": np.ones((1, 2))} if kind == "eclipsing" else {})}
    return StarFit(name, summary, tables, draws, {"astrometry": {"epoch": 2457936.875}} if on_sky else {})


def odd_stars() -> list[StarFit]:
    """Every kind with every name. Every fifth star has many flags, and one has all of them."""
    rng, stars = np.random.default_rng(0), []
    for seed, (kind, name) in enumerate((kind, name) for kind in KINDS for name in NAMES):
        planets = max(int(rng.choice([0, 1, 1, 2, 10])), kind == "double-lined")
        instruments, spread = int(rng.choice([1, 1, 3, 40])), float(rng.choice([2, 3, 6, 30, 120]))
        star = odd_star(f"{name} {kind}", kind, planets, instruments, spread, seed)
        for flag in list(Flag)[:: 1 if seed == 0 else 3] * (seed % 5 == 0):
            add_flag(star, flag, f"{flag.meaning} ({name})", 0 if star.tables["planets"] and flag.weight < 5 else None)
        stars.append(star)
    return stars
