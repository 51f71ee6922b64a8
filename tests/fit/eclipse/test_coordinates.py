import numpy as np
import pytest

from emulate.eclipse import Binary, load_emulator, passband
from fit.eclipse.atlas import Territories
from fit.eclipse.coordinates import ROW, Coordinates, Stars, other_conjunction, renamed
from fit.eclipse.priors import grey_limb
from fit.stats.least_squares import jacobians

DOMAIN = load_emulator().domain
MIDDLE = np.array([3.0, 0.1, 0.1, -0.1, -1.8, 0.0, 0.3, -0.3, 0.0, 0.0, 0.05, 0.2, 0.25, 0.22, 0.2])


def scattered(sd, count=50):
    return MIDDLE[:, None] + np.random.default_rng(0).normal(0, sd, (len(MIDDLE), count))


def stars_at(x):
    return Stars.at(Coordinates.of(x, 1), DOMAIN, np.array(780.0))


def test_the_model_is_never_asked_for_a_binary_outside_its_domain():
    stars = stars_at(scattered(2.0, 300))
    binary = Binary(*(getattr(stars, name) for name in Binary._fields[:10]), 0.5, 0.5, 0.5, 0.5)
    assert (np.min(list(stars.margins.values()), axis=0) < 0).mean() > 0.9
    assert (np.asarray(DOMAIN.margin(binary, passband("TESS"))) > -1e-9).all()


def test_the_jacobian_of_the_coordinates():
    def physical(points):
        s = stars_at(points.T)
        return np.array([s.e * np.cos(s.omega), s.e * np.sin(s.omega), np.cos(s.incl), np.log(s.t1), np.log(s.t2)]).T

    x, rows = scattered(0.08), [ROW.spacing, ROW.esinw, ROW.impact, ROW.ln_brightness, ROW.warmth]
    slopes = jacobians(physical, x.T, np.full(len(x), 1e-6))[:, rows]
    assert stars_at(x).log_jacobian == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-5)


def test_renaming_the_stars_leaves_the_same_binary():
    x = scattered(0.08)
    one = stars_at(x)
    other = stars_at(renamed(Coordinates.of(x, 1), one).rows(1))
    for name, twin in (("r1", "r2"), ("t1", "t2"), ("t2", "t1"), ("e", "e"), ("incl", "incl")):
        assert getattr(one, name) == pytest.approx(getattr(other, twin), rel=0.02 if name[0] == "t" else 1e-6)
    turns = (other.t0 - one.t0) / one.period
    assert (turns - other.conjunction + one.conjunction + 0.5) % 1 == pytest.approx(0.5)  # one periastron
    assert other_conjunction(one) == pytest.approx(0.5 + 2 * one.e * np.cos(one.omega) / np.pi, abs=0.01)


def test_the_limb_prior_is_near_the_suns_and_falls_with_temperature():
    assert grey_limb(5772.0, np.array(550.0)) == pytest.approx(0.29, abs=0.03)  # I(½)/I(1) is 0.71 at the Sun
    assert grey_limb(10_000.0, np.array(550.0)) < grey_limb(5772.0, np.array(550.0))


def test_charts_share_out_the_whole_posterior_and_no_more():
    territories, x = Territories.of([scattered(0.1), scattered(0.2) + 0.1]), scattered(0.3)
    mirrored = x.copy()
    mirrored[ROW.impact] *= -1
    shares = [np.exp(territories.log_share(side, np.eye(4)[:, [n]])) for side in (x, mirrored) for n in range(2)]
    assert sum(shares) == pytest.approx(1)
