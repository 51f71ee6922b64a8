"""rvemu simulate"""

import argparse
import shlex
from collections.abc import Iterator
from pathlib import Path

from fit import InputError, Observations, Prior
from fit.spec.observations import MIN_EPOCHS
from survey.commands.options import share
from survey.commands.progress import showing_progress
from survey.reading import ReadOptions, read_survey
from survey.simulation import (
    Binaries,
    EclipsingBinaries,
    GaiaStars,
    ImagedCompanions,
    Population,
    SimulatedStar,
    simulate,
)
from survey.simulation.writing import (
    FACTS_FILE,
    STARS_FOLDER,
    TRUTH_FILE,
    VELOCITIES_FILE,
    remove_simulation,
    write_simulation,
)

_SKY_SHARES = {"orbits": "orbit_share", "accelerations": "acceleration_share", "velocities": "velocity_share"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    usual = Population()
    parser.add_argument("--stars", type=int, required=True, metavar="N", help="how many stars")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the random seed (default: 0)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier simulation")

    ranges = parser.add_argument_group("ranges", "Each takes one value, or the least and the most.")
    for name, kind, (low, high), purpose in (
        ("epochs", int, usual.epochs, "epochs for each star"),
        ("planets", int, usual.planets, "planets for each star"),
        (
            "period",
            float,
            (usual.period.low, usual.period.high),
            "periods, in days; eclipses and astrometry have their own",
        ),
        ("k", float, (usual.k.low, usual.k.high), "semi-amplitudes, in m/s"),
        ("jitter", float, (usual.jitter.low, usual.jitter.high), "jitter, in m/s"),
    ):
        explanation = f"{purpose} (default: {low:g} {high:g})"
        ranges.add_argument(f"--{name}", type=kind, nargs="+", metavar="X", help=explanation)
    parser.add_argument(
        "--outliers",
        type=share,
        metavar="SHARE",
        help="points with ten times the noise (default: 0, and 0.02 of Gaia's)",
    )
    parser.add_argument("--binaries", type=share, default=0.0, metavar="SHARE", help="stars that are double-lined")
    parser.add_argument(
        "--exchanged", type=share, default=0.0, metavar="SHARE", help="of a binary's spectra, with its stars exchanged"
    )
    when = parser.add_mutually_exclusive_group()
    when.add_argument(
        "--baseline", type=float, default=usual.baseline, metavar="DAYS", help="the span (default: %(default)g)"
    )
    when.add_argument(
        "--cadences", type=Path, metavar="PATH", help="take times, errors and instruments from this survey's stars"
    )
    light = parser.add_argument_group("light curves", f"With these, each star gets a folder under DIR/{STARS_FOLDER}.")
    light.add_argument(
        "--eclipsing", type=share, default=0.0, metavar="SHARE", help="stars that are eclipsing binaries"
    )
    for name, kind, metavar, purpose in (
        ("sectors", int, "N", "sectors of 27 days"),
        ("cadence", float, "SECONDS", "the length of an exposure"),
    ):
        explanation = f"{purpose} (default: {getattr(usual.eclipsing, name):g})"
        light.add_argument(f"--{name}", type=kind, metavar=metavar, help=explanation)
    sky = parser.add_argument_group("astrometry", "With these too, each star gets a folder.")
    sky.add_argument("--gaia", type=share, default=0.0, metavar="SHARE", help="stars with Gaia's epoch astrometry")
    sky.add_argument("--imaged", type=share, default=0.0, metavar="SHARE", help="stars with an imaged companion")
    for option, name in _SKY_SHARES.items():
        whose = "of either kind" if name == "velocity_share" else "of Gaia's stars"
        explanation = f"{whose}, with {option} (default: {getattr(usual.gaia, name):g})"
        sky.add_argument(f"--{option}", type=share, metavar="SHARE", help=explanation)
    for name, purpose in ("parallax", "parallaxes"), ("a0", "the axes of Gaia's photocentres"):
        sky.add_argument(f"--{name}", type=float, nargs="+", metavar="X", help=f"{purpose} in mas, as a range")


def run(args: argparse.Namespace) -> int:
    chosen: dict = {name: _range(name, values) for name in ("epochs", "planets") if (values := getattr(args, name))}
    chosen |= {name: _prior(name, values) for name in ("period", "k", "jitter") if (values := getattr(args, name))}
    if args.cadences:
        chosen["cadences"] = _cadences(args.cadences, chosen.get("epochs"))
    if args.exchanged and not (args.binaries or args.eclipsing):
        raise InputError("--exchanged is for double-lined stars: pass --binaries too")
    chosen["binaries"] = Binaries(args.binaries, args.exchanged)
    light = {name: value for name in ("sectors", "cadence") if (value := getattr(args, name)) is not None}
    if light and not args.eclipsing:
        raise InputError(f"--{next(iter(light))} is for light curves: pass --eclipsing too")
    if args.period:
        light["period"] = chosen["period"]
    chosen["eclipsing"] = EclipsingBinaries(args.eclipsing, **light)
    chosen["gaia"], chosen["imaged"] = _astrometric(args)
    stars = simulate(
        args.stars, Population(**chosen, outlier_share=args.outliers or 0.0, baseline=args.baseline), args.seed
    )
    facts = [args.out / FACTS_FILE] if args.gaia or args.imaged else []
    observed = args.out / (STARS_FOLDER if args.eclipsing or facts else VELOCITIES_FILE)
    for path in (observed, args.out / TRUTH_FILE, *facts):
        if path.exists() and not args.overwrite:
            raise InputError(f"{path} exists; pass --overwrite to replace it")

    if args.overwrite:
        remove_simulation(args.out)

    def counted() -> Iterator[SimulatedStar]:
        for done, star in enumerate(stars, 1):
            yield star
            progress("simulating", done, args.stars)

    with showing_progress() as progress:
        write_simulation(counted(), args.out)
    print(f"The true orbits are in {args.out / TRUTH_FILE}. To fit the stars:")
    known = "".join(f" --stars {shlex.quote(str(path))}" for path in facts)
    print(f"  rvemu survey {shlex.quote(str(observed))}{known} --out DIR")
    return 0


def _astrometric(args: argparse.Namespace) -> tuple[GaiaStars, ImagedCompanions]:
    for name in (*_SKY_SHARES, "parallax", "a0"):
        either = name in ("velocities", "parallax")
        if getattr(args, name) is not None and not (args.gaia or (either and args.imaged)):
            raise InputError(f"--{name} is for astrometry: pass --gaia{' or --imaged' * either} too")
    given = {name: getattr(args, option) for option, name in _SKY_SHARES.items()} | {"outlier_share": args.outliers}
    for option, name in ("period", "period"), ("parallax", "parallax"), ("a0", "a0_mas"):
        given[name] = getattr(args, option) and _prior(option, getattr(args, option))
    given = {name: value for name, value in given.items() if value is not None}
    shared = {name: given[name] for name in given.keys() & {"velocity_share", "period", "parallax"}}
    return GaiaStars(args.gaia, **given), ImagedCompanions(args.imaged, **shared)


def _range(name: str, values: list) -> tuple:
    if len(values) > 2 or values[0] > values[-1]:
        raise InputError(f"--{name} takes one value, or the least and the most")
    return values[0], values[-1]


def _prior(name: str, values: list[float]) -> Prior:
    low, high = _range(name, values)
    if low <= 0 and not (name == "jitter" and high == 0):
        raise InputError(f"--{name} must be positive: its range is sampled evenly in the logarithm")
    return Prior.parse(low) if low == high else Prior.of("loguniform", low=low, high=high)


def _cadences(path: Path, epochs: tuple[int, int] | None) -> list[Observations]:
    low, high = epochs or (MIN_EPOCHS, float("inf"))
    stars = read_survey(path, ReadOptions())
    cadences = [star.observations for star in stars if star.observations and low <= star.observations.epochs <= high]
    if not cadences:
        raise InputError(f"{path} has no readable star with a suitable number of epochs")
    return cadences
