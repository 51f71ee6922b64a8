"""Check the four samplers against the K2-24 reference posterior, and against each other on HD 106252.

Usage: python scripts/check_samplers.py FOLDER

FOLDER holds references/k2-24.md and formats/HD106252_joined.txt. The exit status is 1 if a check fails.
"""

import argparse
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np

from fit import Observations, Prior, Settings, StarFit, fit_star

DATA = Path(__file__).resolve().parents[1] / "data"
SEEDS = (0, 1, 2)
MODELS = ("emulator", "exact")
VARIATIONAL = ("vi", "flow-vi")

Checks = Iterator[tuple[bool, str]]


def read_reference(path: Path) -> tuple[np.ndarray, float]:
    """Rows of percentiles in the order of `percentiles`, and ln Z with both orbits eccentric."""
    text = path.read_text(encoding="utf-8").replace("−", "-")
    rows = re.findall(r"^\|[^|]+\| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|$", text, flags=re.MULTILINE)
    (ln_z,) = re.findall(r"\| eccentric \| eccentric \| (\S+) \|", text)
    return np.array(rows, dtype=float), float(ln_z)


def percentiles(star: StarFit) -> np.ndarray:
    """The 16th, 50th and 84th, of each planet's period, K and e and then of each jitter."""
    orbits = np.stack([star.draws[name] for name in ("period", "k", "e")], axis=-1)
    columns = np.concatenate([orbits.reshape(*orbits.shape[:2], -1), star.draws["jitter"]], axis=-1)
    return np.percentile(columns, [16, 50, 84], axis=(0, 1)).T


def shifts(star: StarFit, reference: np.ndarray) -> np.ndarray:
    """In posterior widths: half of the reference's 16–84 interval."""
    return np.abs(percentiles(star) - reference) / ((reference[:, 2:] - reference[:, :1]) / 2)


def doubted(star: StarFit) -> bool:
    return "not_converged" in str(star.summary.get("flags"))


def describe(star: StarFit, *names: str) -> str:
    figures = [f"{name} {star.diagnostics[name]:.3f}" for name in names]
    return ", ".join([*figures, f"ESS {star.summary['ess']:.0f}", "flagged" if doubted(star) else "not flagged"])


def check_chains(observations: Observations, settings: Settings, reference: np.ndarray) -> Checks:
    for sampler, model, seed in product(("hmc", "flowmc"), MODELS, SEEDS):
        star = fit_star(observations, replace(settings, sampler=sampler, model=model, seed=seed))
        name, shift = f"K2-24 {sampler} {model} seed {seed}", shifts(star, reference).max()
        yield shift <= 0.25, f"{name}: {shift:.2f} widths, {describe(star)}"
        if sampler == "flowmc":
            accepted = star.diagnostics["flow_acceptance"]
            yield accepted >= 0.2, f"{name}: accepts {accepted:.0%} of flow proposals"


def check_variational(observations: Observations, settings: Settings, reference: np.ndarray, ln_z: float) -> Checks:
    for seed in SEEDS:
        stars = [fit_star(observations, replace(settings, sampler=sampler, seed=seed)) for sampler in VARIATIONAL]
        for sampler, star in zip(VARIATIONAL, stars, strict=True):
            shift = shifts(star, reference)
            same_mode = shift[[0, 3], 1].max() < 1
            line = f"K2-24 {sampler} seed {seed}: {shift.max():.2f} widths, {describe(star, 'khat', 'ln_z')}"
            yield same_mode and (shift.max() <= 0.35 or doubted(star)), line
        (plain, plain_err), (flow, flow_err) = ((s.diagnostics["elbo"], s.diagnostics["elbo_err"]) for s in stars)
        line = f"K2-24 ELBO seed {seed}: {plain:.2f} ± {plain_err:.2f} < {flow:.2f} ± {flow_err:.2f} ≤ {ln_z}"
        yield plain + 2 * np.hypot(plain_err, flow_err) < flow <= ln_z, line


def stray_chains(periods: np.ndarray) -> int:
    """How many chains of (chain, draw, planet) are stuck where the typical one is not, whatever the sampler says."""
    # Percentiles of all the draws together would take in any two stray chains of sixteen.
    low, high = np.median(np.percentile(periods, [5, 95], axis=1), axis=1)
    at_home = ((periods > low) & (periods < high)).mean(axis=1)
    return int((at_home < 0.2).any(axis=1).sum())


def check_wide_priors(observations: Observations, settings: Settings) -> Checks:
    period = Prior.of("loguniform", low=2, high=400)
    wide = replace(settings, planet=tuple(replace(planet, period=period) for planet in settings.planet))
    for sampler, seed in product(("hmc", "flowmc"), SEEDS):
        star = fit_star(observations, replace(wide, sampler=sampler, seed=seed))
        strays = stray_chains(star.draws["period"])
        line = f"K2-24 wide priors {sampler} seed {seed}: {strays} stray chains, {describe(star)}"
        yield strays == 0, line


def check_well_measured(path: Path) -> Checks:
    time, rv, error, instrument = np.loadtxt(path, unpack=True)
    observations = Observations(time, rv, error, instrument.astype(int), unit="m/s")
    settings = Settings(planets=1, trend="no", noise="white")
    reference = percentiles(fit_star(observations, replace(settings, model="exact", draws=4096)))
    for sampler, seed in product((*VARIATIONAL, "flowmc"), SEEDS):
        star = fit_star(observations, replace(settings, sampler=sampler, seed=seed))
        shift = shifts(star, reference).max()
        figures = describe(star, "khat" if sampler in VARIATIONAL else "flow_acceptance")
        yield shift <= 0.35 and not doubted(star), f"HD 106252 {sampler} seed {seed}: {shift:.2f} widths, {figures}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    reference, ln_z = read_reference(folder / "references" / "k2-24.md")
    observations = Observations(*np.loadtxt(DATA / "k2-24.csv", delimiter=",", skiprows=1, unpack=True), unit="m/s")
    settings = Settings.from_dict(tomllib.loads((DATA / "k2-24.toml").read_text(encoding="utf-8")))
    failures = 0
    for checks in (
        check_chains(observations, settings, reference),
        check_variational(observations, settings, reference, ln_z),
        check_wide_priors(observations, settings),
        check_well_measured(folder / "formats" / "HD106252_joined.txt"),
    ):
        for passed, line in checks:
            print("pass" if passed else "FAIL", line, flush=True)
            failures += not passed
    print(f"{failures} checks failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
