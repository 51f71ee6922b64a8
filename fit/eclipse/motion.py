"""An eclipsing binary's velocities, on the orbit that its light curve has."""

from dataclasses import replace
from typing import NamedTuple, Self

import jax
import numpy as np
from scipy.special import softmax

from emulate import EXACT
from fit.eclipse.coordinates import Stars
from fit.eclipse.priors import Beliefs
from fit.model.double_lined import DoubleLined
from fit.model.parameters import Orbits, Parameters
from fit.model.part import Part
from fit.model.scalars import ZERO
from fit.model.star_priors import StarPriors
from fit.model.velocities import Velocities
from fit.runtime.arrays import Array, namespace
from fit.runtime.padding import pad
from fit.spec.observations import Observations

# Its rows are these, then three for each instrument: offsets, star 1's jitters and star 2's.
_SINGLE = "k1", "trend", "secondary_offset", "exchange_share"
_EACH = "offset", "jitter", "secondary_jitter"
_LOGARITHMIC = "k1", "jitter", "secondary_jitter"
_OF_NOISE = "exchange_share", "jitter", "secondary_jitter"
_SCAN = np.linspace(-4, 4, 161)


class Start(NamedTuple):
    rows: np.ndarray
    q: float | None
    reversed: bool  # whether the velocities' star 1 is the light curve's star 2


