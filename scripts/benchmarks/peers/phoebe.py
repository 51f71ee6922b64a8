"""PHOEBE's light curve of one binary, with the physics of `emulate.light_curve` and otherwise with its defaults."""

import itertools
import os
from typing import Any

import numpy as np
from benchmarks.worker import serve, timed

os.environ["PHOEBE_ENABLE_ONLINE_PASSBANDS"] = "FALSE"
import phoebe


def bundle(phase: np.ndarray, binary: dict[str, Any]) -> Any:
    """Through Johnson V, with a period of a day and periastron at time zero."""
    system, axis = phoebe.default_binary(), 10.0
    system.add_dataset("lc", compute_times=phase, passband="Johnson:V", intens_weighting="energy")
    system.flip_constraint("t0_perpass", solve_for="t0_supconj")
    orbit = {"sma": axis, "period": 1.0, "q": binary["q"], "ecc": binary["e"], "t0_perpass": 0.0}
    for name, value in (orbit | {"per0": np.degrees(binary["omega"]), "incl": np.degrees(binary["incl"])}).items():
        system.set_value(name, component="binary", context="component", value=value)
    system.set_value_all("atm", "blackbody")
    for name, value in {"ld_mode": "manual", "ld_func": "quadratic", "ld_mode_bol": "manual"}.items():
        system.set_value_all(name, value)
    system.set_value_all("ld_func_bol", "linear")
    system.set_value_all("ld_coeffs_bol", [0.0])
    for n, star in enumerate(("primary", "secondary"), 1):
        names = {"teff": "t", "gravb_bol": "beta", "irrad_frac_refl_bol": "albedo", "ld_coeffs": "limb"}
        for name, ours in names.items():
            system.set_value(name, component=star, value=binary[f"{ours}{n}"])
        system.set_value("requiv", component=star, context="component", value=axis * binary[f"r{n}"])
    return system


def measure(phase: np.ndarray, binary: dict[str, Any], triangles: int | None = None) -> dict[str, Any]:
    system = bundle(phase, binary)
    if triangles:
        system.set_value_all("ntriangles", triangles)
    seconds = timed(lambda: system.run_compute(progressbar=False))[1]
    return {"seconds": seconds, "flux": system.get_value("fluxes", context="model"), "version": phoebe.__version__}


if __name__ == "__main__":
    serve(lambda **request: (measure(**request) for _ in itertools.count()))
