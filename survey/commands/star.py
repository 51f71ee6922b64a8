"""What the commands for one star share: `fit`, `compare` and `evidence`."""

import argparse
from pathlib import Path

from fit import Settings, StarFacts
from survey.api import require_own_folder
from survey.reading import Star, read_facts, read_star
from survey.reading.arguments import read_options
from survey.reading.spelling import require_matches
from survey.running.inputs import StarsInMemory, check_names


def add_star_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="the star's files, or their folder")
    parser.add_argument("--name", help="the star's name (default: from the files)")


def star_from(args: argparse.Namespace, settings: Settings) -> tuple[Star, StarFacts]:
    for path in args.files:
        require_own_folder(args.out, path)
    star = read_star(args.files, read_options(args, settings.activity), args.name)
    check_names(StarsInMemory([star]), settings, {})
    if not args.stars:
        return star, StarFacts()
    table = read_facts(args.stars)  # which may well describe a whole survey
    require_matches([star.name], table, f"{args.stars} has no row for", "star")
    return star, table[star.name]
