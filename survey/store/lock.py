"""Keeping a folder to one writer at a time."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from survey.errors import RunError

LOCK_FILE = ".rvemu.lock"
CLAIM_FILE = ".rvemu-claim.lock"
# As Lustre, NFS and others answer when they are mounted without locks. 524 is Linux's own ENOTSUPP.
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, 524}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = _acquire(folder)
    try:
        yield
    finally:
        lock.release()


def _acquire(folder: Path) -> filelock.BaseFileLock:
    lock = filelock.FileLock(folder / LOCK_FILE, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise RunError(f"{folder} is in use by another run") from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        return _claim(folder)
    return lock


def _claim(folder: Path) -> filelock.BaseFileLock:
    """A file that names its process, so that the same machine can tell when a killed run left it behind."""
    claim = filelock.SoftFileLock(folder / CLAIM_FILE)
    try:
        claim.acquire(timeout=0.5)  # one attempt clears what a dead process left, and the next takes its place
    except filelock.Timeout:
        raise RunError(
            f"{folder} is in use by another run. Its file system has no locks, "
            f"so if that run was killed on another machine, delete {folder / CLAIM_FILE}"
        ) from None
    return claim
