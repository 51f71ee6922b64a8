import numpy as np
import pytest


@pytest.fixture
def scans():
    """Twelve of Gaia's transits, each over three CCDs, under ESA's names."""
    rng = np.random.default_rng(3)
    start = np.sort(rng.uniform(2_457_000, 2_458_800, 12))
    return {
        "obs_time_tcb": (start[:, None] + np.arange(3) * 5.6e-5).ravel().round(6),
        "centroid_pos_al": rng.normal(0, 30, 36).round(3),
        "centroid_pos_error_al": rng.uniform(0.05, 0.3, 36).round(3),
        "scan_pos_angle": np.repeat(rng.uniform(-180, 180, 12), 3).round(5),
        "parallax_factor_al": np.repeat(rng.uniform(-0.7, 0.7, 12), 3).round(5),
    }


@pytest.fixture
def images():
    """A companion due north, east, south and west of its star."""
    return {
        "mjd": [55000.0, 56000.0, 57000.0, 58000.0],
        "sep (mas)": [400.0, 500.0, 600.0, 700.0],
        "sep_err": 4.0,
        "pa (deg)": [0.0, 90.0, 180.0, 270.0],
        "pa_err": 0.5,
    }


@pytest.fixture
def velocities(dates, noise):
    return {"bjd": dates, "rv (m/s)": 10 * noise, "err (m/s)": 2.0}
