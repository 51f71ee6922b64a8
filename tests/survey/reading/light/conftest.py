import numpy as np
import pytest
from astropy.io import fits


def eclipsing(time):
    """A binary of 0.7 days, with a little noise that is the same for the same times."""
    return 1 - 0.3 * np.exp(-(((time / 0.7 % 1 - 0.5) / 0.02) ** 2)) + 1e-3 * np.sin(1e5 * time)


@pytest.fixture
def curve():
    """BTJD and relative flux, every ten minutes for four days."""
    time = (1500 + np.arange(576) / 144).round(7)
    return time, eclipsing(time).round(7)


@pytest.fixture
def write_mast(tmp_path):
    """Write three days of light as a mission's pipeline does. `columns` replace its own, and None removes one."""

    def write_mast(name, mission="TESS", number=4, start=1500.0, seconds=600, target=98853987, **columns):
        time = start + np.arange(3 * 86_400 // seconds) * seconds / 86_400
        flux, is_tess = 5e4 * eclipsing(time), mission == "TESS"
        own = {"TIME": time, "CADENCENO": np.arange(len(time)), "SAP_FLUX": flux, "SAP_FLUX_ERR": 30.0}
        own |= {"PDCSAP_FLUX": flux + 999, "PDCSAP_FLUX_ERR": 40.0, "QUALITY" if is_tess else "SAP_QUALITY": 0}
        filled = {key: np.resize(cells, len(time)) for key, cells in (own | columns).items() if cells is not None}
        kinds = {key: "J" if cells.dtype.kind == "i" else "D" for key, cells in filled.items()}
        table = fits.BinTableHDU.from_columns([fits.Column(key, kinds[key], array=filled[key]) for key in filled])
        table.header.update(BJDREFI=2457000 if is_tess else 2454833, BJDREFF=0.0, TIMEDEL=seconds / 86_400)
        catalogue, part = {"TESS": ("TIC", "SECTOR"), "Kepler": ("KIC", "QUARTER"), "K2": ("EPIC", "CAMPAIGN")}[mission]
        primary = fits.PrimaryHDU()
        primary.header.update({"TELESCOP": "TESS" if is_tess else "Kepler", part: number})
        primary.header["OBJECT"] = f"{catalogue} {target}"
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        fits.HDUList([primary, table]).writeto(path)
        return path

    return write_mast
