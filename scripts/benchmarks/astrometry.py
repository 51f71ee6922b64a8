"""A blind fit of one of Gaia's stars, simulated, in CPU seconds without compilation.

Both codes get the means of its transits, and weigh no orbit against one. kima and our first row have a Gaussian
likelihood and the same priors on the orbit. kima's priors on position, proper motion and parallax are a few mas wide
about a single star's, and ours are level. Our defaults start from the CCDs, and also weigh outliers, an acceleration, a
circular orbit and periods from one day. kima's draws are too correlated for a test of the distributions, so each of our
medians need only lie within one of its standard deviations of its own.
"""

from typing import Any

import numpy as np
from benchmarks.draws import effective_size
from benchmarks.harness import Bench
from benchmarks.report import DOUBLE, Row
from benchmarks.worker import first_and_warm, serve

import fit
from fit.astrometry.projections import Projections
from survey import Population, simulate
from survey.simulation.sky_population import GaiaStars

ORBIT = "period", "a0_mas", "e"
STAR = GaiaStars(
    1, 1, 0, period=fit.Prior.parse(600), e=fit.Prior.parse(0.3), a0_mas=fit.Prior.parse(1), outlier_share=0
)
PRIORS = {
    "period": {"dist": "loguniform", "low": 10.0, "high": 10_000.0},
    "a0_mas": {"dist": "modjeffreys", "knee": 0.1, "high": 100.0},
    "e": {"dist": "uniform", "low": 0.0, "high": 0.99},
    "astrometric_jitter": {"dist": "modjeffreys", "knee": 0.05, "high": 5.0},
}


def run(bench: Bench) -> list[Row]:
    (star,) = simulate(1, Population(gaia=STAR), seed=1)
    ccds = star.observations.astrometry
    rows = Projections.of(ccds)
    angle = np.degrees(np.arctan2(rows.east, rows.north))
    means = fit.GaiaAstrometry(rows.time, rows.position, rows.variance**0.5, angle, rows.parallax_factor).columns()
    single = np.linalg.lstsq(rows.star_basis()[:, :5], rows.position)[0]
    kima = bench.peer("kima_gaia", **means, epoch=rows.epoch, single=single, priors=PRIORS)

    def row(name: str, answer: dict, own_ess: float) -> Row:
        sizes = {"ESS by ArviZ": effective_size(answer["draws"]), "ESS by its own count": own_ess}
        values = {key: f"{np.median(draws):.4g} ± {np.std(draws):.2g}" for key, draws in answer["draws"].items()}
        return {"Code": name, "Transits": len(rows.time), "Seconds": answer["seconds"]} | sizes | values

    table, like = [row("kima", kima, kima["own_ess"])], {"trend": "no", "likelihood": "gaussian", "priors": PRIORS}
    for name, data, settings in ("like kima", means, like), ("all defaults", ccds.columns(), {}):
        ours, theirs = bench.work("astrometry", data | {"settings": settings}), kima["draws"]
        near = (abs(np.median(ours["draws"][key]) - np.median(theirs[key])) < np.std(theirs[key]) for key in ORBIT)
        agrees = bench.report.check(all(near), f"our Gaia fit, {name}, and kima's")
        table.append(row(f"rvemu, {name}", ours, ours["ess"]) | {"Agrees with kima": agrees})
        bench.report.target(f"Gaia fit, {name}, s", "kima", ours["seconds"], kima["seconds"], 1, (DOUBLE, DOUBLE))
    return table


def measure(settings: dict[str, Any], **columns: np.ndarray) -> dict[str, Any]:
    observations, parsed = (
        fit.Observations.of_astrometry(fit.GaiaAstrometry(**columns)),
        fit.Settings.from_dict(settings),
    )
    result, times = first_and_warm(lambda: fit.fit_star(observations, parsed))
    return times | {"draws": {name: result.draws[name][..., 0] for name in ORBIT}, "ess": result.summary["ess"]}


if __name__ == "__main__":
    serve(measure)
