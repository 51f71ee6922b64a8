"""rvemu train"""

import argparse
from pathlib import Path

from fit import InputError
from survey.commands.progress import showing_progress
from survey.errors import RunError
from survey.store.files import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weights file to write (HDF5)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the random seed (default: 0)")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> int:
    if not 0 <= args.seed < 2**32:
        raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {args.seed}")
    if args.out.is_dir():
        raise InputError(f"{args.out} is a folder; --out names the weights file")
    if args.out.exists() and not args.overwrite:
        raise InputError(f"{args.out} exists; pass --overwrite to replace it")
    import emulate
    from survey.report.emulator_page import write_emulator_page

    args.out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(args.out) as partial, showing_progress() as progress:
        partial.touch()  # find out now, not after training, that the folder is read-only
        result = emulate.train(seed=args.seed, progress=lambda done, total, loss: progress("training", done, total))
        if args.out.exists() and not result.report.passed:
            raise RunError(f"the new weights failed their check, so {args.out} is kept; try another --seed")
        result.emulator.save(partial)
    print(result.report)
    print(f"The weights are in {args.out}; use them with --emulator.")
    page = write_emulator_page(args.out.with_name(f"{args.out.name}-report"), result.report, result)
    print(f"The report is {page.absolute()}")
    return 0 if result.report.passed else 1
