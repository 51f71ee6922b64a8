"""rvemu train"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fit import InputError
from survey.commands.eclipse_weights import add_physics_argument, dask_map
from survey.commands.progress import showing_progress
from survey.errors import RunError
from survey.store.files import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weights file to write (HDF5)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the random seed (default: 0)")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_physics_argument(parser)
    group = parser.add_argument_group("the cluster that makes the training set, for --physics eclipse")
    group.add_argument("--workers", type=int, metavar="N", help="local threads (default: one for each core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask scheduler and its workers")


def run(args: argparse.Namespace) -> int:
    if not 0 <= args.seed < 2**32:
        raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {args.seed}")
    if args.out.is_dir():
        raise InputError(f"{args.out} is a folder; --out names the weights file")
    if args.out.exists() and not args.overwrite:
        raise InputError(f"{args.out} exists; pass --overwrite to replace it")
    if args.physics != "eclipse" and (args.workers is not None or args.scheduler):
        raise InputError("--workers and --scheduler are for --physics eclipse; Kepler's equation needs no cluster")
    if args.workers is not None and (args.workers < 1 or args.scheduler):
        raise InputError("--workers must be at least 1, and does not go with --scheduler")
    return _train_eclipse(args) if args.physics == "eclipse" else _train_kepler(args)


@contextmanager
def _writing(out: Path) -> Iterator[Path]:
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as unfinished:
        unfinished.touch()  # find out now, not after training, that the folder is read-only
        yield unfinished


def _keep_better(out: Path, passed: bool) -> None:
    if out.exists() and not passed:
        raise RunError(f"the new weights failed their check, so {out} is kept; try another --seed")


def _train_kepler(args: argparse.Namespace) -> int:
    import emulate
    from survey.report.emulator_page import write_emulator_page

    with _writing(args.out) as unfinished, showing_progress() as progress:
        result = emulate.train(seed=args.seed, progress=lambda done, total, loss: progress("training", done, total))
        _keep_better(args.out, result.report.passed)
        result.emulator.save(unfinished)
    print(result.report)
    print(f"The weights are in {args.out}; use them with --emulator.")
    page = write_emulator_page(args.out.with_name(f"{args.out.name}-report"), result.report, result)
    print(f"The report is {page.absolute()}")
    return 0 if result.report.passed else 1


def _train_eclipse(args: argparse.Namespace) -> int:
    from emulate import eclipse

    with _writing(args.out) as unfinished, showing_progress() as progress:
        emulator = eclipse.train(args.seed, progress, mapper=partial(dask_map, args.scheduler, args.workers))
        report = eclipse.validate(emulator)
        _keep_better(args.out, report.passed)
        emulator.save(unfinished)
    print(report)
    print(f"The weights are in {args.out}; use them with --emulator.")
    return 0 if report.passed else 1
