"""From an ephemeris to the best binaries. The curve and the noise are fitted in turn, each to the other's latest."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from emulate.eclipse import LightModel
from fit.eclipse.bands import BandFit
from fit.eclipse.coordinates import ROW, SHARED, Coordinates, Stars, other_conjunction, renamed, rows_for
from fit.eclipse.curve import Curve
from fit.eclipse.ephemeris import Ephemeris
from fit.eclipse.optics import SURFACE, SURFACE_SD, Optics
from fit.eclipse.posterior import BinaryPosterior, Light, Reference
from fit.eclipse.request import Request
from fit.eclipse.starts import starts
from fit.stats.least_squares import Minima, jacobians, least_squares

# What tells one solution from another: the first band's third light is the last.
MARKERS = [ROW.ln_ratio, ROW.impact, ROW.esinw, ROW.ln_brightness, SHARED]
MOST_MODES = 4
_WORSE = 16.0  # in χ²: a mode that is further behind has no weight
_SETTLED, _MOST_ROUNDS = 10.0, 4  # likewise: the gain of a round after which there is no other
_DISTINCT = 2.0  # standard deviations
_STEP = 2e-3  # of a coordinate's scale, for differences
_AS_DEEP = 0.01  # of two eclipses that differ by less, the brighter star has the primary
_WIDEST_SPACING = 0.3
_LIKELY = 0.3  # of that scale: about the priors' widths

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Solution:
    request: Request
    ephemeris: Ephemeris  # timed from the reference time
    bands: list[BandFit]
    posterior: BinaryPosterior
    free: np.ndarray  # (row,)
    modes: np.ndarray  # (row, mode), best first

    @classmethod
    def of(cls, request: Request, ephemeris: Ephemeris) -> "Solution":
        """For `request`, from the `ephemeris` of its search."""
        ephemeris, optics = ephemeris.counted_from(request.reference_time), request.optics
        curve = Curve.sketched(ephemeris, request.bands)
        nodes = curve.nodes()
        no_surface = np.zeros((len(nodes), len(SURFACE)))
        bands = [BandFit.of(series, n, curve, nodes, no_surface, None) for n, series in enumerate(request.series)]
        light = Light.of(Reference.of(curve, nodes), [band.reduced() for band in bands])
        posterior, fixed = (
            BinaryPosterior(optics, request.priors(ephemeris, False), light, None),
            request.fixed(ephemeris, False),
        )
        guesses = _held(starts(ephemeris, np.asarray(optics.wavelengths)).rows(request.bands), fixed)
        rough = cls(request, ephemeris, bands, posterior, np.isnan(fixed), guesses)._optimised(guesses, 15, 1.0)
        return rough.refined()._named()._with_rivals(guesses)

    @cached_property
    def best(self) -> Stars:
        return self.posterior.optics.stars(self.modes[:, :1])[1]

    @cached_property
    def curve(self) -> Curve:
        """Of the best mode."""
        return Curve.each_of(self.posterior.optics, self.best)[0]

    @cached_property
    def scales(self) -> np.ndarray:
        """(free row,): over which each coordinate changes the curve out of recognition."""
        duration, period = self.ephemeris.primary.duration, self.ephemeris.period
        timing = duration / (1 + self.request.photometry.baseline / period), duration / 2, 2 * duration / period
        own = Coordinates(*map(np.asarray, (*timing, 0.3, 0.3, 0.5, 0.3, 0.5, 2, 1, 0.3, 0.2, 0.3, 0.2, 0.3)))
        motion = self.posterior.motion
        moving = motion.scales(np.asarray(self.posterior.own_rows(self.modes[:, 0]))) if motion else np.zeros(0)
        return np.r_[own.rows(self.request.bands)[:, 0], moving][self.free]

    def rows(self, points: np.ndarray) -> np.ndarray:
        """(row, lane), from `points` (lane, free row)."""
        x = np.tile(self.modes[:, :1], len(points))
        x[self.free] = points.T
        return x

    def scores(self, points: np.ndarray) -> np.ndarray:
        """The posterior's, at `points` (lane, free row)."""
        return self.posterior.scores(self.rows(points))

    def minimised(self, x: np.ndarray, iterations: int, tolerance: float, aims: np.ndarray | None = None) -> Minima:
        """From each lane of `x`. `iterations`, `tolerance` and `aims` are as for `least_squares`."""
        steps = _STEP * self.scales
        points = x[self.free].T
        return least_squares(
            self.scores, points, self.scales, steps, iterations=iterations, tolerance=tolerance, aims=aims
        )

    def log_evidence(self, used: list[np.ndarray]) -> float:
        """Roughly, by Laplace's method about the best mode, and of the points that are `used` in each band."""
        slopes = self._slopes(self.modes[self.free, :1].T)[0] * _LIKELY * self.scales[:, None]
        light = sum(band.log_likelihood(own) for band, own in zip(self.bands, used, strict=True))
        motion = self.posterior.parts(self.modes[:, :1])[1]
        belief = self.posterior.priors.scores(*self.posterior.optics.stars(self.modes[:, :1]))
        precision = np.eye(len(slopes)) + slopes @ slopes.T
        width = -0.5 * np.linalg.slogdet(precision)[1]
        if self.free[ROW.spacing]:  # half of all orbits are circular, and need no luck for that
            place = int(self.free[: ROW.spacing].sum())
            narrowing = np.sqrt(np.linalg.inv(precision)[place, place])
            distance = self.modes[ROW.spacing, 0] / (narrowing * _LIKELY * self.scales[place])
            width += np.logaddexp(
                np.log(self.scales[place] * _LIKELY / _WIDEST_SPACING), -np.log(narrowing) - distance**2 / 2
            )
        return float(light + motion[0] - 0.5 * np.sum(belief**2) + width)

    def refined(self, reference_model: LightModel | None = None) -> Self:
        """With the noise fitted about the best curve so far, which `reference_model` may give; and optimised again."""
        optics, best = self.posterior.optics, self.best
        curve = Curve.each_of(optics, best, reference_model)[0] if reference_model else self.curve
        nodes = curve.nodes()
        reference = Reference.of(curve, nodes, optics.flux(best, nodes[None])[:, 0])
        surfaces = _surface_shapes(optics, best, nodes)
        bands = [
            BandFit.of(last.series, n, curve, nodes, surface, last)
            for n, (last, surface) in enumerate(zip(self.bands, surfaces, strict=True))
        ]

        def changes(points: np.ndarray) -> np.ndarray:
            return np.asarray(reference.changes(optics, optics.stars(self.rows(points))[1])).swapaxes(0, 1)

        slopes = jacobians(changes, self.modes[self.free, :1].T, _STEP * self.scales)[0]
        freedom = (slopes * _LIKELY * self.scales[:, None]).reshape(len(slopes), len(bands), -1).transpose(1, 2, 0)
        bands = [band.sized(own) for band, own in zip(bands, freedom, strict=True)]
        posterior = replace(self.posterior, light=Light.of(reference, [band.reduced() for band in bands]))
        return replace(self, bands=bands, posterior=posterior)._settled()._optimised(None, 30, 0.02)

    def converged(self) -> Self:
        """Refined until the curve is the one about which the noise was fitted."""
        for _ in range(_MOST_ROUNDS):
            if sum(band.surprise() for band in self.bands) < _SETTLED:
                break
            self = self.refined()
        return self

    def _slopes(self, points: np.ndarray) -> np.ndarray:
        return jacobians(self.scores, points, _STEP * self.scales)

    def _optimised(self, guesses: np.ndarray | None, iterations: int, tolerance: float) -> Self:
        found = self.minimised(self.modes if guesses is None else guesses, iterations, tolerance)
        order = np.argsort(found.squares)
        x = self.rows(found.points[order[found.squares[order] <= found.squares.min() + _WORSE]])
        x[ROW.impact] = np.abs(x[ROW.impact])
        slopes, widths = self._slopes(x[self.free].T) * self.scales[:, None], np.full(x.shape, np.inf)
        covariance = np.linalg.inv(slopes @ slopes.swapaxes(1, 2) + np.eye(len(self.scales)))
        widths[self.free] = (np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2))) * self.scales).T
        kept: list[int] = []
        for n in range(x.shape[1]):
            gaps = np.abs(x[:, kept] - x[:, [n]]) / np.minimum(widths[:, kept], widths[:, [n]])
            kept += [n] * bool((gaps[MARKERS].max(axis=0) > _DISTINCT).all())
        solved = replace(self, modes=x[:, kept[:MOST_MODES]])
        logger.info("optimising the light curve: %d solutions", len(kept))
        changes = np.asarray(self.posterior.light.reference.changes(self.posterior.optics, solved.best))[:, 0]
        return replace(solved, bands=[replace(band, change=own) for band, own in zip(self.bands, changes, strict=True)])

    def _settled(self) -> Self:
        """With the velocities' noise fitted too."""
        if (motion := self.posterior.motion) is None:
            return self
        modes = self.modes.copy()
        with np.errstate(all="ignore"):
            motion, modes[rows_for(self.request.bands) :] = motion.settled(
                self.best, np.asarray(self.posterior.own_rows(modes[:, :1]))
            )
        return replace(self, modes=modes, posterior=replace(self.posterior, motion=motion))

    def _named(self) -> Self:
        """With star 1 as the velocities or a known time of eclipse have it, and all that is known of each star."""
        request, motion, modes = self.request, self.request.motion(), self.modes
        start = motion.start(self.best, request.observations) if motion else None
        fixed = request.fixed(self.ephemeris, True)
        if reverse := start.reversed if start else self._is_primary_the_other():
            modes = self._renamed(modes)
        modes, free = _held(modes, fixed), np.isnan(fixed)
        if motion and start:
            if start.q is not None and free[ROW.ln_q]:
                modes[ROW.ln_q] = np.log(start.q)
            modes, free = np.vstack([modes, np.tile(start.rows[:, None], modes.shape[1])]), np.r_[free, motion.free]
        posterior = replace(self.posterior, priors=request.priors(self.ephemeris, True), motion=motion)
        named = replace(self, posterior=posterior, modes=modes, free=free)
        if reverse:  # the reference's phases count from the other eclipse
            named = named.refined()
        return named._settled()._optimised(None, 20, 0.1).refined() if motion else named

    def _renamed(self, x: np.ndarray) -> np.ndarray:
        return renamed(*self.posterior.optics.stars(x)).rows(self.request.bands)

    def _is_primary_the_other(self) -> bool:
        if (tc := self.request.orbit.tc) is None:
            lost, second = self.curve.lost(0), self.curve.phases > self.curve.windows[1, 0]
            if abs(excess := lost[second].max() / max(lost[~second].max(), 1e-12) - 1) < _AS_DEEP:
                excess = float(np.log(self.best.r2 / self.best.r1)[0] + self.modes[ROW.ln_brightness, 0] / 2)
            return bool(self.ephemeris.secondary and excess > 0)
        phase = (
            self.curve.phase(tc.quantile(0.5) - self.request.reference_time) - np.r_[0, other_conjunction(self.best)]
        )
        return bool(np.abs((phase + 0.5) % 1 - 0.5).argmin())

    def _with_rivals(self, guesses: np.ndarray) -> Self:
        """Optimised from the shapes among `guesses` too, now that the noise is known, and from its inverse ratio."""
        if abs(self.curve.phase(guesses[ROW.t0, 0])) > self.curve.windows[0, 1]:
            guesses = self._renamed(guesses)
        x = np.tile(self.modes[:, :1], guesses.shape[1] + 1)
        shape = [row for row in (ROW.ln_sum, *MARKERS) if self.free[row]]
        x[shape, 1:] = guesses[shape]
        x[ROW.ln_ratio, 0] *= -1
        return self._optimised(np.hstack([self.modes, x]), 25, 0.1)


def _held(x: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(fixed)[:, None], x, fixed[:, None])


def _surface_shapes(optics: Optics, stars: Stars, nodes: np.ndarray) -> np.ndarray:
    """(band, node, source): the change of the flux for one standard deviation of each β and albedo."""
    ends = [
        [optics.flux(stars, nodes[None], SURFACE + side * step)[:, 0] for step in np.diag(SURFACE_SD)]
        for side in (-1, 1)
    ]
    return np.moveaxis(np.diff(np.array(ends), axis=0)[0] / 2, 0, 2)
