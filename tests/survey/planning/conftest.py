"""Results made by hand, whose predictions can be worked out on paper. Nothing here is fitted."""

import numpy as np
import pytest

from fit import Observations, Settings, StarFit, StarModel

LAST = 2_461_000.0  # noon on 2025-11-20


def make_fit(modes=((10.0, 1.0),), k=5.0, k_sd=0.0, zero=0.0, noise=None, rv=None, lines=1, name="star", count=240):
    """Circular orbits in conjunction at LAST, for each (period, weight) of `modes`. Errors are 0.6, jitter 0.8."""
    rng, time = np.random.default_rng(0), LAST - np.arange(11.0, -1, -1) - 0.3 + np.linspace(-0.1, 0.1, 12)
    stars = np.repeat([1, 2][:lines], 12)
    curve = 3 - k * np.sin(2 * np.pi * (time - LAST) / modes[0][0]) + (0 if rv is None else rv)
    columns = np.tile(time - (zero or 2_454_833) * (zero != 0), lines), np.tile(curve, lines), np.full(12 * lines, 0.6)
    data = Observations(*columns, "A", "m/s", time_zero=zero, component=stars)
    mode = np.repeat(np.arange(len(modes)), [round(count * weight) for _, weight in modes])
    ones, deviates = np.ones((count, 1)), rng.normal(size=(count, 1))
    draws = {"period": np.array(modes)[mode, :1], "k": k + k_sd * (deviates - deviates.mean()) / deviates.std()}
    draws |= {"e": 0 * ones, "omega": np.pi / 2 * ones, "tc": (data.time[-1] + 0.2) * ones, "offset": 3 * ones}
    draws |= {"jitter": 0.8 * ones, "trend": np.zeros(count), "mode": mode}
    if lines == 2:
        draws |= {
            key: np.full(count, value) for key, value in (("q", 0.5), ("secondary_offset", 7), ("exchange_share", 0))
        }
        draws["secondary_jitter"] = 0.8 * ones
    if noise:
        values = {"white_fraction": 1.0, "short_amplitude": noise[0], "short_timescale": noise[1]}
        draws |= {key: np.full(count, value) for key, value in values.items()}
    kind = "short-lived" if noise else "white"
    priors = StarModel(data, Settings(planets=1, trend="no", noise=kind)).priors
    summary = {"status": "ok", "n_planets": 1, "noise": kind, "reference_time": float(np.median(data.time))}
    return StarFit(name, summary, {}, {key: values[None] for key, values in draws.items()}, priors, {}, data)


@pytest.fixture
def made():
    return make_fit
