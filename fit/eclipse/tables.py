"""The catalogues' rows for an eclipsing binary, and its fitted light curve."""

from collections.abc import Iterator

import numpy as np

from fit.eclipse.quantities import Values
from fit.eclipse.solving import Solution
from fit.model.double_lined import DoubleLined
from fit.model.parameters import Parameters
from fit.stats.scatter import robust_sd
from fit.summary.binary import exchange_rows
from fit.summary.rows import BinaryRow, Estimate, InstrumentRow, NoiseRow, Row, SectorRow, SolutionRow
from fit.summary.tables import LISTED_MODE_WEIGHT, outlier_rows

_GEOMETRY = "r_sum", "r_ratio", "incl_deg", "ecosw", "esinw", "t_ratio", "third_light"
_DAYS = "drift_time", "granulation_time", "oscillation_period", "timing", "eclipse_time"


def binary_row(
    solution: Solution, values: Values, mode_weight: float, exchanged: int, conditional: str | None
) -> BinaryRow:
    """Over all solutions among the `values` of `solution`, whose period has this `mode_weight`.

    So many spectra are `exchanged`, and `conditional` says what was assumed.
    """
    data = solution.request.observations
    wanted = [
        "period",
        "e",
        "t0",
        *_GEOMETRY,
        "light_ratio",
        "k1",
        "k2",
        "secondary_offset",
        "m1",
        "m2",
        "radius1",
        "radius2",
    ]
    cells: dict = _estimates(values, [*wanted, *["q"] * data.double_lined])
    if conditional:
        del cells["ecosw"]
    if len(data):
        busiest = int(np.bincount(data.instrument_index).argmax())
        cells |= {"gamma": Estimate.of(values["offset"][:, busiest]), "instrument": data.instruments[busiest]}
        cells |= {"rv_unit": data.unit, "n_exchanged": exchanged if data.double_lined else None}
    if "m1" in values:
        sine = np.sin(np.radians(values["incl_deg"]))
        cells |= {f"{name}_sin3i": Estimate.of(values[name] * sine**3) for name in ("m1", "m2")}
        cells["a_sini_rsun"] = Estimate.of(values["radius1"] / values["r1"] * sine)
    band = solution.request.photometry.bands[0]
    return BinaryRow(**cells, mode_weight=mode_weight, conditional=conditional, passband=band)


def solution_rows(values: Values) -> Iterator[SolutionRow]:
    """For each separate solution among `values`."""
    for number, weight in enumerate((np.bincount(values["mode"]) / len(values["mode"])).tolist()):
        if weight >= LISTED_MODE_WEIGHT:
            own = {name: column[values["mode"] == number] for name, column in values.items()}
            yield SolutionRow(
                solution=number, weight=weight, period=float(np.median(own["period"])), **_estimates(own, _GEOMETRY)
            )


def fitted_light(solution: Solution) -> dict[str, np.ndarray]:
    """`StarFit.light`, for the best binary of `solution`."""
    photometry, curve = solution.request.photometry, solution.curve
    light = {
        name: np.zeros(len(photometry), bool if name == "used" else float) for name in ("model", "baseline", "used")
    }
    for band in solution.bands:
        (model, baseline), rows = band.model_and_baseline(curve), band.series.row
        sectors = range(band.series.sector[-1] + 1)
        medians = np.array([np.median(own) for own in band.series.by_sector(photometry.flux[rows], len(sectors))])
        light["model"][rows], light["used"][rows] = model, band.used
        light["baseline"][rows] = baseline * medians[band.series.sector]
    return light | {"phase": curve.phases, "curve": curve.flux}


def sector_rows(solution: Solution, light: dict[str, np.ndarray]) -> Iterator[SectorRow]:
    """For each sector of `solution`, whose fitted `light` is as `fitted_light` gives it."""
    photometry = solution.request.photometry
    residual = photometry.flux / (light["baseline"] * light["model"]) - 1
    shares = [
        1 - (1 - solution.best.third_light[n, 0]) * own.calibration().depth for n, own in enumerate(solution.bands)
    ]
    for n, (name, band) in enumerate(zip(photometry.sectors, photometry.passbands, strict=True)):
        rows = photometry.sector_index == n
        yield SectorRow(
            sector=name,
            passband=band,
            n_points=int(rows.sum()),
            n_clipped=int((rows & ~light["used"]).sum()),
            exposure_s=round(86400 * photometry.exposures[n], 3),
            scatter_ppm=1e6 * robust_sd(residual[rows]),
            third_light=float(shares[photometry.bands.index(band)][photometry.passbands[:n].count(band)]),
        )


def noise_rows(solution: Solution) -> Iterator[NoiseRow]:
    """For each band of `solution`. They are the likeliest values, and have no intervals."""
    for name, band in zip(solution.request.photometry.bands, solution.bands, strict=True):
        noise, patterns = band.comparison.noise, band.patterns
        sizes = noise._asdict() | {"white": noise.white * np.median(band.points.scatter)}
        sizes |= {"orbital_waves": patterns.waves, "eclipse_marks": np.hypot(patterns.marks, patterns.least_marks)}
        for parameter, size in sizes.items():
            unit = "d" if parameter in _DAYS else None if parameter == "oscillation_q" else "ppm"
            value = Estimate(float(size) * (1e6 if unit == "ppm" else 1), np.nan, np.nan)
            yield NoiseRow(parameter=f"light_{parameter}", value=value, unit=unit, detail=name)


def velocity_rows(solution: Solution, x: np.ndarray, values: Values) -> Iterator[Row]:
    """Of instruments, outliers and exchanges, from the draws `x` (row, draw) of `solution` and their `values`."""
    posterior, data = solution.posterior, solution.request.observations
    if (motion := posterior.motion) is None:
        return
    by_epoch = data.instrument_index[data.pairs.max(axis=0) if data.double_lined else slice(None)]
    for j, name in enumerate(data.instruments):
        second = values["secondary_jitter"][:, j] if data.double_lined else np.zeros(1)
        yield InstrumentRow(
            instrument=name,
            n_obs=int(np.sum(by_epoch == j)),
            offset=Estimate.of(values["offset"][:, j]),
            jitter=Estimate.of(values["jitter"][:, j]),
            jitter_limit=float(np.quantile(values["jitter"][:, j], 0.95)),
            conditional=None,
            secondary_jitter=Estimate.of(second) if second.any() else None,
        )

    def parameters(rows: np.ndarray) -> Parameters:
        return motion.parameters(posterior.optics.stars(rows)[1], posterior.own_rows(rows))

    best = parameters(solution.modes[:, :1])
    yield from outlier_rows(data, motion.term.fit_of(best, *motion.term.residuals(best)))
    if isinstance(motion.term, DoubleLined):
        exchanged = motion.term.exchange_probability(parameters(x[:, :: max(x.shape[1] // 256, 1)]))
        yield from exchange_rows(data, np.asarray(exchanged).mean(axis=1)[: data.epochs])


def _estimates(values: Values, names: list[str] | tuple[str, ...]) -> dict[str, Estimate]:
    """Of the first band, where there is a value for each."""
    return {name: Estimate.of(values[name].reshape(len(values[name]), -1)[:, 0]) for name in names if name in values}
