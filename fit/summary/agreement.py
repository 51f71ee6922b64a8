"""Whether two fits of one star agree."""

import math
from typing import Literal, NamedTuple

import numpy as np

from fit.result import Cells, StarFit

_SHIFT_ALLOWED = 0.25  # posterior widths, beyond the Monte Carlo error
_OF_ECLIPSES = "r_sum", "r_ratio", "incl_deg", "ecosw", "t_ratio", "third_light", "k1", "k2"
_OF_POSITIONS = "a0_mas", "parallax", "pmra", "pmdec", "accel_ra", "accel_dec", "astrometric_jitter"
_COMPARED = "period", "k", "e", "jitter", *_OF_ECLIPSES, *_OF_POSITIONS
_CLOSE_CALL = 0.2  # the odds of the noise that the other fit chose, against its own
_GAP_A_WIDTH = 0.4  # between the distribution functions of Gaussians one width apart


class Agreement(NamedTuple):
    verdict: Literal["agree", "disagree", "inconclusive"]
    shift: float  # the largest difference of a median, but for the jitters', in posterior widths
    reason: str

    @property
    def agree(self) -> bool:
        return self.verdict == "agree"


def compare_fits(first: StarFit, second: StarFit) -> Agreement:
    """Whether `first` and `second`, two fits of one star, agree, allowing for what chance alone would do to each.

    The verdict is "inconclusive" when they have too few effective draws for a shift of a whole width to show, or
    when they differ after a close call between two kinds of noise went different ways.
    """
    if not first.draws and not second.draws:
        return Agreement("inconclusive", math.nan, "neither fit succeeded")
    if not first.draws or not second.draws:
        return Agreement("disagree", math.nan, "only one of the fits succeeded")
    if first.eclipsing != second.eclipsing:
        return Agreement("disagree", math.nan, "only one of the fits solved the light curve")
    if first.summary["n_planets"] != second.summary["n_planets"]:
        reason = f"{first.summary['n_planets']} planets against {second.summary['n_planets']}"
        return Agreement("agree" if _count_is_marginal(first, second) else "disagree", math.nan, reason)
    if len({bool(fit.draws["accel_ra"].any()) for fit in (first, second) if "accel_ra" in fit.draws}) > 1:
        gap = np.ptp([float(fit.summary.get("p_acceleration") or 0) for fit in (first, second)])
        return Agreement("agree" if 0 < gap < 0.05 else "disagree", math.nan, "only one has an acceleration")
    sizes = [min(max(1.0, float(fit.summary["ess"] or 1)), fit.draws["mode"].size / 2) for fit in (first, second)]
    # Distribution functions, unlike medians, compare combs and spikes fairly.
    allowed = _GAP_A_WIDTH * _SHIFT_ALLOWED + 2 * math.sqrt(sum(1 / size for size in sizes))
    shift, reason = 0.0, ""
    for name in (name for name in _COMPARED if name in first.draws and name in second.draws):
        a, b = (fit.draws[name].reshape(fit.draws["mode"].size, -1).T for fit in (first, second))
        for n, pair in enumerate(zip(a, b, strict=False)):
            these, those = (draws[~np.isnan(draws)] for draws in pair)  # an orbit may have no inclination
            if not len(these) or not len(those):
                continue
            low, middle, high = np.percentile([these[: len(those)], those[: len(these)]], [16, 50, 84], axis=1)
            if not name.endswith("jitter") and (width := (high - low).max() / 2) > 1e-12 * abs(middle[0]):
                shift = max(shift, float(np.ptp(middle) / width))
            if not reason and _largest_gap(these, those) > allowed:
                reason = f"the posteriors of {name} {n + 1} differ"
    if reason and _noise_is_a_close_call(first, second):
        return Agreement("inconclusive", shift, "they chose different noise, and both find that a close call")
    if reason:
        return Agreement("disagree", shift, reason)
    if allowed > _GAP_A_WIDTH:
        return Agreement("inconclusive", shift, f"{min(sizes):.0f} effective draws are too few to compare")
    return Agreement("agree", shift, "")


def _largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    from scipy.stats import ks_2samp  # slow to import, and most fits are compared with nothing

    both = np.concatenate([first, second])
    if np.ptp(both) <= 1e-12 * np.abs(both).max():  # fixed, but for rounding
        return 0.0
    return float(ks_2samp(first, second, method="asymp").statistic)


def _count_is_marginal(first: StarFit, second: StarFit) -> bool:
    """Whether both have nearly the same evidences for the two counts, which then straddle the threshold."""

    def log_odds(fit: StarFit) -> float:
        a, b = (
            np.log(
                sum(float(row["probability"] or 0) for row in fit.tables["counts"] if row["planets"] == count) + 1e-300
            )
            for count in (first.summary["n_planets"], second.summary["n_planets"])
        )
        return float(a - b)

    return abs(log_odds(first) - log_odds(second)) < 1


def _noise_is_a_close_call(first: StarFit, second: StarFit) -> bool:
    """Whether they chose different noise or terms, and each gives the other's choice fair odds."""

    def choice(cells: Cells) -> tuple:
        return cells.get("noise"), cells.get("noise_terms") or None

    def probability(fit: StarFit, chooser: StarFit) -> float:
        rows = (row for row in fit.tables["counts"] if row["planets"] == fit.summary["n_planets"])
        return sum(float(row["probability"] or 0) for row in rows if choice(row) == choice(chooser.summary))

    return choice(first.summary) != choice(second.summary) and all(
        probability(fit, other) > _CLOSE_CALL * probability(fit, fit)
        for fit, other in ((first, second), (second, first))
    )
