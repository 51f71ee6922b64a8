"""What a process that fits stars needs in its environment before NumPy and JAX start."""

import hashlib
import os
import platform
from pathlib import Path

import platformdirs

# A sum split over threads rounds differently, and cores are better spent on more stars.
_THREAD_COUNTS = ("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Unrolled loops take longer to compile, and run no faster.
_NO_UNROLLING = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling=1"
GARBAGE_THRESHOLD = 20_000  # at Python's own, a quarter of the time of imports goes on looking for garbage


def fit_environment() -> dict[str, str]:
    return dict.fromkeys(_THREAD_COUNTS, "1") | {
        "JAX_COMPILATION_CACHE_DIR": str(kernel_cache()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
        "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",  # kernels are short, and handing each to another thread is not
        # Or glibc returns NumPy's larger arrays to the system, and a worker spends a tenth of its time on page faults.
        "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
        "XLA_FLAGS": _xla_flags(),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # several processes may share a GPU
    }


def _xla_flags() -> str:
    """The user's own, after our hint. `emulate.compiling` reads the same switch, but importing it would load JAX."""
    hint = "" if os.environ.get("RVEMU_XLA_HINTS") == "0" else _NO_UNROLLING
    return f"{hint} {os.environ.get('XLA_FLAGS', '').replace(_NO_UNROLLING, '')}".strip()


def kernel_cache() -> Path:
    """One folder for each CPU type: a cluster's nodes share a home folder but not an instruction set."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else [platform.processor()]
    traits = {line for line in lines if ":" not in line or line.startswith(("model name", "flags", "Features"))}
    cpu = hashlib.sha256("".join(sorted(traits)).encode()).hexdigest()[:12]
    root = os.environ.get("RVEMU_CACHE") or platformdirs.user_cache_dir("rvemu")
    return Path(root).absolute() / f"{platform.machine()}-{cpu}"
