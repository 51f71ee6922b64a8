"""The evidence that injected planets are no more than noise, under every kind that the search weighs.

One set of draws of the noise's parameters serves all injections, so each draw is whitened once. The draws gather where
the injections that are still in doubt have their likeliest noise.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from fit.completeness.host import Host
from fit.completeness.marginal import Marginal
from fit.model.family import ModelFamily
from fit.model.nuisance import Nuisance
from fit.model.parameters import Parameters
from fit.model.scalars import Scalars
from fit.stats.mixture import log_sum_exp

_ROUNDS = 4
_DRAWS = {"white": 48, "nightly": 64, "short-lived": 96, "rotation": 224, "gp": 128}  # in each round
_OWN_SHARE, _PRIOR_SHARE = 0.2, 0.15  # of the draws: for the star as it is, and in the first round for the prior
_IN_DOUBT = 6.0  # in log odds
_MOST_JITTERS = 6  # those of smaller instruments stay as they are
_ROOM = 1e3  # how many times wider than the star's own the velocities may be, and still be within the noise's priors


def noise_log_ratios(
    host: Host,
    kinds: Mapping[Nuisance, float],
    marginal: Marginal,
    periods: np.ndarray,
    sizes: np.ndarray,
    needed: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each injection, ln Z of `host` with it in the data and no planet for it, less ln Z without it.

    Args:
        host: The star.
        kinds: The prior probability of each kind of noise.
        marginal: The likelihood of the injections.
        periods: Theirs.
        sizes: Their rms.
        needed: The ratios at which they would just be reported.
        rng: Gives the draws.
    """
    wide = host.priors_with(_ROOM * host.asked.priors.spread * np.cos(np.arange(len(host.family.time))))
    priors = replace(host.family.priors, spread=wide.spread, jitters=wide.jitters, gp=wide.gp)
    family = replace(host.family, priors=priors)
    families = [family]
    if host.asked.weighs_nuisances:
        own = [replace(family.nuisance, noise=kind.noise, rotation_period=kind.rotation_period) for kind in kinds]
        families = [family.under(nuisance) for nuisance in own]
    integrals = [_Integral(each, host, marginal) for each in families]
    periods, sizes, doubt = np.append(np.nan, periods), np.append(0, sizes), np.ones(len(needed))
    for round_ in range(_ROUNDS):
        shares = np.append(_OWN_SHARE, (1 - _OWN_SHARE) * doubt / doubt.sum())
        for integral in integrals:
            targets = rng.choice(len(shares), _DRAWS[integral.family.nuisance.noise], p=shares)
            if round_:
                integral.draw_near_best(targets, rng)
            else:
                integral.draw_near_guesses(periods[targets], sizes[targets], rng)
        log_z = log_sum_exp(np.array([each.log_z for each in integrals]).T + np.log(list(kinds.values())))
        doubt = 1 / (1 + ((log_z[1:] - log_z[0] - needed) / _IN_DOUBT) ** 2)
    return log_z[1:] - log_z[0]


