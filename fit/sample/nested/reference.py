"""The reference density of one parameter: its prior, mixed with bumps where the posterior is expected.

It is tabulated as the edges of equally probable cells. The integrand divides by exactly that density,
so a poor reference costs precision and leaves the evidence what it is.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fit.model.layout import Variable
from fit.spec.priors import Prior

CELLS = 4096
SPIKE_WIDTH = 0.3  # circular orbits are the eccentricities between minus this and zero
_PRIOR_SHARE = 0.2
_SPECTRUM_SHARE = 0.25
_BROADENING = 1.2
_PRIOR_GRID = np.clip(np.linspace(0, 1, 1025), 1e-12, 1 - 1e-12)
_BUMP_GRID = np.sinh(np.linspace(-5, 5, 81))  # in widths


class Hints(NamedTuple):
    weights: np.ndarray  # (mode,)
    values: np.ndarray  # (mode, draw)


class Spectrum(NamedTuple):
    """A distribution function of the period."""

    periods: np.ndarray
    cumulative: np.ndarray


def cell_edges(variable: Variable, hints: Hints, spectrum: Spectrum | None, rng: np.random.Generator) -> np.ndarray:
    """(CELLS + 1,), rising: for the prior of `variable`, its `hints` and any `spectrum`. `rng` spreads a spike."""
    if variable.prior.fixed:
        return np.full(CELLS + 1, variable.prior.low)
    values = hints.values
    if (turn := variable.turn) and len(values):
        centre = float(variable.prior.quantile(0.5))
        if variable.anywhere:  # the seam goes opposite the leading mode
            leading = np.exp(2j * np.pi * values[hints.weights.argmax()] / turn)
            centre = float(np.angle(leading.sum())) * turn / (2 * np.pi)
            variable = replace(variable, prior=Prior.of("uniform", low=centre - turn / 2, high=centre + turn / 2))
        values = values - turn * np.round((values - centre) / turn)
    if variable.spike:
        values = np.where(values > 0, values, -SPIKE_WIDTH * rng.random(values.shape))
    return _tabulate(variable, hints._replace(values=values), spectrum)


def _tabulate(variable: Variable, hints: Hints, spectrum: Spectrum | None) -> np.ndarray:
    low, high = -SPIKE_WIDTH if variable.spike else variable.prior.low, variable.prior.high
    from_prior = variable.prior.quantile(_PRIOR_GRID)
    below, centres, above = np.percentile(hints.values, [16, 50, 84], axis=1)[:, :, None]
    widths = np.maximum(_BROADENING * (above - below) / 2, 1e-12 * np.abs(centres) + 1e-100)
    parts = [from_prior, (centres + widths * _BUMP_GRID).ravel(), spectrum.periods if spectrum else from_prior]
    ends = [end for end in (low, high) if np.isfinite(end)]
    grid = np.unique(np.clip(np.concatenate([*parts, ends]), low, high))

    total = variable.spike * np.clip(1 + grid / SPIKE_WIDTH, 0, 1) + (1 - variable.spike) * variable.prior.cdf(grid)
    total *= _PRIOR_SHARE
    if spectrum:
        total += _SPECTRUM_SHARE * np.interp(grid, *spectrum)
    if len(centres):
        z = (grid - centres) / widths
        bumps = z / np.sqrt(2 + z**2)  # Student's t with two degrees of freedom
        bumps = (bumps - bumps[:, :1]) / np.maximum(bumps[:, -1:] - bumps[:, :1], 1e-6)
        total += (1 - _PRIOR_SHARE - _SPECTRUM_SHARE * bool(spectrum)) * hints.weights @ bumps / hints.weights.sum()
    return np.interp(np.linspace(total[0], total[-1], CELLS + 1), total, grid)
