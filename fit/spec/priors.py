"""Normalised priors on one parameter."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fit.errors import InputError

# Each family's own arguments, all required. `low` and `high` may also cut any of them.
FAMILIES = {
    "fixed": ("value",),
    "uniform": (),
    "loguniform": (),
    "tapered": ("knee",),
    "modjeffreys": ("knee",),
    "lomax": ("knee",),
    "normal": ("mean", "sd"),
    "halfnormal": ("sd",),
    "lognormal": ("mean", "sd"),
    "beta": ("a", "b"),
    "rayleigh": ("sd",),
}
_NEED_BOUNDS = dict.fromkeys(("uniform", "loguniform", "tapered"), ("low", "high")) | {"modjeffreys": ("high",)}
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Terms(NamedTuple):
    """Every family as one formula, so that a prior is data and changing it compiles nothing.

    With l = ln(v + shift + taper/v),
    ln p(v) = constant + power·l + curvature·l² + tail·ln(1 − v) − ½((v − mean)·inverse_sd)².
    """

    constant: Any = 0.0
    shift: Any = 0.0
    power: Any = 0.0
    curvature: Any = 0.0
    tail: Any = 0.0
    mean: Any = 0.0
    inverse_sd: Any = 0.0
    taper: Any = 0.0

    def log_density(self, value: Any) -> Any:
        """Of `value`, in NumPy or JAX, without the tail, which only eccentricities have."""
        xp = value.__array_namespace__()  # this module must load without JAX

        def value_or_one(wanted: Any, values: Any) -> Any:
            return (values if wanted else 1.0) if isinstance(wanted, bool) else xp.where(wanted, values, 1.0)

        shifted = value + (self.shift + self.taper / value_or_one(self.taper != 0, value))
        log = xp.log(value_or_one((self.power != 0) | (self.curvature != 0), shifted))
        bell = ((value - self.mean) * self.inverse_sd) ** 2
        return self.constant + (self.power + self.curvature * log) * log - 0.5 * bell


@dataclass(frozen=True)
class Prior:
    """A `family` with its `arguments`, cut at `low` and `high`. Build one with `Prior.of("normal", mean=0, sd=5)`."""

    family: str
    arguments: tuple[float, ...] = ()
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, family: str, **given: float) -> "Prior":
        """One of this `family`, with its arguments and any `low` and `high` among those `given`."""
        if not isinstance(family, str) or family not in FAMILIES:
            raise InputError(f"unknown distribution {family!r}; choose from {', '.join(FAMILIES)}")
        names = FAMILIES[family]
        allowed = names if family == "fixed" else (*names, "low", "high")
        for name, value in given.items():
            if name not in allowed:
                raise InputError(f"{family} takes {', '.join(allowed)}, not {name!r}")
            if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value!r}")
            if name in ("sd", "knee", "a", "b") and value <= 0:
                raise InputError(f"{name} must be positive, not {value}")
        for name in (*names, *_NEED_BOUNDS.get(family, ())):
            if name not in given:
                raise InputError(f"{family} needs {name}")
        arguments = tuple(float(given[name]) for name in names)
        if family == "fixed":
            return cls(family, arguments, arguments[0], arguments[0])
        if family == "loguniform" and given["low"] <= 0:
            raise InputError("loguniform needs low > 0; modjeffreys reaches zero")
        floor = -math.inf if family in ("uniform", "normal") else 0.0
        whole = cls(family, arguments, floor, 1.0 if family == "beta" else math.inf)
        return whole.within(given.get("low", -math.inf), given.get("high", math.inf))

    @classmethod
    def parse(cls, spec: Any) -> "Prior":
        """From a configuration's `spec`: a number fixes the parameter, a table names a `dist` and its arguments."""
        if isinstance(spec, Prior):
            return spec
        if not isinstance(spec, Mapping):
            return cls.of("fixed", value=spec)
        if "dist" not in spec:
            raise InputError(f"a prior needs dist, one of {', '.join(FAMILIES)}")
        return cls.of(spec["dist"], **{name: value for name, value in spec.items() if name != "dist"})

    def spec(self) -> float | dict[str, Any]:
        """The inverse of `parse`."""
        if self.fixed:
            return self.low
        bounds = {name: value for name, value in (("low", self.low), ("high", self.high)) if math.isfinite(value)}
        return {"dist": self.family, **dict(zip(FAMILIES[self.family], self.arguments, strict=True)), **bounds}

    @property
    def fixed(self) -> bool:
        return self.family == "fixed"

    def within(self, low: float, high: float) -> "Prior":
        """This prior, cut to the range from `low` to `high` and normalised again."""
        cut = replace(self, low=float(max(low, self.low)), high=float(min(high, self.high)))
        if cut.low > cut.high or (cut.low == cut.high and not self.fixed):
            raise InputError(f"the prior has no probability between {low:g} and {high:g}")
        return cut

    def cdf(self, value: Any) -> Any:
        """The probability below `value`."""
        start, end = self._cumulative(self.low), self._cumulative(self.high)
        return (self._cumulative(np.clip(value, self.low, self.high)) - start) / (end - start)

    def quantile(self, probability: Any) -> Any:
        """The value below which lies this `probability`."""
        if self.fixed:
            return np.full(np.shape(probability), self.low)
        start, end = self._cumulative(self.low), self._cumulative(self.high)
        return np.clip(self._inverse(start + np.asarray(probability) * (end - start)), self.low, self.high)

    def log_density(self, value: Any) -> Any:
        """Of `value`, and −∞ outside the range."""
        terms, value = self.terms(), np.asarray(value, dtype=float)
        with np.errstate(all="ignore"):
            total = terms.log_density(value) + (terms.tail * np.log1p(-value) if terms.tail else 0.0)
        return np.where((value >= self.low) & (value <= self.high), total, -np.inf)

    def terms(self) -> Terms:
        if self.fixed:
            return Terms()
        mass = self._cumulative(self.high) - self._cumulative(self.low)
        if not mass > 0:
            raise InputError(f"the {self.family} prior has no probability between {self.low:g} and {self.high:g}")
        cut = -math.log(mass)
        match self.family, self.arguments:
            case "loguniform", ():
                return Terms(cut, power=-1.0)
            case "tapered", (knee,):
                return Terms(cut, power=-1.0, taper=knee**2)
            case "modjeffreys", (knee,):
                return Terms(cut, shift=knee, power=-1.0)
            case "lomax", (knee,):
                return Terms(cut, shift=knee, power=-2.0)
            case ("normal", (mean, sd)):
                return Terms(cut - math.log(sd) - _LOG_ROOT_TWO_PI, mean=mean, inverse_sd=1 / sd)
            case "halfnormal", (sd,):
                return Terms(cut - math.log(sd) - _LOG_ROOT_TWO_PI, inverse_sd=1 / sd)
            case "lognormal", (mean, sd):
                constant = cut - math.log(sd) - _LOG_ROOT_TWO_PI - 0.5 * (mean / sd) ** 2
                return Terms(constant, power=mean / sd**2 - 1, curvature=-0.5 / sd**2)
            case "beta", (a, b):
                return Terms(cut + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b), power=a - 1, tail=b - 1)
            case "rayleigh", (sd,):
                return Terms(cut - 2 * math.log(sd), power=1.0, inverse_sd=1 / sd)
        return Terms(cut)

    def _cumulative(self, v: Any) -> Any:
        """An antiderivative of the density before the cut."""
        from scipy import special  # slow to import, and readers of settings never get here

        match self.family, self.arguments:
            case "loguniform" | "modjeffreys", knee:
                return np.log(v + sum(knee))
            case "tapered", (knee,):
                return 0.5 * np.log1p((v / knee) ** 2)
            case "lomax", (knee,):
                return -1 / (v + knee)
            case "normal", (mean, sd):
                return special.ndtr((v - mean) / sd)
            case "halfnormal", (sd,):
                return special.ndtr(v / sd)
            case "lognormal", (mean, sd):
                return special.ndtr((np.log(np.maximum(v, 1e-300)) - mean) / sd)
            case "beta", (a, b):
                return special.betainc(a, b, v)
            case "rayleigh", (sd,):
                return -np.expm1(-0.5 * (v / sd) ** 2)
        return v

    def _inverse(self, c: Any) -> Any:
        from scipy import special

        match self.family, self.arguments:
            case "loguniform" | "modjeffreys", knee:
                return np.exp(c) - sum(knee)
            case "tapered", (knee,):
                return knee * np.sqrt(np.expm1(2 * c))
            case "lomax", (knee,):
                return -1 / np.minimum(c, -1e-300) - knee
            case "normal", (mean, sd):
                return mean + sd * special.ndtri(c)
            case "halfnormal", (sd,):
                return sd * special.ndtri(c)
            case "lognormal", (mean, sd):
                return np.exp(mean + sd * special.ndtri(c))
            case "beta", (a, b):
                return special.betaincinv(a, b, c)
            case "rayleigh", (sd,):
                return sd * np.sqrt(-2 * np.log1p(-np.minimum(c, 1 - 1e-16)))
        return c