class _Integral:
    """Over the noise of `family`. Each parameter is its prior's normal quantile, and each draw has a kernel."""

    def __init__(self, family: ModelFamily, host: Host, marginal: Marginal) -> None:
        self.family, self._marginal, base = family, marginal, host.base.parameters
        blocks, counts = _noise_blocks(family), np.bincount(family.observations.instrument_index)
        self._start = Parameters({"jitter": base["jitter"], **{block.name: block.start() for block in blocks}})
        self._fitted = {
            label: float(value)
            for block in _noise_blocks(host.family)
            for label, value in zip(block.labels, base[block.name][:, 0], strict=False)
        }
        largest = np.argsort(-counts, kind="stable")[:_MOST_JITTERS].tolist()
        rows = [("jitter", j, "jitter", family.priors.jitters[j]) for j in largest]
        rows += [(b.name, n, label, b.listed[n]) for b in blocks for n, label in enumerate(b.labels)]
        self._rows = [row for row in rows if not row[3].fixed]
        self._widths = np.array([_width(label, counts[n] if label == "jitter" else 0) for _, n, label, _ in self._rows])
        self._scatter = host.base.scatter
        self._points, self._means, self._sds = np.zeros((3, 0, len(self._rows)))
        self._log_likelihood: list[np.ndarray] = []

    def draw_near_guesses(self, periods: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> None:
        """Where the noise would take up signals of these `periods` and `sizes`."""
        labels = [label for _, _, label, _ in self._rows]
        carrier = next((label for label in reversed(labels) if label.endswith("amplitude")), "jitter")
        lost = sum(value**2 for label, value in self._fitted.items() if "amplitude" in label and label not in labels)
        guesses = np.full((len(sizes), len(labels)), np.nan)
        for column, (_, n, label, prior) in zip(guesses.T, self._rows, strict=True):
            column[:] = self._start["jitter"][n, 0] if label == "jitter" else self._fitted.get(label, np.nan)
            if label.endswith("amplitude") and label not in self._fitted:
                column[:] = 0.3 * self._scatter
            if label == carrier:
                column[:] = np.sqrt(column**2 + lost + sizes**2)
            if label.endswith("period"):
                turning = periods * rng.choice([1, 2, 3], len(periods), p=[0.55, 0.3, 0.15])
                column[:] = np.where((turning > prior.low) & (turning < prior.high), turning, column)
            column[:] = np.clip(special.ndtri(np.clip(prior.cdf(column), 0, 1)), -3, 4)
        guesses[rng.random(len(guesses)) < _PRIOR_SHARE] = np.nan
        self._draw(np.nan_to_num(guesses), np.where(np.isnan(guesses), np.inf, self._widths), rng)

    def draw_near_best(self, targets: np.ndarray, rng: np.random.Generator) -> None:
        """Near the draws so far that count for each of these sets of velocities, the `targets`."""
        log_weights = 0.8 * self._log_weights[targets]
        parents = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
        self._draw(self._points[parents], self._widths, rng)

    def _draw(self, centres: np.ndarray, widths: np.ndarray, rng: np.random.Generator) -> None:
        sds = np.minimum(widths * rng.choice([0.6, 1.0, 1.8], (len(centres), 1)), 1.0)
        # So a kernel as wide as the prior is the prior. Narrow ones must stay put, even far out in its tail.
        means = centres * np.sqrt(1 - sds**4)
        new = means + sds * rng.standard_normal(means.shape)
        self._log_likelihood.append(self._marginal.log_likelihood(self.family, self._parameters(new)))
        self._points, self._means = np.vstack([self._points, new]), np.vstack([self._means, means])
        self._sds = np.vstack([self._sds, sds])
        points, precision = self._points, self._sds**-2
        distance = points**2 @ precision.T - 2 * points @ (self._means * precision).T
        log_kernels = -0.5 * (distance + (self._means**2 * precision + 2 * np.log(self._sds)).sum(axis=1))
        log_prior = -0.5 * (points**2).sum(axis=1)
        self._log_weights = np.hstack(self._log_likelihood) + log_prior - log_sum_exp(log_kernels)
        self.log_z = log_sum_exp(self._log_weights)

    def _parameters(self, points: np.ndarray) -> Parameters:
        parameters = self._start.take(np.zeros(len(points), dtype=int))
        for (block, n, _, prior), column in zip(self._rows, special.ndtr(np.clip(points.T, -6, 6)), strict=True):
            np.asarray(parameters[block])[n] = prior.quantile(column)
        return parameters


def _noise_blocks(family: ModelFamily) -> list[Scalars]:
    return [block for block in family.velocities.noise.blocks(family.priors) if isinstance(block, Scalars)]


def _width(label: str, epochs: int) -> float:
    """Roughly that of the posterior, where the prior's is one."""
    if label == "jitter":
        return 1.6 / math.sqrt(epochs)
    return 0.07 if label.endswith("period") else 0.25 if label.endswith("amplitude") else 0.6
