"""What the commands for one star share: `fit`, `compare` and `evidence`."""

import argparse
import logging
import tomllib
from pathlib import Path

from fit import InputError, Settings, StarFacts
from fit.spec.overrides import overlaid
from survey.api import require_own_folder
from survey.reading import ReadOptions, Star, read_facts
from survey.reading.arguments import read_options
from survey.reading.spelling import require_matches
from survey.running.one_star import read_one
from survey.store.manifest import MANIFEST_FILE
from survey.store.run import open_run
from survey.store.shards import SHARD_FOLDER

logger = logging.getLogger(__name__)


def add_star_arguments(parser: argparse.ArgumentParser) -> None:
    purpose = "the star's files, or their folder; or a run's folder, to take its stored data and settings"
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help=purpose)
    parser.add_argument("--name", help="the star's name (default: from the files)")


def star_from(args: argparse.Namespace, settings: Settings) -> tuple[Star, Settings, StarFacts]:
    """The star, `settings` without the other stars' tables, and its row of --stars."""
    for path in args.files:
        require_own_folder(args.out, path)
    if len(args.files) == 1 and (args.files[0] / SHARD_FOLDER).is_dir() and (args.files[0] / MANIFEST_FILE).is_file():
        return _stored_star(args)
    star, settings = read_one(args.files, settings, read_options(args), args.name)
    for key in settings.own(star.name).keys() - {"not_planet"}:
        if getattr(args, key, None) is not None:
            logger.warning(
                "--%s is not used: the table of %s in %s has its own", key.replace("_", "-"), star.name, args.config
            )
    return star, settings, _given_facts(args, star.name)


def _given_facts(args: argparse.Namespace, name: str) -> StarFacts:
    if not args.stars:
        return StarFacts()
    table = read_facts(args.stars)  # which may well describe a whole survey
    require_matches([name], table, f"{args.stars} has no row for", "star")
    return table[name]


def _stored_star(args: argparse.Namespace) -> tuple[Star, Settings, StarFacts]:
    """As a run fitted it, but for what --config, the options and --stars now say."""
    run = open_run(args.files[0])
    if read_options(args) != ReadOptions():
        raise InputError(
            f"{run.folder} holds data that are read already; to read them otherwise, give the star's files"
        )
    if args.name is None and len(run) != 1:
        raise InputError(f"{run.folder} is a run of {len(run):,} stars; choose one with --name")
    name = next(iter(run)) if args.name is None else args.name
    require_matches([name], run, "--name is", "fitted star")
    record = run.record(name)
    if record.fit.observations is None:
        raise InputError(f"{run.folder} has no data of {name}: {record.fit.summary['message']}")
    settings, facts = record.conditions(run.settings)
    config = tomllib.loads(args.config.read_text(encoding="utf-8-sig")) if args.config else {}
    own, table = config.pop("star", {}).get(name, {}), settings.to_dict()
    options = {key: value for key in table if (value := getattr(args, key, None)) is not None}
    for changes in (config, options, own):
        table = overlaid(Settings.from_dict(table).to_dict(), changes)
    given = {key: value for key, value in _given_facts(args, name).to_dict().items() if value not in (None, [])}
    if "mass" not in given:
        given.pop("mass_error", None)
    star = Star(name, record.fit.observations, warnings=list(record.doubts))
    return star, Settings.from_dict(table), StarFacts(**facts.to_dict() | given)
