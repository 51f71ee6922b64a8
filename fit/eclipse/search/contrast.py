"""How far a dip stands out from the rest of its fold, where correlated noise and stellar variation show too."""

import numpy as np
from scipy import fft

from fit.eclipse.ephemeris import Dip
from fit.eclipse.search.baseline import Baseline
from fit.eclipse.search.sketch import Sketch
from fit.stats.scatter import robust_sd

BINS_PER_DIP = 12
MOST_BINS = 2**16
SELDOM = 3  # eclipses
SELDOM_DISCOUNT = 0.6
WILD_POINTS = 3
DURATION_RATIOS = (1.0, 0.5, 2.0)


def contrast(sketch: Sketch, n: int) -> float:
    """The signal of a `sketch`'s dip number `n` over its noise: the formal one, or what the other phases show."""
    loss, dip = sketch.loss(sketch.shapes[n], sketch.period), sketch.dips[n]
    # Under the noise between eclipses: the allowance for a dip's misfit is no reason to doubt that it is there.
    baseline = sketch.quiet_baseline()
    white, waves = baseline.whiten(loss), baseline.whiten(sketch.waves(sketch.period))
    signal, shared, weights = white @ white, waves @ white, np.sort(loss**2 / baseline.variance)
    if signal <= 0:
        return 0.0
    # Neither what the harmonics could do in its place counts, nor what a few wild points could.
    own = signal - shared @ np.linalg.solve(waves @ waves.T + np.diag(sketch.sizes**-2), shared)
    own *= weights[:-WILD_POINTS].sum() / weights.sum()
    _, response, clear = _scan(sketch, dip, sketch.baseline)
    redness = np.mean(response[clear] ** 2) * weights.sum() / signal if clear.any() else 1.0
    return float(np.sqrt(max(own, 0) / max(redness, 1)))


def clarity(sketch: Sketch, n: int) -> float:
    """The contrast of a `sketch`'s dip number `n`, discounted if it is seen so seldom that any blemish would do."""
    return contrast(sketch, n) * (SELDOM_DISCOUNT if sketch.dips[n].seen <= SELDOM else 1)


def clearest(sketch: Sketch) -> float:
    """The greater clarity of a `sketch`'s dips."""
    return max(clarity(sketch, n) for n in range(len(sketch.shapes)))


def is_belied(sketch: Sketch) -> bool:
    """Whether one of a `sketch`'s few eclipses is plainly absent from the data."""
    miss = sketch.baseline.whiten(sketch.rest)
    for shape, dip in zip(sketch.shapes, sketch.dips, strict=True):
        loss, cycle = sketch.loss(shape, sketch.period), np.rint((sketch.curve.time - dip.time) / sketch.period)
        deep = np.unique(cycle[loss > dip.depth / 2])  # an eclipse that is only grazed does not make them many
        for one in deep if len(deep) <= SELDOM else ():
            white = sketch.baseline.whiten(loss * (cycle == one))
            if white @ miss > max(0.6 * white @ white, 5 * np.linalg.norm(white)):
                return True
    return False


def is_traced(sketch: Sketch) -> bool:
    """Whether a `sketch`'s eclipses are many, or one was watched both in and out. A few scraps fit many periods."""
    for dip in sketch.dips:
        cycles = (sketch.curve.time - dip.time) / sketch.period
        away = (cycles - np.rint(cycles)) * sketch.period / dip.duration
        ingress, egress = (np.rint(cycles[np.abs(away - side) < 0.25]) for side in (-0.4, 0.4))
        if dip.seen > SELDOM or len(np.intersect1d(ingress, egress)):
            return True
    return False


def next_dips(sketch: Sketch) -> list[tuple[float, Dip]]:
    """Further dips for a `sketch`, with their contrasts: the likeliest at any phase, and one opposite its first."""
    first, anywhere, opposite = sketch.dips[0], [], []
    for ratio, baseline in [(1.0, sketch.trusting_baseline())] + [(r, sketch.baseline) for r in DURATION_RATIOS]:
        dip = first._replace(duration=min(first.duration * ratio, sketch.period / 4), depth=first.depth / 10)
        times, response, clear = _scan(sketch, dip, baseline)
        response = np.where(clear, response, 0) / max(robust_sd(response[clear]), 1e-9)
        anywhere.append((float(response.max()), dip._replace(time=times[np.argmax(response)])))
        opposite += [(float(response[len(times) // 2]), dip._replace(time=times[len(times) // 2]))] * (ratio == 1)
    return [anywhere[0], max(anywhere[1:]), max(opposite)]


def _scan(sketch: Sketch, dip: Dip, baseline: Baseline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times around the fold from the dip's; the residuals' response to it there; and which are watched and free."""
    period = sketch.period
    count = 2 * fft.next_fast_len(int(min(BINS_PER_DIP * period / dip.duration, MOST_BINS) / 2) + 1)
    times = dip.time + period * np.arange(count) / count
    slot = np.rint((sketch.curve.time - dip.time) / period * count).astype(int) % count
    profile = dip._replace(depth=1.0).profile(times, period)
    pairs = (-baseline.residual(sketch.rest) / baseline.variance, profile), (1 / baseline.variance, profile**2)
    loss, weight = (fft.irfft(fft.rfft(np.bincount(slot, row, count)) * fft.rfft(shape), count) for row, shape in pairs)
    clear = weight > 0.3 * np.median(1 / baseline.variance)
    for other in sketch.dips:
        clear &= np.abs((times - other.time + period / 2) % period - period / 2) > (other.duration + dip.duration) / 3
    return times, loss / np.sqrt(np.maximum(weight, 1e-9)), clear
