"""The kernels in src/, which are built from C++ at installation. One build serves stars of every size.

Each has a twin in JAX or NumPy, which runs without them, and a test that holds the two equal.
"""

import importlib
import logging
import os
import platform
from functools import cache
from types import ModuleType

import numpy as np

from emulate import compiling
from fit.native.source import source_hash
from fit.runtime import batching

# For x86, widest first, with NumPy's names for what each build needs: those of version 2.4, and the earlier ones.
_X86_BUILDS = {"_avx512": {"X86_V4", "AVX512_SKX"}, "_avx2": {"X86_V3", "AVX2"}}

logger = logging.getLogger(__name__)


def library() -> ModuleType | None:
    """The kernels, unless they were not built or RVEMU_NATIVE is 0."""
    return None if os.environ.get("RVEMU_NATIVE") == "0" else _widest_build()


def instead_of_xla() -> ModuleType | None:
    """The `library`, except in a batch of stars for a GPU."""
    return library() if batching.current() is None or compiling.on_cpu() else None


def usable_builds() -> list[str]:
    """The names of the modules that this processor can run, fastest first."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return ["_portable"]
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    features = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    return [name for name, needed in _X86_BUILDS.items() if needed & features]


@cache
def _widest_build() -> ModuleType | None:
    for name in usable_builds():
        try:
            module = importlib.import_module(f"fit.native.{name}")
        except ImportError:
            continue
        if source_hash() == module.SOURCE:
            return module
    if usable_builds():
        logger.warning(
            "the native kernels are missing or out of date, so fits will take several times as long: "
            "install rvemu again with a C++ compiler on the PATH, or set RVEMU_NATIVE=0 to do without"
        )
    return None
