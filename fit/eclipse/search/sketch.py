"""Least squares of dips and a few harmonics on a wandering baseline, and the likelihood that compares such fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit.eclipse.ephemeris import Dip, Ephemeris
from fit.eclipse.search.baseline import Baseline, wander_for
from fit.eclipse.search.curve import FINEST_BIN, Curve

HARMONIC_SIZES = (0.1, 0.1, 0.01, 0.01)  # priors, for reflection, tides and spots that keep step
WIDE_PERIOD, WIDE_SHARE = 4.0, 0.03  # days, and the most of it that an eclipse takes
MISFIT = 0.02  # of its depth: how far a real eclipse is from `Dip.profile`
FREEDOM = 5.0  # of the Student's t that lets flares and wild points go
BAND_SPREAD = 0.3  # of a dip's depth, between passbands
DIP_COST = 6.0  # in log likelihood, for its four numbers
LONGEST_DIPS = (0.4, 0.27)  # of the period: for one, which may stand for twins, and for two
WALKS = (1e-7, 0.5)  # with more, pulsations would hide long eclipses
SUBEXPOSURES = (-1 / 3, 0.0, 1 / 3)
TIME, LOG_DURATION, FLAT, DEPTH = range(4)  # a dip's numbers; there is a depth for each band


class Noise(NamedTuple):
    least_window: float  # days; it keeps the baseline from following an eclipse
    window: float = 0.0  # days: the baseline follows what is slower
    walk: float = 1e-3  # the random walk's variance in one step, over the white noise's
    white: float = 1.0  # the factor on the curve's variances


class Sketch:
    """A fit to a `curve` that starts at this `period` and these `dips`. The period stays within `bounds`."""

    def __init__(
        self, curve: Curve, period: float, dips: Sequence[Dip], bounds: tuple[float, float], noise: Noise
    ) -> None:
        self.noise, self.unit_wander = noise, wander_for(curve, 1.0)
        self.unit_walk = float(np.median(curve.variance) / max(np.median(np.diff(curve.time)), FINEST_BIN))
        self.curve, self.period, self.bounds = curve, period, bounds
        self.bands = int(curve.band.max()) + 1
        rows = [[dip.time, np.log(dip.duration), dip.flat, *[dip.depth] * self.bands] for dip in dips]
        self.shapes = np.array(rows).reshape(len(dips), DEPTH + self.bands)
        self.shapes[:, TIME] -= period * np.rint((self.shapes[:, TIME] - curve.middle) / period)
        # A wide pair has no tides to speak of, and harmonics would only favour one alias over another by chance.
        wide = period > WIDE_PERIOD and 0 < min((dip.duration for dip in dips), default=0) < WIDE_SHARE * period
        self.sizes = np.tile(HARMONIC_SIZES, 0 if wide else 2)
        self.amplitudes = np.zeros(len(self.sizes))
        self.light: np.ndarray = np.ones(len(curve.time))  # what the dips take a share of
        self.trust: np.ndarray = np.ones(len(curve.time))  # Student's weights
        self.score, self.rounds = -np.inf, 0

    def varied(self, period: float, dips: Sequence[Dip]) -> "Sketch":
        """Another that starts from its noise, at this `period` and with these `dips`."""
        other = Sketch(self.curve, period, dips, self.bounds, self.noise)
        if period == self.period:
            other.light = self.light
        return other

    def without_dips(self) -> "Sketch":
        """Its harmonics and baseline alone."""
        other = Sketch(self.curve, self.period, [], (self.period, self.period), self.noise)
        other.sizes, other.amplitudes = self.sizes, self.amplitudes
        return other

    def polish(self, rounds: int) -> "Sketch":
        """Itself, after at most so many more `rounds` of fitting the dips and the noise in turn."""
        for _ in range(rounds):
            before = self.score
            if not self.rounds:  # with the dips as good as masked, for they are still rough
                self.rest = self._rest(self.period, self.amplitudes, self.shapes)
                self._survey_noise(self._variance(5 * MISFIT))
            self._step()
            if not self.rounds:
                self._survey_noise(self._variance(MISFIT))
            self._fit_noise()
            self.rounds += 1
            if abs(self.score - before) < 1:
                break
        return self

    @property
    def dips(self) -> list[Dip]:
        """In the order given, with the depths of the first band."""
        dips = []
        for time, log_duration, flat, depth, *_ in self.shapes.tolist():
            dip = Dip(time, float(np.exp(log_duration)), depth, flat, 0)
            inside = np.abs(self._offsets(self.period, time)[0]) < 0.35 * dip.duration + self.curve.exposure / 2
            dips.append(dip._replace(seen=len(np.unique(np.rint((self.curve.time[inside] - time) / self.period)))))
        return dips

    @property
    def ephemeris(self) -> Ephemeris:
        primary, *others = sorted(self.dips, key=lambda dip: -dip.depth)
        return Ephemeris(float(self.period), primary, others[0] if others else None)

    def loss(self, shape: np.ndarray, period: float, slopes: np.ndarray | None = None) -> np.ndarray:
        """The light that a dip of this `shape` and `period` takes. Fills `slopes`: by the period, then by the shape."""
        offset, cycle = self._offsets(period, shape[TIME])
        half, edge = np.exp(shape[LOG_DURATION]) / 2, 1 - shape[FLAT]
        near = np.flatnonzero(np.abs(offset) < half + self.curve.exposure / 2)
        away = (offset[near] + np.multiply.outer(SUBEXPOSURES, self.curve.exposure[near])) / half
        covered = np.clip((1 - np.abs(away)) / edge, 0, 1)
        profile = np.mean(covered**2 * (3 - 2 * covered), axis=0) * self.light[near]
        band, loss = self.curve.band[near], np.zeros(len(offset))
        loss[near] = profile * shape[DEPTH + band]
        if slopes is not None:
            steep = 6 * covered * (1 - covered) / edge * shape[DEPTH + band] * self.light[near]
            slopes[1:4, near] = np.mean(steep * np.array([np.sign(away) / half, np.abs(away), covered]), axis=1)
            slopes[0, near] = slopes[1, near] * cycle[near]
            slopes[1 + DEPTH + band, near] = profile
        return loss

    @property
    def harmonics(self) -> np.ndarray:
        """Complex amplitudes of the smooth variation, with phases from the middle of the data."""
        cosines, sines = self.amplitudes.reshape(2, len(self.sizes) // 2)
        return cosines - 1j * sines

    def quiet_baseline(self) -> Baseline:
        """The baseline with no allowance for the dips' misfit."""
        return self._baseline(self._variance(0.0) / self.trust, self.noise)

    def trusting_baseline(self) -> Baseline:
        """The baseline with no low point taken for wild, for it may be in a dip that the sketch lacks."""
        trust = np.where(self.baseline.residual(self.rest) < 0, 1, self.trust)
        return self._baseline(self._variance(MISFIT) / trust, self.noise)

    def _baseline(self, variance: np.ndarray, noise: Noise) -> Baseline:
        wander, walk = self.unit_wander / noise.window**4, self.unit_walk * noise.walk
        return Baseline(self.curve, variance, noise.white * wander, noise.white * walk)

    def _offsets(self, period: float, time: float) -> tuple[np.ndarray, np.ndarray]:
        cycle = np.rint((self.curve.time - time) / period)
        return self.curve.time - time - cycle * period, cycle

    def waves(self, period: float) -> np.ndarray:
        """The cosines, then the sines, of this `period`'s harmonics."""
        cycles = (self.curve.time - self.curve.middle) / period
        angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
        angles = np.arange(1, len(self.sizes) // 2 + 1, dtype=np.float32)[:, None] * angle
        return np.concatenate([np.cos(angles), np.sin(angles)]).astype(float)

    def _rest(self, period: float, amplitudes: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """What is left for the baseline and the noise."""
        return self.curve.flux - amplitudes @ self.waves(period) + sum(self.loss(shape, period) for shape in shapes)

    def _variance(self, misfit: float) -> np.ndarray:
        variance = self.noise.white * self.curve.variance
        for shape in self.shapes:
            away = np.abs(self._offsets(self.period, shape[TIME])[0]) - self.curve.exposure / 2
            variance += (misfit * shape[DEPTH]) ** 2 * np.clip(6 - 10 * away / np.exp(shape[LOG_DURATION]), 0, 1) ** 2
        return variance

    def _survey_noise(self, variance: np.ndarray) -> None:
        """Tries a smooth baseline and a rough one, for the likelihood often has a peak at each."""
        least = self.noise.least_window
        windows = np.minimum(least * np.array([1, 2.5, 8, 40, np.inf]), max(self.curve.span, least))
        noises = [self.noise._replace(window=window, walk=1e-4) for window in windows]
        noises += [self.noise._replace(window=windows[3], walk=walk) for walk in (0.01, 0.2)]
        self._choose_noise(variance, [*noises, self.noise._replace(window=max(self.noise.window, least))])

    def _choose_noise(self, variance: np.ndarray, noises: Sequence[Noise]) -> float:
        """Takes the likeliest of these `noises`, and returns the factor that its variances lack."""
        trials = []
        # Only the white noise is to be rescaled, and not the allowance for misfit.
        share = (self.noise.white * self.curve.variance / variance)[1:-1]
        for noise in dict.fromkeys(noises):
            baseline = self._baseline(variance / self.trust, noise)
            squares = baseline.whiten(self.rest) ** 2
            excess = max(float(share @ squares / share.sum()), 1e-6)
            score = -(baseline.log_determinant + share.sum() * (1 + np.log(excess)) + (1 - share) @ squares) / 2
            trials.append((score, noise, excess, baseline))
        self.score, self.noise, excess, self.baseline = max(trials, key=lambda trial: trial[0])
        return excess

    def _fit_noise(self) -> None:
        variance = self._variance(MISFIT)
        for name, low, high, factor in (
            ("window", self.noise.least_window, max(self.curve.span, self.noise.least_window), 1.5),
            ("walk", *WALKS, 3.0),
        ):
            residual = self.baseline.residual(self.rest)
            self.trust = (FREEDOM + 1) / (FREEDOM + residual**2 / variance)
            factors = factor ** ([2, 1, 0.5][self.rounds % 3] * np.array([-1, 0, 1]))
            values = np.clip(getattr(self.noise, name) * factors, low, high)
            excess = self._choose_noise(variance, [self.noise._replace(**{name: v}) for v in values])
        self.noise = self.noise._replace(white=max(self.noise.white * excess, 1e-6))
        self.score += FREEDOM / 2 * np.sum(np.log(self.trust) - self.trust + 1) - DIP_COST * len(self.shapes)
        light = self.rest - residual + self.amplitudes @ self.waves(self.period)
        self.light = np.clip(light, 0.7, 1.3)

    def _priors(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the Jacobian and their residuals, that hold what the data leave free."""
        sizes, width = self.sizes, self.shapes.shape[1]
        if len(self.shapes) and not self.rounds:  # the higher harmonics would take the place of rough dips
            sizes = np.where(sizes < max(HARMONIC_SIZES), 1e-7, sizes)
        unit = np.eye(1 + len(sizes) + self.shapes.size)
        shortest = np.exp(self.shapes[:, LOG_DURATION]).min(initial=self.period / 4)
        stride = min(shortest * self.period / max(self.curve.span, self.period), self.bounds[1] - self.bounds[0])
        priors = [(unit[0], 0.0, max(stride, 1e-12))]
        priors += [(unit[1 + n], -self.amplitudes[n], size) for n, size in enumerate(sizes)]
        for n, shape in enumerate(self.shapes):
            own, depth = unit[1 + len(sizes) + n * width :], shape[DEPTH]
            priors += [(own[TIME], 0.0, np.exp(shape[LOG_DURATION]) / 3), (own[LOG_DURATION], 0.0, 0.3)]
            priors += [(own[FLAT], 0.3 - shape[FLAT], 0.25), (own[DEPTH], 0.0, depth)]
            priors += [(own[b] - own[DEPTH], depth - shape[b], BAND_SPREAD * depth) for b in range(DEPTH + 1, width)]
            if n:  # the two eclipses last about as long
                ratio = self.shapes[0, LOG_DURATION] - shape[LOG_DURATION]
                priors.append((own[LOG_DURATION] - unit[1 + len(sizes) + LOG_DURATION], ratio, 0.3))
        rows, misses, widths = map(np.array, zip(*priors, strict=True))
        return rows / widths[:, None], misses / widths

    def _step(self) -> None:
        """Two steps of Gauss and Newton, each shortened until it helps."""
        count, width = len(self.amplitudes), self.shapes.shape[1]
        for _ in range(2):
            waves, slopes = self.waves(self.period), np.zeros((len(self.shapes), 1 + width, len(self.rest)))
            for shape, own in zip(self.shapes, slopes, strict=True):
                self.loss(shape, self.period, own)
            cosines, sines = self.amplitudes.reshape(2, len(self.sizes) // 2) * np.arange(1, count // 2 + 1)
            drift = (
                np.r_[-sines, cosines] @ waves * (2 * np.pi * (self.curve.time - self.curve.middle) / self.period**2)
            )
            jacobian = self.baseline.whiten(np.vstack([drift - slopes[:, 0].sum(axis=0), waves, *-slopes[:, 1:]]))
            self.rest = self._rest(self.period, self.amplitudes, self.shapes)
            miss, (rows, misses) = self.baseline.whiten(self.rest), self._priors()
            # The noise's level may be far from its first guess.
            level = max(float(np.mean(miss**2)), 1e-6)
            normal, pull = jacobian @ jacobian.T / level + rows.T @ rows, jacobian @ miss / level + rows.T @ misses
            flats = 1 + count + FLAT + width * np.arange(len(self.shapes))
            held = flats[(self.shapes[:, FLAT] <= 0) & (pull[flats] < 0)]
            normal[held, held] *= 1e9
            step = np.linalg.solve(normal, pull)
            for length in (1, 0.4, 0.1):
                period = float(np.clip(self.period + length * step[0], *self.bounds))
                amplitudes = self.amplitudes + length * step[1 : 1 + count]
                shapes = self._allowed(self.shapes + length * step[1 + count :].reshape(-1, width))
                rest = self._rest(period, amplitudes, shapes)
                if np.sum(self.baseline.whiten(rest) ** 2) < miss @ miss + level:
                    self.period, self.amplitudes, self.shapes, self.rest = period, amplitudes, shapes, rest
                    break

    def _allowed(self, shapes: np.ndarray) -> np.ndarray:
        limits = np.log([2 * FINEST_BIN, max(LONGEST_DIPS[len(shapes) - 1] * self.period, 2 * FINEST_BIN)])
        shapes[:, LOG_DURATION] = shapes[:, LOG_DURATION].clip(*limits)
        shapes[:, FLAT] = shapes[:, FLAT].clip(0, 0.9)
        shapes[:, DEPTH:] = shapes[:, DEPTH:].clip(np.maximum(self.shapes[:, DEPTH:] / 2, 1e-6), 0.999)
        return shapes
