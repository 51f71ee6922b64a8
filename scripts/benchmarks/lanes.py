"""Our log density and its gradient at many points, as a sampler gets them, and the way to compare a peer's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from benchmarks.worker import DTYPES, Call

from fit import Observations, Settings
from fit.model.key import ModelKey
from fit.model.parameters import Parameters
from fit.model.posterior import Posterior
from fit.pipeline import star_models

TOLERANCE = 1e-3  # of each value or slope's root mean square
STEP = 1e-6
# With the offset fixed, our standardised offset has no density to add, so all codes compute the same function.
SETTINGS = Settings(likelihood="gaussian", eccentricity="free", priors={"offset": 0})


class Lanes(NamedTuple):
    posterior: Posterior
    points: np.ndarray

    @classmethod
    def of(cls, star: Observations, precision: str, planets: int, blocks: dict[str, Any], **settings: Any) -> "Lanes":
        """At the values of these `blocks` of parameters, which include the jitter, with the rest at their starts."""
        family = star_models(star, replace(SETTINGS, **settings), None, None, ())[0]
        family = replace(family, double=DTYPES[precision] is np.float64)
        if {family.precision, family.noise_precision} != {DTYPES[precision]}:
            raise ValueError(f"this star is not fitted in {precision} precision")
        start, lanes = family.layout(ModelKey(planets, False)).start(), blocks["jitter"].shape[1]
        parameters = jax.tree.map(lambda rows: np.repeat(rows, lanes, axis=1), start).set(**blocks)
        posterior = Posterior(family, False, family.velocities.point_fit(parameters.take([0])))
        return cls(posterior, posterior.points(parameters))

    def call(self) -> Call:
        """It gives (lane, 1 + dimension): the value and the slopes."""
        evaluate = partial(self.posterior.target.value_and_gradient, self.points)
        return lambda: np.column_stack(evaluate())

    def physical(self, rows: Callable[[Parameters], np.ndarray]) -> np.ndarray:
        """(row, lane): what a peer takes."""
        return rows(self.posterior.parameters(self.points))

    def expected(self, rows: Callable[[Parameters], np.ndarray], peer: np.ndarray) -> np.ndarray:
        """What `call` should give, from a `peer`'s ln L and its slopes in the physical `rows`, (lane, 1 + row)."""
        decode, slopes = self.posterior.decode, []
        for step in STEP * np.eye(self.points.shape[1]):
            (above, upper), (below, lower) = decode(self.points + step), decode(self.points - step)
            slopes.append(((peer[:, 1:].T * (rows(above) - rows(below))).sum(axis=0) + upper - lower) / (2 * STEP))
        return np.column_stack([peer[:, 0] + decode(self.points)[1], *slopes])


def difference(result: np.ndarray, reference: np.ndarray) -> float:
    """The largest, over each column's root mean square."""
    return float(np.max(np.abs(result - reference) / np.sqrt(np.mean(reference**2, axis=0))))
