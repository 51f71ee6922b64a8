"""The parameters of a model, as named blocks. Coordinates, the unit cube, draws and stored priors derive from it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from fit.errors import InputError
from fit.model import bijectors
from fit.model.parameters import Parameters
from fit.model.part import Part, static
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior

Named = Mapping[str, Array]  # what users see, by the names of the draws; each (row, lane)
_PHASES = {"tc", "tp"}  # either will do


@dataclass(frozen=True)
class Variable:
    """One row of a block, as its prior is stated."""

    prior: Prior
    spike: float = 0.0  # the probability of exactly zero
    turn: float | None = None  # for an angle: its period
    anywhere: bool = False  # a uniform angle, whose range may start anywhere
    guide_only: bool = False  # the likelihood holds the real prior, and `prior` says only where to look
    group: int | None = None  # rows of a block that are worth moving together, such as one planet's


class Guide(NamedTuple):
    """Where the posterior roughly is. Coordinates are fitted around it, which changes only their efficiency."""

    parameters: Parameters  # one lane
    velocity_error: float  # of an amplitude
    for_sampling: bool  # the optimiser's coordinates have angles that run on for ever, and no spike at e = 0
    scatter: float | None = None  # of the velocities about that fit


class Transform(Part):
    """Between a block's rows (row, lane) and its value. This one leaves them as they are."""

    def decode(self, rows: Array) -> tuple[Any, Array | float]:
        """The value of `rows`, and whatever of the log prior (lane,) the rows' own priors leave out."""
        return rows, 0.0

    def encode(self, value: Any) -> np.ndarray:
        """The rows that give `value`, or the nearest that the priors allow."""
        return value

    def stated(self, rows: Array) -> Array:
        """The quantities on which the priors of `rows` are stated."""
        return rows


