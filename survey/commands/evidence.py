"""rvemu evidence"""

import argparse
import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

import fit
from fit import InputError
from fit.result import Cells
from fit.settings import PLANET_LIMIT
from fit.summary.evidence import StarEvidence
from survey.api import velocities_alone
from survey.commands.options import add_settings_arguments, emulator_from, settings_from
from survey.commands.progress import showing_stages
from survey.commands.star import add_star_arguments, star_from
from survey.reading.arguments import add_read_arguments
from survey.running.inputs import fit_job
from survey.store.evidence import claiming, write_evidence
from survey.store.manifest import Manifest

DEFAULT_COUNTS = [0, 1, 2, 3]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_star_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="discard the evidences in DIR")
    add_read_arguments(parser)
    add_settings_arguments(parser)
    # A fit's two options for the number of planets give way to a list.
    group = parser.add_argument_group("the comparison", conflict_handler="resolve")
    group.add_argument("--max-planets", dest="misplaced", help=argparse.SUPPRESS)
    group.add_argument(
        "--planets",
        dest="counts",
        metavar="COUNTS",
        help="numbers of planets to compare, as 0-3 or 1,2 (default: `planets` in --config, or else 0-3)",
    )


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    if args.misplaced:
        raise InputError("give the numbers of planets to compare with --planets, as in --planets 0-3")
    asked = None if args.counts is None else parse_counts(args.counts)
    star, settings, facts = star_from(args, settings)
    settings = settings.for_star(star.name)
    counts = asked or (DEFAULT_COUNTS if settings.planets is None else [settings.planets])
    if star.observations and star.observations.astrometry:
        raise InputError(
            f"{star.name} has astrometry, and nested sampling takes files of velocities alone. "
            "Use `rvemu fit`, whose counts.csv has the evidences of a single star, an acceleration and an orbit"
        )
    job = velocities_alone(fit_job(star, facts), "the evidence for planets")
    assert job.observations is not None

    emulator = emulator_from(args, settings)
    manifest = Manifest.of(settings, emulator.fingerprint)
    question = json.dumps([star.name, job.digest, counts, manifest.settings, manifest.emulator])
    question = hashlib.sha256(question.encode()).hexdigest()
    with claiming(args.out, question, args.overwrite), showing_stages():
        result = fit.star_evidence(job.observations, counts, settings, name=star.name, facts=facts, emulator=emulator)
        result = replace(result, input_doubts=job.doubts)
        write_evidence(args.out, result, job.observations, manifest, question)
    print(in_words(result))
    if job.cells["dropped"]:
        print(f"Rows left out: {job.cells['dropped']}")
    print(f"\nResults are in {args.out}")
    return 0


def parse_counts(text: str) -> list[int]:
    counts: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]+)\s*(?:[-–]\s*([0-9]+)\s*)?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= PLANET_LIMIT:
            raise InputError(f"--planets takes numbers from 0 to {PLANET_LIMIT}, as in 0-3 or 1,2, not {text!r}")
        counts.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(counts)


def in_words(result: StarEvidence) -> str:
    lines = [result.name, f"{'planets':>7}{'ln Z':>20}{'second estimate':>20}{'ln B':>18}{'probability':>13}"]
    rows, factors = result.evidence_rows(), {row["planets"]: row for row in result.bayes_factor_rows()}
    for row in rows:
        factor = factors.get(row["planets"], {})
        cells = _measure(row, "ln_z", 20) + _measure(row, "ln_z_check", 20) + _measure(factor, "ln_bayes_factor", 18)
        lines.append(f"{row['planets']:>7}{cells}{row['probability']:>13.3g}")
    if factors:
        lines.append("ln B is against the row above. The probabilities give these counts equal prior odds.")
    if any(row["p_trend"] is not None for row in rows):
        lines.append("Each ln Z averages over a trend and none, at even odds.")
    if any(row["p_noise"] != 1 for row in rows):
        lines.append("It also averages over the kinds of noise; evidence.csv names the likeliest for each count.")
    lines += [f"Warning, planets = {row['planets']}: {row['message']}" for row in rows if row["flags"]]
    return "\n".join(lines)


def _measure(row: Cells, column: str, width: int) -> str:
    return ("" if row.get(column) is None else f"{row[column]:.2f} ± {row[column + '_err']:.2f}").rjust(width)
