"""The learned light curve: a network that runs at a few separations, and a closed form that runs at each time."""

import functools
from dataclasses import dataclass, field
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import h5py
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..compiling import stored_values as stored
from ..storage import WeightsError, read_file, write_file
from .binary import Binary, inverse_separation, limb_polynomial, stars_at
from .domain import LEARNED
from .features import ECLIPSE_SCALES, FEATURES, LIGHT_SCALES, Inputs, network_inputs
from .harmonics import disc_response, harmonics
from .head import ECLIPSE_TERMS, HEAD_FEATURES, HEAD_UNITS, REACH, Layer, Overlap, learned_share
from .model import LightModel, Orientation, light_shares, orientation, sincos, within_reach
from .passbands import Passband
from .selecting import FEW_RUNS, only_where
from .series import bivariate, chebyshev_nodes, powers, product
from .weights_file import SHIPPED_WEIGHTS, fingerprint_of, read_layers

_KEPT = 13, 7, 3  # harmonics of each order: up to l = 12, 8 and 6 for m = 0, 2 and 4
_ORDERS, _TERMS = len(_KEPT), max(_KEPT)
_LIGHT_OUTPUTS = LIGHT_SCALES * sum(_KEPT)
OUTPUTS = _LIGHT_OUTPUTS + ECLIPSE_SCALES * ECLIPSE_TERMS
_COS_F, _FROM_COS_F = chebyshev_nodes(8)
_SIN_U, _FROM_SIN_U = chebyshev_nodes(_TERMS)
_SPHERE = np.outer(np.arange(_TERMS) == 0, np.arange(len(_COS_F)) == 0)  # the polynomial 1
_FROM_BEHIND = (-1.0) ** np.arange(_TERMS)[:, None]  # star 2 is seen from −sin u
_RUN = 8


class Weights(NamedTuple):
    """The dense layers of `network.StarNetwork`, as plain arrays in single precision."""

    trunk: tuple[Layer, ...]
    head: Layer


class _Prepared(NamedTuple):
    binary: Binary
    inclination: tuple[Array, Array]  # its sine and cosine
    laws: tuple[Array, Array, Array]  # each (star,): the `limb_polynomial`
    first: Array  # (power of sin u, power of cos f): star 1's flux, were it not eclipsed
    both: Array  # the same for the two together
    eclipse: Array  # (star, term, power of cos f)


def kept(series: Array) -> Array:
    """The harmonics that are learned, along one axis, out of a `series` (order, term, ...)."""
    return jnp.concatenate([series[order, :terms] for order, terms in enumerate(_KEPT)])


def scaled(outputs: Array, inputs: Inputs) -> tuple[Array, Array]:
    """From the trunk's `outputs` (star, output): the `kept` harmonics less a sphere's, and the head's terms."""
    light, eclipse = (
        sum(scales[:, n, None] * block for n, block in enumerate(jnp.split(part, scales.shape[1], axis=1)))
        for part, scales in zip(jnp.split(outputs, [_LIGHT_OUTPUTS], axis=1), inputs[1:], strict=True)
    )
    return jnp.asarray(light), jnp.asarray(eclipse)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class EclipseEmulator(LightModel):
    """Trained `weights`, and the `seed` that they came from."""

    weights: Weights
    seed: int = field(metadata={"static": True})

    name = "emulator"
    domain = LEARNED
    routine_times = FEW_RUNS * _RUN

    @property
    def fingerprint(self) -> str:
        """A short hash of the weights."""
        return fingerprint_of([*self.weights.trunk, self.weights.head])

    def prepare(self, binary: Binary, band: Passband) -> _Prepared:
        """The network's outputs for `binary` in `band`, as polynomials in cos f and sin (f + ω)."""
        stars = stored(stars_at(binary, _COS_F))
        inputs = stored(Inputs(*(x.reshape(-1, x.shape[-1]).astype(jnp.float32) for x in network_inputs(stars, band))))
        units = inputs.features
        for kernel, bias in self.weights.trunk[:-1]:
            units = jax.nn.silu(product(units, kernel) + bias)
        kernel, bias = self.weights.trunk[-1]
        outputs = scaled(product(units, kernel) + bias, inputs)
        light, eclipse = (_in_cos_f(values) for values in stored(outputs))

        sin_i, cos_i = stored(sincos(binary.incl))
        view = sin_i * _SIN_U, sin_i * np.sqrt(1 - _SIN_U**2), cos_i * np.ones(_TERMS)
        basis = product(kept(harmonics(view, _ORDERS, _TERMS)), _FROM_SIN_U.T)
        shares = light_shares(stars.radius[:, 0], stars.t[:, 0], band)
        response = jax.vmap(kept)(disc_response(stars.limb_a[:, 0], stars.limb_b[:, 0], _ORDERS, _TERMS))
        light = shares[:, None, None] * (product(stored(light * response[:, None]), basis).transpose(0, 2, 1) + _SPHERE)
        laws = limb_polynomial(stars.limb_a[:, 0], stars.limb_b[:, 0])
        tables = light[0], light[0] + _FROM_BEHIND * light[1], eclipse.transpose(0, 2, 1).astype(jnp.float32)
        return _Prepared(binary, (sin_i, cos_i), laws, *stored(tables))

    def flux(self, phase: Array, prepared: _Prepared) -> Array:
        """The flux at `phase` (time,), in turns from periastron, from what was `prepared`."""
        place = stored(orientation(prepared.binary, phase))
        hidden = functools.partial(_hidden, self.weights.head, prepared)
        block = 64 if len(phase) <= 1024 else 512  # a block's fixed cost, against its unused part
        lost = only_where(within_reach(prepared.binary, place, REACH), hidden, place, _RUN, block)
        return bivariate(prepared.both, place.sin_u, place.cos_f) - lost

    def flux_near_eclipses(self, phase: Array, prepared: _Prepared) -> Array:
        """With the work of an eclipse done at every `phase`, from what was `prepared`. It suits `vmap`."""
        place = stored(orientation(prepared.binary, phase))
        lost = jnp.where(within_reach(prepared.binary, place, REACH), _hidden(self.weights.head, prepared, place), 0)
        return bivariate(prepared.both, place.sin_u, place.cos_f) - lost

    def save(self, path: str | PathLike[str]) -> None:
        """Write an HDF5 file at `path` that `load_emulator` reads."""
        layers = {f"trunk{n}": layer for n, layer in enumerate(self.weights.trunk)} | {"head": self.weights.head}
        arrays = {f"{name}_{part}": np.asarray(x) for name in layers for part, x in layers[name]._asdict().items()}
        write_file(Path(path), "eclipse", {"layers": len(self.weights.trunk), "seed": self.seed}, arrays)

    def __repr__(self) -> str:
        return f"EclipseEmulator({self.fingerprint}, seed {self.seed})"


