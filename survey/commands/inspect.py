"""Show what would be read, without fitting."""

import argparse
import csv
import sys
from collections import Counter
from collections.abc import Iterable
from math import isnan
from statistics import median
from typing import TYPE_CHECKING

from fit.spec.astrometry import GaiaAstrometry, RelativeAstrometry
from survey.cells import text_cell
from survey.reading.arguments import add_read_arguments, read_options

if TYPE_CHECKING:
    import numpy as np

    from survey.reading import Star


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a survey folder, or one star's files")
    parser.add_argument("--one-star", action="store_true", help="read a folder as one star, as `rvemu fit` does")
    parser.add_argument(
        "--csv",
        action="store_true",
        help="print the velocities as star,time,rv,err,instrument, and component if a star is double-lined",
    )
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Exits with 1 if no star could be fitted."""
    from survey.reading import describe_star, read_survey

    options = read_options(args)
    stars: Iterable[Star]
    if args.one_star or len(args.paths) > 1:
        star = describe_star(args.paths, options)
        stars, skipped, has_components = [star], [], bool(star.kept and star.kept.double_lined)
    else:
        stars = survey = read_survey(args.paths[0], options)
        # The header comes before any star is read, and single-lined input keeps its five columns.
        skipped, has_components = survey.skipped, args.csv and survey.has_double_lined()

    report = sys.stderr if args.csv else sys.stdout
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if args.csv:
        writer.writerow(["star", "time", "rv", "err", "instrument", *["component"] * has_components])
    totals: Counter[str] = Counter()
    for star in stars:
        if args.csv:
            writer.writerows(_rows(star, has_components))
            lines = [f"{star.name}: {line}" for line in _faults(star)]
        else:
            lines = [_headline(star), *(f"  {line}" for line in [*_details(star), *_faults(star)])]
        report.write("".join(f"{line}\n" for line in lines))
        totals.update(stars=1, fittable=star.problem is None, dropped=sum(star.dropped.values()))
        if data := star.kept:
            totals.update(
                kept=len(data) + len(data.photometry or ()) + len(data.astrometry or ()),
                unstated=len(data) > 0 and data.unit != "m/s",
            )

    for reason in skipped:
        print(f"skipped {reason}", file=report)
    if totals["stars"] > 1:
        summary = "{stars:,} stars, of which {fittable:,} can be fitted; {kept:,} rows kept, {dropped:,} dropped"
        print(summary.format_map(totals), file=report)
    if totals["unstated"]:
        print("The velocity unit is unstated: pass --rv-unit m/s or --rv-unit km/s to get masses.", file=report)
    return 0 if totals["fittable"] else 1


def _rows(star: "Star", has_components: bool) -> Iterable[list[str | float]]:
    if data := star.kept:
        columns = (data.time.tolist(), data.rv.tolist(), data.error.tolist(), data.instrument.tolist())
        for time, rv, error, instrument, component in zip(*columns, data.component.tolist(), strict=True):
            yield [text_cell(star.name), time, rv, error, text_cell(instrument), *[component] * has_components]


def _headline(star: "Star") -> str:
    if not (data := star.kept):
        return f"{star.name}:"
    if data.photometry and not len(data):
        return f"{star.name}: a light curve, without velocities"
    if data.astrometry and not len(data):
        return f"{star.name}: astrometry, without velocities"
    span = _span(data.time)
    if data.double_lined:
        return (
            f"{star.name}: double-lined, {data.epochs:,} epoch{'s' * (data.epochs > 1)} over {span}, unit {data.unit}"
        )
    return f"{star.name}: {len(data):,} row{'s' * (len(data) > 1)} kept over {span}, unit {data.unit}"


def _span(time: "np.ndarray") -> str:
    return f"{time[-1] - time[0]:,.1f} d ({time[0]:.5f} to {time[-1]:.5f})"


def _light_curve(star: "Star") -> list[str]:
    if not (star.kept and (light := star.kept.photometry)):
        return []
    errors = ", without errors" * (light.error is None)
    lines = [f"light curve: {len(light):,} points over {_span(light.time)}, time system {light.time_system}{errors}"]
    counts = Counter(light.sector_index.tolist())  # in order of time
    for n, count in counts.items():
        sector, seconds = light.sectors[n], light.exposures[n] * 86_400
        exposure = f"{seconds:,.0f} s" if seconds else "taken as instant"
        lines.append(
            f"  {sector}: {count:,} points, passband {light.passbands[n]}, exposure {exposure}, "
            f"column {star.flux_columns[sector]}"
        )
    return lines


def _astrometry(star: "Star") -> list[str]:
    sky = star.kept.astrometry if star.kept else None
    if isinstance(sky, GaiaAstrometry):
        what, errors = f"Gaia's astrometry: {len(sky):,} positions in {sky.epochs:,} transits", sky.error.tolist()
        extent = f"along the scan: {sky.position.min():,.1f} to {sky.position.max():,.1f} mas"
    elif isinstance(sky, RelativeAstrometry):
        what = f"relative astrometry: {len(sky):,} image{'s' * (len(sky) > 1)} of one companion"
        extent = (
            f"separation: {sky.separation[0]:,.1f} to {sky.separation[-1]:,.1f} mas; "
            f"position angle: {sky.angle[0]:.1f} to {sky.angle[-1]:.1f} deg"
        )
        errors = [*sky.ra_error, *sky.dec_error]
    else:
        return []
    return [
        f"{what} over {_span(sky.time)}, time system {sky.time_system}",
        f"  {extent}; median error: {median(errors):.3g} mas",
    ]


def _details(star: "Star") -> list[str]:
    notes = [*_light_curve(star), *_astrometry(star), *(f"note: {note}" for note in star.notes)]
    if not (data := star.kept) or not len(data):
        return notes
    counts = Counter(data.instrument[data.pairs.max(axis=0) if data.double_lined else slice(None)].tolist())
    instruments = ", ".join(f"{label} ({count:,})" for label, count in sorted(counts.items()))
    unit = " m/s" * (data.unit == "m/s")  # shows that km/s were converted
    lines = [f"instruments: {instruments}", f"median error: {float(f'{median(data.error.tolist()):.3g}'):g}{unit}"]
    if data.double_lined:
        first, second = (data.pairs >= 0).sum(axis=1)
        both = first + second - data.epochs
        lines.insert(
            0, f"velocities: {first:,} of the first star and {second:,} of the second; epochs with both: {both:,}"
        )
    lines.append(f"time system: {data.time_system}")
    indicators = [
        f"{name} ({len(data) - sum(map(isnan, values.tolist())):,}{', with errors' * (name in data.activity_error)})"
        for name, values in data.activity.items()
    ]
    return [*lines, *([f"activity indicators: {', '.join(indicators)}"] if indicators else []), *notes]


def _faults(star: "Star") -> list[str]:
    lines = [f"dropped {count:,}: {reason}" for reason, count in star.dropped.items()]
    lines += [f"warning: {warning}" for warning in star.warnings]
    return [*lines, f"cannot be fitted: {star.problem}"] if star.problem else lines
