"""The sparse route's kernels for a double-lined binary. A curve is a `Pair`, with a part for each star."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored
from fit.model.double_lined import DoubleLined, Pair
from fit.model.noise.gaussian import Gaussian
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Parameters
from fit.model.star_priors import Secondary
from fit.model.velocities import Velocities
from fit.runtime.arrays import Array
from fit.sample.sparse.conditional import shape_slopes
from fit.sample.sparse.normal_equations import Cholesky, dot
from fit.sample.sparse.rows import Sizes, unstack
from fit.sample.sparse.screen import Series

_WIDER = 1.15  # than its linearised width is the ratio of the amplitudes drawn


class GaussianPriors(NamedTuple):
    """Near those on star 2's offset and on ln K₂/K₁. The weights restore the real ones."""

    offset: Array
    offset_precision: Array
    log_ratio: Array
    log_ratio_precision: Array

    @classmethod
    def of(cls, secondary: Secondary) -> "GaussianPriors":
        """From the priors of the `secondary`."""
        levels, moments = np.array([0.16, 0.5, 0.84]), []
        for low, middle, high in (secondary.offset.quantile(levels), -np.log(secondary.q.quantile(levels))):
            moments += [np.asarray(middle), np.asarray(4 / (high - low) ** 2)]
        return cls(*moments)


class _Stars(NamedTuple):
    """The velocities given to their own stars, less the background and the means of the instruments' priors."""

    velocity: Pair
    weights: Pair
    zero: Array  # (epoch, lane): what was taken off

    @classmethod
    def of(cls, term: DoubleLined, others: Parameters, exchanged: Array) -> "_Stars":
        spectra = term.spectra

        def sorted_out(values: Array) -> Pair:
            return jnp.where(exchanged, values[1], values[0]), jnp.where(exchanged, values[0], values[1])

        zero = term.background(others, spectra) + spectra.member @ spectra.mean_errors.prior.mean
        each = zip(*map(sorted_out, (spectra.present, spectra.variance)), term.squared_jitters(others), strict=True)
        first, second = (present / (variance + jitter) for present, variance, jitter in each)
        velocity = sorted_out(spectra.velocity)
        return stored(cls((velocity[0] - zero, velocity[1] - zero), (first, second), zero))


class _Products:
    """Weighted sums over both `stars` of `term`, with each instrument's offset marginalised."""

    def __init__(self, term: DoubleLined, stars: _Stars) -> None:
        prior, self._member, self._weights = term.spectra.mean_errors.prior, term.spectra.member, stars.weights
        self.offset_variance = prior.free / (self._member.T @ sum(stars.weights) + prior.precision + (1 - prior.free))

    def moments(self, curve: Pair) -> Array:
        """(instrument, lane)."""
        return self._member.T @ (self._weights[0] * curve[0] + self._weights[1] * curve[1])

    def __call__(self, a: Pair, b: Pair) -> jax.Array:
        whole = jnp.sum(self._weights[0] * a[0] * b[0] + self._weights[1] * a[1] * b[1], axis=0)
        return stored(whole - jnp.sum(self.moments(a) * self.moments(b) * self.offset_variance, axis=0))


class _Normal(Cholesky):
    """The normal equations for K₁ cos ω, K₁ sin ω and star 2's offset."""

    def __init__(self, product: _Products, c: Array, s: Array, ratio: Array, ridges: Sequence[Array]) -> None:
        self.columns = [(c, -ratio * c), (s, -ratio * s), (jnp.zeros_like(c), jnp.ones_like(c))]
        self._product = product
        super().__init__(lambda i, j: product(self.columns[i], self.columns[j]), ridges)

    def explained(self, curve: Pair) -> list[Array]:
        """The whitened part of `curve` that the columns account for."""
        return self.whitened([self._product(column, curve) for column in self.columns])

    def left(self, curve: Pair, coefficients: Sequence[Array]) -> Pair:
        """What these `coefficients` leave of `curve`."""
        first, second = (curve[star] - dot(coefficients, [each[star] for each in self.columns]) for star in (0, 1))
        return first, second


def complete(
    geometry: bool, steps: int, sizes: Sizes, constants: tuple[DoubleLined, GaussianPriors], packed: jax.Array
) -> jax.Array:
    """As `conditional.complete`, for these `geometry` and `sizes`, and the term and priors that are the `constants`.

    `packed` goes on with two more deviates, a guess of K₂/K₁, and a row for each spectrum that is 1 if it is exchanged.
    The guess is bettered in so many `steps`. The likelihood is Gaussian, and without `geometry` a fourth row has what
    the term's own adds to its logarithm. The last rows are q, star 2's offset and the instruments', with no priors.
    """
    return jax.lax.map(partial(_complete_tile, *constants, sizes, geometry, steps), packed)