def _in_cos_f(values: Array) -> Array:
    """(star, power of cos f, output), from `values` (star × separation, output)."""
    return jnp.stack([product(_FROM_COS_F, star) for star in values.reshape(2, len(_COS_F), -1).astype(float)])


def _hidden(head: Layer, prepared: _Prepared, place: Orientation) -> Array:
    """The flux that an eclipse takes away."""
    binary, (sin_i, cos_i), (cos_f, sin_u, cos_u) = prepared.binary, prepared.inclination, place
    primary = sin_i * sin_u > 0
    r1, r2 = jnp.asarray(binary.r1), jnp.asarray(binary.r2)
    scale = 1 / ((r1 + r2) * inverse_separation(binary.e, cos_f)) ** 2
    a, b, c = (jnp.where(primary, both[0], both[1]) for both in prepared.laws)
    overlap = Overlap(scale * cos_u**2, scale * (cos_i * sin_u) ** 2, jnp.where(primary, r2 / r1, r1 / r2), (a, b, c))
    separations = powers(stored(cos_f.astype(jnp.float32)), len(_COS_F))
    of_first, of_second = product(prepared.eclipse, separations)
    terms = jnp.where(primary, of_first, of_second)
    first = bivariate(prepared.first, sin_u, cos_f)
    return learned_share(head, terms, overlap) * jnp.where(
        primary, first, bivariate(prepared.both, sin_u, cos_f) - first
    )


def load_emulator(path: str | PathLike[str] | None = None) -> EclipseEmulator:
    """The emulator in `path`, or the shipped one. Its accuracy is not checked here: see `validate`."""
    return _shipped() if path is None else read_file(Path(path), "eclipse", _parse)


@functools.cache
def _shipped() -> EclipseEmulator:
    with jax.ensure_compile_time_eval():  # or a first call from inside jit would cache tracers
        return load_emulator(SHIPPED_WEIGHTS)


def _parse(file: h5py.File) -> EclipseEmulator:
    layers = [Layer(*(jnp.asarray(values, jnp.float32) for values in layer)) for layer in read_layers(file)]
    sizes = [FEATURES, *(layer.bias.size for layer in layers[:-2]), OUTPUTS]
    shapes = [*pairwise(sizes), (HEAD_FEATURES, HEAD_UNITS)]
    if [(layer.kernel.shape, layer.bias.shape) for layer in layers] != [(shape, shape[1:]) for shape in shapes]:
        raise WeightsError("the weights do not have the shapes of the light curve's network")
    return EclipseEmulator(Weights(tuple(layers[:-1]), layers[-1]), int(file.attrs["seed"]))
