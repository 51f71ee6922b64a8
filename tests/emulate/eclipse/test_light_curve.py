"""Both models against PHOEBE and analytic cases. Every curve has one length, so that each model compiles once."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.integrate import quad

from emulate import eclipse, light_curve
from emulate.eclipse import Binary, DomainError, validation
from emulate.eclipse import curve as public

# From PHOEBE 2.5.4 with 12,000 triangles a star, by `measure` in scripts/benchmarks/peers/phoebe.py.
PHOEBE = json.loads(Path(__file__).with_name("phoebe.json").read_text())
TIMES = 96
CLOSE = Binary(0.0, np.pi / 2, 1.45, 0.3, 0.2, 0.7, 7000.0, 5500.0, (0.4, 0.2), (0.5, 0.2), 0.9, 0.32, 0.9, 0.6)
DARK = CLOSE._replace(beta1=0.0, beta2=0.0, albedo1=0.0, albedo2=0.0)
LAYOUT = jax.tree.structure(CLOSE)
both_models = pytest.mark.parametrize("model", ["exact", "emulator"])


@pytest.fixture(scope="module", autouse=True)
def quick_exact_model(quick_jit):
    usual = public._light_curve
    quick = quick_jit(usual)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(public, "_light_curve", lambda *given: (usual if public._traced(given) else quick)(*given))
        yield


def curve(phase, binary, model="emulator", passband="V"):
    padded = np.pad(np.array(phase, float), (0, TIMES - len(phase)), constant_values=0.25)
    flux = light_curve(padded, 1.0, 0.0, **binary._asdict(), passband=passband, model=model)
    return np.asarray(flux)[: len(phase)]


def planck(nm, t):
    return 1 / np.expm1(1.438776877e7 / (nm * t))


@both_models
@pytest.mark.parametrize("name", PHOEBE)
def test_against_phoebe(name, model):
    ours, theirs = curve(PHOEBE[name]["phase"], Binary(**PHOEBE[name]["binary"]), model), np.array(PHOEBE[name]["flux"])
    errors = theirs * (ours @ theirs) / (theirs @ theirs) - ours
    assert np.sqrt(np.mean(errors**2)) < {"exact": 20e-6, "emulator": 50e-6}[model]


@both_models
@pytest.mark.parametrize("k", [0.25, 1.0, 4.0])
def test_small_stars_are_limb_darkened_spheres(k, model):
    binary = DARK._replace(r1=0.002 / k**0.5, r2=0.002 * k**0.5, incl=np.pi / 2)
    apart = (1 + k) * np.array([0.0, 0.1, 0.35, 0.59, 0.61, 0.8, 0.99, 1.1])
    light = np.array([1, k * k]) * planck(600, np.array([binary.t1, binary.t2]))

    def ring(s, b):
        covered = np.arccos(np.clip((s * s + b * b - k * k) / (2 * s * b + 1e-300), -1, 1)) / np.pi
        depth = 1 - np.sqrt(1 - s * s)
        return 2 * s * covered * (1 - 0.4 * depth - 0.2 * depth**2) / (1 - 0.4 / 3 - 0.2 / 6)

    hidden = np.array([quad(ring, 0, 1, (b,), points=[min(abs(b - k), 1)])[0] for b in apart])
    flux = curve(np.arcsin(apart * binary.r1) / (2 * np.pi), binary, model, ([599.9, 600.1], [1, 1]))
    assert flux == pytest.approx(1 - hidden * light[0] / light.sum(), abs=1e-5)


@both_models
def test_ellipsoidal_variation_follows_morris(model):
    """Morris (1985), to first order in the tide, for twins."""
    u, r, incl = 0.6, 0.06, 1.2
    twins = DARK._replace(r1=r, r2=r, q=1.0, t2=DARK.t1, incl=incl, limb1=(u, 0), limb2=(u, 0), beta1=1.0, beta2=1.0)
    x = 1.438776877e7 / (600 * twins.t1)
    darkening = x / 4 / -np.expm1(-x)
    first, quadrature, second = curve([0, 0.25, 0.5], twins, model, ([599.9, 600.1], [1, 1]))
    amplitude = 0.15 * (15 + u) * (1 + darkening) / (3 - u) * r**3 * np.sin(incl) ** 2
    assert (quadrature - (first + second) / 2) / 2 == pytest.approx(amplitude, rel=0.01)


@both_models
def test_reflection_follows_lamberts_phase_law(model):
    r, incl = 0.02, 1.3
    pair = DARK._replace(r1=r, r2=r, q=1.0, t2=DARK.t1, incl=incl, limb2=(0, 0))
    phase, band = np.array([0.2, 0.3, 0.5]), ([599.9, 600.1], [1, 1])
    angle, x = np.arccos(-np.sin(incl) * np.cos(2 * np.pi * phase)), 1.438776877e7 / (600 * pair.t1)
    expected = r * r / 3 * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi * x / 4 / -np.expm1(-x)
    reflected = curve(phase, pair._replace(albedo2=1.0), model, band) - curve(phase, pair, model, band)
    assert reflected == pytest.approx(expected, abs=0.03 * expected.max())


@both_models
def test_the_stars_may_change_names(model):
    b, phase = CLOSE._replace(e=0.15, omega=0.7, r1=0.25), np.linspace(0, 1, TIMES)
    orbit = b.e, b.omega + np.pi, np.pi - b.incl
    swapped = Binary(*orbit, b.r2, b.r1, 1 / b.q, b.t2, b.t1, b.limb2, b.limb1, b.beta2, b.beta1, b.albedo2, b.albedo1)
    assert curve(phase, swapped, model) == pytest.approx(curve(phase, b, model), abs=1e-6)


def test_validation_passes_the_shipped_weights_and_fails_damaged_ones(monkeypatch):
    def one_by_one(model, binaries, bands, phases):
        rows = [jax.tree.map(lambda x, n=n: x[n], (binaries, bands)) for n in range(len(phases))]
        return [curve(phase, binary, model, band) for phase, (binary, band) in zip(phases, rows, strict=True)]

    monkeypatch.setattr(validation, "_curves", one_by_one)  # which reuses the compiled curves
    shipped = eclipse.load_emulator()
    report = eclipse.validate(shipped, 40)
    assert report.passed
    assert "40 random binaries: passed" in str(report)
    for factor in (1.01, np.nan):
        monkeypatch.setattr(
            validation,
            "_curves",
            lambda m, *rest, f=factor: np.array(one_by_one(m, *rest)) * (f if m is shipped else 1),
        )
        assert "FAILED" in str(eclipse.validate(shipped, 2))


# Mid-eclipse, ingress, egress, out of eclipse, and both again for star 2.
PHASE = np.array([0.0, 0.03, -0.06, 0.2, 0.3, 0.5, 0.46, 0.55])


@pytest.fixture(scope="module", params=["exact", "emulator"])
def slopes(request, quick_jit):
    """The model, and the gradient in (period, tp, binary) of its fluxes times some weights."""

    def weighted(x, weights):
        binary = LAYOUT.unflatten(list(x[2:]))
        t = np.tile(PHASE, 9 if request.param == "emulator" else 1)  # so that one model works block by block
        flux = light_curve(t, x[0], x[1], **binary._asdict(), passband="V", model=request.param)
        return weights @ flux[-len(PHASE) :]

    return request.param, quick_jit(jax.value_and_grad(weighted))


@pytest.mark.parametrize(
    "binary",
    [
        CLOSE,
        CLOSE._replace(incl=np.pi / 2),
        CLOSE._replace(e=0.1, omega=1.4, r1=0.15, r2=0.22),
        CLOSE._replace(incl=0.0),
    ],
    ids=["circular", "central", "eccentric", "face-on"],
)
def test_gradients_match_finite_differences(slopes, binary):
    model, gradient = slopes
    x = np.array([1.0, 0.0, *jax.tree.leaves(binary)])

    def at(x):
        return curve((PHASE - x[1]) / x[0], LAYOUT.unflatten(x[2:].tolist()), model)

    scale = np.maximum(np.abs(x), 0.1)
    # One-sided, since e = 0 is a limit, and of second order.
    differences = np.array([(4 * at(x + step) - at(x + 2 * step) - 3 * at(x)) / 4e-4 for step in np.diag(2e-4 * scale)])
    jacobian = np.array([gradient(x, row)[1] for row in np.eye(len(PHASE))]).T * scale[:, None]
    assert jacobian == pytest.approx(differences, rel=2e-3, abs={"exact": 2e-5, "emulator": 3e-4}[model])


def test_outside_the_domain_tracing_gives_nan(slopes):
    value, gradient = slopes[1](np.array([1.0, 0.0, *jax.tree.leaves(CLOSE._replace(r1=0.41))]), np.ones(len(PHASE)))
    assert np.isnan(value)
    assert np.isnan(gradient).all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"r1": 0.37}, "r1 ≤ 86% of its Roche lobe"),
        ({"e": 0.4}, "Roche lobe"),
        ({"e": -0.1}, "e ≥ 0"),
        ({"r2": 0.05}, "r2/r1"),
        ({"r1": -0.3, "r2": -0.2}, "r1 ≥"),
        ({"t2": 2500.0}, "3000 ≤ t2"),
        ({"q": np.nan}, "q ≤ 5"),
        ({"albedo1": 1.1}, "albedo1"),
        ({"limb2": (0.9, 0.3)}, "limb2"),
    ],
)
def test_outside_the_domain_is_refused(change, reason):
    with pytest.raises(DomainError, match=reason):
        curve([0.0], CLOSE._replace(**change))


def test_the_exact_model_goes_further_but_not_to_contact():
    assert np.isfinite(curve(PHASE, CLOSE._replace(r1=0.37, t1=30_000.0), "exact")).all()
    with pytest.raises(DomainError, match="92% of its Roche lobe"):
        curve(PHASE, CLOSE._replace(r1=0.42), "exact")


def test_bad_arguments():
    with pytest.raises(ValueError, match="model must be"):
        curve(PHASE, CLOSE, "spheres")
    with pytest.raises(ValueError, match="pair of coefficients"):
        curve(PHASE, CLOSE._replace(limb1=0.5))
    with pytest.raises(DomainError, match="passband's mean"):
        curve(PHASE, CLOSE, passband=([150, 250], [1, 1]))
    assert np.isnan(light_curve(np.zeros(TIMES), -1.0, 0.0, **CLOSE._asdict())).all()
    assert light_curve([], 1.0, 0.0, **CLOSE._asdict()).shape == (0,)


def test_broadcasting_and_vmap_at_many_unordered_julian_dates(quick_jit):
    t = 2459000 + np.random.default_rng(0).uniform(0, 30, 2100)
    r1, q = np.array([0.2, 0.3]), np.array([0.5, 0.7, 9.0])

    def grid(q):
        return light_curve(t[:, None], 3.0, 2459001.0, **CLOSE._replace(r1=r1, q=q)._asdict(), passband="V")

    flux = quick_jit(jax.vmap(grid))(q)
    assert flux.shape == (3, 2100, 2)
    assert np.isnan(flux[2]).all()
    for i, j in np.ndindex(2, 2):
        expected = curve((t[-TIMES:] - 2459001) / 3, CLOSE._replace(r1=r1[j], q=q[i]))
        assert np.asarray(flux)[i, -TIMES:, j] == pytest.approx(expected, abs=1e-6)