def _complete_tile(
    term: DoubleLined, priors: GaussianPriors, sizes: Sizes, geometry: bool, steps: int, rows: jax.Array
) -> jax.Array:
    spectra, end = term.spectra, 6 + sum(size for _, size in sizes)
    (frequency, anomaly, e, first, second, scale), others = rows[:6], unstack(rows[6:end], sizes)
    (third, fourth, ratio), exchanged = rows[end : end + 3], rows[end + 3 :] > 0
    stars = _Stars.of(term, others, exchanged)
    product, y = _Products(term, stars), (stars.velocity[0], stars.velocity[1] - priors.offset)
    c, s = stored(term.keplerians.basis(spectra.time * frequency + anomaly, e))
    ridges = scale**-2, scale**-2, priors.offset_precision

    for _ in range(steps):  # of Gauss–Newton, in the logarithm of the ratio
        normal = _Normal(product, c, s, ratio, ridges)
        white = normal.explained(y)
        k_cos, k_sin, _ = normal.solved(white)
        larger = jnp.zeros_like(c), -ratio * (k_cos * c + k_sin * s)
        overlap = normal.explained(larger)
        precision = jnp.maximum(product(larger, larger) - dot(overlap, overlap), 0) + priors.log_ratio_precision
        pull = (
            product(larger, y) - dot(overlap, white) + priors.log_ratio_precision * (priors.log_ratio - jnp.log(ratio))
        )
        ratio = ratio * jnp.clip(1 + pull / precision, 0.3, 3.0)
    width = _WIDER / jnp.sqrt(precision)
    ratio = stored(ratio * jnp.exp(width * fourth))

    normal = _Normal(product, c, s, ratio, ridges)
    white = normal.explained(y)
    drawn = normal.solved([a + b for a, b in zip(white, (first, second, third), strict=True)])
    k_cos, k_sin, between = drawn[0], drawn[1], drawn[2] + priors.offset
    variance = product.offset_variance
    shift = product.moments(normal.left(y, drawn)) * variance + others[STANDARDISED] * jnp.sqrt(variance)
    zero, own = stars.zero + spectra.member @ shift, k_cos * c + k_sin * s
    expected = stored((zero + own, zero - ratio * own + between))
    gaussian = replace(term, noise=Gaussian(term.spectra.present[0]))
    log_likelihood = gaussian.log_likelihood_given(exchanged, expected, others)
    value = log_likelihood + jnp.log(width / (scale**2 * normal.determinant))
    value += 0.5 * (jnp.log(variance + (variance == 0)).sum(axis=0) - (k_cos**2 + k_sin**2) / scale**2)
    results: list[Array] = [k_cos, k_sin, value]
    if geometry:
        best = normal.solved(white)
        columns = [(each, -ratio * each) for each in stored(shape_slopes(spectra.time, c, s, e, *best[:2]))]
        left, overlaps = stored(normal.left(y, best)), [normal.explained(column) for column in columns]
        results += [product(column, left) for column in columns]
        for i, j in (sorted(pair) for pair in np.ndindex(3, 3)):
            results.append(product(columns[i], columns[j]) - dot(overlaps[i], overlaps[j]))
    else:
        results.append(term.log_likelihood_given(exchanged, expected, others) - log_likelihood)
    return jnp.vstack([*results, 1 / ratio, between, shift + spectra.mean_errors.prior.mean])


def relative_velocity(term: Velocities, sizes: Sizes, rows: jax.Array) -> Series:
    """For the screen: star 1's orbital velocity in each spectrum of `term`, with Wilson's line taken as it stands.

    `rows` has blocks of these `sizes`, each instrument's γ and then its variance, the precision of star 2's offset, the
    pattern's log weight, K₂/K₁, and the pattern.
    """
    assert isinstance(term, DoubleLined)
    member, prior = term.spectra.member, term.spectra.mean_errors.prior
    ends = np.cumsum([sum(size for _, size in sizes), len(prior.mean), len(prior.mean), 3])
    blocks, gamma, doubt, (firmness, log_weight, ratio), exchanged = jnp.split(rows, ends)
    stars = _Stars.of(term, unstack(blocks, sizes), exchanged > 0)
    first, second = (each - member @ (gamma - prior.mean) for each in stars.velocity)
    seen, variances = [each > 0 for each in stars.weights], [1 / (each + (each == 0)) for each in stars.weights]
    paired, doubt = seen[0] & seen[1], jnp.asarray(member) @ doubt

    def by_stars(both: Array, primary: Array, secondary: Array, padding: float) -> jax.Array:
        return jnp.where(paired, both, jnp.where(seen[0], primary, jnp.where(seen[1], secondary, padding)))

    y = by_stars((first - second) / (1 + ratio), first, -second / ratio, 0.0)
    relative = (variances[0] + variances[1]) / (1 + ratio) ** 2
    variance = by_stars(relative, variances[0] + doubt, (variances[1] + doubt) / ratio**2, 1.0)
    weights = (seen[0] | seen[1]) / variance
    # Star 2's offset is a mean of the pairs' relative velocities, held by its prior.
    total = (paired * weights).sum(axis=0) + 1e-300
    averaging, firmness = paired * weights / total, firmness * (1 + ratio) ** 2
    mean, share = (averaging * y).sum(axis=0), total / (total + firmness)
    chi2 = (weights * y * y).sum(axis=0) - share * total * mean**2

    across = (ratio**2 * variances[0] + variances[1]) / (1 + ratio) ** 2  # of the barycentre
    chi2 += (paired * ((ratio * first + second) / (1 + ratio)) ** 2 / across).sum(axis=0)
    logs = jnp.log(variance * jnp.where(paired, across, 1.0)).sum(axis=0) + jnp.log(total + firmness)
    logs += jnp.minimum(paired.sum(axis=0), 2) * jnp.log((paired / across).sum(axis=0) + 1e-300)  # the line's freedom
    return Series(
        weights, y - paired * share * mean, averaging[None], (share * total)[None], log_weight - (chi2 + logs) / 2
    )
