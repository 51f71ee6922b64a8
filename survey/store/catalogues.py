"""The CSV files. They are made from the shards, and nothing reads them back."""

import csv
import io
import math
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fit.result import Cells
from fit.summary.rows import TABLES, StarRow
from survey.cells import text_cell
from survey.store.files import replacing
from survey.store.shards import Document

SURVEY_COLUMNS = (
    "time_system",
    "n_dropped",
    "dropped",
    "input_notes",
    "spot_check",
    "spot_check_shift",
    "own_settings",
)
REVIEW_COLUMNS = ("review_score", "flags", "message", "n_obs", "n_planets")


def catalogue_columns() -> dict[str, tuple[str, ...]]:
    own = {name: row.columns() for name, row in TABLES.items()}
    tables = {"stars": (*StarRow.columns(), *SURVEY_COLUMNS), **own, "review": REVIEW_COLUMNS}
    return {name: ("star", *columns) for name, columns in tables.items()}


def catalogue_paths(folder: Path) -> dict[str, Path]:
    return {name: folder / f"{name}.csv" for name in catalogue_columns()}


def catalogue_rows(table: str, document: Document) -> list[Cells]:
    """One star's rows of a catalogue."""
    summary = document["summary"]
    if table in ("stars", "review"):
        rows = [summary] if table == "stars" or summary["status"] == "flagged" else []
    else:
        rows = document["tables"].get(table, [])
    return [{"star": document["name"], **row} for row in rows]


def review_priority(table: str, row: Cells) -> float:
    """Sorts the review list by falling score, and leaves the other catalogues in the order of the input."""
    return -float(row.get("review_score") or 0) if table == "review" else 0.0


def write_catalogues(folder: Path, names: Iterable[str], documents: Iterable[Document]) -> None:
    columns = catalogue_columns()
    position = {name: number for number, name in enumerate(names)}
    # Stars finish in any order. SQLite sorts them in a temporary file, which keeps memory flat.
    with closing(sqlite3.connect("")) as spool:
        for table in columns:
            spool.execute(f'CREATE TABLE "{table}" (priority, position, lines)')
        declared = {table: set(header) for table, header in columns.items()}
        for document in documents:
            for table, header in columns.items():
                if rows := catalogue_rows(table, document):
                    if table != "review" and (undeclared := set().union(*rows) - declared[table]):
                        raise ValueError(f"{table}.csv has no column {min(undeclared)!r}")
                    lines = _lines([csv_cell(row.get(column)) for column in header] for row in rows)
                    key = (review_priority(table, rows[0]), position[document["name"]])
                    spool.execute(f'INSERT INTO "{table}" VALUES (?, ?, ?)', (*key, lines))
        for table, path in catalogue_paths(folder).items():
            with replacing(path) as partial, partial.open("wb") as file:
                file.write(_lines([columns[table]]))
                ordered = spool.execute(f'SELECT lines FROM "{table}" ORDER BY priority, position')
                file.writelines(lines for (lines,) in ordered)


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def csv_cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return text_cell(value)
    return "" if value is None or math.isnan(value) else str(value)
