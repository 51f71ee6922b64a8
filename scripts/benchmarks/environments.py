"""Where each contestant runs: the peers' installations, and the variables that each process gets."""

import os
import subprocess
import sys
from pathlib import Path

from survey.environment import fit_environment

ROOT = Path(__file__).resolve().parents[2]
PEERS = {  # the Python that each needs, and its requirements
    "radvel": (sys.executable, "radvel==1.6.9"),
    "numpyro": ("3.13", "numpyro==0.22.0 jaxoplanet==0.3.0 jax==0.12.2 scipy"),
    "jaxoplanet": ("3.13", "jaxoplanet==0.3.0 jax==0.12.2 exoplanet-core==0.4.0 scipy"),
    "celerite2": ("3.13", "celerite2==0.3.3 jax==0.12.2"),
    "kima": (sys.executable, "kima==6.4.1"),
    "thejoker": (sys.executable, "thejoker==1.3.1 numpy==2.2.* pymc==5.25.*"),
    "harv": ("3.13", "harv==0.0.1"),
    "phoebe": (sys.executable, "phoebe==2.5.4"),
}
_ONE_THREAD = dict.fromkeys(("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _plain_variables() -> dict[str, str]:
    """One thread, and no setting of XLA or JAX, whether ours or the shell's."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XLA_", "JAX_"))}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    return inherited | _ONE_THREAD | {"JAX_PLATFORMS": "cpu", "MPLBACKEND": "agg", "PYTHONPATH": str(ROOT / "scripts")}


def peer_variables() -> dict[str, str]:
    """With our tuning of malloc, which helps any code. A peer's driver makes its own settings of JAX."""
    return _plain_variables() | {name: value for name, value in fit_environment().items() if name.startswith("MALLOC_")}


def command_variables(tree: Path, cache: Path) -> dict[str, str]:
    """For the `rvemu` of this `tree`, which makes its own settings, with its kernels in `cache`."""
    return _plain_variables() | {"PYTHONPATH": str(tree), "RVEMU_CACHE": str(cache)}


def our_variables(cache: Path | None) -> dict[str, str]:
    """For a driver of ours. `cache` is a folder for compiled kernels, in place of the user's."""
    variables = _plain_variables() | fit_environment() | {"PYTHONPATH": f"{ROOT / 'scripts'}{os.pathsep}{ROOT}"}
    return variables | (dict.fromkeys(("RVEMU_CACHE", "JAX_COMPILATION_CACHE_DIR"), str(cache)) if cache else {})


def installed(name: str, peers: Path) -> Path:
    """The interpreter of a peer's environment, which is kept in the folder `peers`."""
    (python, requirements), folder = PEERS[name], peers / name
    stamp, uv = folder / "installed.txt", [sys.executable, "-m", "uv", "--quiet"]
    if not stamp.exists() or stamp.read_text() != requirements:
        print(f"Installing {requirements}", file=sys.stderr)
        if not (folder / "bin" / "python").exists():
            subprocess.run([*uv, "venv", "--no-project", "--python", python, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", folder, *requirements.split()], check=True)
        stamp.write_text(requirements)
    return folder / "bin" / "python"
