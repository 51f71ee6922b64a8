"""The work done for one star, wherever it runs."""

import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

import fit
from fit import InputError, Observations, Settings, StarFacts, StarFit
from fit.result import Cells
from fit.summary.flags import Flag, add_flag
from survey.kernel_cache import discard_damaged_kernels
from survey.store.rounding import is_roundable, rounded_draws
from survey.store.shards import Packed, Record, pack

if TYPE_CHECKING:
    from emulate import Emulator
    from emulate.eclipse import EclipseEmulator

FitFunction = Callable[..., StarFit]  # with the signature of fit.fit_star
Outcome = TypeVar("Outcome", covariant=True)

POSITIONS_EPOCHS = 100  # the velocities that astrometry counts as: eight images are no quicker than eighty transits

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """What all the stars of a run share."""

    settings: Settings
    emulator: "Emulator"
    fit_star: FitFunction | None = None  # None: fit.fit_star
    light_emulator: "EclipseEmulator | None" = None  # None: the shipped one

    def fit(self, name: str, observations: Observations, facts: StarFacts, exact: bool = False) -> StarFit:
        """Fit one star. Whatever goes wrong comes back as a failed fit."""
        settings = replace(self.settings, model="exact") if exact else self.settings
        fit_star = partial(self.fit_star or fit.fit_star, **light_weights(observations, self.light_emulator))
        if exact and observations.photometry:  # sampling on the exact light curve takes most of an hour
            fit_star = partial(fit_star, weigh_exactly=True)
        started = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            try:
                result = fit_star(observations, settings, name=name, facts=facts, emulator=self.emulator)
                _require_finite(result)
            except InputError as error:
                result = StarFit.failed(name, str(error), observations)
            except Exception as error:
                logger.debug("%s failed", name, exc_info=True)
                result = StarFit.failed(name, " ".join(f"{type(error).__name__}: {error}".split()), observations)
        for warning in caught:
            logger.debug("%s: %s", name, warning.message)
            discard_damaged_kernels(str(warning.message))
        result.summary.setdefault("seconds", time.perf_counter() - started)
        return result


def light_weights(observations: Observations, emulator: "EclipseEmulator | None") -> dict[str, Any]:
    """The keyword of `fit.fit_star` for a star that has a light curve."""
    return {"light_emulator": emulator} if observations and observations.photometry else {}


def count_points(observations: Observations | None) -> int:
    """Fluxes and positions count too, lest a star that has them be queued among the quick ones."""
    if not observations:
        return 0
    return len(observations) + len(observations.photometry or ()) + POSITIONS_EPOCHS * bool(observations.astrometry)


def _require_finite(result: StarFit) -> None:
    for key in ("period", "k", "e", "offset", "jitter", "parallax", "astrometric_jitter"):
        if not np.isfinite(result.draws.get(key, 0.0)).all():
            raise FloatingPointError(f"the draws of {key} are not all finite")


class Job(Protocol[Outcome]):
    @property
    def n_obs(self) -> int: ...

    def run(self, recipe: Recipe) -> Outcome: ...

    def give_up(self, reason: str) -> Outcome:
        """The outcome when `run` never returned."""


class Executor(Protocol):
    def __call__(self, jobs: Iterable[Job[Outcome]]) -> Iterator[list[Outcome]]:
        """Yield the outcomes as they come, and an empty list now and then while there are none."""


@dataclass(frozen=True)
class FitJob:
    name: str
    observations: Observations | None
    facts: StarFacts
    digest: str
    problem: str | None = None  # why the star cannot be fitted
    doubts: tuple[str, ...] = ()  # the reader's
    cells: Cells = field(default_factory=dict)  # the reader's part of the star's row
    own_settings: dict[str, Any] = field(default_factory=dict)  # as `Settings.own` gives them

    @property
    def n_obs(self) -> int:
        return count_points(self.observations)

    def run(self, recipe: Recipe) -> Packed:
        if self.problem or self.observations is None:
            return self.give_up(str(self.problem))
        recipe = replace(recipe, settings=recipe.settings.changed(self.own_settings))
        return self._packed(recipe.fit(self.name, self.observations, self.facts))

    def give_up(self, reason: str) -> Packed:
        return self._packed(StarFit.failed(self.name, reason, self.observations))

    def _packed(self, result: StarFit) -> Packed:
        mark_input(result, self.doubts, self.cells)
        record = Record(result, self.facts, self.digest, self.doubts, own_settings=self.own_settings)
        try:
            if is_roundable(result):
                return pack(replace(record, fit=replace(result, draws=rounded_draws(result)), rounded=True))
        except Exception:  # saving space must never cost a fit
            logger.debug("the draws of %s are stored whole", self.name, exc_info=True)
        return pack(record)


@dataclass(frozen=True)
class Together:
    """Pickled jobs whose stars share each call to a GPU."""

    jobs: list[bytes]

    def run(self, recipe: Recipe) -> list:
        from emulate import compiling  # starts JAX
        from fit.runtime import batching

        runs = [partial(pickle.loads(job).run, recipe) for job in self.jobs]
        # A CPU is as busy with one star, and rounds differently with several.
        if compiling.on_cpu():
            return [run() for run in runs]
        with warnings.catch_warnings():  # the threads would restore each other's filters out of order
            return batching.together(runs)


def mark_input(result: StarFit, doubts: tuple[str, ...], cells: Cells) -> None:
    """Add to a fit what the reader had to say of its data."""
    result.summary.update(cells)
    if doubts and result.summary["status"] != "failed":
        add_flag(result, Flag.SUSPECT_INPUT, "; ".join(doubts))
