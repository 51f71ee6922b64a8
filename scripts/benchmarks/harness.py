"""Install the peers, and run each contestant in a process of its own, pinned to one core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.report import Report
from benchmarks.worker import to_json

from survey.environment import fit_environment
from survey.reading import read_star

ROOT = Path(__file__).resolve().parents[2]
STAR_FILE = "UID_0028767_RVC_002.tbl"  # HD 40979
PEERS = {  # the Python that each needs, and its requirements
    "radvel": (sys.executable, "radvel==1.6.9"),
    "numpyro": (sys.executable, "numpyro==0.22.* jaxoplanet==0.3.0 jax==0.10.2"),
    "kima": (sys.executable, "kima==6.4.1"),
    "thejoker": (sys.executable, "thejoker==1.3.1 numpy==2.2.* pymc==5.25.*"),
    "harv": ("3.12", "harv==0.0.1"),
    "phoebe": (sys.executable, "phoebe==2.5.4"),
}


def series(path: Path) -> dict[str, Any]:
    """The velocities of a file from one instrument, as every driver takes them."""
    observations = read_star(path).observations
    return {"time": observations.time, "rv": observations.rv, "error": observations.error}


class Bench:
    def __init__(self, archive: Path, star_file: Path, out: Path, reuse_peers: bool) -> None:
        self.archive, self.star_file, self.out, self.reuse_peers = archive, star_file, out, reuse_peers
        self.report = Report()
        self.pythons: dict[str, Path] = {}  # of peers that are installed already
        self._fresh: set[Path] = set()
        out.mkdir(parents=True, exist_ok=True)

    @cached_property
    def star(self) -> dict[str, Any]:
        return series(self.star_file)

    def peer(self, name: str, variant: str = "", **request: Any) -> Any:
        """The answer of `benchmarks.peers.<name>`. The name starts with that of the peer."""
        saved = self.out / f"{name}{variant}.json"
        return self._saved(
            saved, f"peers.{name}", request, self.reuse_peers or saved in self._fresh, name.partition("_")[0]
        )

    def reference(self, module: str, **request: Any) -> Any:
        """The answer of `benchmarks.<module>`. It is not timed, so an earlier one always serves."""
        return self._saved(self.out / f"{module}.json", module, request, reuse=True)

    def _saved(self, saved: Path, module: str, request: dict[str, Any], reuse: bool, peer: str | None = None) -> Any:
        """An answer is saved with all that decides it."""
        driver = Path(__file__).parent / f"{module.replace('.', '/')}.py"
        job = to_json([peer and PEERS[peer][1], driver.read_text(encoding="utf-8"), request])
        if reuse and saved.exists():
            earlier = json.loads(saved.read_text())
            if earlier["job"] == job:
                return earlier["answer"]
        answer = self.work(
            module, request, python=(self.pythons.get(peer) or _installed(peer)) if peer else sys.executable
        )
        saved.write_text(to_json({"job": job, "answer": answer}))
        self._fresh.add(saved)
        return answer

    def work(self, module: str, request: dict[str, Any], python: Any = sys.executable, cache: Any = None) -> Any:
        """The answer of the function that `benchmarks.<module>` serves."""
        with tempfile.TemporaryDirectory() as folder:
            command = [python, "-m", f"benchmarks.{module}", "answer.json"]
            self._execute(module, command, cache, input=to_json(request).encode(), cwd=folder)
            return json.loads(Path(folder, "answer.json").read_text())

    def rvemu(self, *arguments: Any, cache: Path, cores: int = 1) -> float:
        """The seconds that a person waits for this command. If it fails, for even one star, so does the benchmark."""
        command, started = [Path(sys.executable).with_name("rvemu"), *arguments], time.perf_counter()
        self._execute("rvemu", command, cache, cores)
        return time.perf_counter() - started

    def _execute(self, name: str, command: list, cache: Path | None, cores: int = 1, **options: Any) -> None:
        """`cache` is a folder for compiled kernels, in place of the user's."""
        environment = os.environ | fit_environment() | {"JAX_PLATFORMS": "cpu", "MPLBACKEND": "agg"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        if cache:
            environment |= dict.fromkeys(("RVEMU_CACHE", "JAX_COMPILATION_CACHE_DIR"), str(cache))
        pinned = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:])), *command]
        path = self.out / f"{name}.log"
        with path.open("wb") as log:
            code = subprocess.run(pinned, env=environment, stdout=log, stderr=log, **options).returncode
        if code:
            sys.exit(f"{name} ended with code {code}: see {path}")


def _installed(name: str) -> Path:
    """The interpreter of a peer's environment."""
    (python, requirements), folder = PEERS[name], ROOT / ".venv-peers" / name
    stamp, uv = folder / "installed.txt", [sys.executable, "-m", "uv", "--quiet"]
    if not stamp.exists() or stamp.read_text() != requirements:
        print(f"Installing {requirements}", file=sys.stderr)
        if not (folder / "bin" / "python").exists():
            subprocess.run([*uv, "venv", "--no-project", "--python", python, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", folder, *requirements.split()], check=True)
        stamp.write_text(requirements)
    return folder / "bin" / "python"
