"""rvemu report"""

import argparse
from pathlib import Path

from survey.commands.progress import showing_progress
from survey.report import FIGURE_STARS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of `rvemu survey` or `rvemu fit`")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes that write pages (default: up to 8, for a large survey)"
    )
    purpose = "Every star has a page without these. Each of them saves Matplotlib figures too, at seconds a star."
    group = parser.add_argument_group("figures for papers", purpose)
    group.add_argument("--figures", action="store_true", help="as PNG files")
    group.add_argument("--pdf", action="store_true", help="as PNG and PDF files")
    group.add_argument("--star", action="append", metavar="NAME", help="of this star; may be repeated")
    group.add_argument(
        "--pages",
        type=int,
        metavar="N",
        help=f"of N stars, with the review list first (default: {FIGURE_STARS}, or none besides those of --star)",
    )


def run(args: argparse.Namespace) -> int:
    from survey.report.run_report import write_report

    with showing_progress() as progress:
        page = write_report(
            args.folder,
            args.star or (),
            args.pages,
            figures=args.figures,
            pdf=args.pdf,
            workers=args.workers,
            progress=progress,
        )
    print(f"The report is {page.absolute()}")
    return 0
