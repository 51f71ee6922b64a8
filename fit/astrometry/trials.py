"""Very many orbits at once: the scan's gains and the sparse route's weights, from one kernel."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored, total
from fit.astrometry.model import CONSTANTS, DEVIATES, SkyModel, shapes_as_orbits
from fit.astrometry.positions import JITTER, Scatter
from fit.astrometry.posterior import SkyStar, scales_about
from fit.model.parameters import Parameters
from fit.runtime.arrays import Array
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad, tiled

_LANES, _TILES = 32, 32
_NUDGE = 1e-6


def parameters_of(rows: Array) -> Parameters:
    """From `rows` (row, lane): frequency, e, anomaly, scale, jitter, parallax, and then the deviates."""
    frequency, e, anomaly, scale = rows[:4]
    blocks = {JITTER: rows[4:5], "parallax": rows[5:6], DEVIATES: rows[6:]}
    return Parameters({"orbits": shapes_as_orbits(frequency, anomaly, e, scale), **blocks})


def weigh_trials(model: SkyModel, rows: np.ndarray, geometry: bool = False) -> np.ndarray:
    """(result, trial) under `model`, for `rows` as `parameters_of` takes them.

    The results are the log weight, the weighted squared residuals, and the axis. With `geometry` there follow the
    slope (3) and the Gauss–Newton curvature (9) of the log weight in the first three rows.
    """
    count, kernel = rows.shape[1], Kernel(_weigh, model, geometry)
    whole = rows[:, np.arange(-(-count // (_LANES * _TILES)) * _LANES * _TILES) % count]
    results = np.concatenate([kernel(block) for block in tiled(whole, _TILES, _LANES)])
    return results.transpose(1, 0, 2).reshape(results.shape[1], -1)[:, :count]


class SkyScan:
    """How much an orbit would explain of the positions of `star`, weighted by `scatter`, `accelerated` or not.

    `less` (row,) is first taken from them.
    """

    def __init__(self, star: SkyStar, scatter: Scatter, accelerated: bool, less: np.ndarray | float = 0.0) -> None:
        self.baseline, self.taper = star.baseline, star.priors.orbit.period.terms().taper
        self._scale, priors = 10 * star.priors.spread, star.priors
        star = replace(star, rows=star.rows._replace(position=star.rows.position - less))
        self._model = star.model(scatter, accelerated, scales_about(self._scale, 5.0))
        positions = self._model.positions
        self._others = np.array([self._scale, scatter.jitter, priors.parallax.quantile(0.5)])[:, None]
        self._chi2 = max(float(np.sum(positions.weights * positions.position**2)), 1e-300)
        self._dof = max(float(scatter.inlier.sum() - positions.used.sum()), 1.0)

    def gain(self, frequency: np.ndarray, anomaly: np.ndarray, e: np.ndarray) -> np.ndarray:
        """In ln L, with the noise level free, for orbits of each `frequency`, `anomaly` and `e`."""
        left = weigh_trials(self._model, self._rows(frequency, anomaly, e))[1]
        return -0.5 * self._dof * np.log(np.clip(np.nan_to_num(left / self._chi2, nan=1.0), 1e-14, 1.0))

    def starts(self, shapes: np.ndarray) -> Parameters:
        """For the optimiser, at `shapes` (3, start), with the scale and the jitter that suit each."""
        rows, positions = self._rows(*shapes), self._model.positions
        _, left, axis = weigh_trials(self._model, rows)
        variance = (positions.typical + positions.guide_jitter**2) * left / max(self._dof - 7, 1)
        rows[3], rows[4] = axis / 2, np.sqrt(np.maximum(variance - positions.typical, positions.typical / 9))
        return parameters_of(rows)

    def _rows(self, frequency: np.ndarray, anomaly: np.ndarray, e: np.ndarray) -> np.ndarray:
        given = np.vstack([frequency, e, anomaly, self._others.repeat(len(e), axis=1)])
        return pad(given, len(given) + self._model.positions.terms + CONSTANTS)


def _weigh(geometry: bool, model: SkyModel, block: jax.Array) -> jax.Array:
    def tile(rows: jax.Array) -> jax.Array:
        steps = _NUDGE * jnp.stack([rows[0], *jnp.ones_like(rows[:2])])
        nudged = stored(jnp.hstack([rows, *(rows.at[n].add(steps[n]) for n in range(3 * geometry))]))
        completed = model.complete(stored(parameters_of(nudged)))
        assert completed.orbit is not None
        white = stored(completed.residual.T * jnp.sqrt(model.positions.weights))
        results = [each[:_LANES] for each in (completed.log_weight, total(white**2), completed.orbit.axis)]
        if not geometry:
            return jnp.stack(results)
        white = white / jnp.sqrt(model.positions.inflation(nudged[4]))[:, None]
        here, *moved = jnp.split(stored(jnp.hstack([white, completed.tension.T])), 4)
        slopes = [(there - here) / step[:, None] for there, step in zip(moved, steps, strict=True)]
        products = {(i, j): total(slopes[i] * slopes[j]) for i in range(3) for j in range(i + 1)}
        curvature = [products[max(i, j), min(i, j)] for i in range(3) for j in range(3)]
        return jnp.stack([*results, *(-total(slope * here) for slope in slopes), *curvature])

    return jax.lax.map(tile, block)
