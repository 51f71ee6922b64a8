"""Check the reader of astrometry against real files, each of which is also parsed here in the plainest way.

    python scripts/check_astrometry_formats.py FOLDER

FOLDER holds Gaia_BH3/ (ESA's release), datalink/ (the test source of ESA's gaia-supdate, in four formats), HD_4747/
(from orvara's examples) and tutorial.csv (Octofitter's). Exits with 1 if any reads differently.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from astropy.table import Table
from astropy.time import Time

from fit.spec.astrometry import Astrometry, RelativeAstrometry
from survey.reading import read_star, read_survey

Check = tuple[str, bool]
SCAN = ("centroid_pos_al", "centroid_pos_error_al", "scan_pos_angle", "parallax_factor_al")


def positions(path: Path) -> Astrometry:
    data = read_star(path).observations
    assert data is not None and data.astrometry is not None, f"{path} gives no positions"
    return data.astrometry


def columns(path: Path) -> np.ndarray:
    return np.array(list(positions(path).columns().values()))


def agree(found: np.ndarray, expected: np.ndarray, tolerance: float = 1e-9) -> bool:
    """The first row of each is the time."""
    expected = expected[:, np.argsort(expected[0], kind="stable")]
    return found.shape == expected.shape and np.allclose(found, expected, rtol=0, atol=tolerance)


def gaia(folder: Path) -> Iterator[Check]:
    table = np.genfromtxt(folder / "Gaia_BH3/astrometry.csv", delimiter=",", names=True)
    expected = np.array([table[name][table["outlier_flag"] == 0] for name in ("obs_time_tcb", *SCAN)])
    yield "Gaia_BH3 has the rows that are no outliers", agree(columns(folder / "Gaia_BH3"), expected)

    rows = [
        [2_455_197.5 + (row["obs_time_tcb"][ccd] + float(row["obs_time_bary_corr"])) / 86_400e9]
        + [row[name][ccd] for name in SCAN[:3]]
        + [row[SCAN[3]]]
        for row in Table.read(folder / "datalink/epoch_astrometry.ecsv")
        for ccd in np.flatnonzero(row["used_by_agis_al"])
    ]
    first = columns(folder / "datalink/epoch_astrometry.ecsv")
    yield "datalink's ecsv has the CCDs that AGIS used", agree(first, np.array(rows, dtype=float).T)
    for suffix in ("csv", "fits", "xml"):
        other = columns(folder / f"datalink/epoch_astrometry.{suffix}")
        yield f"datalink's {suffix} gives identical rows", np.array_equal(other, first)


def images(folder: Path) -> Iterator[Check]:
    table = np.loadtxt(folder / "tutorial.csv", delimiter=",", skiprows=1).T
    yield "tutorial.csv has its offsets and errors", agree(columns(folder / "tutorial.csv")[:5], table)

    year, arcsec, _, degrees = np.loadtxt(folder / "HD_4747/relative.txt").T[:4]
    sky = positions(folder / "HD_4747")
    assert isinstance(sky, RelativeAstrometry)
    found = np.array([sky.time, sky.separation, sky.angle])
    expected = np.array([Time(year, format="jyear", scale="tt").jd, 1000 * arcsec, degrees])
    yield "HD_4747 has its dates, separations and angles", agree(np.sort(found), np.sort(expected), 1e-6)


def with_velocities(folder: Path) -> Iterator[Check]:
    for name, file in (("Gaia_BH3", "velocities.csv"), ("HD_4747", "velocities.dat")):
        count = sum(line[0].isdigit() for line in (folder / name / file).read_text().splitlines())
        stars = [read_star(folder / name), read_survey(folder).get(name), *read_survey(folder / name)]
        found = [(star.name, len(data), data.unit, bool(data.astrometry)) for star in stars if (data := star.kept)]
        yield f"{name} is one star with both, alone or in a survey", found == [(name, count, "m/s", True)] * 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    checks = [*gaia(folder), *images(folder), *with_velocities(folder)]
    for claim, holds in checks:
        print(f"{claim}: {'ok' if holds else 'FAILED'}")
    return 0 if all(holds for _, holds in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
