"""The compiled kernels on disk, for fits in a process that is not ours to configure."""

import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from survey.environment import kernel_cache

_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([^']+)'")
_FIRST_BYTES = {b"x", b"("}  # of zlib and of Zstandard: JAX takes the second where it is installed

_lock = threading.Lock()
_users = 0  # blocks may overlap, in several threads
_undo = ExitStack()


@contextmanager
def caching_kernels() -> Iterator[None]:
    """Keep what JAX compiles within the block in rvemu's cache on disk, so that the next process need not compile it.

    `fit_one` does this itself; use it around `fit.fit_star` and `fit.star_evidence`. If you have given JAX a cache of
    your own, or turned its cache off, that holds. JAX's settings are as before once the block ends.
    """
    global _users
    with _lock:
        if not _users:
            _undo.callback(_configure, _configure(_missing_settings()))
            _undo.callback(setattr, warnings, "showwarning", warnings.showwarning)
            warnings.showwarning = partial(_mend_and_show, warnings.showwarning)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def discard_damaged_kernels(warning: str) -> None:
    """JAX warns of a cache entry that a kill cut short and compiles afresh, but would never replace the entry.

    The warning names only the function, and nearly all our kernels share one name.
    """
    if match := _UNREADABLE.match(warning):
        for entry in kernel_cache().glob(f"{match[1]}-*-cache"):
            with suppress(OSError):  # a read-only cache costs only time
                if not os.access(entry, os.R_OK) or _is_damaged(entry.read_bytes()):
                    entry.unlink()


def _mend_and_show(show: Callable[..., None], message: Warning | str, *details: Any, **named: Any) -> None:
    discard_damaged_kernels(str(message))
    show(message, *details, **named)


def _is_damaged(content: bytes) -> bool:
    from jax._src.compilation_cache import compress_executable, decompress_executable

    if content[:1] in _FIRST_BYTES - {compress_executable(b"")[:1]}:
        return False  # another installation's, which this one never reads
    try:
        return not decompress_executable(content)
    except Exception:  # which one depends on the compressor
        return True


def _missing_settings() -> dict[str, Any]:
    import jax

    now = jax.config.values
    if now["jax_compilation_cache_dir"] is not None or not now["jax_enable_compilation_cache"]:
        return {}
    settings: dict[str, Any] = {"jax_compilation_cache_dir": str(kernel_cache())}
    threshold = "jax_persistent_cache_min_compile_time_secs"
    if now[threshold] == 1 and threshold.upper() not in os.environ:  # JAX's default, which most kernels are under
        settings[threshold] = 0.0
    return settings


def _configure(settings: dict[str, Any]) -> dict[str, Any]:
    """Change JAX's settings, and return what they were."""
    import jax
    from jax.experimental.compilation_cache.compilation_cache import reset_cache

    before = {name: jax.config.values[name] for name in settings}
    for name, value in settings.items():
        jax.config.update(name, value)
    if settings:
        reset_cache()  # or JAX would keep to the folder that it first saw
    return before
