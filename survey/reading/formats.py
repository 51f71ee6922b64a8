"""Open a file, by its content rather than its suffix, or an object in memory, as a RawTable."""

import csv
import gzip
import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import MJD, system_name
from survey.reading import cds, documents
from survey.reading.memory import memory_table
from survey.reading.table import CHUNK_ROWS, NotATableError, RawTable, Wanted, distinct_titles, parsing
from survey.reading.text import opening_lines, text_table

_IPAC_TYPES = "[dfrilc]|double|float|real|int|long|char"
_SIGNATURES = {
    "ecsv": r"\A\s*# %ECSV",
    # Names between bars, above a row of types or above data without bars.
    "ipac": rf"(?im)\A(?:\s*\\.*\n)*\s*\|.*\n(?:\|[ -]*(?:{_IPAC_TYPES})[ -]*\|| [^|\n]*$)",
    "votable": r"<VOTABLE",
    "cds": r"Byte-by-byte Description",
    "vizier": r"(?m)^#(?:RESOURCE=|-+Details of Columns|Column\t|.*VizieR Astronomical Server)",
    "latex": r"(?m)^[^%\n]*\\(?:begin\{(?:tabular|longtable)|startdata)",
}


@contextmanager
def open_table(source: Any, wanted: Wanted) -> Iterator[RawTable]:
    """The table of `source`, a path or an object, that holds what is `wanted`. The caller names the file in errors."""
    if not isinstance(source, Path):
        yield memory_table(source)
        return
    opener: Any = gzip.open if source.suffix == ".gz" else open
    try:
        with opener(source, "rb") as stream:
            start = stream.read(4096)
        if start.startswith(b"SIMPLE  ="):
            yield _from_fits(source, wanted)
        elif start.startswith(b"PAR1"):
            yield _from_parquet(source)
        elif start.startswith(b"PK\x03\x04"):
            yield documents.workbook_table(source, wanted)
        elif re.search(rb"[\x00-\x08]", start):
            raise NotATableError("it is binary, or text in UTF-16; save the table as UTF-8 text, FITS or Parquet")
        else:
            with opener(source, "rt", encoding="utf-8-sig", errors="backslashreplace") as stream:
                yield _from_text(source, stream, wanted)
    except (OSError, EOFError, csv.Error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _from_text(path: Path, stream: Iterator[str], wanted: Wanted) -> RawTable:
    head = opening_lines(stream)
    opening = "".join(head)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.search(signature, opening)), None)
    description = cds.description_in_readme(path) if kind is None else []
    if kind is None and not description:
        return text_table(head, stream, wanted)
    if kind == "votable":
        return _from_votable(path, wanted)
    lines = [*head, *stream]
    if kind == "vizier":
        return cds.vizier_table(lines, wanted)
    if kind == "latex":
        return documents.latex_table("".join(lines), wanted)
    if kind in ("ecsv", "ipac"):
        return _from_annotated_text(kind, lines, opening)
    return cds.byte_table(lines, description)


def _from_annotated_text(kind: str, lines: list[str], opening: str) -> RawTable:
    from astropy import units
    from astropy.table import Table

    with parsing(kind.upper()):
        if kind == "ipac" and not lines[-1].endswith("\n") and len(lines[-1]) < len(lines[-2].rstrip()):
            raise ValueError("the last row is cut short")
        # The Exoplanet Archive writes "days", and astropy's search for a like name takes longer than the reading.
        with units.add_enabled_aliases({"days": units.day}):
            raw = memory_table(Table.read([line.rstrip("\n") for line in lines], format=f"ascii.{kind}", guess=False))
    if year := re.search(r"(?m)^\\BIBCODE\s*=\s*['\"](\d{4})", opening):
        raw.published = int(year[1])
    if count := re.search(r"(?m)^\\NUMBER_OF_POINTS\s*=\s*['\"]?(\d+)", opening):
        raw.promised_rows = int(count[1])
    if frame := re.search(r"(?m)^\\TIME_REFERENCE_FRAME\s*=(.*)", opening):
        raw.time_frame = frame[1]
    return raw


def _from_votable(path: Path, wanted: Wanted) -> RawTable:
    from astropy.io import votable

    with parsing("VOTable"):
        document = votable.parse(path)
        found = list(document.iter_tables())
        if not found:
            raise InputError("this VOTable holds no table")
        tables = dict(zip(distinct_titles([table.name for table in found]), found, strict=True))
        table = tables[wanted.choose({title: [field.name for field in own.fields] for title, own in tables.items()})]
        raw = memory_table(table.to_table(use_names_over_ids=True))
        origins = {system.ID: system.timeorigin for system in document.iter_timesys() if system.timeorigin}
    for n, field in enumerate(table.fields):
        raw.descriptions[n] += f" [ucd={field.ucd}]" * bool(field.ucd)
        if field.ref in origins:
            raw.descriptions[n] += f" ({origins[field.ref]})"  # "MJD-origin", "JD-origin" or a Julian date
    return raw


def _from_fits(path: Path, wanted: Wanted) -> RawTable:
    from astropy.io import fits
    from astropy.table import Table

    with parsing("FITS"), fits.open(path) as hdus:
        found = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        if not found:
            raise InputError("this FITS file holds no table, or is truncated")
        tables = dict(zip(distinct_titles([hdu.name for hdu in found]), found, strict=True))
        hdu = tables[wanted.choose({title: own.columns.names for title, own in tables.items()})]
        # astropy saves a Time as two numbers in a row, and puts them together only when asked.
        has_time = any(column.format == "2D" and column.coord_type for column in hdu.columns)
        raw = memory_table(
            Table.read(path, format="fits", hdu=hdus.index(hdu), unit_parse_strict="silent", astropy_native=has_time)
        )
        raw.keywords = ChainMap(hdu.header, hdus[0].header)  # a malformed card matters only if it is asked for
        for key, zero in (("BJDREF", 0), ("JDREF", 0), ("MJDREF", MJD)):
            if reference := hdu.header.get(key) or hdu.header.get(f"{key}I", 0) + hdu.header.get(f"{key}F", 0):
                raw.time_frame = system_name(zero + reference)
    return raw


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
                with parsing("Parquet"):
                    batch = next(batches, None)
                if batch is None:
                    return
                yield partial(cells, batch)

    with parsing("Parquet"):
        file = parquet.ParquetFile(path)
        if not file.metadata.num_rows:
            raise InputError("the table has no rows")
        if b"table_meta_yaml" in (file.schema_arrow.metadata or {}):
            from astropy.table import Table

            file.close()
            return memory_table(Table.read(path, format="parquet"))
    return RawTable(file.schema_arrow.names, chunks())
