"""Fits made by hand around known orbits, so that the figures have a right answer and nothing is sampled."""

import numpy as np
import pytest
from scipy.optimize import newton

from fit import Observations, Settings, StarFacts, StarFit, StarModel
from fit.model.star_priors import Planet
from fit.summary import masses, tables
from fit.summary.draws import Draws
from fit.summary.rows import Estimate
from survey.store.manifest import MANIFEST_FILE, Manifest
from survey.store.shards import Record
from survey.store.writer import RunWriter

REFERENCE = 2_458_200.0


def orbit(time, period, k, e, omega, tp):
    mean = 2 * np.pi * (time - tp) / period
    eccentric = newton(lambda x: x - e * np.sin(x) - mean, mean, lambda x: 1 - e * np.cos(x), tol=1e-9)
    true = 2 * np.arctan2(np.sqrt(1 + e) * np.sin(eccentric / 2), np.sqrt(1 - e) * np.cos(eccentric / 2))
    return k * (np.cos(true + omega) + e * np.cos(omega))


def conjunction(period, k, e, omega, tp):
    eccentric = 2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan((np.pi / 2 - omega) / 2))
    return tp + period * (eccentric - e * np.sin(eccentric)) / (2 * np.pi)


def make_fit(
    periods=(37.0,), name="star", instruments=("A", "B"), epochs=60, rival=0.0, detected=True, seed=0, extra=None
):
    """Noiseless data with offsets, a trend and `extra(time)`. A share `rival` of the draws has other periods."""
    rng, count = np.random.default_rng(seed), 384
    time = REFERENCE + np.sort(np.random.default_rng(1).uniform(-200, 200, epochs))
    labels = np.resize(sorted(instruments), epochs)
    offsets = 100.0 * np.arange(1, len(instruments) + 1)
    truth = np.array([(p, 20 / n, 0.3, 0.0 + n - 1, REFERENCE + n) for n, p in enumerate(periods, 1)]).reshape(-1, 5)
    rv = np.resize(offsets, epochs) + 0.01 * (time - REFERENCE) + sum(orbit(time, *each) for each in truth)
    data = Observations(time, rv + (extra(time) if extra else 0), np.ones(epochs), labels, "m/s")

    elements = truth + 1e-4 * rng.normal(size=(count, *truth.shape))
    mode = (np.arange(count) < rival * count).astype(int)
    elements[mode == 1, :, 0] *= 1.7
    draws = dict(zip(("period", "k", "e", "omega", "tp"), np.moveaxis(elements, -1, 0), strict=True))
    draws |= {
        "tc": conjunction(*draws.values()),
        "omega": draws["omega"] % (2 * np.pi),
        "offset": offsets + 1e-3 * rng.normal(size=(count, len(offsets))),
        "jitter": 1e-2 * rng.random((count, len(offsets))),
        "trend": 0.01 + 1e-6 * rng.normal(size=count),
        "mode": mode,
        "log_likelihood": rng.normal(size=count),
        "delta_lnl": 1e-4 * rng.normal(size=count),
    }
    planets = len(periods) if detected else 0
    draws |= masses.companions(draws["period"], draws["k"], draws["e"], 1.0, 0.05)
    priors = StarModel(data, Settings(planets=len(periods), trend="yes")).priors
    each, leading = tuple(map(Planet.from_dict, priors["planets"])), {key: x[mode == 0] for key, x in draws.items()}
    made = Draws(draws, leading, each, (False,) * len(each), np.full(len(each), np.mean(mode == 0)), priors)
    rows = {
        "planets": [tables.planet_row(made, n, "m/s", 4, 384).cells() for n in range(planets)],
        "modes": [row.cells() for row in tables.mode_rows(made, None)],
        "instruments": [row.cells() for row in tables.instrument_rows(data, made, None)],
        "counts": [{"planets": planets, "trend": 1, "ln_z": -50.0, "ln_z_err": 0.1, "probability": 1.0}],
        "limits": [{"period_lo": 10.0**n, "period_hi": 10.0 ** (n + 1), "k_limit": n + 1.0} for n in range(3)],
    }
    summary = {"status": "ok", "n_obs": epochs, "n_planets": planets, "sampler": "hmc", "model": "emulator"}
    summary |= {"rhat": 1.001, "ess": 384.0, "rv_unit": "m/s", "reference_time": REFERENCE, "baseline": data.baseline}
    chains = {key: values.reshape(4, count // 4, *values.shape[1:]) for key, values in draws.items()}
    return StarFit(name, summary | Estimate.of(draws["trend"]).cells("trend"), rows, chains, priors, observations=data)


def store(folder, fits, settings=None):
    """A finished run of these `fits`."""
    manifest, fits = Manifest.of(settings or Settings(), "weights"), list(fits)
    folder.mkdir()
    (folder / MANIFEST_FILE).write_text(manifest.to_json())
    writer = RunWriter(folder, manifest)
    writer.begin([fit.name for fit in fits], lambda name: "", False)
    writer.add(Record(fit, StarFacts(), "") for fit in fits)
    return writer.finish().folder


@pytest.fixture(scope="session")
def stored():
    return store


@pytest.fixture(scope="session")
def by_hand():
    return make_fit


@pytest.fixture
def true_orbit():
    return orbit


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is most of the time that a page takes."""
    monkeypatch.setattr(
        "survey.report.figures.gallery._render", lambda plot, kinds: (dict.fromkeys(kinds, b"image"), None)
    )
