"""A fit's evidence under another nuisance, with its signals made linear. It compiles nothing, and takes milliseconds.

The noise's parameters are integrated by adaptive importance sampling, in coordinates where their prior is normal.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.noise.correlated import BLOCK, LABELS
from fit.model.parameters import Parameters
from fit.model.signals.linear import Linear, Trend
from fit.model.velocities import PointFit
from fit.search.noise_space import Guess, NoiseSpace
from fit.search.scan import adjustments
from fit.stats.importance import Evidence
from fit.stats.mixture import Mixture, log_sum_exp
from fit.stats.psis import resample

_ROUNDS = 9
_ENOUGH, _ENOUGH_IF_TURNING = 24, 30  # effective draws
_RESCANNED = (1, 3)  # the rounds before which the rotation period is scanned again
_HOPELESS = 12.0  # in ln Z


class Integral(NamedTuple):
    evidence: Evidence  # up to a constant that all integrals about one fit share
    starts: Parameters  # the best draw, and that of each other rotation period
    gain: float  # of the best draw over the first guess, in log density
    best: Guess
    periods: np.ndarray  # equally weighted draws of the rotation period, if there is one


class Linearised:
    """About `fit`, from `family`, whose linear signals are all put back in the residuals to be solved for anew."""

    def __init__(self, family: ModelFamily, fit: PointFit) -> None:
        self.family, self.fit, self.inlier = family, fit, np.maximum(fit.inlier, 1e-9)[:, None]
        linear = [signal for signal in family.velocities.signals if isinstance(signal, Linear)]
        others = [signal for signal in family.velocities.signals if not isinstance(signal, Linear)]
        self.velocity = fit.residual + sum(signal.predict(fit.parameters, family.epochs)[:, 0] for signal in linear)
        # Each may change by about the range of the data, which matters only where the data say nothing.
        free = adjustments(family, fit, False, others)
        self.free = free * family.priors.spread / np.maximum(np.abs(free).max(axis=0), 1e-300)

    def guess(self) -> Guess:
        """The fit's own noise."""
        values, count = self.fit.parameters, len(self.family.priors.correlated)
        own = zip(LABELS, values[BLOCK][:count, 0], strict=False) if count else ()
        return dict([*enumerate(values["jitter"][:, 0]), *own])

    def integrate(
        self, family: ModelFamily, guesses: Sequence[Guess], floor: float, rng: np.random.Generator
    ) -> Integral:
        """Under the nuisance of `family`, setting out from `guesses`, with draws from `rng`.

        It gives up on an evidence that stays far below `floor`.
        """
        space, design = NoiseSpace(family, self.fit.parameters), _Design(self, family)

        def log_density(points: np.ndarray) -> np.ndarray:
            return design.log_likelihood(space(points)) - 0.5 * (points**2 + math.log(2 * math.pi)).sum(axis=1)

        turning, highest = space.period is not None, -np.inf
        enough = _ENOUGH_IF_TURNING if turning else _ENOUGH
        rounds = range(_ROUNDS if space.priors else 1)
        for round_, draws in zip(rounds, _rounds(space, guesses, log_density, rng), strict=False):
            points, values, log_weights = draws
            total = float(log_sum_exp(log_weights))
            weights, log_z = np.exp(log_weights - total), total - math.log(len(points))
            stalled = round_ >= 1 and log_z + 4 * (values.max() - highest) < floor - _HOPELESS
            if stalled or (weights @ weights < 1 / enough and round_ >= turning):
                break
            highest = values.max()
        leaders = points[space.leaders(points, values)]
        starts, drawn = design.solved(space(leaders)), space(points[resample(weights, 256, rng)])
        return Integral(
            Evidence(log_z, math.hypot(0.3, float(np.linalg.norm(weights)))),
            starts,
            float(values.max() - values[0]),
            dict(zip(space.priors, space.values(leaders[:1])[:, 0], strict=True)),
            np.zeros(0) if space.period is None else np.asarray(drawn[BLOCK][LABELS.index("rotation_period")]),
        )


