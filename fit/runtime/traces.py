"""Traced programs, kept beside JAX's compiled ones.

JAX finds a compiled kernel in its cache only after tracing it again, which takes longer than most stars' fits.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path

import jax

import emulate
from emulate.compiling import hints_on
from fit.runtime.arrays import Array

_FOLDERS = Path(__file__).parents[1], Path(emulate.__file__).parent
_FILES = sorted(path for folder in _FOLDERS for path in folder.rglob("*.py"))
_SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest()


def is_watched(code: Callable | type) -> bool:
    """Whether a change to `code`, a function or a class, would show in the hash of our source."""
    return code.__module__.partition(".")[0] in ("builtins", *(folder.name for folder in _FOLDERS))


def traced(function: Callable, description: str, arrays: list[Array]) -> Callable:
    """`function`, for arguments like `arrays`. The `description` and our source code must decide what it does."""
    folder = jax.config.values["jax_compilation_cache_dir"]
    if not folder or "://" in folder:
        return function
    identity = repr((description, _SOURCE, jax.__version__, jax.default_backend(), hints_on()))
    path = Path(folder, f"trace-{hashlib.sha256(identity.encode()).hexdigest()}")
    with contextlib.suppress(OSError):
        checksum, program = (content := path.read_bytes())[:32], content[32:]
        if checksum == hashlib.sha256(program).digest():
            return jax.export.deserialize(bytearray(program)).call
    program = bytes(jax.export.export(jax.jit(function))(*arrays).serialize())
    with contextlib.suppress(OSError):  # a full or read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(program).digest() + program)  # the checksum exposes a half-written file
    return jax.export.deserialize(bytearray(program)).call
