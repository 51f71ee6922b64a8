"""rvemu completeness"""

import argparse
import shlex
import sys
from pathlib import Path

from survey.commands.options import add_cluster_arguments, run_options_from
from survey.commands.progress import showing_progress
from survey.store.injections import INJECTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of `rvemu survey` or `rvemu fit`")
    parser.add_argument(
        "--injections", type=int, default=INJECTIONS, metavar="N", help="planets for each star (default: %(default)s)"
    )
    parser.add_argument(
        "--check",
        type=number_or_all,
        metavar="N",
        help="how many of the survey's injections get the full search, or all (default: 1%%, from 20 to 200)",
    )
    add_cluster_arguments(parser)


def number_or_all(text: str) -> int | str:
    return text if text == "all" else int(text)


def run(args: argparse.Namespace) -> int:
    # These load pandas and Matplotlib, which --help need not wait for.
    from survey.occurrence.api import measure_completeness
    from survey.occurrence.writing import COMPLETENESS_TABLE

    options = run_options_from(args)
    try:
        with showing_progress() as progress:
            completeness = measure_completeness(args.folder, args.injections, args.check, options, progress=progress)
    except KeyboardInterrupt:
        print("Finished injections are saved. To resume, run the command again.", file=sys.stderr)
        raise
    print(completeness)
    print(f"The table is {args.folder / COMPLETENESS_TABLE}")
    if completeness.agreement.passed and completeness.stars:
        print(f"For occurrence rates: rvemu population {shlex.quote(str(args.folder))}")
    return int(bool(completeness.failures) or not completeness.agreement.passed or not completeness.stars)
