"""Learning an `Atlas` of a posterior, with no gradient: from scouts, and then by importance sampling."""

import logging
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, softmax

from fit.eclipse.atlas import SPACING, Atlas, Charted, Territories, markers
from fit.eclipse.coordinates import ROW
from fit.eclipse.solving import MOST_MODES, Solution
from fit.runtime.padding import pad
from fit.stats.mixture import Mixture
from fit.stats.psis import resample, smooth
from fit.stats.shear import Shear, fit_shear, monomials

_SCOUTS = 224  # for each mode
_MIXING = 0.1  # modes are one if this share of the scouts of either end nearer the other
_BATCH, _POOLED, _ROUNDS = 4096, 5, 9
_LEADING, _WIDER, _FAR = 3, 1.3, 3.0  # a chart is fitted to a posterior that is widened along its first numbers
_WORTH = 600.0  # the least effective number of points to which a chart is fitted
_GOOD = 0.55  # an efficiency at which a chart is left alone
_REORDER = 0, 2, 5  # the rounds after which the order of the coordinates is sought again
_FITTED = 10_000
# One polynomial cannot follow a long valley. A chart so poor, and so long in ln r2/r1, is cut into pieces.
_POOR, _LONG, _PIECES = 0.35, 0.1, 3
_REROUNDS = 3
_NEGLIGIBLE = 1e-3

logger = logging.getLogger(__name__)


class _Chart(NamedTuple):
    shear: Shear
    log_z: float  # its share of the evidence, up to a constant
    efficiency: float
    cloud: np.ndarray  # (row, point): about as the posterior has them


