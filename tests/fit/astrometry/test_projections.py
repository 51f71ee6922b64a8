import numpy as np
import pytest

from fit import GaiaAstrometry, InputError, Observations, RelativeAstrometry
from fit.astrometry.paths import sky_orbit
from fit.astrometry.projections import Projections


def test_an_orbit_on_the_sky_is_the_textbooks(sky):
    rng = np.random.default_rng(0)
    period, tp, e = rng.uniform(50, 900, 20), rng.uniform(0, 900, 20), rng.uniform(0, 0.9, 20)
    (omega, node), incl, axis, time = rng.uniform(0, 7, (2, 20)), rng.uniform(0, np.pi, 20), 3.0, np.arange(9) * 77.0
    elements = {
        "period": period,
        "tp": tp,
        "e": e,
        "omega": omega,
        "incl_deg": np.degrees(incl),
        "node_deg": np.degrees(node),
    }
    expected = sky.place(time[:, None], period, tp, e, omega, incl, node, axis)
    assert sky_orbit(time, elements | {"a0_mas": axis}) == pytest.approx(np.transpose(expected, (0, 2, 1)), abs=1e-9)


def test_a_transit_is_the_mean_of_its_sound_ccds(sky):
    clean = sky.scans(seed=1)
    columns = clean.columns()
    columns["position"] = columns["position"] + 5.0 * (np.arange(len(clean)) == 9)
    rows, spoilt = Projections.of(clean), Projections.of(GaiaAstrometry(**columns))
    assert rows.position == pytest.approx(clean.position.reshape(60, 4).mean(axis=1))
    assert spoilt.position[2] == pytest.approx(clean.position[[8, 10, 11]].mean())
    assert spoilt.variance[2] / spoilt.variance[3] == pytest.approx(4 / 3)


def test_ccds_that_scatter_more_than_they_say_are_believed_less(sky):
    columns = sky.scans(seed=1).columns()
    rows = Projections.of(GaiaAstrometry(**columns | {"error": 0.02}))
    assert rows.variance**0.5 == pytest.approx(0.05, rel=0.2)


def test_separations_keep_their_error_ellipses():
    rng = np.random.default_rng(2)
    rho, angle = rng.multivariate_normal([500, 130], [[16, 0.6 * 4 * 0.2], [0.6 * 4 * 0.2, 0.04]], 200_000).T
    east, north = rho * np.sin(np.radians(angle)), rho * np.cos(np.radians(angle))
    rows = Projections.of(RelativeAstrometry.of_separations([0.0], [500], [130], 4, 0.2, 0.6))
    seen = rows.east[:, None] * east + rows.north[:, None] * north
    assert seen.mean(axis=1) == pytest.approx(rows.position, abs=0.05)
    assert np.cov(seen) == pytest.approx(np.diag(rows.variance), rel=0.02, abs=0.05)


def test_the_order_of_rows_changes_nothing(sky):
    given = sky.scans(seed=3)
    order = np.random.default_rng(0).permutation(len(given))
    shuffled = GaiaAstrometry(**{name: column[order] for name, column in given.columns().items()})
    assert all(np.array_equal(a, b) for a, b in zip(given.columns().values(), shuffled.columns().values(), strict=True))


def test_positions_take_the_velocities_time_system(sky):
    both = Observations([57000, 57001], [0, 1], [1, 1], time_zero=2_400_000.5, astrometry=sky.scans())
    assert Projections.of(both.astrometry).epoch == pytest.approx(sky.epoch - 2_400_000.5)
    with pytest.raises(InputError, match="cannot be put together"):
        Observations([1, 2], [0, 1], [1, 1], astrometry=sky.scans())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: {"scan_angle": np.radians(c["scan_angle"])}, "radians"),
        (lambda c: {"parallax_factor": 20 * c["parallax_factor"]}, "parallax factors"),
        (lambda c: {"error": 0 * c["error"]}, "error is not positive in row 0"),
        (lambda c: {"position": c["position"][1:]}, "position has 239 values"),
        (lambda c: {name: column[:20] for name, column in c.items()}, "too few of Gaia's transits: 5"),
    ],
)
def test_bad_scans_are_named(sky, change, cause):
    columns = sky.scans().columns()
    with pytest.raises(InputError, match=cause):
        GaiaAstrometry(**columns | change(columns)).require_fittable()
