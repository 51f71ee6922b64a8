"""Open a file, by its content rather than its suffix, or an object in memory, as a RawTable."""

import csv
import gzip
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fit.errors import InputError
from survey.reading.layout import Recogniser
from survey.reading.table import CHUNK_ROWS, NotATableError, RawTable
from survey.reading.text import opening_lines, text_table

_IPAC_TYPES = "[dfrilc]|double|float|real|int|long|char"
_SIGNATURES = {
    "ascii.ecsv": r"\A\s*# %ECSV",
    # Names between bars, above a row of types or above data without bars.
    "ascii.ipac": rf"(?im)\A(?:\s*\\.*\n)*\s*\|.*\n(?:\|[ -]*(?:{_IPAC_TYPES})[ -]*\|| [^|\n]*$)",
    "ascii.cds": r"Byte-by-byte Description",
    "votable": r"<VOTABLE",
}


@contextmanager
def open_table(source: Any, recognise: Recogniser, numbers_in_a_row: int = 3) -> Iterator[RawTable]:
    """A line of text with fewer than `numbers_in_a_row` is no whole row. The caller adds the file's name to errors."""
    if not isinstance(source, Path):
        yield _from_memory(source)
        return
    opener: Any = gzip.open if source.suffix == ".gz" else open
    try:
        with opener(source, "rb") as stream:
            start = stream.read(4096)
        if start.startswith(b"SIMPLE  ="):
            yield _from_fits(source, recognise)
        elif start.startswith(b"PAR1"):
            yield _from_parquet(source)
        else:
            _require_text(start)
            with opener(source, "rt", encoding="utf-8-sig", errors="backslashreplace") as stream:
                yield _from_text(source, stream, recognise, numbers_in_a_row)
    except (OSError, EOFError, csv.Error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _require_text(start: bytes) -> None:
    if start.startswith(b"PK\x03\x04"):
        raise NotATableError("it is a workbook or a zip archive; save the table as CSV")
    if re.search(rb"[\x00-\x08]", start):
        raise NotATableError("it is binary, or text in UTF-16; save the table as UTF-8 text, FITS or Parquet")


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """A parser given a damaged file can raise anything."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:150]
        raise InputError(f"this {kind} table is damaged or truncated ({reason})") from None


def _from_text(path: Path, stream: Iterator[str], recognise: Recogniser, numbers_in_a_row: int) -> RawTable:
    head = opening_lines(stream)
    opening = "".join(head)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.search(signature, opening)), None)
    readme = path.with_name("ReadMe")
    described = path.suffix == ".dat" and readme.is_file() and _describes(readme, path)
    if kind is None and not described:
        return text_table(head, stream, recognise, numbers_in_a_row)

    from astropy import units
    from astropy.table import Table

    with _parsing((kind or "cds").removeprefix("ascii.").upper()):
        if kind is None:
            return _from_memory(Table.read(path, format="ascii.cds", readme=str(readme)))
        if kind == "votable":
            return _from_memory(Table.read(path, format=kind, use_names_over_ids=True))
        lines = [*head, *stream]
        if kind == "ascii.ipac" and not lines[-1].endswith("\n") and len(lines[-1]) < len(lines[-2].rstrip()):
            raise ValueError("the last row is cut short")
        # The Exoplanet Archive writes "days", and astropy's search for a like name takes longer than the reading.
        with units.add_enabled_aliases({"days": units.day}):
            raw = _from_memory(Table.read([line.rstrip("\n") for line in lines], format=kind, guess=False))
    if year := re.search(r"(?m)^\\BIBCODE\s*=\s*['\"](\d{4})", opening):
        raw.published = int(year[1])
    if count := re.search(r"(?m)^\\NUMBER_OF_POINTS\s*=\s*['\"]?(\d+)", opening):
        raw.promised_rows = int(count[1])
    return raw


def _describes(readme: Path, path: Path) -> bool:
    pattern = rf"Byte-by-byte Description of file:.*\b{re.escape(path.name)}"
    return re.search(pattern, readme.read_text(errors="replace")) is not None


def _from_fits(path: Path, recognise: Recogniser) -> RawTable:
    from astropy.io import fits
    from astropy.table import Table

    with _parsing("FITS"):
        with fits.open(path) as hdus:
            tables = {n: hdu for n, hdu in enumerate(hdus) if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)}
            known = {n: recognise(hdu.columns.names) for n, hdu in tables.items()}
        if not known:
            raise InputError("this FITS file holds no table, or is truncated")
        if len(usable := [n for n, count in known.items() if count >= 3]) > 1:
            raise InputError(f"FITS extensions {usable} all hold velocities; save each as its own file")
        best = max(known, key=known.__getitem__)
        return _from_memory(Table.read(path, format="fits", hdu=best, unit_parse_strict="silent"))


def _from_parquet(path: Path) -> RawTable:
    import pyarrow as pa
    from pyarrow import parquet

    def cells(batch: Any, position: int) -> np.ndarray:
        column = batch.column(position)
        # NumPy would turn whole numbers with gaps into floats, and so round long ids.
        exact = column.null_count and not pa.types.is_floating(column.type)
        return np.array(column.to_pylist(), dtype=object) if exact else column.to_numpy(zero_copy_only=False)

    def chunks() -> Iterator[Any]:
        with file:
            batches = file.iter_batches(CHUNK_ROWS)
            while True:
                with _parsing("Parquet"):
                    batch = next(batches, None)
                if batch is None:
                    return
                yield partial(cells, batch)

    with _parsing("Parquet"):
        file = parquet.ParquetFile(path)
        if not file.metadata.num_rows:
            raise InputError("the table has no rows")
        if b"table_meta_yaml" in (file.schema_arrow.metadata or {}):
            from astropy.table import Table

            file.close()
            return _from_memory(Table.read(path, format="parquet"))
    return RawTable(file.schema_arrow.names, chunks())


def _from_memory(table: Any) -> RawTable:
    if hasattr(table, "colnames"):
        named = [(name, table[name]) for name in table.colnames]
    elif hasattr(table, "iloc"):
        indexed = [(name, table.index.get_level_values(name)) for name in table.index.names if name is not None]
        named = [*table.items(), *((name, column.to_series()) for name, column in indexed if name not in table)]
    elif isinstance(table, Mapping):
        named = list(table.items())
    elif getattr(getattr(table, "dtype", None), "names", None):
        named = [(name, table[name]) for name in table.dtype.names]
    else:
        raise InputError(f"expected paths, a DataFrame, a Table or a mapping of arrays, not {type(table).__name__}")

    columns = [_array(column) for _, column in named]
    lengths = {str(name): len(column) for (name, _), column in zip(named, columns, strict=True) if column.ndim}
    if len(set(lengths.values())) > 1:
        raise InputError(f"the columns differ in length: {', '.join(f'{k} {n}' for k, n in lengths.items())}")
    length = max(lengths.values(), default=0)

    def cells(start: int, position: int) -> np.ndarray:
        column = columns[position]
        if column.ndim > 1:
            raise InputError(f"column {named[position][0]!r} has several values in each row")
        part = (column if column.ndim else np.broadcast_to(column, length))[start : start + CHUNK_ROWS]
        if np.ma.is_masked(part):
            return np.where(np.ma.getmaskarray(part), np.array(None), np.asarray(part).astype(object))
        return np.asarray(part)

    units = {n: str(getattr(column, "unit", None) or "") for n, (_, column) in enumerate(named)}
    units = {n: unit for n, unit in units.items() if unit.lower().strip("- ") not in ("", "none", "null", "unknown")}
    chunks = (partial(cells, start) for start in range(0, max(length, 1), CHUNK_ROWS))
    return RawTable([str(name) for name, _ in named], chunks, units)


def _array(column: Any) -> np.ndarray:
    if hasattr(column, "jd1"):  # astropy's Time and TimeDelta
        column = column.mjd if column.format == "mjd" else column.jd
    if hasattr(column, "iloc"):
        exact = column.hasnans and column.dtype != np.float64
        return column.to_numpy(dtype=object, na_value=None) if exact else column.to_numpy()
    if hasattr(column, "mask"):
        return np.ma.array(np.asarray(getattr(column, "unmasked", column)), mask=column.mask)
    return np.asarray(column)
