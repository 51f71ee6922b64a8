"""Check the fits of astrometry, in this process.

Usage: python scripts/check_astrometry.py real FOLDER [--sampler hmc]
       python scripts/check_astrometry.py CHECK [--stars 300] [--seed 0] [--out CSV]

real       FOLDER has Gaia_BH3/, HD_4747/ and tutorial.csv, which are held against their published answers.
gaia       Blind fits, with every default, of stars that all have an orbit, with outliers. Those found are ranked.
singles    The same of stars with no orbit, a fifth of which accelerate. At most 1% may get one.
ranks      Blind fits of Gaia's stars under the very priors that made them: half circular, many too weak or too long.
imaged     Imaged companions, mostly short arcs, under the priors that made them.
gaia-rv    As `gaia`, with velocities.
imaged-rv  As `imaged`, with velocities.

Ranks must be uniform (Kolmogorov–Smirnov p > 0.003), and intervals must cover within 3σ. The exit status is 1 if not.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np
import pandas as pd
from check_calibration import are_uniform

import survey
from fit import Observations, Prior, Settings, StarFacts, StarFit, fit_star
from fit.astrometry.elements import SUN
from fit.model.star_priors import KIPPING
from fit.spec.prior_groups import DefaultPriors
from survey.reading import read_star
from survey.simulation import SimulatedStar
from survey.simulation.sky_population import GaiaStars, ImagedCompanions

# Gaia Collaboration, Panuzzo et al. (2024): each value and its error.
BH3_ALONE = {"period": (4236, 109), "e": (0.7282, 0.0053), "incl_deg": (110.59, 0.10), "omega_star_deg": (77.85, 0.16)}
BH3_ALONE |= {"node_deg": (136.22, 0.14), "a0_mas": (27.30, 0.54), "parallax": (1.6808, 0.0089)}
BH3_JOINT = {"period": (4212, 86), "e": (0.7271, 0.0043), "incl_deg": (110.61, 0.09), "omega_star_deg": (77.81, 0.15)}
BH3_JOINT |= {"node_deg": (136.19, 0.12), "a_sini": (15.11, 0.24), "gamma": (-357.2, 0.4)}
TUTORIAL = DefaultPriors(
    e=Prior.of("uniform", low=0, high=0.99),
    a_au=Prior.of("uniform", low=0, high=100),
    parallax=Prior.of("normal", mean=50, sd=0.02),
    total_mass=Prior.of("normal", mean=1.2, sd=0.1),
)


def like_esa(label: str, fit: StarFit, published: dict[str, tuple[float, float]]) -> bool:
    row, cells = fit.tables["planets"][0], {}
    if "k" in fit.draws:
        period, k, e = (fit.draws[name][..., 0] for name in ("period", "k", "e"))
        derived = {"a_sini": k * period * np.sqrt(1 - e**2) * 86400 / (2 * np.pi * 1.495978707e11)}
        for name, draws in (derived | {"gamma": fit.draws["offset"] / 1e3}).items():
            cells |= dict(
                zip((name, f"{name}_lo", f"{name}_hi"), np.percentile(draws, [50, 15.87, 84.13]), strict=True)
            )
    cells |= fit.summary | row
    print(f"{label}: {fit.summary['flags']}; {row['mass_msun']:.1f} suns")
    passed = "not_converged" not in fit.summary["flags"]
    for name, (value, error) in published.items():
        shift, ratio = (cells[name] - value) / error, (cells[f"{name}_hi"] - cells[f"{name}_lo"]) / 2 / error
        print(f"  {name}: {cells[name]:.6g}, {shift:+.2f}σ from ESA's, and {ratio:.2f} times as wide")
        passed &= abs(shift) < 1 and abs(ratio - 1) < 0.3
    return passed


def real(args: argparse.Namespace) -> bool:
    def read(name: str) -> Observations:
        return read_star(args.folder / name).observations

    settings, bh3, star = Settings(sampler=args.sampler, seed=args.seed), read("Gaia_BH3"), StarFacts(0.76, 0.05)
    as_esa, passed = replace(settings, priors=DefaultPriors(astrometric_jitter=Prior.parse(0))), True
    for label, data, published in (
        ("alone", Observations.of_astrometry(bh3.astrometry), BH3_ALONE),
        ("joint", bh3, BH3_JOINT),
    ):
        passed &= like_esa(f"Gaia BH3, {label}", fit_star(data, settings, facts=star), published)
        passed &= like_esa("  and with no jitter, as ESA has it", fit_star(data, as_esa, facts=star), published)
    (row,) = fit_star(read("tutorial.csv"), replace(settings, eccentricity="either", priors=TUTORIAL)).tables["planets"]
    print(f"tutorial: P(eccentric) is {row['p_eccentric']:.3f} ± {row['p_eccentric_err']:.3f}, and should be 0.248")
    passed &= abs(row["p_eccentric"] - 0.248) < 0.02
    fit = fit_star(read("HD_4747"), settings, facts=StarFacts(0.83, 0.03, parallax=53.05))
    (row,) = fit.tables["planets"]
    masses = ", ".join(f"{row[f'mass_mjup{end}']:.1f}" for end in ("_lo", "", "_hi"))
    print(f"HD 4747 B: {fit.summary['flags']}; {masses} Jupiters at 16%, 50% and 84%")
    return passed and 60 < row["mass_mjup"] < 70 and "not_converged" not in fit.summary["flags"]


def experiment(name: str) -> tuple[survey.Population, Callable[[SimulatedStar], tuple[Settings, StarFacts | None]]]:
    """The stars, and what each is fitted with."""
    velocities = float(name.endswith("-rv"))
    if name.startswith("imaged"):
        among = ImagedCompanions(share=1, velocity_share=velocities, e=KIPPING, circular_share=0.5)
        settings = Settings(priors=DefaultPriors(a_au=among.a_au))
        return survey.Population(epochs=(8, 32), baseline=4000, imaged=among), lambda star: (settings, star.facts)
    among = GaiaStars(
        share=1, orbit_share=1, acceleration_share=0, velocity_share=velocities, e=KIPPING, circular_share=0.5
    )
    settings = Settings()
    if name == "singles":
        among = replace(among, orbit_share=0, acceleration_share=0.2)
    if name == "ranks":
        among = replace(among, period=Prior.of("loguniform", low=10, high=10_000), outlier_share=0)
        among = replace(among, a0_mas=Prior.of("loguniform", low=0.05, high=20))
        settings = Settings(priors=DefaultPriors(among.period, a0_mas=among.a0_mas, astrometric_jitter=among.jitter))
    return survey.Population(epochs=(5, 32), gaia=among), lambda star: (settings, star.facts)


def ranks_of(star: SimulatedStar, fit: StarFit, rng: np.random.Generator) -> dict[str, float]:
    """Of the true values among the draws of the orbit nearest in period."""
    draws = {name: values.reshape(fit.draws["mode"].size, -1) for name, values in fit.draws.items()}
    truth = {name: value for name, value in star.sky.values().items() if name in ("parallax", "pmra")}
    if star.orbits and fit.tables["planets"]:
        (orbit,), other = star.orbits, star.sky.companion
        n = int(np.abs(np.log(np.median(draws["period"], axis=0) / orbit.period)).argmin())
        draws = {name: values[:, n % values.shape[1]] for name, values in draws.items()}
        truth |= {"period": orbit.period, "e": orbit.e, "a0_mas": other.a0_mas, "incl_deg": np.degrees(other.incl)}
        truth["mass_mearth"] = other.mass * SUN
        # An angle is ranked from the far side of the draws, and with no velocities the nodes are one.
        turn = 360 if "k" in draws else 180
        centre = np.angle(np.exp(2j * np.pi * draws["node_deg"] / turn).sum()) * turn / (2 * np.pi)
        draws["node_deg"], truth["node_deg"] = (
            (x - centre + turn / 2) % turn for x in (draws["node_deg"], np.degrees(other.node))
        )
    elif star.orbits or fit.summary["astrometry"] != star.sky.values()["astrometry"]:
        return {}
    return {
        name: (np.sum(draws[name] < value) + rng.random() * (np.sum(draws[name] == value) + 1)) / (len(draws[name]) + 1)
        for name, value in truth.items()
        if name in draws
    }


def simulated(args: argparse.Namespace) -> bool:
    (population, asked), rng, rows = experiment(args.check), np.random.default_rng(args.seed), []
    for star in survey.simulate(args.stars, population, args.seed):
        (settings, facts), started = asked(star), time.process_time()
        fit = fit_star(star.observations, replace(settings, sampler=args.sampler), name=star.name, facts=facts)
        row = {key: fit.summary.get(key) for key in ("astrometry", "n_planets", "route", "flags", "message")}
        row |= {"star": star.name, "seconds": time.process_time() - started, "true": star.sky.values()["astrometry"]}
        if fit.tables["planets"] and star.orbits:
            row |= {"p_eccentric": np.mean(fit.draws["e"][..., -1] > 0), "eccentric": star.orbits[0].e > 0}
        rows.append(row | {f"rank {name}": rank for name, rank in ranks_of(star, fit, rng).items()})
        if args.out:
            pd.DataFrame(rows).to_csv(args.out, index=False)
    return judge(pd.DataFrame(rows))


def judge(table: pd.DataFrame) -> bool:
    print(pd.crosstab(table["true"], table["astrometry"]))
    print(
        "flags:", table["flags"].fillna("").str.split(";").explode().value_counts().drop("", errors="ignore").to_dict()
    )
    for label, own in ("all", table), *table.groupby(["astrometry", "route"]):
        median, slow = own["seconds"].quantile([0.5, 0.9])
        print(f"CPU seconds of {label} ({len(own)}): median {median:.2f}, 90% {slow:.2f}")
    false = table["n_planets"] > table["true"].str.contains("orbit|imaged")
    print(f"{false.sum()} of {len(table)} stars have an orbit too many")
    passed = false.mean() <= 0.01
    for name, ranks in table.filter(like="rank ").items():
        ranks = ranks.dropna()
        wild = (np.abs(ranks - 0.5) > 0.499).sum()
        passed &= are_uniform(f"{name} ({len(ranks)} stars, {wild} beyond 99.8%)", ranks.to_numpy())
    if "eccentric" in table:
        claimed, eccentric = table[["p_eccentric", "eccentric"]].dropna().to_numpy(float).T
        error = np.sqrt(claimed @ (1 - claimed) + 0.25)
        print(f"P(eccentric) sums to {claimed.sum():.1f} ± {error:.1f}, and {eccentric.sum():.0f} are")
        passed &= abs(claimed.sum() - eccentric.sum()) < 3 * error
    return bool(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=("real", "gaia", "singles", "ranks", "imaged", "gaia-rv", "imaged-rv"))
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--stars", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sampler", default="hmc")
    parser.add_argument("--out", type=Path, help="a table with a row for each star")
    args = parser.parse_args()
    if args.check == "real" and args.folder is None:
        parser.error("real needs FOLDER")
    passed = (real if args.check == "real" else simulated)(args)
    print("pass" if passed else "FAIL")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
