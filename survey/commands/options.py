"""The options that several commands share."""

import argparse
import logging
import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fit import InputError, Settings
from fit.settings import ECCENTRICITIES, LIKELIHOODS, MODELS, NOISE_CHOICES, SAMPLERS, TRENDS
from survey.api import load_light_weights, load_weights, reading_weights
from survey.reading.arguments import add_read_arguments
from survey.running.runner import TIME_LIMIT, RunOptions

if TYPE_CHECKING:
    from emulate import Emulator
    from emulate.eclipse import EclipseEmulator

logger = logging.getLogger(__name__)


def add_fit_arguments(parser: argparse.ArgumentParser, spot_check: float) -> None:
    """Everything that `fit` and `survey` have in common."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add_read_arguments(parser)
    add_settings_arguments(parser)
    group = parser.add_argument_group("the run")
    group.add_argument(
        "--spot-check",
        type=share,
        default=spot_check,
        metavar="SHARE",
        help="share of stars to refit with the exact model, as 0.05 or 5%% (default: %(default)s)",
    )
    group.add_argument("--overwrite", action="store_true", help="start afresh; replace DIR's results if it works")
    group.add_argument("--retry-failed", action="store_true", help="fit again the stars that failed")
    add_cluster_arguments(parser)


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the fit", "Options override the keys of the same name in --config.")
    defaults = Settings()

    def add(name: str, purpose: str, **details: Any) -> None:
        default = getattr(defaults, name)
        ending = "" if default in (None, ()) else f" (default: {default})"
        group.add_argument(f"--{name.replace('_', '-')}", help=purpose + ending, **details)

    group.add_argument("--config", type=Path, metavar="FILE", help="TOML file of settings and priors")
    group.add_argument("--stars", type=Path, metavar="FILE", help="table of stellar masses and known planets")
    add("planets", "fit exactly N planets (default: as many as the data ask for)", type=int, metavar="N")
    add("max_planets", "add no more planets than this", type=int, metavar="N")
    add("min_period", "shortest period searched (default: 0.2, or 0.5 with --noise white)", type=float, metavar="DAYS")
    add("max_period", "longest period searched (default: ten baselines)", type=float, metavar="DAYS")
    add(
        "not_planet",
        "periods, in days, at which a signal is fitted but is no planet; may be repeated",
        type=period_range,
        action="append",
        metavar="LOW-HIGH",
    )
    add("eccentricity", "circular orbits, eccentric ones, or either (default: either)", choices=ECCENTRICITIES)
    add("prior_eccentric", "prior probability that an orbit is eccentric", type=float, metavar="P")
    add("trend", "a linear trend; the bare option means yes", choices=TRENDS, nargs="?", const="yes")
    add("noise", "auto weighs correlated noise, activity indicators, steps and curvature", choices=NOISE_CHOICES)
    add("likelihood", "robust discounts outliers", choices=LIKELIHOODS)
    add(
        "activity",
        "activity indicators to fit linearly (default: those that the data ask for)",
        type=lambda text: text.split(","),
        metavar="COLUMN,...",
    )
    add("sampler", "how the posterior is sampled", choices=SAMPLERS)
    add("model", "auto uses the emulator wherever it makes no difference", choices=MODELS)
    add("draws", "posterior draws kept for each star", type=int, metavar="N")
    add("seed", "the random seed", type=int, metavar="N")
    group.add_argument(
        "--emulator",
        type=Path,
        action="append",
        metavar="FILE",
        help="weights from `rvemu train`, once for each --physics (default: shipped)",
    )


def add_cluster_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the cluster")
    group.add_argument("--workers", type=int, metavar="N", help="fitting processes (default: one for each core)")
    group.add_argument("--batch", type=int, metavar="N", help="stars that each process sends to a GPU at once")
    group.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask scheduler and its workers")
    group.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help=f"give up on a star after this (default: {TIME_LIMIT:g})"
    )


def share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def period_range(text: str) -> list[float]:
    if not (match := re.fullmatch(r"\s*(\d*\.?\d+)\s*[-–:]\s*(\d*\.?\d+)\s*", text)):
        raise argparse.ArgumentTypeError(f"give a range of days, as in 24-26, not {text!r}")
    return [float(end) for end in match.groups()]


def settings_from(args: argparse.Namespace) -> Settings:
    table = {}
    if args.config:
        try:
            table = tomllib.loads(args.config.read_text(encoding="utf-8-sig"))
            Settings.from_dict(table)
        except OSError as error:
            raise InputError(f"{args.config}: {error.strerror}") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f'{args.config} is not TOML: {error}. Words need quotes, as in trend = "no"') from None
        except ValueError as error:
            raise InputError(f"{args.config}: {error}") from None
    given = {item.name: getattr(args, item.name, None) for item in fields(Settings)}
    return Settings.from_dict(table | {name: value for name, value in given.items() if value is not None})


def run_options_from(args: argparse.Namespace) -> RunOptions:
    given = {item.name: getattr(args, item.name, None) for item in fields(RunOptions)}
    return RunOptions(**{name: value for name, value in given.items() if value is not None})


def emulator_from(args: argparse.Namespace, settings: Settings) -> "Emulator":
    """The weights for a run, with a warning before it starts if they are poor."""
    import emulate

    emulator = load_weights(path := _weights_paths(args).get("kepler"))
    if path and settings.model != "exact" and not (error := emulate.quick_error(emulator)) <= emulate.TOLERANCE:
        outcome = "the exact model is used instead" if settings.model == "auto" else "do not trust these results"
        logger.warning("%s is off by %.2g K, and the tolerance is %.2g K: %s", path, error, emulate.TOLERANCE, outcome)
    return emulator


def light_emulator_from(args: argparse.Namespace) -> "EclipseEmulator | None":
    """None stands for the shipped one, which is loaded only when a star needs it."""
    return load_light_weights(path) if (path := _weights_paths(args).get("eclipse")) else None


def _weights_paths(args: argparse.Namespace) -> dict[str, Path]:
    """By the physics that each file says it is for."""
    from emulate.storage import physics_of

    paths: dict[str, Path] = {}
    for path in args.emulator or ():
        with reading_weights():
            physics = physics_of(path)
        if paths.setdefault(physics, path) != path:
            raise InputError(f"{paths[physics]} and {path} are both for --physics {physics}; give one of them")
    return paths
