"""Where nested sampling should look harder: near the search's modes, and at the peaks of periodograms."""

import numpy as np

from fit.model.key import ModelKey
from fit.model.likelihood import Likelihood
from fit.model.parameters import Parameters
from fit.sample.nested.cube import Cube
from fit.sample.nested.reference import Hints, Spectrum, cell_edges
from fit.search.candidates import frequency_grid
from fit.search.modes import Modes
from fit.search.record import SearchResult
from fit.search.scan import Scanner

_DRAWS = 256  # from each mode
_SIMPLER_SHARE = 0.25  # of the model with a planet fewer, which is right wherever the last planet is faint
_TEMPERING = 0.7


def guided_cube(search: SearchResult, key: ModelKey, rng: np.random.Generator) -> tuple[Cube, Likelihood]:
    """The cube of the model `key`, guided by draws from `rng` of the modes in `search`; and its likelihood."""
    simpler = (key._replace(planets=n) for n in range(key.planets, -1, -1))
    nearest = [search.modes[each] for each in simpler if each in search.modes][:2]
    layout = search.family.layout(key)
    variables, transforms = layout.variables(), layout.cube_transforms()
    weights, values = np.zeros(0), np.zeros((len(variables), 0, _DRAWS))
    for modes, share in zip(nearest, (1 - _SIMPLER_SHARE, _SIMPLER_SHARE), strict=False):
        # The search may have the modes' weights wrong, so the minor ones get more than it gave them.
        flattened = np.sqrt(modes.mixture.weights)
        weights = np.concatenate([weights, share * flattened / flattened.sum()])
        rows = transforms.encode(_draws(modes, rng)).reshape(len(variables), -1, _DRAWS)
        values = np.concatenate([values, rows], axis=1)
    edges = []
    for row, (variable, draws) in enumerate(zip(variables, values, strict=True)):
        known = np.isfinite(draws).all(axis=1)
        is_period = row < key.planets and not variable.prior.fixed
        spectrum = _spectrum(search, row, key.trend) if is_period else None
        edges.append(cell_edges(variable, Hints(weights[known], draws[known]), spectrum, rng))
    return Cube.of(layout, edges), (nearest[0].posterior if nearest else search.family).likelihood


def _draws(modes: Modes, rng: np.random.Generator) -> Parameters:
    """Mode after mode."""
    noise = rng.standard_normal((len(modes.mixture), _DRAWS, modes.mixture.means.shape[1]))
    points = modes.mixture.means[:, None] + noise @ modes.mixture.roots.transpose(0, 2, 1)
    return modes.posterior.parameters(np.concatenate(points))


def _spectrum(search: SearchResult, slot: int, trend: bool) -> Spectrum:
    """The prior on this planet's period, times a flattened periodogram of what the planets before it leave."""
    family, planet = search.family, search.family.priors.planets(slot + 1)[slot]
    count = max(key.planets for key in search.modes if key.planets <= slot)
    base = search.modes.get(ModelKey(count, trend)) or search.best(count)
    periods = 1 / frequency_grid(planet, family.baseline)[::-1]
    middles = 2 / (periods[1:] + periods[:-1])
    scan = Scanner(family, base.best, base.key.trend, base.best.weights)
    gain = np.nan_to_num(scan(middles, 0 * middles, 0 * middles).gain)
    power = np.convolve(np.exp(_TEMPERING * (gain - gain.max())), [0.2, 0.6, 1.0, 0.6, 0.2], mode="same")
    cumulative = np.concatenate([[0.0], np.cumsum(np.diff(planet.period.cdf(periods)) * power + 1e-300)])
    return Spectrum(periods, cumulative / cumulative[-1])
