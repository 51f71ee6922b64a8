import numpy as np
import pytest
from astropy import units

from fit import InputError, Observations, Photometry
from fit.spec.time_systems import BKJD, BTJD

TIME = 1500 + np.arange(200) / 48
FLUX = 1 - 0.3 * (np.arange(200) % 50 == 7) + 1e-4 * np.sin(np.arange(200))


def test_rows_are_sorted_and_masked_ones_left_out():
    flux = np.ma.array(FLUX, mask=np.arange(200) == 3)
    light = Photometry(
        TIME[::-1], flux[::-1], sector=["late"] * 150 + ["early"] * 50, passband=["V"] * 150 + ["B"] * 50
    )
    assert np.array_equal(light.flux, np.delete(FLUX, 3))
    assert (light.sectors, light.passbands, light.bands) == (["early", "late"], ["B", "V"], ["V", "B"])


def test_exposure_is_the_cadence_unless_given():
    assert Photometry(TIME, FLUX).exposures == pytest.approx([1 / 48])
    assert Photometry(TIME, FLUX, exposure=120 * units.s).exposures == pytest.approx([1 / 720])
    assert Photometry(np.random.default_rng(0).uniform(0, 3, 200), FLUX).exposures == [0]


def test_magnitudes():
    light = Photometry.of_magnitudes(TIME, -2.5 * np.log10(FLUX), np.full(200, 0.01))
    assert light.flux == pytest.approx(FLUX)
    assert light.error == pytest.approx(0.00921 * FLUX, rel=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"flux": FLUX[1:]}, "199 values"),
        ({"flux": np.where(FLUX < 0.9, np.nan, FLUX)}, "not finite in row 7"),
        ({"error": 0 * FLUX}, "not positive"),
        ({"passband": ["B", "V"] * 100}, "a sector of its own"),
        ({"exposure": 120}, "in days"),
        ({"time": TIME[:9], "flux": FLUX[:9]}, "too few points"),
        ({"flux": FLUX - np.median(FLUX)}, "add it again"),
        ({"flux": FLUX - np.mean(FLUX)}, "add it again"),
    ],
)
def test_mistakes_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        Photometry(**{"time": TIME, "flux": FLUX} | change).require_fittable()


def test_observations_take_a_light_curve_onto_their_clock():
    light = Photometry(TIME, FLUX, time_zero=BTJD)
    alone = Observations.of_photometry(light)
    alone.require_fittable()
    assert (bool(alone), len(alone), alone.time_system) == (True, 0, "BTJD")
    columns = [1, 2, 3], [1, 5, 2], [1, 1, 1]
    both = Observations(*columns, time_zero=BKJD, photometry=light)
    assert (both.take(both.rv > 1).photometry.time[0], light.time[0]) == (3667, 1500)
    with pytest.raises(InputError, match="cannot be put together"):
        Observations(*columns, photometry=light)
