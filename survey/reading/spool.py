"""Records parked in a temporary file, so that a long table is read once and never held in memory."""

import tempfile
import threading
import weakref

import numpy as np

from fit.errors import InputError

_BLOCK_ROWS = 250_000


class SpoolError(InputError):
    """The temporary folder is at fault, not the file being read."""


class Spool:
    """Records under integer keys. Each block on disk is sorted by key, so a key's rows take one read a block."""

    def __init__(self, kind: np.dtype) -> None:
        self._kind = kind
        self._file = tempfile.SpooledTemporaryFile(max_size=2**22)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._pending: list[tuple[np.ndarray, np.ndarray]] = []
        self._pending_rows = 0
        self._blocks: list[tuple[int, np.ndarray, np.ndarray]] = []  # byte offset, keys, and their first rows

    def add(self, keys: np.ndarray, records: np.ndarray) -> None:
        self._pending.append((keys, records))
        self._pending_rows += len(keys)
        if self._pending_rows >= _BLOCK_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._pending:
            return
        keys, records = (np.concatenate(arrays) for arrays in zip(*self._pending, strict=True))
        self._pending, self._pending_rows = [], 0
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        offset = self._file.seek(0, 2)
        try:
            self._file.write(records[order].tobytes())
            self._file.flush()
        except OSError as error:
            raise SpoolError(f"cannot write to {tempfile.gettempdir()}: {error.strerror}; set TMPDIR") from None
        self._blocks.append((offset, distinct.astype(np.int32), np.append(starts, len(keys)).astype(np.int32)))

    def counts(self, keys: int) -> np.ndarray:
        """How many records lie under each key below `keys`."""
        counts = np.zeros(keys, np.int64)
        for _, distinct, starts in self._blocks:
            counts[distinct] += np.diff(starts)
        return counts

    def read(self, key: int) -> np.ndarray:
        data = bytearray()
        size = self._kind.itemsize
        with self._lock:
            for offset, keys, starts in self._blocks:
                n = keys.searchsorted(np.int32(key))
                if n < len(keys) and keys[n] == key:
                    self._file.seek(offset + int(starts[n]) * size)
                    data += self._file.read(int(starts[n + 1] - starts[n]) * size)
        return np.frombuffer(data, self._kind)
