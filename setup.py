"""Builds the native kernels. All else about the package is in pyproject.toml."""

import platform
import runpy
from pathlib import Path

from pybind11 import get_include
from pybind11.setup_helpers import ParallelCompile
from setuptools import Extension, setup

source = runpy.run_path("fit/native/source.py")
# A cluster's nodes share an installation but not an instruction set, so x86 gets two builds.
BUILDS = {"_avx512": ["-mfma", "-mavx512f", "-mavx512dq", "-mavx512vl"], "_avx2": ["-mfma", "-mavx2"]}
if platform.machine().lower() not in ("x86_64", "amd64"):
    BUILDS = {"_portable": []}
FLAGS = ["-std=c++17", "-O2", "-g0", "-fvisibility=hidden", "-Wno-psabi"]
FLAGS += ["-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]  # but not -ffast-math, which loses NaN


def extension(name: str, flags: list[str]) -> Extension:
    files = [path.relative_to(Path(source["__file__"]).parents[2]).as_posix() for path in source["FILES"]]
    return Extension(
        f"fit.native.{name}",
        [file for file in files if file.endswith(".cpp")],
        depends=files,
        include_dirs=[get_include()],
        define_macros=[("MODULE", name), ("SOURCE", f'"{source["source_hash"]()}"')],
        extra_compile_args=FLAGS + flags,
        optional=True,  # without a compiler, JAX does the same work
    )


with ParallelCompile():
    setup(ext_modules=[extension(*build) for build in BUILDS.items()])
