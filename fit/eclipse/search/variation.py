"""Variation that is no eclipse of a detached binary: pulsations, rotation and the waves of a contact binary."""

import numpy as np

from fit.eclipse.search.baseline import Baseline, wander_for
from fit.eclipse.search.curve import FINEST_BIN, Curve
from fit.eclipse.search.periods import spectrum
from fit.eclipse.search.sketch import Noise, Sketch
from fit.stats.scatter import robust_sd

LINE_CONTRAST = 30.0  # of a line's power over the median around it
MOST_LINES = 8  # in a sector
SLOWEST_PULSATION = 2.5  # days; the baseline follows what is slower
WEAKEST_LINE = 0.25  # of the white noise in a bin; less does no harm
CONTACT_AMPLITUDE = 0.08  # of the wave at half the period
NARROW = 0.08  # of the period: no smooth wave has so short a dip
WIDEST_ECLIPSE = 0.235  # of the period; radii that sum to 0.65 give 0.225
MOST_RIPPLE = 0.5
CONTACT_PERIODS = (0.15, 3.0)  # days


def _line(time: np.ndarray, values: np.ndarray, slowest: float) -> float | None:
    """The frequency of the strongest sharp line in `values`, if there is one."""
    steps = float(np.median(np.abs(np.diff(time))))
    power, floor, resolution = spectrum(time, values, steps if steps < 4 * FINEST_BIN else FINEST_BIN)
    power[: int(1 / slowest / resolution) + 2] = 0
    peak = int(np.argmax(power[:-1] * (power > LINE_CONTRAST * floor)[:-1]))
    if peak == 0 or power[peak] < max(power[peak - 1], power[peak + 1]) or power[peak - 1] == 0:
        return None
    before, top, after = np.sqrt(power[peak - 1 : peak + 2].astype(float))
    return float(resolution * (peak + (after - before) / (2 * (2 * top - before - after) + 1e-30)))


def _tamed(curve: Curve, flux: np.ndarray, variance: np.ndarray, window: float) -> np.ndarray:
    residual = Baseline(curve, variance, wander_for(curve, window)).residual(flux)
    return np.clip(residual, *4 * robust_sd(residual) * np.array([-1, 1]))


def strongest_line(curve: Curve) -> float | None:
    """The period of a `curve`'s strongest wave, if it has a clear one."""
    slowest = min(curve.span / 3, 100.0)
    frequency = _line(curve.time, _tamed(curve, curve.flux, curve.variance, 2 * slowest), slowest)
    return 1 / frequency if frequency else None


def without_pulsations(curve: Curve, sketch: Sketch | None) -> Curve | None:
    """A `curve` less the fast sinusoids of each sector that a `sketch` leaves; or None if it has none."""
    flux, variance = (sketch.rest, sketch.baseline.variance / sketch.noise.white) if sketch else curve[1:3]
    residual, waves = _tamed(curve, flux, variance, 1.5 * SLOWEST_PULSATION), np.zeros(len(flux))
    for sector in np.unique(curve.sector[curve.dense]):
        rows = curve.sector == sector
        time, weight = curve.time[rows] - curve.time[rows][0], np.median(variance[rows]) / variance[rows]
        values, least = residual[rows], 0.0
        for _ in range(MOST_LINES if len(time) > 100 else 0):
            if not (frequency := _line(time, values * weight, SLOWEST_PULSATION)):
                break
            wave = np.array([np.cos(2 * np.pi * frequency * time), np.sin(2 * np.pi * frequency * time)])
            wave = np.vstack([wave, wave * (time / time[-1] - 0.5)])  # takes up the frequency's error
            amplitudes = np.linalg.lstsq((wave * weight) @ wave.T, wave @ (values * weight))[0]
            if np.hypot(*amplitudes[:2]) < max(least, WEAKEST_LINE * robust_sd(np.diff(values, 2)) / np.sqrt(6)):
                break
            values, least = values - amplitudes @ wave, max(least, np.hypot(*amplitudes[:2]) / 20)
        waves[rows] = residual[rows] - values
    return curve._replace(flux=curve.flux - waves) if waves.any() else None


def contact_period(curve: Curve, line: float | None) -> float | None:
    """Twice the period of the strongest `line`, if the `curve` is that of a contact binary."""
    if not line or not CONTACT_PERIODS[0] < 2 * line < CONTACT_PERIODS[1] or robust_sd(curve.flux - 1) < 0.02:
        return None
    smooth = Sketch(curve, 2 * line, [], (line, 4 * line), Noise(least_window=20 * line)).polish(3)
    first, second, _, fourth = smooth.harmonics
    size = abs(second)
    sharpness = (
        -fourth * size / second**2
    )  # real and positive if the minima are symmetric, and narrower than the maxima
    # Rucinski (1993): more of the fourth harmonic than this needs the edges of an eclipse.
    rounded = abs(sharpness.imag) / 2 + 0.01 < sharpness.real < 1.1 * (0.125 + size)
    return float(smooth.period) if size > CONTACT_AMPLITUDE and abs(first) < 0.4 * size and rounded else None


def is_ripple(sketch: Sketch, strict: bool) -> bool:
    """Whether a `sketch`'s primary is only a part of a wave, such as an RR Lyrae star's. `strict` is for a doubted one.

    A wave gives itself away by harmonics beyond the tides' that are large beside the dip's own, or lopsided about it.
    """
    dip = sketch.ephemeris.primary
    share, phase = dip.duration / sketch.period, 2 * np.pi * (dip.time - sketch.curve.middle) / sketch.period
    higher = (sketch.harmonics * np.exp(1j * phase * np.arange(1, len(sketch.harmonics) + 1)))[2:]
    limit = MOST_RIPPLE * dip.depth * share
    noise = 4 / np.sqrt(np.sum(1 / sketch.baseline.variance))
    lopsided = share > NARROW and np.linalg.norm(higher.imag) > limit + noise
    cancelled = dip.depth > 2 * np.ptp(sketch.curve.flux - sketch.rest)  # by the harmonics
    return bool(
        share > WIDEST_ECLIPSE or lopsided or cancelled or (strict and np.linalg.norm(higher) > limit / 2 + noise)
    )
