"""A blind fit of one of Gaia's stars, simulated, in CPU seconds without compilation.

Both codes get the means of its transits, and weigh no orbit against one. kima and our first row have a Gaussian
likelihood and the same priors on the orbit. kima's priors on position, proper motion and parallax are a few mas wide
about a single star's, and ours are level. Our defaults start from the CCDs, and also weigh outliers, an acceleration, a
circular orbit and periods from one day. kima's draws are too correlated for a test of the distributions, so each of our
medians need only lie within one of its standard deviations of its own.
"""

import numpy as np
from benchmarks.draws import costs_and_sizes
from benchmarks.harness import Bench, Entry, median
from benchmarks.ours import with_first_orbit
from benchmarks.report import Row
from benchmarks.worker import DOUBLE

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
    like = {"trend": "no", "likelihood": "gaussian", "priors": PRIORS}
    ours = {
        "rvemu, like kima": Entry("ours", {"gaia": means, "settings": like}, 8),
        "rvemu, all defaults": Entry("ours", {"gaia": ccds.columns(), "settings": {}}, 8),
    }
    request = means | {"epoch": rows.epoch, "single": single, "priors": PRIORS}
    runs = bench.in_turn({"kima": Entry("peers.kima_gaia", request)} | ours)
    runs |= {name: with_first_orbit(runs[name], ORBIT) for name in ours}

    table, theirs = [], runs["kima"][0]["draws"]
    for name, answers in runs.items():
        draws = answers[0]["draws"]
        values = {key: f"{np.median(draws[key]):.4g} ± {np.std(draws[key]):.2g}" for key in ORBIT}
        table.append({"Code": name, "Transits": len(rows.time)} | costs_and_sizes(answers) | values)
        if name in ours:
            near = (abs(np.median(draws[key]) - np.median(theirs[key])) < np.std(theirs[key]) for key in ORBIT)
            table[-1]["Agrees with kima"] = bench.report.check(all(near), f"the Gaia fits of {name} and of kima")
            seconds = median(answers), median(runs["kima"])
            bench.report.target(f"Gaia fit, {name}, s", "kima", *seconds, 1, (DOUBLE, DOUBLE))
    return table
