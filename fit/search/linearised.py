"""A fit's evidence under another nuisance, with its signals made linear. It compiles nothing, and takes milliseconds.

The noise's parameters are integrated by adaptive importance sampling, in coordinates where their prior is normal.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.noise.correlated import BLOCK, LABELS
from fit.model.parameters import Parameters
from fit.model.signals.linear import Linear, Trend
from fit.model.velocities import PointFit
from fit.search.scan import adjustments
from fit.stats.importance import Evidence
from fit.stats.mixture import Mixture, log_sum_exp
from fit.stats.psis import resample

Guess = Mapping[str | int, float]  # by a label of the correlated noise, or an instrument's number for its jitter

_MOST_JITTERS = 4  # those of smaller instruments stay as they are
_ROUNDS, _ENOUGH = 9, 24  # effective draws
_GUESS_WIDTH, _PERIOD_WIDTHS = 0.25, (0.3, 0.08, 0.02)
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
        space, design = _Space(self, family), _Design(self, family)
        size = len(space.priors)
        count = 64 * (1 + (size > 1) + 2 * (space.period is not None))
        proposals = [space.around(guesses)]
        points, values = np.zeros((0, size)), np.zeros(0)
        for round_ in range(_ROUNDS if size else 1):
            new = proposals[-1].sample(rng, count * (1 + (not round_ and space.period is not None)))
            if not round_:
                new[0] = proposals[0].means[0]
            log_prior = -0.5 * (new**2 + math.log(2 * math.pi)).sum(axis=1)
            before = values.max(initial=-np.inf)
            points, values = np.vstack([points, new]), np.append(values, log_prior + design.log_likelihood(space(new)))
            shares = np.log([1 + (not n and space.period is not None) for n in range(len(proposals))])
            pooled = log_sum_exp(np.array([each.log_density(points) for each in proposals]).T + shares)
            log_weights = values - pooled + log_sum_exp(shares)
            total = float(log_sum_exp(log_weights))
            weights, log_z = np.exp(log_weights - total), total - math.log(len(points))
            stalled = round_ >= 1 and log_z + 4 * (values.max() - before) < floor - _HOPELESS
            if weights @ weights < 1 / _ENOUGH or stalled:
                break
            proposals.append(space.adapted(points, log_weights, rng))
        leaders = points[space.leaders(points, values)]
        starts, drawn = design.solved(space(leaders)), space(points[resample(weights, 256, rng)])
        return Integral(
            Evidence(log_z, math.hypot(0.3, float(np.linalg.norm(weights)))),
            starts,
            float(values.max() - values[0]),
            dict(zip(space.priors, space.values(leaders[:1])[:, 0], strict=True)),
            np.zeros(0) if space.period is None else np.asarray(drawn[BLOCK][LABELS.index("rotation_period")]),
        )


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


class _Space:
    """The noise's free parameters, each the normal quantile of its prior."""

    def __init__(self, about: Linearised, family: ModelFamily) -> None:
        priors, sizes = family.priors, np.bincount(family.observations.instrument_index)
        jitters = [(int(j), priors.jitters[j]) for j in np.argsort(-sizes, kind="stable")[:_MOST_JITTERS]]
        listed: list = [*jitters, *zip(LABELS, priors.correlated, strict=False)]
        self.priors = {name: prior for name, prior in listed if not prior.fixed}
        self.period = list(self.priors).index("rotation_period") if "rotation_period" in self.priors else None
        layout, fit = family.layout(ModelKey(0, family.trends[-1])), about.fit.parameters
        own = {block.name for block in family.velocities.noise.blocks(priors)}
        own |= {signal.name for signal in family.velocities.signals if isinstance(signal, Linear)}
        self._start = Parameters({b.name: b.start() if b.name in own else fit.blocks[b.name] for b in layout})

    def values(self, points: np.ndarray) -> np.ndarray:
        rows = special.ndtr(np.clip(points.T, -6, 6))
        values = [prior.quantile(row) for prior, row in zip(self.priors.values(), rows, strict=True)]
        return np.reshape(values, rows.shape)

    def __call__(self, points: np.ndarray) -> Parameters:
        parameters = self._start.take(np.zeros(len(points), dtype=int))
        for name, values in zip(self.priors, self.values(points), strict=True):
            block, row = ("jitter", name) if isinstance(name, int) else (BLOCK, LABELS.index(name))
            np.asarray(parameters[block])[row] = values
        return parameters

    def around(self, guesses: Sequence[Guess]) -> Mixture:
        """What a guess leaves out follows its prior."""
        means, widths = np.zeros((len(guesses), len(self.priors))), np.full((len(guesses), len(self.priors)), 0.9)
        for n, guess in enumerate(guesses):
            for row, (name, prior) in enumerate(self.priors.items()):
                if name in guess:
                    means[n, row] = np.clip(special.ndtri(np.clip(prior.cdf(guess[name]), 0, 1)), -3, 3.5)
                    widths[n, row] = _PERIOD_WIDTHS[1] if row == self.period else _GUESS_WIDTH
        return Mixture(np.full(len(means), 1 / len(means)), means, widths[:, :, None] * np.eye(len(self.priors)))

    def adapted(self, points: np.ndarray, log_weights: np.ndarray, rng: np.random.Generator) -> Mixture:
        """Fitted to the draws, with their weights flattened until enough of them count."""
        for power in 0.7 ** np.arange(40):
            weights = np.exp(power * (log_weights - log_weights.max()))
            weights /= weights.sum()
            if weights @ weights < 1 / (6 + 1.5 * points.shape[1]):
                break
        mean = weights @ points
        covariance = ((points - mean).T * weights) @ (points - mean)
        covariance = 0.75 * covariance + np.diag(0.4 * np.diag(covariance) + 1e-6)
        if (period := self.period) is None:
            return Mixture(np.ones(1), mean[None], np.linalg.cholesky(covariance)[None])
        # The period has many narrow peaks, so each component sits on a draw of it.
        centres = points[resample(weights, 4 * len(_PERIOD_WIDTHS), rng)]
        means = mean + 0.4 * (centres - mean)
        means[:, period], covariance[period], covariance[:, period] = centres[:, period], 0, 0
        covariances = np.tile(covariance, (len(means), 1, 1))
        covariances[:, period, period] = np.tile(_PERIOD_WIDTHS, 4) ** 2
        return Mixture(np.full(len(means), 1 / len(means)), means, np.linalg.cholesky(covariances))

    def leaders(self, points: np.ndarray, values: np.ndarray) -> list[int]:
        """The best draw, and that of up to three other rotation periods."""
        if self.period is None:
            return [int(values.argmax())]
        pool = np.argsort(-values)[: np.sum(values > values.max() - 6)]
        periods, chosen = np.log(self.values(points)[self.period]), list[int]()
        while len(pool) and len(chosen) < 4:
            chosen.append(int(pool[0]))
            pool = pool[np.abs(periods[pool] - periods[pool[0]]) > 0.15]
        return chosen
