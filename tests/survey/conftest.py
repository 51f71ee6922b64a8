"""A cheap stand-in for the fit, so that the runner and the store are tested without JAX."""

import os
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from fit import InputError, Observations, Photometry, Prior, Settings, StarFit
from fit.summary.flags import Flag, add_flag
from fit.summary.rows import BinaryRow, Estimate, NoiseRow, PlanetRow, SectorRow, SolutionRow, StarRow
from survey import GaiaStars, ImagedCompanions, Population, simulate
from survey.running.inputs import StarsInMemory
from survey.running.jobs import Recipe
from survey.running.runner import RunOptions, in_this_process, run_survey


class Bench:
    """Runs surveys into `out` with a fake fit, which logs its calls and misbehaves for stars named to."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self.log = folder / "calls.log"

    @staticmethod
    def star(seed=0, epochs=6):
        rng = np.random.default_rng(seed)
        labels = np.resize(["a/b", "=1+1"], epochs)
        return Observations(rng.uniform(0, 100, epochs), rng.normal(size=epochs), np.ones(epochs), labels, "m/s")

    def stars(self, names, epochs=6):
        names = [f"s{n:03d}" for n in range(names)] if isinstance(names, int) else names
        return {name: self.star(zlib.crc32(name.encode()), epochs) for name in names}

    def recipe(self, fingerprint="abc", pause=0.0, **settings):
        folder, log = self.folder, self.log

        # Defined here so that cloudpickle sends them whole: workers cannot import the tests.
        class Weights:
            def save(self, path):
                Path(path).write_text(self.fingerprint)

        def fake_fit(observations, settings, *, name, facts, emulator):
            with log.open("a") as file:
                file.write(f"{os.getpid()} {settings.model} {name}\n")
            time.sleep(pause)
            if not (folder / "cured").exists():
                match name:
                    case "raises":
                        raise ZeroDivisionError("oh\nno")
                    case "unusable":
                        raise InputError("too odd")
                    case "hangs":
                        time.sleep(600)
                    case "crashes":
                        os.kill(os.getpid(), 9)
                    case "chatty":
                        print("a stray line", flush=True)
            model = "exact" if settings.model == "exact" or name == "binary" else "emulator"
            rng = np.random.default_rng([settings.seed, zlib.crc32(name.encode() + observations.rv.tobytes())])
            period = 30.0 if name == "fooled" and model == "emulator" else 10.0
            centres = {"period": period, "k": 5.0, "e": np.nan if name == "nan" else 0.2, "omega": 1, "tp": 3, "tc": 4}
            draws = {key: centre + rng.normal(0, 0.01, (4, 64, 1)) for key, centre in centres.items()}
            draws |= {key: rng.random((4, 64, len(observations.instruments))) for key in ("offset", "jitter")}
            draws |= {key: np.zeros((4, 64)) for key in ("trend", "log_likelihood", "delta_lnl")}
            draws["mode"] = np.zeros((4, 64), int)
            planet = {"planet": 1, "mode_weight": 1.0}
            for key in ("period", "k", "e"):
                values = np.percentile(draws[key], [50, 16, 84])
                planet |= {key + end: value for end, value in zip(("", "_lo", "_hi"), values, strict=True)}
            score = float(name.removeprefix("odd")) if name.startswith("odd") else 0.0
            summary = {
                "status": "flagged" if score else "ok",
                "flags": "not_converged" if score else "",
                "message": "the chains disagree" if score else "",
                "review_score": score,
                "n_obs": np.int64(len(observations)),
                "n_planets": 1,
                "model": model,
                "sampler": settings.sampler,
                "rv_unit": observations.unit,
                "rhat": float("nan"),
                "ess": 256.0,
                "seconds": 0.5,
            }
            instruments = [{"instrument": each, "n_obs": 3} for each in observations.instruments]
            tables = {"planets": [planet], "instruments": instruments}
            diagnostics = {"threads": int(os.environ["PJRT_NPROC"])}
            return StarFit(name, summary, tables, draws, {"mass": facts.mass}, diagnostics, observations)

        weights = Weights()
        weights.fingerprint = fingerprint
        return Recipe(Settings(**settings), weights, fake_fit)

    def run(self, stars, recipe=None, facts=None, out=None, where=in_this_process, progress=None, **options):
        stars = StarsInMemory.of(stars) if isinstance(stars, dict) else stars
        options = RunOptions(**{"spot_check": 0, **options})
        return run_survey(stars, out or self.out, recipe or self.recipe(), options, facts or {}, progress, where)

    def calls(self):
        """(process id, model, star) for each fit so far."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [(int(pid), model, name) for pid, model, name in (line.split(" ", 2) for line in lines)]

    def fitted(self):
        """How often each star was fitted since this was last asked."""
        counts = Counter(name for _, _, name in self.calls())
        self.log.unlink(missing_ok=True)
        return counts

    def assert_equals_undisturbed(self, run, stars):
        calm = self.run(stars, out=self.folder / "undisturbed")
        assert list(run) == list(calm)
        for path in calm.folder.glob("*.csv"):
            assert (run.folder / path.name).read_bytes() == path.read_bytes(), path.name
        for name in calm:
            np.testing.assert_equal(run.draws(name), calm.draws(name))

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)
        return value


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def binary_flux(phase, depths=(0.3, 0.1)):
    """Eclipses at phases 0 and 0.5637, where e cos ω = 0.1 puts the second."""
    away = (np.subtract.outer(phase, (0, 0.5637)) + 0.5) % 1 - 0.5
    return 1 - np.maximum(1 - (away / 0.025) ** 2, 0) ** 2 @ depths


