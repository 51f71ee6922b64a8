"""What the commands for one star share: `fit`, `compare` and `evidence`."""

import argparse
import logging
from pathlib import Path

from fit import Settings, StarFacts
from survey.api import require_own_folder
from survey.reading import Star, read_facts
from survey.reading.arguments import read_options
from survey.reading.spelling import require_matches
from survey.running.one_star import read_one

logger = logging.getLogger(__name__)


def add_star_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="the star's files, or their folder")
    parser.add_argument("--name", help="the star's name (default: from the files)")


def star_from(args: argparse.Namespace, settings: Settings) -> tuple[Star, Settings, StarFacts]:
    """The star, `settings` without the other stars' tables, and its row of --stars."""
    for path in args.files:
        require_own_folder(args.out, path)
    star, settings = read_one(args.files, settings, read_options(args), args.name)
    for key in settings.own(star.name).keys() - {"not_planet"}:
        if getattr(args, key, None) is not None:
            logger.warning(
                "--%s is not used: the table of %s in %s has its own", key.replace("_", "-"), star.name, args.config
            )
    if not args.stars:
        return star, settings, StarFacts()
    table = read_facts(args.stars)  # which may well describe a whole survey
    require_matches([star.name], table, f"{args.stars} has no row for", "star")
    return star, settings, table[star.name]
