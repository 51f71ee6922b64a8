import jax
import numpy as np
import pytest

from emulate import eclipse
from emulate.eclipse import Binary
from emulate.eclipse.synthetic import random_binaries

DOMAIN = eclipse.EclipseEmulator.domain
BINARY = Binary(0.0, 0.0, 1.5, 0.1, 0.1, 1.0, 6000.0, 6000.0, (0.0, 0.0), (1.0, 0.0), 0.0, 1.0, 0.0, 1.0)
# PHOEBE 2.5.4's `requiv_max` over the semi-major axis, for star 1: (q, e, radius).
LOBES = [
    (0.2, 0.0, 0.52333),
    (0.2, 0.8, 0.11413),
    (1.0, 0.0, 0.37986),
    (1.0, 0.3, 0.27709),
    (5.0, 0.0, 0.25064),
    (5.0, 0.5, 0.13234),
]
margin = jax.jit(DOMAIN.margin)


@pytest.mark.parametrize(("q", "e", "lobe"), LOBES)
def test_85_percent_of_the_true_lobe_is_inside(q, e, lobe):
    assert eclipse.lobe_radius(q, e) == pytest.approx(lobe, rel=0.05)
    binary = BINARY._replace(q=q, e=e, r1=0.85 * lobe, r2=0.2 * 0.85 * lobe, t1=3000.0, t2=20_000.0)
    assert margin(binary, eclipse.passband("TESS")) >= 0


def test_the_margin_is_the_room_left_and_has_a_slope():
    band, limit = eclipse.passband("V"), 0.86 * 0.3789  # Eggleton's lobe for twins
    room, slope = jax.jit(jax.value_and_grad(lambda r1: DOMAIN.margin(BINARY._replace(r1=r1), band)))(0.3)
    assert (room, slope) == pytest.approx((1 - 0.3 / limit, -1 / limit), rel=1e-3)
    assert margin(BINARY._replace(beta1=1.01), band) == -np.inf
    assert margin(BINARY._replace(t1=np.nan), band) == -np.inf


def test_random_binaries_fill_the_domain():
    binaries, bands = random_binaries(np.random.default_rng(0), 3000)
    inside, margins = jax.jit(jax.vmap(lambda *one: (DOMAIN.margin(*one), DOMAIN.margins(*one))))(binaries, bands)
    assert np.min(np.asarray(inside)) >= 0
    assert [name for name, room in margins.items() if np.min(np.asarray(room)) > 0.05] == []


@pytest.mark.parametrize("name", eclipse.passband_names())
def test_every_named_band_is_inside(name):
    assert margin(BINARY, eclipse.passband(name)) > 0
