"""The `rvemu` command. Each subcommand is the module of its name in survey.commands, imported only when chosen."""

import argparse
import gc
import importlib
import io
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from importlib.metadata import version

from fit.errors import InputError
from survey.environment import GARBAGE_THRESHOLD, fit_environment
from survey.errors import RunError

COMMANDS = {
    "fit": "fit one star and print its orbit",
    "survey": "fit every star of a folder or table; run it again to resume",
    "report": "write the pages and figures of a run",
    "predict": "give the velocities that a run expects at any dates",
    "plan": "rank the coming nights for a star, or a run's stars for a night",
    "compare": "fit one star with every sampler and both models",
    "evidence": "compare numbers of planets for one star by nested sampling",
    "inspect": "show how files are read, without fitting",
    "validate": "check the emulator, or a finished run, against the exact model",
    "simulate": "write a synthetic survey and its true orbits",
    "train": "train the emulator from a seed",
}
COULD_NOT_RUN = 2
INTERRUPTED = 130


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rvemu", description="Fit Keplerian orbits to radial-velocity surveys.")
    parser.add_argument("--version", action="version", version=f"rvemu {version('rvemu')}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name == chosen:
            command = importlib.import_module(f"survey.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run_command=command.run)
    return parser


def execute(argv: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        args = build_parser(argv[0] if argv else None).parse_args(argv)
        return args.run_command(args)
    except (InputError, RunError, OSError) as error:
        print(f"rvemu: error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("rvemu: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception:  # Python's own exit code, 1, would read as "some stars failed"
        traceback.print_exc()
    return COULD_NOT_RUN


def main() -> int:
    gc.set_threshold(GARBAGE_THRESHOLD)
    os.environ.update(fit_environment())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's warning saves work as Ctrl-C does
    sys.unraisablehook = _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for package in ("emulate", "fit", "survey"):
        logging.getLogger(package).addHandler(_Notices(logging.WARNING))
    code = execute(sys.argv[1:])
    gc.freeze()  # or Python would go through every object of JAX and Matplotlib once more before it exits
    return code


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python discards an interrupt that lands in JAX's garbage-collection callback, and the run would go on."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGTERM)).start()
    else:
        sys.__unraisablehook__(lost)


class _Notices(logging.Handler):
    """Looks up stderr for each message, because a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"rvemu: {record.getMessage()}", file=sys.stderr)