class Motion(Part):
    term: Velocities
    beliefs: Beliefs
    lead: Array  # the velocities' reference time less the light curve's
    fixed: Array  # (row,): the value of each row that is fixed, or NaN
    # For the optimiser, which leaves the noise alone: (row,), where each row lies and how closely, or 0.
    centre: Array
    stiffness: Array
    weights: Array  # (velocity,): one over its error with that noise, and less for an outlier

    @classmethod
    def of(cls, observations: Observations, priors: StarPriors, trend: bool, reference_time: float) -> Self:
        """For `observations` under `priors`, perhaps with a `trend`. The light curve has this `reference_time`."""
        term = (DoubleLined if priors.secondary else Velocities).of(observations, priors, EXACT)
        second, instruments = priors.secondary, len(term.data.medians)
        rows = [priors.planets(1)[0].k, priors.trend if trend else ZERO]
        rows += [second.offset, second.exchange_share] if second else [ZERO, ZERO]
        seen = np.unique(observations.instrument_index[observations.component == 2])
        jitters = [prior if j in seen else ZERO for j, prior in enumerate(second.jitters)] if second else []
        for own in (priors.offsets, priors.jitters, jitters):
            rows += [*own, *[ZERO] * (instruments - len(own))]
        fixed, zeros = np.array([prior.low if prior.fixed else np.nan for prior in rows]), np.zeros(len(rows))
        weights = np.zeros(len(term.data.time))
        return cls(
            term, Beliefs.of(rows), np.array(priors.reference_time - reference_time), fixed, zeros, zeros, weights
        )

    @property
    def names(self) -> np.ndarray:
        """Of its rows."""
        return np.r_[_SINGLE, np.repeat(_EACH, len(self.term.data.medians))]

    @property
    def free(self) -> np.ndarray:
        return np.isnan(self.fixed)

    def scales(self, rows: np.ndarray) -> np.ndarray:
        """How far each of these `rows` (row,) may plausibly move."""
        k, span = np.exp(rows[0]), float(np.ptp(self.term.data.time))
        return np.select([self.names == "trend", np.char.endswith(self.names, "offset")], [k / span, k], 1.0)

    def values(self, rows: Array) -> Array:
        """Of `rows` (row, lane), in the velocities' unit."""
        xp, names = namespace(rows), self.names[:, None]
        bounded = np.isin(names, (*_LOGARITHMIC, "exchange_share"))
        grown = xp.exp(xp.where(bounded, self._stretched(rows)[0], 0))
        values = xp.where(names == "exchange_share", 0.5 * grown / (1 + grown), xp.where(bounded, grown, rows))
        return xp.where(xp.isnan(self.fixed)[:, None], values, xp.nan_to_num(self.fixed)[:, None])

    def parameters(self, stars: Stars, rows: Array) -> Parameters:
        """For the velocities' term, from `stars` and its own `rows`."""
        xp, values = namespace(rows), self.values(rows)
        blocks = {name: values[np.flatnonzero(self.names == name)] for name in (*_SINGLE, *_EACH)}
        k, anomaly = blocks["k1"][0], stars.conjunction + (self.lead - stars.t0) / stars.period
        elements = 1 / stars.period, anomaly, stars.e, k * xp.cos(stars.omega), k * xp.sin(stars.omega)
        return Parameters(blocks | {"orbits": Orbits(*(value[None] for value in elements)), "q": stars.q[None]})

    def log_likelihood(self, stars: Stars, rows: Array) -> Array:
        """(lane,), of `stars` and its own `rows`."""
        return self.term.log_likelihood(self.parameters(stars, rows))

    def log_prior(self, rows: Array) -> Array:
        """(lane,), of its own `rows`."""
        xp, names = namespace(rows), self.names[:, None]
        logs, stretch = self._stretched(rows)
        share = xp.where(names == "exchange_share", logs, 0)
        jacobian = stretch + xp.where(np.isin(names, _LOGARITHMIC), logs, share - 2 * xp.logaddexp(share, 0))
        return self.beliefs.log_density(self.values(rows)) + (jacobian * xp.isnan(self.fixed)[:, None]).sum(axis=0)

    def scores(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """(score, lane), whose squares stand for the likelihood and prior of `stars` and `rows` when optimised."""
        of_noise = np.isin(self.names, _OF_NOISE)[:, None]
        held = np.where(of_noise, self.centre[:, None], rows)
        misfit = self.term.residuals(self.parameters(stars, held))[0] * self.weights[:, None]
        pulls = (rows - self.centre[:, None]) * self.stiffness[:, None]
        return np.vstack([misfit, np.where(of_noise, pulls, self.beliefs.scores(self.values(rows)))])

    def settled(self, stars: Stars, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        """With the noise that suits one lane of `stars` and `rows`; and those rows, with that noise."""
        rows, stiffness = rows.copy(), np.zeros(len(rows))
        many = jax.tree.map(lambda values: np.repeat(values, len(_SCAN), axis=-1), stars)
        for row in np.flatnonzero(np.isin(self.names, _OF_NOISE) & self.free):
            trials = np.tile(rows, len(_SCAN))
            trials[row] = _SCAN
            weights = softmax(np.nan_to_num(self.log_likelihood(many, trials) + self.log_prior(trials), nan=-np.inf))
            rows[row] = weights @ trials[row]
            stiffness[row] = (weights @ (trials[row] - rows[row]) ** 2 + 1e-3) ** -0.5
        parameters = self.parameters(stars, rows)
        weights = pad(
            np.sqrt(self.term.fit_of(parameters, *self.term.residuals(parameters)).weights), len(self.weights)
        )
        return replace(self, centre=rows[:, 0], stiffness=stiffness, weights=weights), rows

    def start(self, stars: Stars, observations: Observations) -> Start:
        """By linear least squares on `observations`, for one lane of `stars` from the light curve alone."""
        zeros, count = np.zeros((len(self.names), 1)), len(observations)
        unit = self.parameters(stars, zeros).orbits
        unit = unit._replace(k_cos=np.cos(stars.omega)[None], k_sin=np.sin(stars.omega)[None])
        shape = np.asarray(self.term.keplerians.velocity(unit, np.asarray(self.term.data.time)))[:count, 0]
        second, sense = observations.component == 2, 1.0
        if observations.double_lined and (both := observations.pairs[:, (observations.pairs >= 0).all(axis=0)]).size:
            agreement = np.sign(observations.rv[both[0]] - observations.rv[both[1]]) * shape[both[0]]
            sense = np.sign(agreement.sum()) or 1.0
            second[both[:, agreement * sense < 0]] ^= True
        member = np.eye(len(observations.instruments))[observations.instrument_index]
        design = np.column_stack([shape * ~second, -shape * second, member]) / observations.error[:, None]
        k1, k2, *offsets = np.linalg.lstsq(design, observations.rv / observations.error)[0]
        error = float(np.median(observations.error))
        rows, size = zeros[:, 0], max(abs(k1), error)
        rows[np.flatnonzero(self.names == "offset")[: len(offsets)]] = offsets
        rows[0] = np.log(size)
        return Start(rows, size / max(abs(k2), error) if observations.double_lined else None, bool(k1 + k2 < 0))

    def _stretched(self, rows: Array) -> tuple[Array, Array]:
        """`rows`, with those of the noise as logarithms; and ln of each one's slope.

        A jitter that may be zero has a long tail in its logarithm. This cubic, about logit Φ, gives it a normal one.
        """
        xp, of_noise = namespace(rows), np.isin(self.names, _OF_NOISE)[:, None]
        own = xp.where(of_noise, rows, 0)
        logs = xp.log(xp.maximum(self.beliefs.middle, 1e-300)) + 1.6 * own + 0.07 * own**3
        return xp.where(of_noise, logs, rows), xp.log1p(0.21 / 1.6 * own**2)
