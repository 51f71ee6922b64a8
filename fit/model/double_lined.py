"""The likelihood of a double-lined binary, whose two stars may be filed under each other's names at any epoch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import jax
import numpy as np

from emulate import ForwardModel
from emulate.compiling import stored
from fit.model.data import Epochs, VelocityData
from fit.model.key import ModelKey
from fit.model.layout import Block
from fit.model.noise.base import WhiteNoise
from fit.model.offsets import STANDARDISED, MeanErrors
from fit.model.parameters import Orbits, Parameters
from fit.model.scalars import Scalars
from fit.model.signals.base import Signal
from fit.model.star_priors import StarPriors
from fit.model.term import Evaluation
from fit.model.velocities import PointFit, Velocities
from fit.runtime.arrays import Array, namespace
from fit.runtime.padding import pad, padded_epochs
from fit.spec.observations import Observations

Pair = tuple[Array, Array]  # for star 1 and star 2, each (epoch, lane)

_ALONE = 1e-3  # the weight of a velocity with no partner, in the mean that an offset is standardised about


class Spectra(Epochs):
    """An epoch is one spectrum. The next four fields are (2, epoch, 1), by the star that a value is filed under."""

    velocity: Array  # from the instrument's median
    variance: Array
    present: Array
    row: Array  # among the observations
    member: Array  # (epoch, instrument)
    averaging: Array  # (2, instrument, epoch). Both values of a spectrum weigh the same, so an exchange moves no mean
    mean_errors: MeanErrors

    @classmethod
    def of(cls, data: VelocityData, pairs: np.ndarray, epochs: int) -> "Spectra":
        """From the `data` of each velocity and the rows that make `pairs`, padded to so many `epochs`."""
        rows = pad(pairs, epochs, -1, axis=1).astype(int)
        either, present, row = rows.max(axis=0), rows >= 0, np.maximum(rows, 0)

        def shared(values: Array) -> np.ndarray:
            return np.where(either[:, None] >= 0, values[either], 0.0)

        spectra = cls(
            time=shared(data.time),
            indicators=shared(data.indicators),
            stepped=shared(data.stepped),
            velocity=data.velocity[row],
            variance=data.variance[row],
            present=present[:, :, None],
            row=row[:, :, None],
            member=shared(data.member),
            averaging=np.zeros(0),
            mean_errors=data.mean_errors,
        )
        return spectra.weighted(1 / np.asarray(data.variance[:, 0] + np.median(data.variance[: pairs.max() + 1])))

    def weighted(self, weights: np.ndarray) -> "Spectra":
        """The same posterior, with offsets standardised about the means under these `weights` of the rows."""
        present = np.asarray(self.present[:, :, 0])
        variance = present / weights[self.row[:, :, 0]]
        shared = np.where(present.all(axis=0), 1.0, _ALONE) / (variance.sum(axis=0) + 1e-300)
        averaging = np.asarray(self.member).T * (present * shared)[:, None]
        averaging /= np.maximum(averaging.sum(axis=(0, 2), keepdims=True), 1e-300)
        stated = (averaging**2 @ variance[:, :, None]).sum(axis=0)
        errors = self.mean_errors._replace(stated=stated, share=0 * stated)
        return replace(self, averaging=averaging, mean_errors=errors)

    def first(self, epochs: int) -> "Spectra":
        """Cut to so many `epochs`."""
        cut = {name: getattr(self, name)[:epochs] for name in ("time", "indicators", "stepped", "member")}
        cut |= {name: getattr(self, name)[:, :epochs] for name in ("velocity", "variance", "present", "row")}
        return replace(self, averaging=self.averaging[:, :, :epochs], **cut)

    def mean_left_by(self, curves: Pair) -> Array:
        """(instrument, lane): what the two stars' `curves` leave of the velocities."""
        first, second = (self.averaging[star] @ (self.velocity[star] - curves[star]) for star in (0, 1))
        return first + second


class _Assignments(NamedTuple):
    """Each spectrum's density (epoch, lane) with its prior, as filed and exchanged, apart from exp(`exponent`)."""

    as_filed: Array
    exchanged: Array
    exponent: Array | None


