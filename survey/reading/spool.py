"""Records parked in a temporary file, so that a long table is read once and never held in memory."""

import tempfile
import threading
import weakref
from typing import NamedTuple

import numpy as np

from fit.errors import InputError

_BLOCK_ROWS = 250_000


class SpoolError(InputError):
    """The temporary folder is at fault, not the file being read."""


class _Block(NamedTuple):
    offset: int  # in bytes
    kind: np.dtype
    keys: np.ndarray
    starts: np.ndarray  # each key's first row


class Spool:
    """Records under integer keys. Each block on disk is sorted by key, so a key's rows take one read a block.

    Tables differ in their kind of record, but the records of one key are all of one kind.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=2**22)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._pending: dict[np.dtype, list[tuple[np.ndarray, np.ndarray]]] = {}
        self._pending_rows = 0
        self._blocks: list[_Block] = []

    def add(self, keys: np.ndarray, records: np.ndarray) -> None:
        self._pending.setdefault(records.dtype, []).append((keys, records))
        self._pending_rows += len(keys)
        if self._pending_rows >= _BLOCK_ROWS:
            self.flush()

    def flush(self) -> None:
        pending, self._pending, self._pending_rows = self._pending, {}, 0
        for chunks in pending.values():
            self._write(*(np.concatenate(arrays) for arrays in zip(*chunks, strict=True)))

    def _write(self, keys: np.ndarray, records: np.ndarray) -> None:
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        offset = self._file.seek(0, 2)
        try:
            self._file.write(records[order].tobytes())
            self._file.flush()
        except OSError as error:
            raise SpoolError(f"cannot write to {tempfile.gettempdir()}: {error.strerror}; set TMPDIR") from None
        starts = np.append(starts, len(keys)).astype(np.int32)
        self._blocks.append(_Block(offset, records.dtype, distinct.astype(np.int32), starts))

    def counts(self, keys: int) -> np.ndarray:
        """How many records lie under each key below `keys`."""
        counts = np.zeros(keys, np.int64)
        for _, _, distinct, starts in self._blocks:
            counts[distinct] += np.diff(starts)
        return counts

    def read(self, key: int) -> np.ndarray:
        data, own_kind = bytearray(), self._blocks[0].kind
        with self._lock:
            for offset, kind, keys, starts in self._blocks:
                n = keys.searchsorted(np.int32(key))
                if n < len(keys) and keys[n] == key:
                    self._file.seek(offset + int(starts[n]) * kind.itemsize)
                    data += self._file.read(int(starts[n + 1] - starts[n]) * kind.itemsize)
                    own_kind = kind
        return np.frombuffer(data, own_kind)
