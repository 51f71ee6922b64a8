"""rvemu fit"""

import argparse

from fit import InputError
from survey.commands.options import (
    add_fit_arguments,
    emulator_from,
    light_emulator_from,
    run_options_from,
    settings_from,
)
from survey.commands.progress import showing_stages
from survey.commands.star import add_star_arguments, star_from
from survey.running.inputs import StarsInMemory
from survey.running.jobs import Recipe
from survey.running.runner import in_this_process, on_dask, run_survey
from survey.store.recovery import listed_stars
from survey.summaries import star_in_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_star_arguments(parser)
    parser.add_argument("--no-report", action="store_true", help="do not write the star's page")
    parser.add_argument("--figures", action="store_true", help="draw its Matplotlib figures too, as PNG files")
    add_fit_arguments(parser, spot_check=0.0)


def run(args: argparse.Namespace) -> int:
    settings, options = settings_from(args), run_options_from(args)
    star, settings, facts = star_from(args, settings)
    if not args.overwrite and (other := next((name for name in listed_stars(args.out) if name != star.name), None)):
        raise InputError(f"{args.out} holds results for {other}. Choose another folder, or pass --overwrite")

    recipe = Recipe(settings, emulator_from(args, settings), light_emulator=light_emulator_from(args))
    where = on_dask if args.workers or args.scheduler or args.time_limit else in_this_process
    with showing_stages():
        result = run_survey(StarsInMemory([star]), args.out, recipe, options, {star.name: facts}, where=where)[
            star.name
        ]
    print(star_in_words(result))
    print(f"\nResults are in {args.out}", flush=True)
    if not args.no_report:
        from survey.report.run_report import write_report

        print(f"The report is {write_report(args.out, figures=args.figures).absolute()}")
    return 1 if result.summary["status"] == "failed" else 0
