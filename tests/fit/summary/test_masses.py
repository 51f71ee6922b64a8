import numpy as np
import pytest

from fit.summary import masses


def test_jupiter():
    function = masses.mass_function(np.array(4332.59), np.array(12.47), np.array(0.0489))
    mass = masses.minimum_mass(function, np.array(1.0))
    assert mass * masses.GM_SUN / masses.GM_JUPITER == pytest.approx(1, rel=2e-3)
    assert masses.semi_major_axis(np.array(4332.59), 1 + mass) == pytest.approx(5.203, rel=1e-3)


def test_the_mass_function_is_inverted_at_any_mass_ratio():
    ratio = np.append(np.geomspace(1e-7, 100, 40), 1.0)
    function = 0.8 * ratio**3 / (1 + ratio) ** 2
    np.testing.assert_allclose(masses.minimum_mass(function, np.array(0.8)), 0.8 * ratio, rtol=1e-10)
