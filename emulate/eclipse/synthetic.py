"""Random binaries from the whole of the emulator's domain, and what the exact model says of them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from .binary import Binary, stars_at
from .domain import LEARNED, lobe_radius
from .emulator import kept
from .features import Inputs, network_inputs
from .harmonics import disc_response
from .head import REACH
from .model import light_shares
from .occultation import hidden_share
from .passbands import NODES, Passband
from .series import gauss_nodes
from .surface import ORDERS, TERMS, surfaces

VIEWS = 6  # of each star in eclipse


class Examples(NamedTuple):
    """One star in each row."""

    inputs: Inputs
    light: Array  # the `kept` harmonics, less a sphere's
    response: Array  # of the binary's flux to each, over its mean flux
    x2: Array  # (star, view), as in `Overlap`
    y2: Array
    k: Array
    limb: Array  # (star, 2)
    hidden: Array  # (star, view): the share of the star's light
    brightness: Array  # the star's share of the binary's mean flux


def random_binaries(rng: np.random.Generator, count: int, beyond: float = 0.0) -> tuple[Binary, Passband]:
    """`count` binaries and a passband for each, reaching past the domain's limits by the share `beyond`.

    Each ratio is near one for half of them, as in nature, and for the rest anywhere in its range. Most eclipse.
    """
    wider = 1 + beyond

    def either(first: NDArray, second: NDArray, share: float = 0.5) -> NDArray:
        return np.where(rng.random(count) < share, first, second)

    def uniform(low: float = 0.0, high: float = 1.0) -> NDArray:
        return rng.uniform(low, high, count)

    def ratio(largest: float) -> NDArray:
        limit = np.log(largest * wider)
        return np.exp(either(rng.normal(0, 0.6, count).clip(-limit, limit), uniform(-limit, limit)))

    def fraction() -> NDArray:
        return uniform(-0.03, 1.15).clip(0, 1)  # 1 is the usual value for a radiative star

    def limb() -> tuple[NDArray, NDArray]:
        usual = rng.random(count) < 0.6
        total = np.where(usual, uniform(0.3, 0.9), uniform(-LEARNED.limb_slack, 1))
        anywhere = uniform(0, 2) * (total + LEARNED.limb_slack) - LEARNED.limb_slack
        a = np.where(usual, total * uniform(0.3, 1), anywhere)
        return a, total - a

    e = either(LEARNED.max_eccentricity * (1 + beyond / 4) * uniform(), uniform(-0.1, 0.2).clip(0))
    q, k = ratio(LEARNED.max_mass_ratio), ratio(LEARNED.max_radius_ratio)
    largest = LEARNED.max_fill * (1 + beyond / 2) * np.minimum(lobe_radius(q, e), lobe_radius(1 / q, e) / k)
    r1 = np.maximum(largest * uniform() ** 0.6, LEARNED.min_radius / np.minimum(k, 1))
    coolest, hottest = np.log(LEARNED.temperatures) + np.array([-beyond, beyond])
    t1 = uniform(coolest, hottest)
    similar = t1 + rng.normal(0, 0.3, count)
    t2 = either(similar, uniform(coolest, hottest), 0.6 * ((similar > coolest) & (similar < hottest)))
    r2, omega = k * r1, uniform(0, 2 * np.pi)
    grazing = (r1 + r2) * (1 + e * np.abs(np.sin(omega))) / (1 - e * e)
    incl = np.arccos(either(grazing * uniform(), uniform(), 0.9))
    binary = Binary(e, omega, incl, r1, r2, q, np.exp(t1), np.exp(t2), limb(), limb(), *(fraction() for _ in range(4)))

    nodes, weights = gauss_nodes(NODES)
    # Bands that are flat, peaked or lopsided; then moved and stretched to the mean and the width drawn.
    weights = weights * np.exp(uniform(-2, 2)[:, None] * nodes - uniform(0, 8)[:, None] * (nodes - 0.5) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    offsets = nodes - (weights @ nodes)[:, None]
    width = LEARNED.max_band_width * wider * uniform(0.01, 1) ** 1.3 / np.sqrt((weights * offsets**2).sum(axis=1))
    mean = either(uniform(*np.log([430, 850])), uniform(*np.log(LEARNED.wavelengths) + np.array([-beyond, beyond])))
    return binary, Passband(jnp.asarray(np.exp(mean[:, None] + width[:, None] * offsets)), jnp.asarray(weights))


def random_examples(seed: tuple[int, ...], count: int) -> Examples:
    """Both stars of `count` random binaries, each at one moment, in single precision."""
    rng = np.random.default_rng(seed)
    binary, band = random_binaries(rng, count, beyond=0.03)
    cos_f = np.cos(rng.uniform(0, np.pi, count))
    # Half of the views are of partial eclipses, which are brief if the stars are unlike.
    inner = np.abs(np.subtract(binary.r1, binary.r2) / np.add(binary.r1, binary.r2))[:, None, None]
    nearest = (inner - 0.05).clip(0) * (np.arange(VIEWS) % 2)
    apart = nearest + (1.03 - nearest) * (np.arange(VIEWS) // 2 + rng.random((count, 2, VIEWS))) / (VIEWS // 2)
    angle = rng.uniform(0, np.pi / 2, apart.shape)
    assert apart.max() < REACH
    examples = _examples(binary, band, cos_f, (apart * np.cos(angle)) ** 2, (apart * np.sin(angle)) ** 2)
    return jax.tree.map(lambda values: np.asarray(values, np.float32).reshape(-1, *values.shape[2:]), examples)


@jax.jit
def _examples(*arguments: Array) -> Examples:
    return jax.lax.map(lambda one: _example(*one), arguments)


def _example(binary: Binary, band: Passband, cos_f: Array, x2: Array, y2: Array) -> Examples:
    stars = stars_at(binary, cos_f)
    solved = surfaces(stars, band)

    def hidden(star: Array, x2: Array, y2: Array) -> Array:
        x2, y2 = x2 * stars.radius.sum() ** 2, y2 * stars.radius.sum() ** 2
        view = 1 - x2 - y2, x2 * (1 - x2 - y2) / (1 - x2), y2 / (1 - x2)
        return hidden_share(stars, solved, star == 0, (jnp.sqrt(view[0]), jnp.sqrt(view[1]), jnp.sqrt(view[2])), arc=16)

    shares = light_shares(stars.radius, stars.t, band)
    shares /= shares @ solved.light[:, 0, 0]
    return Examples(
        inputs=network_inputs(stars, band),
        light=jax.vmap(kept)(solved.light.at[:, 0, 0].add(-1)),
        response=shares[:, None] * jax.vmap(kept)(disc_response(stars.limb_a, stars.limb_b, ORDERS, TERMS)),
        x2=x2,
        y2=y2,
        k=stars.radius[::-1] / stars.radius,
        limb=jnp.stack([stars.limb_a, stars.limb_b], axis=1),
        hidden=jax.vmap(hidden)(jnp.asarray(np.repeat([0, 1], VIEWS)), x2.ravel(), y2.ravel()).reshape(2, VIEWS),
        brightness=shares * solved.light[:, 0, 0],
    )