def chart(solution: Solution, rng: np.random.Generator) -> Charted:
    """Charts for the modes of `solution`, fitted to points drawn with `rng`."""
    clouds = _scouted(solution, rng)
    territories, sheets = Territories.of(clouds), np.arange(len(clouds))
    fitted = [_fitted(solution, territories, n, cloud, rng) for n, cloud in enumerate(clouds)]
    worst = int(np.argmax([own.cloud[ROW.ln_ratio].std() * (own.efficiency < _POOR) for own in fitted]))
    cloud, pieces = fitted[worst].cloud, min(MOST_MODES + 1 - len(fitted), _PIECES)
    if fitted[worst].efficiency < _POOR and cloud[ROW.ln_ratio].std() > _LONG and pieces > 1:
        along = np.argsort(cloud[ROW.ln_ratio])
        clouds = [own.cloud for own in fitted if own is not fitted[worst]]
        clouds += [cloud[:, part] for part in np.array_split(along, pieces)]
        territories, sheets = Territories.of(clouds), np.r_[np.delete(sheets, worst), [worst] * pieces]
        fitted = [_fitted(solution, territories, n, cloud, rng, _ROUNDS // 2) for n, cloud in enumerate(clouds)]
    return _bound(solution, fitted, territories, sheets)


def rechart(solution: Solution, charted: Charted, points: np.ndarray, rng: np.random.Generator) -> Charted:
    """Charts for `solution` that also cover where chains on `charted` went: their `points`. `rng` is as for `chart`."""
    x, _, chart_of = charted.locate(points[rng.permutation(len(points))[:_FITTED]])
    sheet_of = charted.sheets[chart_of.astype(int)]
    sheets = [sheet for sheet in np.unique(sheet_of) if np.sum(sheet_of == sheet) >= _SCOUTS]
    clouds = [x[:, sheet_of == sheet] for sheet in sheets]
    while len(clouds) < MOST_MODES:
        longest = int(np.argmax([cloud[ROW.ln_ratio].std() * (cloud.shape[1] > 4 * _SCOUTS) for cloud in clouds]))
        if (along := clouds[longest][ROW.ln_ratio]).std() < _LONG or len(along) <= 4 * _SCOUTS:
            break
        lower = along < np.percentile(along, [5, 95]).mean()
        clouds[longest : longest + 1] = clouds[longest][:, lower], clouds[longest][:, ~lower]
        sheets.insert(longest, sheets[longest])
    territories = Territories.of(clouds)
    fitted = [_fitted(solution, territories, n, cloud, rng, _REROUNDS) for n, cloud in enumerate(clouds)]
    return _bound(solution, fitted, territories, np.array(sheets))


def _bound(solution: Solution, fitted: list[_Chart], territories: Territories, sheets: np.ndarray) -> Charted:
    shears, weights = [own.shear for own in fitted], softmax([own.log_z for own in fitted])
    rows, dimension = len(solution.free), int(solution.free.sum())
    coefficients = np.zeros((MOST_MODES, rows, len(monomials(np.zeros((rows, 1))))))
    coefficients[:, :, 0] = solution.modes[:, 0]
    skews = np.zeros((3, rows, MOST_MODES)) + np.array([0, 1, 0])[:, None, None]
    flares = np.zeros((rows, rows, MOST_MODES))
    for n, shear in enumerate(shears):
        coefficients[n, solution.free] = pad(shear.coefficients, coefficients.shape[2], axis=1)
        skews[:, :dimension, n], flares[:dimension, :dimension, n] = shear.skews, shear.flares
    log_dets = pad(np.array([shear.log_det for shear in shears]), MOST_MODES)
    means = np.outer(SPACING * np.arange(len(shears)), np.eye(dimension)[0])
    modes = Mixture(weights, means, np.tile(np.eye(dimension), (len(shears), 1, 1)))
    order = np.argsort(-weights)
    atlas = Atlas(np.array(len(shears)), coefficients, skews, flares, log_dets, territories)
    return Charted(solution.posterior, atlas, modes.take(order[weights[order] > _NEGLIGIBLE]), sheets)


def _scouted(solution: Solution, rng: np.random.Generator) -> list[np.ndarray]:
    """Points (row, point) on each sheet: the best fits to data and priors that are moved by their own errors."""
    count, best = solution.modes.shape[1], solution.scores(solution.modes[solution.free].T)
    origin = np.repeat(np.arange(count), _SCOUTS)
    aims = rng.standard_normal((len(origin), best.shape[1]))
    points = solution.minimised(solution.modes[:, origin], 6, 0.5, aims).points
    behind = (solution.scores(points) ** 2).sum(axis=1) - (best**2).sum(axis=1)[origin]
    sound = behind < max(4 * points.shape[1] + 20, np.nanmedian(behind))
    x, origin = solution.rows(points[sound]), origin[sound]
    marked, centres = np.asarray(markers(x)), np.asarray(markers(solution.modes))
    spread = np.median(np.abs(marked - centres[:, origin]), axis=1) + 1e-9
    end = (((marked[:, None] - centres[:, :, None]) / spread[:, None, None]) ** 2).sum(axis=0).argmin(axis=0)
    moves = np.bincount(origin * count + end, minlength=count**2).reshape(count, count)
    group = connected_components(moves > _MIXING * moves.sum(axis=1, keepdims=True), directed=False)[1]
    clouds = [x[:, group[end] == n] for n in np.unique(group)]
    return [cloud for cloud in clouds if cloud.shape[1] >= min(_SCOUTS / 4, max(own.shape[1] for own in clouds))]


def _fitted(
    solution: Solution,
    territories: Territories,
    number: int,
    cloud: np.ndarray,
    rng: np.random.Generator,
    rounds: int = _ROUNDS,
) -> _Chart:
    """The chart of this `number`, improved from its `cloud` by importance sampling."""
    impact, cloud = np.abs(cloud[ROW.impact]), cloud.copy()
    cloud[ROW.impact] = np.where(
        rng.random(len(impact)) < expit(impact / territories.softness[number]), impact, -impact
    )
    points, member = cloud[solution.free].T, np.eye(MOST_MODES)[:, [number]]
    shear, dimension = fit_shear(points, *np.ones((2, len(points)))), points.shape[1]
    widths = np.where(np.arange(dimension) < _LEADING, _WIDER, 1.05)
    # The cloud reaches places that a chart may never propose, so it is never forgotten.
    batches = [(points, np.full(len(points), min(1.0, 2 * _WORTH / len(points))), np.ones(len(points)))]
    for done in range(rounds):
        normal = rng.standard_normal((_BATCH, dimension))
        points, log_det = shear.push(normal * widths)
        x = solution.rows(points)
        log_ratios = solution.posterior.log_density_on_host(x) + territories.log_share(x, member) + log_det
        log_ratios = np.nan_to_num(log_ratios + 0.5 * (normal**2).sum(axis=1), nan=-np.inf, neginf=-np.inf)
        log_emphasis = 0.5 * (_WIDER**2 - 1) * np.minimum((normal[:, :_LEADING] ** 2).sum(axis=1), _FAR**2)
        log_z, efficiency = smooth(log_ratios).ln_z, smooth(log_ratios + log_emphasis).ess / _BATCH
        logger.info("charting the posterior: efficiency %.3f", efficiency)
        weights, emphasis = _tempered(log_ratios + log_emphasis, _WORTH), np.exp(log_emphasis)
        batches = [batches[0], *batches[1:][1 - _POOLED :], (points, weights * _worth(weights) / emphasis, emphasis)]
        points, weights, emphasis = (np.concatenate(column) for column in zip(*batches, strict=True))
        if efficiency > _GOOD:
            break
        heavy = np.argsort(weights * emphasis)[-_FITTED:]
        shear = fit_shear(points[heavy], weights[heavy], emphasis[heavy], None if done in _REORDER else shear.order)
    return _Chart(shear, log_z, efficiency, solution.rows(points[resample(weights, _BATCH, rng)]))


def _worth(weights: np.ndarray) -> float:
    return float(1 / np.sum(weights**2))


def _tempered(log_ratios: np.ndarray, worth: float) -> np.ndarray:
    """Weights, flattened as far as it takes for them to be `worth` so many equal ones."""

    def surplus(ln_power: float) -> float:
        return _worth(softmax(np.exp(ln_power) * log_ratios)) - worth

    ln_power = 0.0 if surplus(0) >= 0 else -30.0 if surplus(-30) <= 0 else brentq(surplus, -30, 0, xtol=0.05)
    return softmax(np.exp(ln_power) * log_ratios)
