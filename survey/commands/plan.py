"""rvemu plan"""

import argparse
from pathlib import Path

from fit import InputError
from survey.commands.forecasts import add_forecast_arguments, chosen_stars, forecast_options, save
from survey.commands.progress import showing_progress
from survey.planning import Site, plan_velocities, rank_nights, rank_stars
from survey.planning.plans import NIGHTS
from survey.planning.sky import AIRMASS, SITES, TWILIGHT
from survey.reading.positions import Position, read_positions
from survey.summaries.forecasts import nights_in_words, stars_in_words, velocities_in_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_forecast_arguments(parser)
    group = parser.add_argument_group("the nights of one star")
    group.add_argument("--from", dest="start", metavar="DATE", help="the evening of the first night (default: now)")
    group.add_argument("--nights", type=int, metavar="N", help=f"how many to consider (default: {NIGHTS})")
    group.add_argument("--velocities", type=int, metavar="N", help="plan N together, on different nights")
    group = parser.add_argument_group("the stars of one night")
    group.add_argument("--night", metavar="DATE", help="rank the stars for the night that begins on this evening")
    group = parser.add_argument_group("the sky", "With no site, times keep to the hours at which a star was observed.")
    group.add_argument(
        "--site",
        nargs="+",
        metavar="SITE",
        help=f"latitude and east longitude in degrees, or one of {', '.join(SITES)}",
    )
    group.add_argument("--stars", type=Path, metavar="FILE", help="table with the columns star, ra and dec")
    group.add_argument("--airmass", type=float, metavar="X", help=f"the largest allowed (default: {AIRMASS:g})")
    group.add_argument(
        "--twilight", type=float, metavar="DEG", help=f"how far the Sun must be down (default: {TWILIGHT:g})"
    )


def run(args: argparse.Namespace) -> int:
    site, positions = _sky(args)
    (results, names), options = chosen_stars(args), forecast_options(args)
    options["site"] = site
    for_one = any(value is not None for value in (args.start, args.nights, args.velocities))
    if for_one and args.night:
        raise InputError("--night ranks stars for one night, so it takes none of --from, --nights and --velocities")
    if for_one and len(names) > 1:
        raise InputError(f"choose one of the {len(names):,} stars with --star, or rank them for one --night")
    if args.night or len(names) > 1:
        with showing_progress() as progress:
            table = rank_stars(results, args.night, names=names, positions=positions, progress=progress, **options)
        print(stars_in_words(table))
    else:
        star, nights = results[names[0]], NIGHTS if args.nights is None else args.nights
        options["position"] = positions.get(star.name)
        if args.velocities is None:
            print(nights_in_words(table := rank_nights(star, args.start, nights, **options)))
        else:
            print(velocities_in_words(table := plan_velocities(star, args.velocities, args.start, nights, **options)))
    if site is None:
        print(
            "With no --site, these are the hours at which it was observed before, and it may not be up in this season."
        )
    save(table, args.out)
    return 0


def _sky(args: argparse.Namespace) -> tuple[Site | None, dict[str, Position]]:
    limits = {name: value for name in ("airmass", "twilight") if (value := getattr(args, name)) is not None}
    if not args.site:
        if args.stars or limits:
            raise InputError("--stars, --airmass and --twilight say when a star is up, which needs a --site")
        return None, {}
    site = Site.of(" ".join(args.site), **limits)
    if not args.stars:
        raise InputError("--site needs the stars' coordinates: pass --stars with a table of star, ra and dec")
    return site, read_positions(args.stars)
