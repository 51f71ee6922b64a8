import jax
import numpy as np
import pytest

from emulate.eclipse import passband

NM, TRANSMISSION = np.array([300.0, 420, 500, 850, 900, 2000]), np.array([0, 0, 1, 0.6, 0, 0])


def test_the_rule_integrates_plancks_law():
    t, fine = np.array([3000.0, 6000.0, 20_000.0]), np.linspace(420, 900, 48_001)
    spectra = np.interp(fine, NM, TRANSMISSION) / fine**5 / np.expm1(1.438776877e7 / np.outer(t, fine))
    expected = np.trapezoid(spectra, fine)
    radiance = jax.jit(lambda band: passband(band).radiance(t))
    for band in (passband((NM, TRANSMISSION)), passband((NM[::-1], TRANSMISSION[::-1])), (NM, TRANSMISSION)):
        found = np.asarray(radiance(band))
        assert found / found[1] == pytest.approx(expected / expected[1], rel=1e-7)
    assert np.isnan(radiance((NM, -TRANSMISSION))).all()


@pytest.mark.parametrize(("name", "nm"), [("B", 438), ("V", 548), ("Kepler", 635), ("TESS", 790), ("Ks", 2159)])
def test_named_bands_lie_where_they_should(name, nm):
    assert passband(name).mean == pytest.approx(nm, rel=0.015)


@pytest.mark.parametrize(
    ("band", "message"),
    [
        ("tess", "one of TESS, Kepler"),
        (550.0, "pair of arrays"),
        (([500], [1]), "at least two"),
        (([500, 600], [1, 1, 1]), "one transmission for each"),
        (([500, 700, 600], [1, 1, 1]), "in order"),
        (([500, 600], [0, 0]), "somewhere positive"),
        (([500, 600], [1, np.nan]), "finite"),
    ],
)
def test_bad_bands(band, message):
    with pytest.raises(ValueError, match=message):
        passband(band)
