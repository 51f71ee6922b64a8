"""How far a dip stands out from the rest of its fold, where correlated noise and stellar variation show too."""

import numpy as np
from scipy import fft

from fit.eclipse.ephemeris import Dip
from fit.eclipse.search.curve import scatter
from fit.eclipse.search.sketch import HARMONIC_SIZES, Sketch

BINS_PER_DIP = 12
MOST_BINS = 2**16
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
    own = signal - shared @ np.linalg.solve(waves @ waves.T + np.diag(np.tile(HARMONIC_SIZES, 2) ** -2), shared)
    own *= weights[:-WILD_POINTS].sum() / weights.sum()
    _, response, clear = _scan(sketch, dip)
    redness = np.mean(response[clear] ** 2) * weights.sum() / signal if clear.any() else 1.0
    return float(np.sqrt(max(own, 0) / max(redness, 1)))


def clearest(sketch: Sketch) -> float:
    """The greater contrast of a `sketch`'s dips."""
    return max(contrast(sketch, n) for n in range(len(sketch.shapes)))


def next_dips(sketch: Sketch) -> list[tuple[float, Dip]]:
    """The likeliest further dip at any phase of a `sketch`, and the one opposite its first; each with its contrast."""
    first, found = sketch.dips[0], []
    for ratio in DURATION_RATIOS:
        dip = first._replace(duration=min(first.duration * ratio, sketch.period / 4))
        times, response, clear = _scan(sketch, dip)
        response = np.where(clear, response, 0) / max(scatter(response[clear]), 1e-9)
        peaks = [int(np.argmax(response))] + [len(times) // 2] * (ratio == 1)
        found.append(
            [(float(response[peak]), dip._replace(time=times[peak], depth=first.depth / 10)) for peak in peaks]
        )
    return [max(peaks[0] for peaks in found), found[0][1]]


def _scan(sketch: Sketch, dip: Dip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times around the fold from the dip's; the residuals' response to it there; and which are watched and free."""
    period, baseline = sketch.period, sketch.baseline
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