def _rounds(
    space: NoiseSpace,
    guesses: Sequence[Guess],
    log_density: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """After each, all the points so far, their `log_density`, and their log weights against all the proposals."""
    size, proposal, peaks = len(space.priors), space.around(guesses), None
    if space.period is not None:
        peaks = space.period_peaks(space.with_lasting_spots(proposal.means[-1]), log_density)
        proposal = space.with_peaks(proposal, peaks, 0.5)
    count, earlier = 64 * (1 + (size > 1) + (peaks is not None)), list[Mixture]()
    points, values, pooled = np.zeros((0, size)), np.zeros(0), np.zeros(0)
    while True:
        new = proposal.sample(rng, count)
        if not earlier:
            new[0] = proposal.means[0]
        under_earlier = np.logaddexp.reduce([np.full(count, -np.inf), *(each.log_density(new) for each in earlier)])
        points, values = np.vstack([points, new]), np.append(values, log_density(new))
        pooled = np.logaddexp(np.append(pooled, under_earlier), proposal.log_density(points))
        earlier.append(proposal)
        log_weights = values - pooled + math.log(len(earlier))
        yield points, values, log_weights
        proposal = space.adapted(points, log_weights, rng)
        if peaks is not None:
            peaks = space.period_peaks(points[values.argmax()], log_density) if len(earlier) in _RESCANNED else peaks
            proposal = space.with_peaks(proposal, peaks, 0.3)


class _Design:
    """Columns whose coefficients have unit normal priors. The trend comes last, and then the velocities."""

    def __init__(self, about: Linearised, family: ModelFamily) -> None:
        self.about, self.family, self.rows = about, family, []
        columns, velocity = [about.free], about.velocity
        linear = [signal for signal in family.velocities.signals if isinstance(signal, Linear)]
        for signal in sorted(linear, key=lambda signal: isinstance(signal, Trend)):
            (block,), basis = signal.blocks(family.priors, ModelKey(0, family.trends[-1])), signal.basis(family.epochs)
            for row, variable in enumerate(block.variables()):
                low, mean, high = variable.prior.quantile(np.array([0.16, 0.5, 0.84]))
                velocity = velocity - mean * basis[:, row]
                if high > low:
                    columns.append(np.asarray(basis[:, row : row + 1]) * (high - low) / 2)
                    self.rows.append((signal.name, row, mean, (high - low) / 2))
        self.columns = np.column_stack([*columns, velocity])

    def log_likelihood(self, parameters: Parameters) -> np.ndarray:
        gram, log_det = self._gram(parameters)
        root = np.linalg.cholesky(gram)
        diagonal = np.einsum("lii->li", root)
        total = log_det - np.log(diagonal[:, :-1]).sum(axis=1) - 0.5 * diagonal[:, -1] ** 2
        if len(self.family.trends) > 1:
            total += np.logaddexp(0, np.log(diagonal[:, -2]) - 0.5 * root[:, -1, -2] ** 2) - math.log(2)
        return total

    def solved(self, parameters: Parameters) -> Parameters:
        """With the best coefficients for the linear signals."""
        gram = self._gram(parameters)[0]
        solution = np.linalg.solve(gram[:, :-1, :-1], gram[:, :-1, -1:])[:, self.about.free.shape[1] :, 0]
        for (name, row, mean, sd), values in zip(self.rows, solution.T, strict=True):
            block = np.array(parameters[name])
            block[row] = mean + sd * values
            parameters = parameters.set(**{name: block})
        return parameters

    def _gram(self, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
        term, inlier = self.family.velocities, self.about.inlier
        weights = inlier / np.asarray(term.variance(parameters))[: len(inlier)]
        gram, log_det = term.gram(parameters, weights, self.columns, self.family.noise_precision is np.float32)
        return gram * (1 + 1e-13 * np.eye(gram.shape[1])) + np.eye(gram.shape[1]), log_det
