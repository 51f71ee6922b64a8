"""From an eclipsing binary's coordinates to the quantities that astronomers quote."""

import numpy as np

from emulate.eclipse.passbands import NODES, SECOND_RADIATION_CONSTANT
from fit.eclipse.solving import Solution
from fit.summary import masses

Values = dict[str, np.ndarray]  # each (draw, ...)

_MONITORED = (
    *("period", "t0", "ecosw", "esinw", "incl_deg", "r_sum", "r_ratio", "q", "t_ratio", "third_light"),
    *("k1", "offset", "jitter"),
)


def quantities(solution: Solution, x: np.ndarray) -> Values:
    """Those that `StarFit` lists, for the rows `x` (row, draw) of `solution`."""
    request, posterior = solution.request, solution.posterior
    stars = posterior.optics.stars(x)[1]
    circular = np.asarray(stars.e) < 1e-9
    e, omega, t0 = (
        np.where(circular, 0, stars.e),
        np.where(circular, np.pi / 2, stars.omega),
        stars.t0 + request.reference_time,
    )
    wavelength, weight = np.hsplit(np.asarray(posterior.optics.bands)[:, :, None], [NODES])
    first, second = (
        r**2 * (weight / wavelength**4 / np.expm1(SECOND_RADIATION_CONSTANT / wavelength / t)).sum(axis=1)
        for r, t in ((stars.r1, stars.t1), (stars.r2, stars.t2))
    )
    values = {
        "period": stars.period,
        "t0": t0,
        "tp": t0 - np.where(circular, 0, stars.conjunction) * stars.period,
        "e": e,
        "omega": omega % (2 * np.pi),
        "ecosw": e * np.cos(omega),
        "esinw": e * np.sin(omega),
        "incl_deg": np.degrees(stars.incl),
        "r_sum": stars.r1 + stars.r2,
        "r_ratio": stars.r2 / stars.r1,
        **{name: getattr(stars, name) for name in ("r1", "r2", "q")},
        "t_ratio": stars.t2 / stars.t1,
        "teff1": stars.t1,
        "teff2": stars.t2,
        "third_light": stars.third_light.T,
        "light_ratio": (second / first).T,
        **{
            f"{star}_{term}": law.T
            for star in ("limb1", "limb2")
            for term, law in zip("ab", getattr(stars, star), strict=True)
        },
    }
    if (motion := posterior.motion) is None:
        return values
    own, data = motion.parameters(stars, posterior.own_rows(x)), request.observations
    single, each = ["k1", "trend"], ["offset", "jitter"]
    if data.double_lined:
        single, each = [*single, "secondary_offset", "exchange_share"], [*each, "secondary_jitter"]
    values |= {name: own[name][0] for name in single} | {name: own[name][: len(data.instruments)].T for name in each}
    if data.double_lined:
        values["k2"] = values["k1"] / values["q"]
    return values | _dimensions(values) if data.double_lined and data.unit == "m/s" else values


def monitored(values: Values) -> np.ndarray:
    """(draw, quantity): what must converge among `values`."""
    columns = np.column_stack([values[name] for name in _MONITORED if name in values])
    return columns[:, np.ptp(columns, axis=0) > 1e-13 * np.abs(columns).max(axis=0) + 1e-15]


def _dimensions(values: Values) -> Values:
    speed = (values["k1"] + values["k2"]) / np.sin(np.radians(values["incl_deg"]))
    total = masses.mass_function(values["period"], speed, values["e"])
    axis = masses.semi_major_axis(values["period"], total) * masses.AU / masses.R_SUN
    first = total / (1 + values["q"])
    return {"m1": first, "m2": total - first, "radius1": axis * values["r1"], "radius2": axis * values["r2"]}
