"""The search's verdict on many injections at once, from the same odds, with the star's planets made linear."""

import math
from dataclasses import replace

import numpy as np

from fit.completeness.host import Host, injected_orbits, injected_signals
from fit.completeness.injections import is_same_signal
from fit.completeness.level import Level
from fit.completeness.marginal import Marginal
from fit.completeness.noise import noise_log_ratios
from fit.completeness.orbits import OrbitIntegral, sine_peaks
from fit.model.noise.robust import OUTLIER_SHARE
from fit.model.parameters import TURN
from fit.model.star_priors import StarPriors
from fit.search.census import kinds_of_noise
from fit.search.record import DETECTION_ODDS, SearchResult
from fit.search.witnesses import hear_witnesses
from fit.summary.not_planets import is_harmonic, within

_AT_ONCE = 1024
_HOPELESS = 4.0  # in log odds below the threshold, before other kinds of noise have had their say
_MOST_OUTLIERS = 3


def applies(host: Host) -> bool:
    """Whether the priors of a blind planet of `host` leave free what the shortcut integrates over."""
    planet = host.asked.priors.blind
    return planet.isotropic and (planet.e.high == 0 or not planet.e.fixed)


class Shortcut:
    """For `host`, with draws from `rng`."""

    def __init__(self, host: Host, rng: np.random.Generator) -> None:
        self._host, self._rng, self._scan, asked = host, rng, host.scanner(), host.asked
        if asked.weighs_nuisances and not asked.sparse:
            asked = replace(asked, witnesses=hear_witnesses(asked, rng))
        self._kinds = kinds_of_noise(asked) if asked.weighs_nuisances else {host.family.nuisance: 1.0}
        self._witnesses, index = asked.witnesses, asked.observations.instrument_index
        main = int(np.bincount(index).argmax())
        error, jitter = np.median(asked.observations.error[index == main]), host.base.parameters["jitter"][main, 0]
        wide = host.priors_with(1e4 * asked.priors.spread * np.cos(np.arange(len(index))))
        self._level = Level(wide.jitters[main], float(error), float(jitter))
        self._dof = max(self._scan.dof - int((host.base.inlier < 0.5).sum()), 1)
        self._own = float(self._level(self._scan.chi2, self._dof))
        self._log_prior = _log_prior_odds(host)

    def judge(self, injections: np.ndarray) -> np.ndarray:
        """A copy of `injections`, with their `log_odds` and the verdict `shortcut`."""
        judged = injections.copy()
        for some in np.array_split(np.arange(len(judged)), -(-len(judged) // _AT_ONCE)):
            judged["log_odds"][some] = self._log_odds(judged[some])
        judged["shortcut"] = judged["log_odds"] > math.log(DETECTION_ODDS)
        return judged

    def _log_odds(self, injections: np.ndarray) -> np.ndarray:
        """Of one more planet. They are NaN if they are hopeless, or if its leading orbit is not the one injected."""
        host, scan = self._host, self._scan
        signals = injected_signals(injections, host.asked.observations)
        priors, residuals = [host.priors_with(signal) for signal in signals.T], scan.residual[:, None] + signals
        left = scan.left(residuals)
        louder = self._level((left**2).sum(axis=0), self._dof) - self._own
        enough = math.log(DETECTION_ODDS) - self._log_prior
        log_z, period, k = self._orbits(injections, residuals, priors, louder + enough - _HOPELESS)
        is_found = is_same_signal(period, k, injections["period"], injections["k"], scan.baseline)
        is_found &= ~within(host.asked.settings.not_planet, period)
        for frequency, amplitude in zip(host.not_planets.frequency[:, 0], host.not_planets.k[:, 0], strict=True):
            is_found &= ~is_harmonic(period, k, frequency, amplitude)
        if len(some := np.flatnonzero(is_found)):
            log_z[some] += self._witnesses.log_odds(1 / period[None, some])
            marginal = Marginal(host, scan, signals[:, some], [priors[n] for n in some])
            sizes = np.sqrt((scan.left(signals[:, some]) ** 2).sum(axis=0) / scan.weight)
            given = period[some], sizes, log_z[some] - enough
            louder[some] = noise_log_ratios(host, self._kinds, marginal, *given, self._rng)
        wild = self._as_outliers(left, np.array([each.spread for each in priors]))
        return np.where(is_found, log_z - np.logaddexp(louder, wild) + self._log_prior, np.nan)

    def _orbits(
        self, injections: np.ndarray, residuals: np.ndarray, priors: list[StarPriors], hopeless: np.ndarray
    ) -> np.ndarray:
        """(3, injection): ln Z with one more planet, less that of the star as it is; its period; and its K."""
        host, found = self._host, []
        shapes = np.array(injected_orbits(injections, host.asked.priors.reference_time)[:3]).transpose(2, 0, 1)
        peaks = sine_peaks(self._scan, host.asked.priors.blind, residuals)
        for scan, own, shape, near, least in zip(
            self._scan.of_each(residuals), priors, shapes, peaks, hopeless + self._own, strict=True
        ):
            known = np.hstack([shape, np.array(host.displaced[:3])[:, 0]]) if host.displaced else shape
            integral = OrbitIntegral(scan, own.blind, self._level, self._dof, (3 * own.spread) ** -2, self._rng)
            log_z, period, k = integral.solve(known, near, least)
            found.append((log_z - self._own, period, k))
        return np.array(found).T

    def _as_outliers(self, left: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """ln Z, less the star's own, with a few of the whitened residuals `left` (epoch, injection) discounted.

        That is the rival to a periastron that only one or two epochs saw. `spreads` are the velocities' ranges.
        """
        scan, index, each = self._scan, self._host.asked.observations.instrument_index, np.arange(len(spreads))
        total = np.full(len(spreads), -np.inf)
        if not self._host.asked.priors.robust:
            return total
        scale, width, cost = np.sqrt(scan.weights)[:, None], spreads / 2, np.zeros(len(spreads))
        may_be_wild = ((np.bincount(index)[index] > 2) & (self._host.base.inlier >= 0.5))[:, None]
        free, taken = (1 - (scan.absorbed**2).sum(axis=1))[:, None] + 0 * left, list[np.ndarray]()
        for count in range(1, min(_MOST_OUTLIERS, self._dof - 1) + 1):
            usable, free = may_be_wild & (free > 1e-6), np.maximum(free, 1e-6)
            cauchy = width / np.pi / (width**2 + (left / free / scale) ** 2)
            costs = cost + np.log(OUTLIER_SHARE * cauchy * np.sqrt(TURN / free) / scale)
            rest = self._level((left**2).sum(axis=0) - left**2 / free, self._dof - count)
            values = np.where(usable, costs + rest - self._own, -np.inf)
            worst, total = values.argmax(axis=0), np.logaddexp(total, np.logaddexp.reduce(values))
            direction = -scan.absorbed @ scan.absorbed[worst].T - sum(old * old[worst, each] for old in taken)
            direction[worst, each] += 1
            taken.append(direction / np.sqrt(free[worst, each]))
            left = left - taken[-1] * left[worst, each] / np.sqrt(free[worst, each])
            cost, free = costs[worst, each], free - taken[-1] ** 2
        return total


def _log_prior_odds(host: Host) -> float:
    """Of one more planet at any one orbit. Under the rule that sums the counts, a candidate beside it adds to them."""
    asked, planets = host.asked, host.base.parameters.planets

    def step(count: int) -> float:
        rule = SearchResult(asked)
        return rule.log_prior(count + 1) - rule.log_prior(count) + math.log(count + 1 - len(asked.priors.known))

    if not asked.weighs_nuisances or planets + 2 > asked.most_planets:
        return step(planets)
    return step(planets) + math.log1p(host.odds_of_more * math.exp(step(planets + 1) - step(planets)))