class DoubleLined(Velocities):
    """The first orbit is star 1's, and star 2 moves against it by 1/q as much. All other signals move both.

    `data` and `noise` have a row for each velocity, as for any star. Whatever works on those rows sees each velocity
    given to the star to which it more likely belongs.
    """

    spectra: Spectra
    epoch_of_row: Array  # (row,)
    filed_second: Array  # (row, 1)

    jitters = ("jitter", "secondary_jitter")

    @classmethod
    def of(
        cls, observations: Observations, priors: StarPriors, forward: ForwardModel, extra: Sequence[Signal] = ()
    ) -> Self:
        epochs, pairs = padded_epochs(observations.epochs), observations.pairs
        rows = Velocities.padded_to(2 * epochs, observations, priors, forward, extra)
        epoch_of_row = np.zeros(2 * epochs, dtype=int)
        epoch_of_row[pairs[pairs >= 0]] = np.nonzero(pairs >= 0)[1]
        filed_second = pad(observations.component == 2, 2 * epochs)[:, None] > 0
        return cls(
            rows.data, rows.signals, rows.noise, Spectra.of(rows.data, pairs, epochs), epoch_of_row, filed_second
        )

    @property
    def epochs(self) -> Epochs:
        return self.spectra

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        assert priors.secondary is not None
        own, padding = priors.secondary, len(self.data.medians) - len(priors.offsets)
        return [
            *super().blocks(priors, key),
            Scalars("secondary_jitter", own.jitters, scale=priors.widest, padding=padding),
            Scalars("q", own.q),
            Scalars("secondary_offset", own.offset),
            Scalars("exchange_share", own.exchange_share),
        ]

    def curves(self, parameters: Parameters, epochs: Epochs) -> Pair:
        """Of each star at `epochs`, for `parameters`, without the instruments' offsets."""
        binary, outer = (parameters.orbits.select(slots) for slots in (slice(1), slice(1, None)))
        own = stored(self.keplerians.velocity(binary, epochs.time))
        common = self.keplerians.velocity(outer, epochs.time) + self.background(parameters, epochs)
        return common + own, common - own / parameters["q"] + parameters["secondary_offset"]

    def log_likelihood(self, parameters: Parameters) -> Array:
        return self._total(self._assignments(self._expected(parameters), parameters))

    def log_likelihood_given(self, exchanged: Array, expected: Pair, parameters: Parameters) -> Array:
        """(lane,), if just the spectra `exchanged` (epoch, lane) are, for `expected` velocities and `parameters`."""
        xp, jitters, total = namespace(exchanged), self.squared_jitters(parameters), []
        for filed, noise in enumerate(self._noises()):
            model, jitter = (xp.where(exchanged, pair[1 - filed], pair[filed]) for pair in (expected, jitters))
            residual, variance = self.spectra.velocity[filed] - model, self.spectra.variance[filed] + jitter
            total.append(noise.log_likelihood(residual, variance, parameters))
        return total[0] + total[1]

    def evaluate(self, parameters: Parameters, signal: Array | None = None) -> Evaluation:
        spectra, curves = self.spectra, self.curves(parameters, self.spectra)
        offset, log_density = spectra.mean_errors.offsets(
            spectra.mean_left_by(curves), parameters[STANDARDISED], parameters["jitter"]
        )
        zero = spectra.member @ offset
        log_likelihood = self._total(self._assignments(stored((curves[0] + zero, curves[1] + zero)), parameters))
        return Evaluation(parameters.set(offset=offset + self.data.medians), log_likelihood, log_density)

    def standardised(self, parameters: Parameters) -> Parameters:
        """`parameters`, which have physical offsets, with those that a sampler would have."""
        mean, offset = self.spectra.mean_left_by(self.curves(parameters, self.spectra)), parameters["offset"]
        distance = self.spectra.mean_errors.standardised(mean, offset - self.data.medians, parameters["jitter"])
        return parameters.set(**{STANDARDISED: distance})

    def exchange_probability(self, parameters: Parameters) -> Array:
        """(epoch, lane): of each spectrum, given `parameters` with physical offsets."""
        as_filed, exchanged, _ = self._assignments(self._expected(parameters), parameters)
        return exchanged / (as_filed + exchanged + 1e-300)

    def of_secondary(self, parameters: Parameters) -> Array:
        """(row, lane): whether each velocity is more likely star 2's, given `parameters` with physical offsets."""
        return (self.exchange_probability(parameters) > 0.5)[self.epoch_of_row] != self.filed_second

    def squared_jitters(self, parameters: Parameters) -> Pair:
        """Of each star in each spectrum, under `parameters`."""
        first, second = (self.spectra.member @ parameters[name] ** 2 for name in self.jitters)
        return first, second

    def variance(self, parameters: Parameters) -> Array:
        """With each velocity as it is filed."""
        return self.data.variance + self._by_row(self.squared_jitters(parameters), self.filed_second)

    def residuals(self, parameters: Parameters) -> tuple[Array, Array]:
        second = self.of_secondary(parameters)
        expected, jitter = (self._by_row(of(parameters), second) for of in (self._expected, self.squared_jitters))
        return self.data.velocity - expected, self.data.variance + jitter

    def point_fit(self, parameters: Parameters) -> PointFit:
        return self.fit_of(parameters, *self.residuals(self.evaluate(parameters).parameters))

    def directions(self, base: PointFit, priors: StarPriors, trend: bool, signals: Sequence[Signal]) -> np.ndarray:
        """Each star's zero point and curve in the binary may change on its own, which is a little more than is so."""
        columns, rows = super().directions(base, priors, trend, signals), len(base.residual)
        second = np.asarray(self.of_secondary(self.evaluate(base.parameters).parameters))[:rows]
        binary = base.parameters.set(orbits=base.parameters.orbits.select(slice(1)))
        blocks = self.keplerians.blocks(priors, ModelKey(binary.planets, trend))
        own = self.keplerians.directions(binary, self.data.first(rows), blocks)
        return np.hstack([columns, second, second * own])

    def near(self, fit: PointFit) -> Self:
        return replace(self, spectra=self.spectra.weighted(fit.weights))

    def unpadded(self) -> Self:
        return replace(self, spectra=self.spectra.first(-(-int(self.spectra.member.sum()) // 8) * 8))

    def look_alikes(self, parameters: Parameters) -> list[Parameters]:
        return [mirrored(parameters)] if parameters.planets else []

    def _expected(self, parameters: Parameters) -> Pair:
        zero = self.spectra.member @ (parameters["offset"] - self.data.medians)
        first, second = self.curves(parameters, self.spectra)
        return first + zero, second + zero

    def _by_row(self, pair: Pair, second: Array) -> Array:
        return namespace(*pair).where(second, pair[1][self.epoch_of_row], pair[0][self.epoch_of_row])

    def _noises(self) -> list[WhiteNoise]:
        """Of the values filed under each star."""
        assert isinstance(self.noise, WhiteNoise)
        return [
            replace(jax.tree.map(lambda of, rows=row[:, 0]: of[rows] if of.ndim else of, self.noise), present=present)
            for row, present in zip(self.spectra.row, self.spectra.present, strict=True)
        ]

    def _assignments(self, expected: Pair, parameters: Parameters) -> _Assignments:
        xp, spectra, share = namespace(*expected), self.spectra, parameters["exchange_share"]
        jitters, factors = self.squared_jitters(parameters), [1 - share, share]
        parts: tuple[list[Array], list[Array]] = [], []
        for filed, noise in enumerate(self._noises()):
            for exchanged, star in enumerate((filed, 1 - filed)):
                factor, exponent = noise.density(
                    spectra.velocity[filed] - expected[star], spectra.variance[filed] + jitters[star]
                )
                factors[exchanged] = factors[exchanged] * xp.where(noise.present, factor, 1.0)
                parts[exchanged].extend([] if exponent is None else [noise.present * exponent])
        if not parts[0]:
            return _Assignments(factors[0], factors[1], None)
        exponents = [first + second for first, second in parts]
        top = xp.where(share > 0, xp.maximum(*exponents), exponents[0])
        factors = [factor * xp.exp(xp.minimum(own - top, 0.0)) for factor, own in zip(factors, exponents, strict=True)]
        return _Assignments(factors[0], factors[1], top)

    @staticmethod
    def _total(each: _Assignments) -> Array:
        xp = namespace(each.as_filed)
        # A logarithm is dear, so four spectra share one.
        total = xp.log(math.prod(xp.split(each.as_filed + each.exchanged, 4))).sum(axis=0)
        return total if each.exponent is None else total + each.exponent.sum(axis=0)


def secondary_orbits(parameters: Parameters) -> Orbits:
    """Those of `parameters`, as they move star 2."""
    orbits, xp = parameters.orbits, namespace(parameters["q"])
    factor = xp.concat([-1 / parameters["q"], xp.ones_like(orbits.e[1:])])
    return orbits._replace(k_cos=orbits.k_cos * factor, k_sin=orbits.k_sin * factor)


def mirrored(parameters: Parameters) -> Parameters:
    """`parameters` with the two stars' names exchanged. That fits as well, if every spectrum is exchanged with them."""
    q = parameters["q"]
    return parameters.set(
        orbits=secondary_orbits(parameters),
        q=1 / q,
        secondary_offset=-parameters["secondary_offset"],
        jitter=parameters["secondary_jitter"],
        secondary_jitter=parameters["jitter"],
        exchange_share=np.full_like(q, 0.3),
    )
