"""What new velocities would teach: the information that they are expected to give, in bits.

Each period mode is a hypothesis under which the velocities at all times are jointly Gaussian, with the moments of its
draws and of the noise. What they say of the mode is a Monte Carlo average, and what they say within it is analytic.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax, xlogy

from fit.forecast.curves import Forecast, Mode
from fit.summary.vetting import SECURE_MODE_WEIGHT

ORBIT_SHARE = 0.1  # what a bit about the orbit counts for, beside one about its period mode

_DRAWS = 256  # of each mode
_NOISES = 8  # kinds of correlated noise among them
_OUTCOMES, _FEWEST_OUTCOMES = 1024, 16  # that are simulated in all, and under any one mode
_WILD = 4.0  # standard deviations: a few draws with an unseen periastron must not make the whole variance
_CELLS = 2**20  # of the largest array


class Gain(NamedTuple):
    """Each (time,), or a number."""

    period_bits: np.ndarray  # about which period mode is right
    orbit_bits: np.ndarray  # about everything else, given the mode
    p_settled: np.ndarray  # the probability that one mode will then be secure

    @property
    def score(self) -> np.ndarray:
        return self.period_bits + ORBIT_SHARE * self.orbit_bits

    def at(self, index: int) -> "Gain":
        """That of the time with this `index`."""
        return Gain(*(values[index] for values in self))


class _Conditional(NamedTuple):
    """Of the velocities (star,) at each time, given those that are already planned."""

    root: np.ndarray  # (planned, planned): the Cholesky factor of their own covariance
    pull: np.ndarray  # (planned, time, star): the change of the mean for each of them, once whitened
    spread: np.ndarray  # (time, star, star): the Cholesky factor of the covariance that is left

    @classmethod
    def of(cls, own: np.ndarray, between: np.ndarray, planned: Sequence[int]) -> "_Conditional":
        """From the covariances at each time, `own`, and `between` (planned, time, star) the two."""
        count, stars = len(between), own.shape[1]
        among = between[:, list(planned)].reshape(count, count)
        for n, index in enumerate(planned):  # only a velocity shares its white noise with itself
            among[n * stars : (n + 1) * stars, n * stars : (n + 1) * stars] = own[index]
        root = np.linalg.cholesky(among)
        pull = np.einsum("ab,btc->atc", np.linalg.inv(root), between)
        return cls(root, pull, np.linalg.cholesky(own - np.einsum("atc,atd->tcd", pull, pull)))

    @property
    def log_width(self) -> np.ndarray:
        return np.log(np.einsum("tcc->tc", self.spread)).sum(axis=1)


class _Hypothesis:
    def __init__(self, forecast: Forecast, mode: Mode, time: np.ndarray, error: float | None) -> None:
        self._forecast, self._time, self._draws = forecast, time, forecast.sharing_noise(mode.draws, _NOISES)
        stars = [star for star in forecast.components if forecast.measures(star)]
        noise, sd = forecast.noise(time, self._draws)
        curves = np.stack([forecast.expected(time, self._draws, star) + noise for star in stars], axis=2)
        low, middle, high = np.percentile(curves, [5, 50, 95], axis=0)
        reach = _WILD * (high - low) / (2 * ndtri(0.95))
        curves = np.clip(curves, middle - reach, middle + reach)
        self.mean, self._sd = curves.mean(axis=0), sd[:_NOISES]
        self._deviations = (curves - self.mean) / math.sqrt(max(len(curves) - 1, 1))
        white = [forecast.jitter(mode.draws, star) ** 2 + (error or forecast.error(star)) ** 2 for star in stars]
        self._noise = np.diag(white) + (self._sd**2).mean(axis=0)[:, None, None]
        self._whole = self._noise + np.einsum("ntc,ntd->tcd", self._deviations, self._deviations)

    def given(self, planned: Sequence[int]) -> tuple[_Conditional, np.ndarray]:
        """Its velocities, given those `planned`; and the nats (time,) that each would give about its parameters."""
        index = list(planned)
        shared = np.tensordot(self._deviations[:, index].reshape(len(self._deviations), -1), self._deviations, (0, 0))
        noise = np.zeros_like(shared)
        if self._forecast.correlated and index:  # and so single-lined
            for n, sd in enumerate(self._sd):
                correlation = self._forecast.noise_correlation(self._time, self._time[index], self._draws, n)
                noise[:, :, 0] += correlation.T * sd * sd[index, None] / len(self._sd)
        whole = _Conditional.of(self._whole, shared + noise, planned)
        return whole, whole.log_width - _Conditional.of(self._noise, noise, planned).log_width


class Information:
    """That of new velocities at any of these `time`s, by `forecast`. Each has this `error`, or else the usual one."""

    def __init__(self, forecast: Forecast, time: np.ndarray, error: float | None = None) -> None:
        modes = list(forecast.modes(_DRAWS))
        self._hypotheses = [_Hypothesis(forecast, mode, time, error) for mode in modes]
        self._weights, self._probability = np.array([mode.weight for mode in modes]), forecast.probability
        self._single = np.array([mode.number is not None for mode in modes])
        sizes = np.maximum(np.round(_OUTCOMES * self._weights).astype(int), _FEWEST_OUTCOMES)
        self._truth = np.repeat(np.arange(len(modes)), sizes)
        self._shares = (self._weights / sizes)[self._truth]

    def gains(self, planned: Sequence[int] = ()) -> Gain:
        """Of one more velocity at each time, together with those at the `planned` indices of time.

        Only `orbit_bits` are that one velocity's own.
        """
        conditionals, nats = zip(*(each.given(planned) for each in self._hypotheses), strict=True)
        orbit = self._weights @ np.array(nats)
        entropy, settled = np.zeros(len(orbit)), np.ones(len(orbit))
        if len(self._weights) > 1:
            for some, posterior in self._posteriors(conditionals, list(planned)):
                entropy[some] = self._shares @ -xlogy(posterior, posterior).sum(axis=0)
                settled[some] = self._shares @ (posterior[self._single].max(axis=0) >= SECURE_MODE_WEIGHT)
        period = np.maximum(-xlogy(self._weights, self._weights).sum() - entropy, 0)
        bits = self._probability / math.log(2)
        return Gain(bits * period, bits * orbit, self._probability * settled)

    def best_set(self, nights: np.ndarray, count: int) -> list[tuple[int, Gain]]:
        """So many times as `count`, each in its own one of `nights` (time,), that together teach most.

        They are in order, each with the gain of all up to it.
        """
        chosen: list[int] = []
        # Each is chosen given those before it, and then once more given all the others.
        for _ in range(count * (1 + (count > 1))):
            others = chosen[len(chosen) == count :]
            score = np.where(np.isin(nights, nights[others]), -np.inf, self.gains(others).score)
            chosen = [*others, int(score.argmax())]
        chosen.sort()
        gains = [self.gains(chosen[:n]).at(index) for n, index in enumerate(chosen)]
        orbit = np.cumsum([gain.orbit_bits for gain in gains])
        return [(index, gain._replace(orbit_bits=bits)) for index, gain, bits in zip(chosen, gains, orbit, strict=True)]

    def _posteriors(
        self, conditionals: Sequence[_Conditional], planned: list[int]
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """For a few times at once: the probabilities (mode, outcome, time) after simulated velocities."""
        means, truth = np.array([each.mean for each in self._hypotheses]), self._truth
        root, pull, spread = (np.array(parts) for parts in zip(*conditionals, strict=True))
        modes, times, stars = means.shape
        deviates = self._deviates(root.shape[1] + stars)
        before, latest = deviates[:, :-stars], deviates[:, -stars:]

        centres = means[:, planned].reshape(modes, 1, root.shape[1])
        outcomes = centres[truth, 0] + np.einsum("nab,nb->na", root[truth], before)
        white = (outcomes - centres) @ np.linalg.inv(root).transpose(0, 2, 1)
        log_weights = np.log(self._weights) - np.log(np.einsum("maa->ma", root)).sum(axis=1)
        log_weights = log_weights[:, None] - 0.5 * (white**2).sum(axis=2)

        step, widths = (
            max(_CELLS // (modes * len(truth) * stars), 1),
            np.array([each.log_width for each in conditionals]),
        )
        for some in (slice(start, start + step) for start in range(0, times, step)):
            own = means[:, None, some]
            expected = own + (white @ pull[:, :, some].reshape(modes, -1, own[0].size)).reshape(
                modes, len(truth), -1, stars
            )
            new = expected[truth, np.arange(len(truth))] + np.einsum("ntcd,nd->ntc", spread[:, some][truth], latest)
            misfit = np.einsum("mtcd,mntd->mntc", np.linalg.inv(spread[:, some]), new - expected)
            log_likelihood = -0.5 * (misfit**2).sum(axis=3) - widths[:, None, some]
            yield some, softmax(log_weights[:, :, None] + log_likelihood, axis=0)

    def _deviates(self, count: int) -> np.ndarray:
        """(outcome, count): a Latin hypercube for each mode. All times share it, so chance hardly reorders them."""
        rng = np.random.default_rng(0)
        strata = (np.tile((np.arange(size)[:, None] + 0.5) / size, count) for size in np.bincount(self._truth))
        return ndtri(np.vstack([rng.permuted(each, axis=0) for each in strata]))