class Block(ABC):
    """Parameters that belong together."""

    name: str  # of its value in `Parameters`

    @abstractmethod
    def variables(self) -> list[Variable]:
        """One for each row."""

    def cube_transform(self) -> Transform:
        """From the `variables` to the value."""
        return Transform()

    @abstractmethod
    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        """For a sampler near `guide`: a bijector for each row, and the way on from their outputs to the value."""

    @abstractmethod
    def start(self) -> Any:
        """A value of one lane from which the search can set out."""

    def monitored(self, value: Any) -> Array:
        """The quantities (row, lane) of `value` that must converge."""
        return value

    @abstractmethod
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The names that users give, each with the shape of one draw."""

    @abstractmethod
    def defaults(self) -> dict[str, np.ndarray]:
        """The values (row, 1) of the names that users may leave out."""

    @abstractmethod
    def to_named(self, parameters: Parameters, leading: np.ndarray) -> dict[str, np.ndarray]:
        """Its draws (draw, ...) among `parameters`. `leading` (draw,) marks those of the leading mode."""

    @abstractmethod
    def from_named(self, named: Named) -> dict[str, Any]:
        """Its part of `Parameters`, from `named`."""

    @abstractmethod
    def log_prior(self, named: Named) -> Array:
        """The density (lane,) of its part of `named`."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """Its priors, as JSON can hold them."""


@dataclass(frozen=True)
class Layout:
    blocks: tuple[Block, ...]

    def __post_init__(self) -> None:
        names = [name for block in self.blocks for name in {block.name, *block.shapes()}]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two parts of the model have a parameter called {repeated[0]!r}")

    def __iter__(self) -> Iterator[Block]:
        return iter(self.blocks)

    def __getitem__(self, name: str) -> Block:
        return next(block for block in self if block.name == name)

    def variables(self) -> list[Variable]:
        return [variable for block in self for variable in block.variables()]

    def cube_transforms(self) -> "Transforms":
        return Transforms.of(self, [(block.variables(), block.cube_transform()) for block in self])

    def start(self) -> Parameters:
        return Parameters({block.name: block.start() for block in self})

    def monitored(self, parameters: Parameters) -> np.ndarray:
        """The quantities (row, lane) of `parameters` that must converge."""
        return np.concatenate([block.monitored(parameters.blocks[block.name]) for block in self])

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: shape for block in self for name, shape in block.shapes().items()}

    def defaults(self) -> dict[str, np.ndarray]:
        return {name: values for block in self for name, values in block.defaults().items()}

    def columns(self, given: Mapping[str, ArrayLike]) -> tuple[dict[str, Array], tuple[int, ...]]:
        """The values `given` by name, each made (row, lane), with defaults added; and the shape of the lanes."""
        shapes, defaults = self.shapes(), self.defaults()
        xp = namespace(*jax.tree.leaves(dict(given)))
        arrays = {name: xp.asarray(given[name], dtype=float) for name in shapes if name in given}
        if arrays.keys() & _PHASES:
            defaults = {name: values for name, values in defaults.items() if name not in _PHASES}
        arrays = {name: xp.asarray(values.reshape(shapes[name])) for name, values in defaults.items()} | arrays
        if missing := shapes.keys() - arrays.keys() - (_PHASES if arrays.keys() & _PHASES else {"tp"}):
            raise InputError(f"the parameters lack {', '.join(sorted(missing))}")
        lanes = {}
        for name, values in arrays.items():
            shape = shapes[name]
            values = arrays[name] = values[None] if shape == (1,) and not values.ndim else values
            if shape and values.shape[-1:] != shape:
                raise InputError(
                    f"{name} must have {shape[0]} values along its last axis, and has shape {values.shape}"
                )
            lanes[name] = values.shape[: values.ndim - len(shape)]
        try:
            batch = np.broadcast_shapes(*lanes.values())
        except ValueError:
            raise InputError(f"the parameters have different numbers of draws: {lanes}") from None
        return {
            name: xp.broadcast_to(values, batch + shapes[name]).reshape(math.prod(batch), math.prod(shapes[name])).T
            for name, values in arrays.items()
        }, batch

    def to_named(self, parameters: Parameters, leading: np.ndarray) -> dict[str, np.ndarray]:
        """The draws (draw, ...) of `parameters`. `leading` (draw,) marks those of the leading mode."""
        return {name: values for block in self for name, values in block.to_named(parameters, leading).items()}

    def from_named(self, named: Named) -> Parameters:
        """The parameters that `named` describes."""
        return Parameters({name: value for block in self for name, value in block.from_named(named).items()})

    def log_prior(self, named: Named) -> Array:
        """The density (lane,) of `named`."""
        first, *rest = (block.log_prior(named) for block in self)
        return sum(rest, first)

    def stored(self) -> dict[str, Any]:
        return {name: spec for block in self for name, spec in block.stored().items()}


class Transforms(Part):
    """Between all the rows of a layout, block after block, and its `Parameters`."""

    each: tuple[Transform, ...]
    names: tuple[str, ...] = static()
    sizes: tuple[int, ...] = static()

    @classmethod
    def of(cls, layout: Layout, parts: Sequence[tuple[Sequence, Transform]]) -> "Transforms":
        """`parts` has, for each block of `layout`, something for each row, and the transform."""
        names, sizes = tuple(block.name for block in layout), tuple(len(rows) for rows, _ in parts)
        return cls(tuple(transform for _, transform in parts), names, sizes)

    def decode(self, rows: Array) -> tuple[Parameters, Array | float]:
        """The parameters of `rows`, and whatever of the log prior (lane,) the rows' own priors leave out."""
        decoded = [transform.decode(own) for transform, own in self._split(rows)]
        values = {name: value for name, (value, _) in zip(self.names, decoded, strict=True)}
        return Parameters(values), sum(rest for _, rest in decoded)

    def encode(self, parameters: Parameters) -> np.ndarray:
        """The rows that give `parameters`."""
        pairs = zip(self.each, self.names, strict=True)
        return np.concatenate([transform.encode(parameters.blocks[name]) for transform, name in pairs])

    def stated(self, rows: Array) -> Array:
        """The quantities on which the priors of `rows` are stated."""
        return namespace(rows).concat([transform.stated(own) for transform, own in self._split(rows)])

    def _split(self, rows: Array) -> Iterator[tuple[Transform, Array]]:
        return zip(self.each, namespace(rows).split(rows, np.cumsum(self.sizes[:-1])), strict=True)
