"""Summarise a run on the Exoplanet Archive survey, and list every miss and every unmatched signal.

Usage: python scripts/check_archive.py PUBLISHED_CSV RUN [--against EXACT_HMC_RUN]

The exit status is 1 if the figures would mislead: a star failed, is unfinished or is missing, or none was compared.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

from fit import compare_fits
from survey import Run, open_run


def cross_match(published: pd.DataFrame, planets: pd.DataFrame) -> pd.DataFrame:
    """Pairs whose periods agree to 0.3%, or to 10% and half a cycle over the baseline."""
    pairs = published.reset_index(names="known").merge(planets.reset_index(names="found"), on="star")
    error = (pairs.period_y / pairs.period_x - 1).abs()
    drift = (1 / pairs.period_y - 1 / pairs.period_x).abs() * pairs.baseline.fillna(0)
    return pairs[(error < 0.003) | ((error < 0.1) & (drift <= 0.5))]


def is_complete(published: pd.DataFrame, run: Run) -> bool:
    """Whether every star of the run, and every star with a published orbit, has a posterior."""
    stars = run.stars
    lacking = sorted({*published.star, *run, *run.pending} - set(stars.star[stars.status != "failed"]))
    if lacking:
        print(f"FAIL: {len(lacking)} stars have no posterior in {run.folder}: {lacking}")
    return not lacking


def report_recovery(published: pd.DataFrame, run: Run) -> None:
    stars, planets = run.stars.set_index("star"), run.planets
    pairs = cross_match(published, planets)
    clear = published[published.clear == 1]
    missed = clear[~clear.index.isin(pairs.known)]
    unmatched = planets[planets.star.isin(clear.star) & ~planets.index.isin(pairs.found)]
    bare = unmatched["flags"].fillna("") == ""
    strongest = clear.loc[clear.groupby("star").k.idxmax()]
    ok = stars.status[strongest.star].to_numpy() == "ok"
    print(f"clear orbits recovered: {len(clear) - len(missed)} of {len(clear)}")
    candidates = cross_match(published, run.table("candidates"))
    print(f"  and with candidates: {clear.index.isin([*pairs.known, *candidates.known]).sum()}")
    print(f"published orbits recovered: {pairs.known.nunique()} of {len(published)}")
    print(f"unmatched signals on clear stars: {len(unmatched)}, of which {bare.sum()} carry no flag of their own")
    print(f"  and {(stars.status[unmatched.star] == 'ok').sum()} are on stars with no flag at all")
    print(f"clear stars that are ok: {ok.mean():.1%}")
    print(
        f"clear stars that are ok with their strongest orbit missed: {(ok & strongest.index.isin(missed.index)).sum()}"
    )
    print("\nMissed:", missed[["planet", "period", "k"]].to_string(index=False), sep="\n")
    print("\nUnmatched:", unmatched[["star", "period", "k", "e", "flags"]].to_string(index=False), sep="\n")


def report_run(run: Run) -> None:
    stars = run.stars
    fitted = stars[stars.status != "failed"]
    flags = fitted["flags"].fillna("").str.split(";").explode()
    print(f"stars: {stars.status.value_counts().to_dict()}; routes: {fitted.route.value_counts().to_dict()}")
    print(f"flags: {flags[flags != ''].value_counts().to_dict()}")
    print(f"noise: {fitted.noise.value_counts().to_dict()}; with further terms: {fitted.noise_terms.notna().sum()}")
    print(f"on the emulator: {(fitted.model == 'emulator').mean():.1%}")
    print(f"converged: {1 - (flags == 'not_converged').sum() / len(fitted):.1%}")
    print(f"seconds a star: median {fitted.seconds.median():.2f}, mean {fitted.seconds.mean():.2f}")


def report_agreement(run: Run, exact: Run) -> bool:
    """Whether any star could be compared."""

    def converged(some: Run) -> set[str]:
        stars = some.stars
        return set(stars.star[(stars.route == "search") & ~stars["flags"].fillna("").str.contains("not_converged")])

    names = sorted(converged(run) & converged(exact))
    verdicts = {name: compare_fits(run[name], exact[name]).verdict for name in names}
    differing, unsure = ([name for name in names if verdicts[name] == kind] for kind in ("disagree", "inconclusive"))
    print(f"of {len(names)} stars converged in both runs, {len(differing)} differ: {differing}")
    print(f"  and {len(unsure)} have too few effective draws to compare: {unsure}")
    return len(unsure) < len(names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path)
    parser.add_argument("run", type=open_run)
    parser.add_argument("--against", type=open_run)
    args = parser.parse_args()
    published = pd.read_csv(args.published)
    if not all(is_complete(published, run) for run in (args.run, args.against) if run is not None):
        return 1
    report_run(args.run)
    compared = args.against is None or report_agreement(args.run, args.against)
    report_recovery(published, args.run)
    return int(not compared)


if __name__ == "__main__":
    sys.exit(main())