def make_eclipsing(name="eb", lines=2, noise=0.0, rival=0.0, sectors=("s1", "=$s2$"), bands=("TESS", "V"), seed=0):
    """A solved light curve, made by hand, with the velocities of so many `lines`. One spectrum is exchanged."""
    rng, shape = np.random.default_rng(seed), (4, 128)
    period, t0, e, k1, k2 = 2.5, 2_459_010.0, 0.1, 5e4, 8e4
    starts = 700.0 * np.arange(len(sectors))
    time = (t0 - 6 + starts[:, None] + np.linspace(0, 12, 600)).ravel()
    model, used = binary_flux((time - t0) / period), np.arange(len(time)) % 400 != 7
    baseline = np.repeat(1e4 + starts, 600) * (1 + 0.003 * np.sin(time))
    flux = baseline * (model + 0.05 * ~used + noise * rng.normal(size=len(time)))
    labels = {"sector": np.repeat(sectors, 600), "passband": np.repeat(bands, 600)}
    photometry, phase = Photometry(time, flux, 1e-3 * baseline, **labels), np.linspace(-0.5, 0.5, 1000)
    light = {"model": model, "baseline": baseline, "used": used, "phase": phase}
    light["curve"] = np.tile(binary_flux(phase), (len(photometry.bands), 1))

    def phase_of(true):
        eccentric = 2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan(true / 2))
        return (eccentric - e * np.sin(eccentric)) / (2 * np.pi)

    tp, true = t0 - period * phase_of(np.pi / 2), np.linspace(-3, 3, 12)
    centres = {"period": period, "t0": t0, "tp": tp, "omega": 0, "e": e, "ecosw": e, "esinw": 0, "incl_deg": 87}
    centres |= {"r_sum": 0.16, "r_ratio": 0.7, "q": k1 / k2, "t_ratio": 0.8, "log_likelihood": 0, "delta_lnl": 0}
    data, tables = Observations.of_photometry(photometry), {}
    if lines:
        epochs, curve = tp + period * (phase_of(true) + 3 * np.arange(12)), np.cos(true) + e
        rv = 1e4 + 5 * (epochs - t0) + np.stack([k1 * curve, 300 - k2 * curve])[:lines]
        rv[:, 3] = rv[::-1, 3]
        columns = np.tile(epochs, lines), rv.ravel(), np.full(rv.size, 500.0), "A", "m/s"
        data = Observations(*columns, component=np.repeat([1, 2][:lines], 12), photometry=photometry)
        centres |= {"k1": k1, "trend": 5}
    if lines == 2:
        centres |= {"k2": k2, "secondary_offset": 300, "m1": 1.2, "m2": 0.75, "radius1": 1.1, "radius2": 0.77}
        tables["exchanges"] = [{"time": epochs[3], "instrument": "A", "p_exchanged": 1.0}]
    widths = {"period": 1e-7, "t0": 1e-5, "tp": 1e-5}
    draws = {key: centre + widths.get(key, 1e-4) * rng.normal(size=shape) for key, centre in centres.items()}
    for key, centre in (("third_light", 0.05), ("light_ratio", 0.2)):
        draws[key] = rng.normal(centre, 1e-3, (*shape, len(photometry.bands)))
    draws["mode"] = (rng.random(shape) < rival).astype(int)
    draws["r_ratio"] = np.where(draws["mode"], 1 / draws["r_ratio"], draws["r_ratio"])
    draws["delta_lnl"][:, 16:] = np.nan
    if lines:
        draws |= {"offset": np.full((*shape, 1), 1e4)}
        draws |= {key: rng.random((*shape, 1)) for key in ("jitter", "secondary_jitter")[:lines]}
        tables["instruments"] = [{"instrument": "A", "n_obs": 12, **Estimate.of(draws["jitter"]).cells("jitter")}]

    def estimates(row, which):
        known = draws.keys() & set(row.columns()) - ({"q"} if lines < 2 else set())
        return {key: Estimate.of(draws[key][which]) for key in known}

    fixed = {"mode_weight": 1.0, "conditional": None, "passband": photometry.bands[0]}
    tables["binaries"] = [BinaryRow(**estimates(BinaryRow, draws["mode"] >= 0), **fixed).cells()]
    tables["solutions"] = [
        SolutionRow(**estimates(SolutionRow, own) | {"period": period}, solution=n, weight=own.mean()).cells()
        for n, own in enumerate([draws["mode"] == 0, draws["mode"] == 1][: 1 + bool(rival)])
    ]
    sizes = {"n_points": 600, "n_clipped": 2, "exposure_s": 1730.0, "scatter_ppm": 1e6 * noise, "third_light": None}
    tables["sectors"] = [SectorRow(sector=a, passband=b, **sizes).cells() for a, b in zip(sectors, bands, strict=True)]
    tables["noise"] = [NoiseRow(parameter="light_white", value=Estimate(1234.5678, np.nan, np.nan), unit="ppm").cells()]
    summary = {"status": "ok", "route": "eclipse", "n_obs": data.epochs, "n_planets": 0, "n_fluxes": len(time)}
    summary |= {"sampler": "hmc", "model": "emulator", "rhat": 1.001, "ess": 500.0, "max_delta_lnl": 3e-4}
    summary |= {
        "rv_unit": data.unit if lines else None,
        "reference_time": t0,
        "ln_z": None,
        "rms": None,
        "p_companion": None,
    }
    return StarFit(name, summary, tables, draws, {}, {}, data, light)


