"""The command-line options of every command that reads observations."""

import argparse

from survey.reading.options import ReadOptions, parse_columns


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        metavar="ROLE=NAME,...",
        help="the columns, by name or number, where their names do not say: "
        "star=APOGEE_ID,time=JD,rv=VHELIO,err=VRELERR,instrument=TELESCOPE; "
        "for a double-lined binary also rv2 and err2, or component; "
        "for a light curve flux or mag, flux_err, sector, passband and exposure",
    )
    parser.add_argument("--rv-unit", metavar="UNIT", help="m/s, km/s or cm/s, for files that do not state their unit")
    parser.add_argument("--table", metavar="NAME", help="the table or sheet to read, in files that hold several")
    parser.add_argument(
        "--new-zero-point",
        action="append",
        default=[],
        metavar="DATE[,instrument=NAME][,star=NAME]",
        help="give the velocities from this date on their own offset and jitter, as after an upgrade; may be repeated",
    )
    parser.add_argument("--passband", metavar="NAME", help="TESS, Kepler, V, g..., for light curves that state none")
    parser.add_argument(
        "--exposure", type=float, metavar="SECONDS", help="for light curves that state none (default: their cadence)"
    )
    parser.add_argument("--no-light-curves", action="store_true", help="leave light curves out, and fit the velocities")
    parser.add_argument("--no-astrometry", action="store_true", help="leave positions on the sky out, and fit the rest")


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(
        parse_columns(args.columns or ""),
        args.rv_unit,
        table=args.table,
        new_zero_points=args.new_zero_point,
        passband=args.passband,
        exposure=args.exposure,
        light_curves=not args.no_light_curves,
        astrometry=not args.no_astrometry,
    )
