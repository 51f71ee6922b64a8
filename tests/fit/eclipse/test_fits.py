"""Whole fits. Only one is sampled, since each shape's gradient takes long to compile."""

from dataclasses import replace

import numpy as np
import pytest

import emulate
from emulate.eclipse import load_emulator
from fit import InputError, Observations, Photometry, Settings, StarFacts, compare_fits, fit_star
from fit.eclipse import checking
from fit.eclipse.charting import chart
from fit.eclipse.pipeline import fit_eclipses
from fit.eclipse.request import Request
from fit.eclipse.rivals import choose
from fit.eclipse.search.sighting import find_eclipses
from fit.eclipse.solving import Solution
from fit.summary.flags import Flag

TIME = np.arange(0, 20, 1 / 96)
ORBIT = {"period": 2.9, "tp": 0.4, "e": 0.15, "omega": 2.2}
STARS = {"incl": 1.55, "r1": 0.07, "r2": 0.13, "q": 1.4, "t1": 5300, "t2": 6600}
K1, K2 = 112e3, 80e3


def light(third_light=0.0, **changes):
    given = ORBIT | STARS | {"limb1": (0.38, 0.22), "limb2": (0.28, 0.25)} | changes
    flux = np.mean(emulate.light_curve(TIME + np.linspace(-0.4, 0.4, 5)[:, None] / 96, **given), axis=0)
    flux = (third_light + (1 - third_light) * np.array(flux)) * (1 + 3e-3 * np.sin(TIME / 2))
    flux[500:505] += 0.02 / np.arange(1, 6)
    noisy = 7e4 * flux * np.random.default_rng(0).normal(1, 6e-4, len(TIME))
    return Photometry(TIME, noisy, passband="TESS", time_zero=2457000)


def request_for(photometry, settings=None, facts=None):
    return Request.of(
        Observations.of_photometry(photometry), settings or Settings(), facts or StarFacts(), load_emulator()
    )


@pytest.fixture(scope="module")
def joint():
    """Star 1 of the velocities is the fainter. They count from another zero, and one spectrum is exchanged."""
    rng = np.random.default_rng(1)
    time = np.sort(rng.uniform(-100, 60, 12))
    unit = np.asarray(emulate.radial_velocity(time, **ORBIT, k=1.0))
    velocities = 5e3 + np.array([K1 * unit, -K2 * unit]) + rng.normal(0, 300, (2, 12))
    velocities[:, 4] = velocities[::-1, 4]
    columns = np.tile(time + 7000, 2), velocities.ravel(), np.full(24, 300.0)
    data = Observations(*columns, unit="m/s", component=np.repeat([1, 2], 12), time_zero=2450000, photometry=light(0.1))
    return fit_star(data, Settings(sampler="vi"))


def test_masses_and_radii_from_no_guess(joint):
    speed = (K1 + K2) / np.sin(STARS["incl"]) * np.sqrt(1 - ORBIT["e"] ** 2) / 1e3
    axis, mass = 0.019771 * speed * ORBIT["period"], 1.03615e-7 * speed**3 * ORBIT["period"]  # Torres et al. 2010
    truth = {"period": 2.9, "r_sum": 0.2, "r_ratio": 13 / 7, "incl_deg": np.degrees(1.55), "third_light": 0.1}
    truth |= {"ecosw": 0.15 * np.cos(2.2), "esinw": 0.15 * np.sin(2.2), "t_ratio": 66 / 53, "k1": K1, "gamma": 5e3}
    truth |= {"m1": mass / 2.4, "m2": mass * 1.4 / 2.4, "radius1": 0.07 * axis, "radius2": 0.13 * axis}
    (row,) = joint.tables["binaries"]
    assert not joint.summary["message"]
    for name, value in truth.items():
        assert abs(row[name] - value) < 1.75 * (row[f"{name}_hi"] - row[f"{name}_lo"]), name
    assert row["m1_hi"] - row["m1_lo"] < 0.02 * row["m1"] and row["r_sum_hi"] - row["r_sum_lo"] < 0.003


def test_the_draws_give_the_fitted_curve_through_the_public_model(joint):
    best = {name: values.reshape(-1, *values.shape[2:])[0].squeeze() for name, values in joint.draws.items()}
    own = {name: best[name] for name in ("period", "tp", "e", "omega", "r1", "r2", "q")}
    own |= {f"limb{n}": (best[f"limb{n}_a"], best[f"limb{n}_b"]) for n in (1, 2)}
    time = joint.observations.photometry.time + np.linspace(-0.4, 0.4, 5)[:, None] / 96
    flux = emulate.light_curve(time, **own, incl=np.radians(best["incl_deg"]), t1=best["teff1"], t2=best["teff2"])
    flux = best["third_light"] + (1 - best["third_light"]) * np.mean(flux, axis=0)
    assert np.std(flux / joint.light["model"]) < 5e-4


