import numpy as np
import pandas as pd
import pytest
from scipy import stats

import emulate
from fit import InputError, Prior
from fit.summary.masses import DAY, mass_function
from fit.summary.rows import BinaryRow
from survey import EclipsingBinaries, Population, simulate
from survey.cli import execute
from survey.simulation import photometry
from survey.simulation.exact_curve import ExactCurve

QUIET = {"drift": Prior.parse(0), "correlated_share": 0, "spotted_share": 0, "flaring_share": 0}


def eclipsing(count, **options):
    return list(simulate(count, Population(epochs=(12, 12), eclipsing=EclipsingBinaries(1, **options))))


def exact(binary, time):
    blocks = time.reshape(-1, 256)  # the simulator's own size, which is compiled already
    return np.reshape([emulate.light_curve(t, **binary.keywords(), model="exact") for t in blocks], time.shape)


@pytest.fixture(scope="module")
def stars():
    return eclipsing(6, sectors=2, cadence=1800, velocity_share=0.8, double_lined_share=0.5, **QUIET)


def test_the_curve_is_the_exact_models_over_each_exposure(stars):
    for star in stars[:3]:
        binary = star.eclipses.binary
        curve = ExactCurve(binary)
        time = binary.tp + binary.period * np.linspace(*binary.windows.T, 256).ravel()
        assert np.abs(curve.flux(time) - exact(binary, time)).max() < 5e-6
        steps = star.observations.photometry.time[:, None] + np.linspace(-0.5, 0.5, 201)[1::2] * 1800 / DAY
        expected = binary.third_light + (1 - binary.third_light) * curve.flux(steps).mean(axis=1)
        np.testing.assert_allclose(star.eclipses.model, expected, atol=3e-6, rtol=0)


def test_star_1_is_behind_at_t0_which_is_the_deeper_minimum(stars):
    for star in stars:
        binary, curve = star.eclipses.binary, ExactCurve(star.eclipses.binary)
        time = binary.t0 + binary.period * np.linspace(-0.5, 0.5, 4001)
        assert abs(time[curve.flux(time).argmin()] - binary.t0) < 0.005 * binary.period
        assert curve.hidden(0, time, 0).max() > 0.02
        assert curve.hidden(1, time, 0)[2000] == 0


def test_a_quiet_star_has_the_stated_noise(stars):
    light = stars[0].observations.photometry
    assert (light.sectors, light.bands, light.exposures) == (["s001", "s002"], ["TESS"], [1800 / DAY] * 2)
    assert np.sum(np.diff(light.time) > 0.9) == 3
    ratio = light.flux / stars[0].eclipses.model
    scale = np.bincount(light.sector_index, ratio) / np.bincount(light.sector_index)
    residuals = (light.flux - scale[light.sector_index] * stars[0].eclipses.model) / light.error
    assert stats.kstest(residuals, "norm").pvalue > 0.001


def test_velocities_are_of_the_same_orbit_and_masses(stars):
    assert {star.observations.double_lined for star in stars if len(star.observations)} == {True, False}
    for star in stars:
        true, data, (orbit,) = star.eclipses.values(), star.observations, star.orbits
        function = (true["m2"] * np.sin(np.radians(true["incl_deg"]))) ** 3 / (true["m1"] + true["m2"]) ** 2
        assert mass_function(true["period"], true["k1"], true["e"]) == pytest.approx(function)
        if len(data):
            time = np.resize(np.append(true["t0"], data.time), 128)
            shape = emulate.radial_velocity(time, orbit.period, orbit.tp, orbit.e, orbit.omega, 1.0, model="exact")
            assert shape[0] == pytest.approx(true["ecosw"], abs=1e-7)
            model = np.where(data.component == 1, true["k1"], -true["k2"]) * np.asarray(shape)[1 : len(data) + 1]
            assert np.abs(data.rv - model).max() < 2500


def test_a_spotted_star_shows_less_of_its_spots_in_eclipse(stars, monkeypatch):
    monkeypatch.setattr(photometry, "_spot_wave", lambda *_: 0.1)
    monkeypatch.setattr(photometry, "_baseline", lambda within, *_: np.ones(len(within)))
    among = EclipsingBinaries(**QUIET | {"spotted_share": 1, "noise": Prior.parse(1e-9)})
    binary = stars[0].eclipses.binary._replace(third_light=0.0)
    light, made = photometry.observe_light(binary, among, binary.t0, np.random.default_rng(1))
    extra = (light.flux - made.model) / 0.1
    assert extra.max() == pytest.approx(1 / (1 + made.light_ratio), rel=1e-4)
    assert np.ptp(extra) == pytest.approx(np.median(made.model) - made.model.min(), abs=0.02)


def test_the_command_writes_a_folder_for_each_star(tmp_path, capsys):
    command = ["simulate", "--eclipsing", "0.7", "--cadence", "1800", "--out", str(tmp_path)]
    assert execute([*command, "--stars", "3"]) == 0
    made = list(simulate(3, Population(eclipsing=EclipsingBinaries(0.7, cadence=1800))))
    truth = pd.read_csv(tmp_path / "truth.csv").drop_duplicates("star").set_index("star")
    assert {bool(star.eclipses) for star in made} == {True, False}
    for star in made:
        folder = tmp_path / "stars" / star.name
        assert (folder / "velocities.csv").exists() == bool(len(star.observations))
        assert (folder / "light.csv").exists() == bool(star.eclipses)
        if star.eclipses:
            table = pd.read_csv(folder / "light.csv")
            assert list(table) == ["BJD", "flux", "flux_err", "sector", "passband"]
            np.testing.assert_allclose(table.flux, star.observations.photometry.flux, rtol=1e-7)
            shared = [name for name in star.eclipses.values() if name in BinaryRow.columns()]
            assert len(shared) == 18
            assert truth.loc[star.name, shared].tolist() == pytest.approx([star.eclipses.values()[n] for n in shared])
    assert execute([*command, "--stars", "1"]) == 2
    assert execute([*command, "--stars", "1", "--overwrite"]) == 0
    assert [path.name for path in (tmp_path / "stars").iterdir()] == ["sim000001"]
    assert execute(["simulate", "--stars", "1", "--sectors", "2", "--out", str(tmp_path / "other")]) == 2
    assert "--eclipsing too" in capsys.readouterr().err


def test_an_impossible_population_is_refused():
    with pytest.raises(InputError, match="none of 2,000"):
        eclipsing(1, period=Prior.parse(5000))
    with pytest.raises(InputError, match="fewer sectors"):
        EclipsingBinaries(sectors=100, cadence=20)