@pytest.fixture(scope="session")
def eclipsing():
    return make_eclipsing


@pytest.fixture
def light_recipe(bench):
    """A recipe whose fit solves any light curve but that of the star "flat", and logs the weights it was given."""
    usual = bench.recipe()

    def fake_fit(observations, settings, *, name, facts, emulator, **light):
        assert bool(light) == bool(observations.photometry)
        if not light:
            return usual.fit_star(observations, settings, name=name, facts=facts, emulator=emulator)
        if name == "flat":
            result = StarFit(name, {"status": "ok", "n_obs": 0, "n_planets": 0, "model": "emulator"})
            add_flag(result, Flag.NO_ECLIPSE, "the light curve shows no eclipse")
        else:
            result = make_eclipsing(name, observations.component.max(initial=0))
        result.observations, result.summary["n_fluxes"] = observations, len(observations.photometry)
        result.priors["weights"] = light["light_emulator"] and light["light_emulator"].fingerprint
        return result

    return Recipe(usual.settings, usual.emulator, fake_fit)


def make_astrometric(kind="orbit", name="sky", seed=0):
    """A fit made by hand, of draws about a simulated star's truth. `kind` is its `astrometry` in stars.csv."""
    rng, shape, imaged = np.random.default_rng(seed), (4, 128), kind == "imaged"
    shares = {"orbit_share": "orbit" in kind, "acceleration_share": "acceleration" in kind, "outlier_share": 0.04}
    gaia = GaiaStars(not imaged, **shares, a0_mas=Prior.parse(1), e=Prior.parse(0.1), circular_share=0)
    population = Population(gaia=gaia, imaged=ImagedCompanions(imaged, e=gaia.e, circular_share=0))
    (star,) = simulate(1, population, seed)
    truth, data = star.sky.values() | {"total_mass": star.sky.star_mass}, star.observations
    truth |= star.orbits[0]._asdict() | {"tc": star.orbits[0].tp} if star.orbits else {}
    own = ["total_mass"] if imaged else ["ra_offset", "dec_offset", "pmra", "pmdec", "accel_ra", "accel_dec"]
    draws = {key: truth[key] * rng.normal(1, 1e-4, shape) for key in ("parallax", "astrometric_jitter", *own)}
    for key in ("period", "tp", "tc", "e", "omega", "incl_deg", "node_deg", "a0_mas"):
        centre = truth.get(key, 0)
        draws[key] = rng.normal(centre, 1e-4 * (centre if key[0] != "t" else 1), (*shape, len(star.orbits)))
    draws |= {"mode": np.zeros(shape, int), "log_likelihood": rng.normal(size=shape), "delta_lnl": np.zeros(shape)}
    draws["e"][:, ::4], draws["log_likelihood"][:, ::4] = 0, -10

    def cells(row, values):
        known = values.keys() & set(row.columns())
        return {column: cell for key in known for column, cell in Estimate.of(values[key]).cells(key).items()}

    planets = []
    if star.orbits:
        weighed = ["total_mass_msun"] if imaged else ["mass_msun", "mass_mjup"]
        masses = {key: truth[key] * rng.normal(1, 0.05, 99) for key in weighed}
        fixed = {"planet": 1, "mode_weight": 1.0, "p_node": 0.5, "p_eccentric": 0.75, "rv_unit": None}
        fixed |= {"eccentricity_verdict": "ambiguous"}
        planets = [
            cells(PlanetRow, draws | masses) | fixed | {"conditional": None if imaged else "masses: if it is dark"}
        ]
        draws["omega"][::2] += np.pi
        draws["node_deg"][::2] = (draws["node_deg"][::2] + 180) % 360
    wild = [{"time": time, "p_outlier": 1.0} for time in star.sky.outlier_times]
    summary = {"status": "ok", "astrometry": kind, "n_obs": 0, "n_planets": len(planets)}
    summary |= {"sampler": "hmc", "model": "emulator", "ess": 500.0, "rhat": 1.001, "max_delta_lnl": 0.0}
    summary |= cells(StarRow, draws) | {"n_positions": data.astrometry.epochs, "n_position_outliers": len(wild)}
    priors = {"astrometry": {"kind": data.astrometry.kind, "epoch": 2_457_936.875}}
    return StarFit(name, summary, {"planets": planets, "position_outliers": wild}, draws, priors, {}, data)


@pytest.fixture(scope="session")
def astrometric():
    return make_astrometric