def test_the_flare_the_baseline_and_the_exchange_are_reported(joint):
    assert not joint.light["used"][500:504].any() and joint.light["used"].mean() > 0.99
    assert np.corrcoef(joint.light["baseline"], np.sin(TIME / 2))[0, 1] > 0.95
    assert joint.tables["sectors"][0]["scatter_ppm"] == pytest.approx(600, rel=0.1)
    assert [row["time"] for row in joint.tables["exchanges"]] == [np.unique(joint.observations.time)[4]]


def test_the_exact_check_keeps_to_its_budget(joint):
    assert np.isfinite(joint.draws["delta_lnl"]).sum() == checking.SAMPLE
    assert joint.summary["exact_efficiency"] > 0.99


def test_two_fits_are_compared_by_their_geometry(joint):
    moved = joint.draws | {"r_sum": joint.draws["r_sum"] + joint.draws["r_sum"].std()}
    assert compare_fits(joint, joint).agree
    assert "r_sum" in compare_fits(joint, replace(joint, draws=moved)).reason


def test_the_exact_model_corrects_a_sampled_model_that_is_wrong(monkeypatch):
    request, rng = request_for(light(), Settings(priors={"third_light": 0})), np.random.default_rng(0)
    solution = Solution.of(request, find_eclipses(request.photometry).ephemerides[0]).refined()
    charted, term = chart(solution, rng), solution.posterior.light
    white = rng.standard_normal((256, charted.modes.means.shape[1]))
    pull = np.asarray(term.misfit(request.optics, request.optics.stars(charted.locate(white)[0])[1]))[0]
    pull = np.linalg.lstsq(white, pull - pull.mean(axis=0))[0][0]
    # Aimed wrongly, the sampled likelihood is too high along the chart's first number, and the exact one is not.
    wrong = replace(
        solution, posterior=replace(solution.posterior, light=replace(term, aim=term.aim + 0.5 * pull / (pull @ pull)))
    )
    monkeypatch.setattr(checking, "CORRECTION", 128)
    monkeypatch.setattr(checking, "SAMPLE", 16)
    outcome = checking.checked(wrong, charted.locate(white[:128])[0], 4, None, rng)
    assert outcome.worth is not None and not outcome.check.efficient
    assert white[outcome.draws, 0].mean() - white[:128, 0].mean() == pytest.approx(-0.5, abs=0.2)


def test_twins_get_their_whole_period_and_the_half_is_named():
    request = request_for(light(e=0.0, r1=0.13, q=1.0, t1=6600, limb1=(0.28, 0.25)))
    best, rivals = choose([Solution.of(request, each) for each in find_eclipses(request.photometry).ephemerides])
    assert best.best.period[0] == pytest.approx(2.9, rel=1e-4)
    assert any(rival.period == pytest.approx(1.45, rel=1e-3) and rival.weight > 0.05 for rival in rivals)


def test_a_binary_beyond_the_domain_gets_no_numbers():
    narrow = load_emulator().__class__.domain
    request = request_for(light(r1=0.27, r2=0.33, e=0.0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(request.optics.model), "domain", replace(narrow, max_fill=0.7))
        finding = fit_eclipses("close", request, np.random.default_rng(0))
    assert finding.flag is Flag.OUTSIDE_DOMAIN and "Roche lobe" in finding.reason


def test_a_light_curve_with_no_eclipse_says_so():
    fit = fit_star(Observations.of_photometry(light(incl=0.6)))
    assert (fit.summary["flags"], fit.draws) == ("no_eclipse", {})


def test_a_planets_transits_leave_its_velocities_to_be_fitted():
    rng = np.random.default_rng(2)
    time = np.sort(rng.uniform(0, 300, 30))
    velocities = 60 * np.sin(2 * np.pi * time / 2.9) + rng.normal(0, 3, 30)
    alone = Observations(time, velocities, np.full(30, 3.0), unit="m/s", time_zero=2457000)
    settings = Settings(noise="white", planets=1)
    fit = fit_star(alone.with_photometry(light(0.95)), settings)
    assert "no_eclipse" in fit.summary["flags"] and "transit" in fit.summary["message"]
    assert np.array_equal(fit.draws["k"], fit_star(alone, settings).draws["k"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [(Settings(planets=2), "more than one orbit"), (Settings(priors={"e": 0.2}), "a fixed e other than 0")],
)
def test_what_cannot_be_given_to_a_binary_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        fit_star(Observations.of_photometry(light()), settings)


def test_an_unknown_passband_is_named():
    with pytest.raises(InputError, match="no passband 'W9'"):
        fit_star(Observations.of_photometry(Photometry(TIME, np.ones(len(TIME)), passband="W9")))
