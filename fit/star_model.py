"""A star's model in a user's hands: its likelihood, its prior and its curve, by the names that the draws have."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import emulate
from emulate import EXACT, ForwardModel
from fit.astrometry.projections import STAR_TERMS
from fit.errors import InputError
from fit.model.data import Epochs
from fit.model.double_lined import DoubleLined, secondary_orbits
from fit.model.family import ModelFamily, as_fitted
from fit.model.key import ModelKey
from fit.model.parameters import Parameters
from fit.model.signals.base import Signal
from fit.model.signals.not_planets import STORED, NotPlanets
from fit.model.star_priors import Planet, StarPriors, resolve_priors
from fit.model.term import Term
from fit.result import StarFit
from fit.runtime.arrays import Array, namespace
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations

Values = Mapping[str, ArrayLike]

# In draws, and passed over.
_DERIVED = {"mode", "log_likelihood", "log_prior", "delta_lnl", "k2", "msini_mjup", "a_au"}
_DERIVED |= {"incl_deg", "radius_rearth", "mass_mearth", "density_gcm3"}
_DERIVED |= {"node_deg", "a0_mas", "photocentre_share", "total_mass", "astrometric_jitter", *STAR_TERMS}
_SUMMARISED_DRAWS = 512
_DISCOUNTED = 1e9  # times its variance


@dataclass(frozen=True, repr=False)
class Prediction:
    """Velocities at some times, for each of many draws.

    Attributes:
        time: Those times.
        curves: (draw, time). Correlated noise in them is right at each time, and not jointly.
        instrument: The one on whose zero point they are.
        jitter: That instrument's median jitter, which a new measurement has too, and the curves do not.
    """

    time: np.ndarray
    curves: np.ndarray
    instrument: str
    jitter: float

    @property
    def median(self) -> np.ndarray:
        return np.median(self.curves, axis=0)

    @property
    def sd(self) -> np.ndarray:
        return self.curves.std(axis=0)

    def interval(self, probability: float = 0.6827) -> tuple[np.ndarray, np.ndarray]:
        """The bounds that hold this `probability` at each time."""
        low, high = np.quantile(self.curves, [(1 - probability) / 2, (1 + probability) / 2], axis=0)
        return low, high

    def __repr__(self) -> str:
        return f"Prediction({len(self.curves)} draws at {len(self.time)} times, for {self.instrument!r})"


class StarModel:
    """The model that `fit_star` samples, for one number of planets. `StarModel.from_fit` gives that of a fit.

    Its methods take parameters as a mapping with the names and units of `StarFit.draws`: one set, or any number along
    leading axes. With JAX's arrays they work under jit, grad and vmap. Fixed parameters may be left out, and either
    tc or tp gives the phase.

    Args:
        observations: The star's velocities.
        settings: Its priors and noise. `settings.planets` is the number of planets; by default, those that are known.
            With no fit to choose it, the noise is white unless they name another kind.
        facts: Further known planets.
        parts: Signals, or terms for other data, as for `fit_star`.
        model: "exact", "emulator" for the shipped one, or an emulator of your own.
    """

    def __init__(
        self,
        observations: Observations,
        settings: Settings | None = None,
        *,
        facts: StarFacts | None = None,
        parts: Sequence[Signal | Term] = (),
        model: str | ForwardModel = "exact",
    ) -> None:
        settings = settings or Settings()
        if settings.star:
            raise InputError("a model knows no star's name: pass settings.for_star(name)")
        observations = as_fitted(observations, settings)
        priors = resolve_priors(observations, settings, facts or StarFacts())
        asked = ModelFamily.of(observations, settings, priors, EXACT).as_asked().priors
        if settings.planets is None and not priors.known:
            raise InputError("a model needs a number of planets: give Settings(planets=...), or describe known ones")
        family = _family(observations, settings, replace(asked, padded=False), parts, model)
        p_trend = float(np.mean(family.trends))
        self._hold(replace(family, priors=replace(family.priors, p_trend=p_trend)), family.fewest_planets, None)

    @classmethod
    def from_fit(
        cls, fit: StarFit, *, parts: Sequence[Signal | Term] = (), model: str | ForwardModel = "exact"
    ) -> Self:
        """The model and priors that made the draws of `fit`, fresh or stored. They are then the default parameters.

        `parts` must be those that it was fitted with, and `model` is as for the class.
        """
        if not fit.draws or fit.observations is None:
            raise InputError(f"{fit.name} has no model: {fit.summary.get('message')}")
        if fit.eclipsing:
            raise InputError(f"{fit.name} is an eclipsing binary: give its draws to emulate.light_curve")
        if not len(fit.observations):
            raise InputError(f"{fit.name} has no velocities: fit.sky_offsets gives its positions")
        if STORED in fit.priors:
            parts = [*parts, NotPlanets(EXACT, tuple(map(Planet.from_dict, fit.priors[STORED])))]
        priors = StarPriors.from_stored(fit.priors, fit.observations)
        priors = replace(priors, reference_time=float(fit.summary["reference_time"] or 0))
        held = cls.__new__(cls)
        held._hold(_family(fit.observations, Settings(), priors, parts, model), len(priors.known), fit.draws)
        if others := fit.draws.keys() - held._layout.shapes().keys() - _DERIVED:
            raise InputError(f"{fit.name} was fitted with a part that has {min(others)!r}: pass it in `parts`")
        return held

    def _hold(self, family: ModelFamily, planets: int, draws: Mapping[str, np.ndarray] | None) -> None:
        self._family, self._draws, self._term = family, draws, family.velocities
        self._layout = family.layout(ModelKey(planets, family.priors.p_trend > 0))
        self.observations, self.planets = family.observations, planets

    def __repr__(self) -> str:
        return f"StarModel({self.planets} planets, {self._family.priors.noise} noise; {', '.join(self.shapes)})"

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The parameters that must be given, each with the shape of one set of them."""
        optional = {"tp", *self._layout.defaults()} | ({"tc"} if "tp" in self._layout.defaults() else set())
        return {name: shape for name, shape in self._layout.shapes().items() if name not in optional}

    @property
    def noise_parameters(self) -> list[str]:
        """The names of those that describe the noise."""
        blocks = self._term.noise.blocks(self._family.priors)
        return [*self._term.jitters, *(name for block in blocks for name in block.shapes())]

    @property
    def priors(self) -> dict[str, Any]:
        """As in `StarFit.priors`."""
        return self._layout.stored() | self._family.priors.described()

    def log_likelihood(self, parameters: Values) -> Array:
        """Of each set of `parameters`."""
        values, batch = self._decoded(parameters)
        likelihood = self._family.likelihood
        if namespace(values.orbits.e) is not np:
            return likelihood.log_likelihood(values).reshape(batch)
        with np.errstate(all="ignore"):
            parts = [likelihood.log_likelihood(values.take(lanes)) for lanes in likelihood.chunks(values.lanes)]
        return np.concatenate(parts).reshape(batch)[()]

    def log_prior(self, parameters: Values) -> Array:
        """Of each set of `parameters`: a density in those named quantities, and −∞ outside their priors."""
        columns, batch = self._columns(parameters)
        with np.errstate(all="ignore"):
            return self._layout.log_prior(columns).reshape(batch)[()]

    def log_posterior(self, parameters: Values) -> Array:
        """The sum of the log likelihood and log prior of `parameters`, and −∞ wherever either is not finite."""
        total = self.log_prior(parameters) + self.log_likelihood(parameters)
        xp = namespace(total)
        return xp.where(xp.isfinite(total), total, -np.inf)[()]

    def velocity(
        self,
        time: ArrayLike,
        parameters: Values | None = None,
        planets: Iterable[int] | None = None,
        component: int = 1,
    ) -> Array:
        """(..., time): the signals for each set of `parameters` at `time`, with no offset, activity term or noise.

        Given `planets`, which count from 1, it is those planets' alone. `component` is a star of a double-lined binary.
        """
        (values, batch), epochs = self._decoded(parameters), self._epochs(time)
        if component not in (1, 1 + self.observations.double_lined):
            raise InputError(f"the star has no component {component!r}")
        if component == 2:
            values = values.set(orbits=secondary_orbits(values))
        if planets is None:
            curves = self._term.predict(values, epochs)
        elif set(chosen := list(planets)) <= set(range(1, self.planets + 1)):
            curves = self._term.keplerians.velocity(values.orbits.select(np.array(chosen, int) - 1), epochs.time)
        else:
            raise InputError(f"the model's planets are 1 to {self.planets}, not {chosen}")
        return curves.T.reshape(*batch, *np.shape(time))

    def components(self) -> np.ndarray:
        """(epoch,): the star that each velocity more likely belongs to, 1 or 2, in the fit's leading period mode."""
        if not isinstance(self._term, DoubleLined):
            return self.observations.component
        second = self._term.of_secondary(self._decoded(self._thinned(leading=True))[0])
        return 1 + (np.mean(second[: len(self.observations)], axis=1) > 0.5)

    def residuals(self, parameters: Values | None = None) -> Array:
        """(..., epoch): the velocities less the signals and offsets of each set of `parameters`.

        By default (epoch,), the median over the fit's leading period mode. Correlated noise is still in them.
        """
        if parameters is None:
            return np.median(self.residuals(self._thinned(leading=True)), axis=0)
        (values, batch), epochs = self._decoded(parameters), len(self.observations)
        return self._term.residuals(values)[0][:epochs].T.reshape(*batch, epochs)

    def correlated_noise(self, time: ArrayLike, parameters: Values | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Its mean and standard deviation (..., time) at `time`, given the residuals of each set of `parameters`."""
        (values, batch), wanted = self._decoded(parameters), np.asarray(self._epochs(time).time)[:, 0]
        noise, (mean, sd) = self._term.noise, np.zeros((2, len(wanted), values.lanes))
        if noise.correlated:
            residual, variance = (np.asarray(part)[: len(self.observations)] for part in self._term.residuals(values))
            # A point that the fit discounts must not pull the noise after it.
            variance = np.where(self._discounted(values)[:, None], _DISCOUNTED * variance, variance)
            rows = np.vstack([values["jitter"], *(values[block.name] for block in noise.blocks(self._family.priors))])
            # Draws with the same covariance share its factorisation.
            kinds = np.unique(rows, axis=1, return_inverse=True)[1].ravel()
            for lanes in (np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)):
                given = self._family.time, residual[:, lanes], variance[:, lanes[0]]
                mean[:, lanes], sd[:, lanes] = noise.condition(values.take(lanes[:1]), *given, wanted)
        return mean.T.reshape(*batch, *np.shape(time)), sd.T.reshape(*batch, *np.shape(time))

    def noise_covariance(self, first: ArrayLike, second: ArrayLike, parameters: Values) -> np.ndarray:
        """The prior one of the correlated noise, between times `first` and `second`, for one set of `parameters`."""
        first, second = (np.asarray(self._epochs(time).time)[:, 0] for time in (first, second))
        if not self._term.noise.correlated:
            return np.zeros((len(first), len(second)))
        return self._term.noise.covariance(self._decoded(parameters)[0], first, second)

    def expected(self, time: ArrayLike, parameters: Values, instrument: str, component: int = 1) -> np.ndarray:
        """(draw, time): what this `instrument` would measure of this `component` at `time`, without any noise.

        That is for each set of `parameters`, at the star's mean activity.
        """
        names, times = self.observations.instruments, np.ravel(np.asarray(time, float))
        if instrument not in names:
            raise InputError(f"there is no instrument {instrument!r}; the instruments are {', '.join(names)}")
        values = self._decoded(parameters)[0]
        curves = self.velocity(times, parameters, component=component).reshape(values.lanes, len(times))
        curves = curves + values["offset"][names.index(instrument), :, None]
        if component == 2:
            curves += values["secondary_offset"].T
        if (step := self._family.priors.step) and step.instrument == instrument:
            curves += values["step"].T * (times > (step.after + step.before) / 2)
        return np.asarray(curves)

    def predict(
        self, time: ArrayLike, parameters: Values | None = None, instrument: str | None = None, component: int = 1
    ) -> Prediction:
        """What an instrument would measure, with its uncertainty, at the star's mean activity.

        Args:
            time: In the observations' time system.
            parameters: Draws. By default 512 of the fit's, from all of its period modes.
            instrument: By default, that of the latest epoch.
            component: Which star of a double-lined binary.
        """
        instrument = str(self.observations.instrument[-1]) if instrument is None else instrument
        parameters, times = self._thinned() if parameters is None else parameters, np.ravel(np.asarray(time, float))
        curves = self.expected(times, parameters, instrument, component)
        mean, sd = (part.reshape(curves.shape) for part in self.correlated_noise(times, parameters))
        curves = curves + mean + sd * np.random.default_rng(0).standard_normal((len(sd), 1))
        jitters = self._decoded(parameters)[0][self._term.jitters[component - 1]]
        jitter = jitters[self.observations.instruments.index(instrument)]
        return Prediction(times, curves, instrument, float(np.median(jitter)))

    def _discounted(self, values: Parameters) -> np.ndarray:
        """(epoch,): the points that are more likely than not outliers."""
        term = self._term.unpadded()
        residual, variance = map(np.asarray, term.residuals(values))
        return term.noise.outlier_probability(residual, variance, values)[: len(self.observations)].mean(axis=1) > 0.5

    def _fitted_draws(self) -> Mapping[str, np.ndarray]:
        if self._draws is None:
            raise InputError("this model has no fit to take its parameters from: pass them")
        return self._draws

    def _thinned(self, leading: bool = False) -> Values:
        draws = self._fitted_draws()
        places = np.argwhere((draws["mode"] == 0) | (not leading))
        places = places[np.linspace(0, len(places) - 1, min(len(places), _SUMMARISED_DRAWS)).astype(int)]
        return {name: values[tuple(places.T)] for name, values in draws.items()}

    def _columns(self, parameters: Values | None) -> tuple[dict[str, Array], tuple[int, ...]]:
        parameters = self._fitted_draws() if parameters is None else parameters
        if unknown := parameters.keys() - self._layout.shapes().keys() - _DERIVED:
            raise InputError(f"the model has no parameter {min(unknown)!r}; it has {', '.join(self.shapes)}")
        return self._layout.columns(parameters)

    def _decoded(self, parameters: Values | None) -> tuple[Parameters, tuple[int, ...]]:
        columns, batch = self._columns(parameters)
        with np.errstate(all="ignore"):
            return self._layout.from_named(columns), batch

    def _epochs(self, time: ArrayLike) -> Epochs:
        if hasattr(time, "unit") or hasattr(time, "jd"):
            raise InputError(f"give times as plain days, in the observations' system ({self.observations.time_system})")
        days = namespace(time).asarray(time, dtype=float).reshape(-1, 1) - self._family.priors.reference_time
        return Epochs(days, np.zeros((len(days), len(self._family.priors.activity))), np.zeros((len(days), 1)))


def _family(
    observations: Observations,
    settings: Settings,
    priors: StarPriors,
    parts: Sequence[Signal | Term],
    model: str | ForwardModel,
) -> ModelFamily:
    if not isinstance(model, ForwardModel):
        if model not in ("exact", "emulator"):
            raise InputError(f'model must be "exact", "emulator" or an emulator, not {model!r}')
        model = EXACT if model == "exact" else emulate.load_emulator()
    family = ModelFamily.of(observations, settings, priors, emulate.guarded(model), parts)
    likelihood = family.likelihood.exact() if model is EXACT else family.likelihood
    velocities = replace(likelihood.velocities, noise=likelihood.velocities.noise.general())
    return replace(family, likelihood=replace(likelihood, velocities=velocities))
