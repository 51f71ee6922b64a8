"""rvemu survey"""

import argparse
import shlex
import sys
from pathlib import Path

from survey.api import fit_survey
from survey.commands.options import (
    add_fit_arguments,
    emulator_from,
    light_emulator_from,
    run_options_from,
    settings_from,
)
from survey.commands.progress import showing_progress
from survey.reading import read_facts
from survey.reading.arguments import read_options
from survey.running.runner import SPOT_CHECK
from survey.summaries import RunSummary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder of stars, or a table with a star column")
    add_fit_arguments(parser, SPOT_CHECK)


def run(args: argparse.Namespace) -> int:
    settings, options = settings_from(args), run_options_from(args)
    facts = read_facts(args.stars) if args.stars else {}
    reading, emulator = read_options(args), emulator_from(args, settings)
    try:
        with showing_progress() as progress:
            results = fit_survey(
                args.path,
                args.out,
                settings,
                options,
                facts=facts,
                emulator=emulator,
                light_emulator=light_emulator_from(args),
                reading=reading,
                progress=progress,
            )
    except KeyboardInterrupt:
        print("Finished stars are saved. To resume, run the command again without --overwrite.", file=sys.stderr)
        raise
    summary = RunSummary(results)
    print(summary)
    print(f"To draw them: rvemu report {shlex.quote(str(args.out))}")
    return 1 if summary.statuses["failed"] else 0
