"""Tables laid out for people: workbooks and LaTeX. Their cells become delimited text, titles and all."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from survey.reading.table import NotATableError, RawTable, Wanted, parsing
from survey.reading.text import lines_table, table_among
from survey.reading.values import is_value

Rows = list[list[str]]

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_LATEX_TABLE = re.compile(
    rf"\\begin\{{(tabular[*x]?|longtable)\}}(?:\s*(?:\[\w*\]|{_GROUP}))*?\s*{_GROUP}(?P<rows>.*?)\\end\{{\1\}}"
    r"|(?:\\tablehead(?P<head>(?:(?!\\tablehead).)*?))?\\startdata(?P<data>.*?)\\enddata",
    re.DOTALL,
)
_NOT_CONTENT = re.compile(
    rf"\\(?:tablenotemark|tablefootmark|footnote|label|caption|cline|noalign|phantom|[hv]space){_GROUP}"
    rf"|\\(?:rule|multirow){_GROUP}{_GROUP}"
    r"|(?s:\\endfirsthead.*?\\endhead)"  # a longtable's headings for its later pages
    r"|\\(?:hline|toprule|midrule|bottomrule|tableline|end(?:first)?head|end(?:last)?foot|nodata|phn|phs|[lc]?dots)"
    r"|(?<=\d)\s*\$\^\{?(?:[a-z*]|\\dagger|\\ast|\\star)\}?\$"
)


def workbook_table(path: Path, wanted: Wanted) -> RawTable:
    """The sheet of the .xlsx file at `path` that holds what is `wanted`."""
    import pandas as pd

    with parsing("Excel"):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise NotATableError("it is a zip archive, and no .xlsx workbook; unpack it, or save the table as CSV")
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    cells = {title: [list(map(_sheet_cell, row)) for row in sheet.to_numpy()] for title, sheet in sheets.items()}
    return _table(cells, wanted)


def _sheet_cell(cell: Any) -> str:
    # A workbook keeps 15 digits of a number, and a longer id must not pass for exact.
    return f"{cell:.14E}" if isinstance(cell, int) and abs(cell) >= 1e15 else " ".join(str(cell).split())


def latex_table(text: str, wanted: Wanted) -> RawTable:
    """The tabular, longtable or deluxetable in `text` that holds what is `wanted`."""
    text = _NOT_CONTENT.sub("", re.sub(r"(?<!\\)%.*", "", text))
    text = re.sub(rf"\\(?:cutinhead|sidehead)({_GROUP})", r"\1\\\\", text)
    text = re.sub(r"\\([kc]?m)p?s(?![a-zA-Z])", r"\1/s", text)  # the macros that most authors define
    bodies = [match["rows"] or rf"{match['head'] or ''}\\{match['data']}" for match in _LATEX_TABLE.finditer(text)]
    with parsing("LaTeX"):
        tables = {str(n): list(_latex_rows(body)) for n, body in enumerate(bodies, 1)}
    return _table(tables, wanted)


def _latex_rows(body: str) -> Iterator[list[str]]:
    # astropy's reader takes one line of headings and leaves the mathematics in the cells, which few papers survive.
    from pylatexenc.latex2text import LatexNodes2Text

    plain = LatexNodes2Text().latex_to_text
    for line in re.split(r"\\\\(?:\[[^\]]*\])?", body):
        row = []
        for cell in re.split(r"(?<!\\)&", line):
            wide = re.search(rf"\\multicolumn\{{(\d+)\}}{_GROUP}(.*)", cell, re.DOTALL)
            text = re.sub("[{}]", " ", wide[2] if wide else cell).strip()
            text = " ".join((text if is_value(text) else plain(text.replace("--", "-"))).split())
            row += [re.sub(r"^([-+−]) ", r"\1", text), *[""] * (int(wide[1]) - 1 if wide else 0)]
        yield row


def _table(tables: Mapping[str, Rows], wanted: Wanted) -> RawTable:
    texts = {}
    for title, rows in tables.items():
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(_errors_apart(rows))
        texts[title] = text.getvalue().splitlines(keepends=True)
    return table_among(texts, wanted, partial(lines_table, wanted=wanted))


def _errors_apart(rows: Rows) -> Iterable[list[str]]:
    """A column of "1.2 ± 0.3" as two, of which the second is named as the error of the first."""
    joined = {n for row in rows for n, cell in enumerate(row) if _has_error(cell)}
    for row in rows:
        yield [part for n, cell in enumerate(row) for part in (_value_and_error(cell) if n in joined else [cell])]


def _has_error(cell: str) -> bool:
    return cell.count("±") == 1 and all(is_value(part.strip()) for part in cell.split("±"))


def _value_and_error(cell: str) -> list[str]:
    if _has_error(cell):
        return [part.strip() for part in cell.split("±")]
    if not cell or is_value(cell):
        return [cell, ""]
    heading = re.sub(r"\s*±[^(\[]*", " ", cell).strip()
    is_unit = re.match(r"[(\[]|[kc]?m\b", heading)
    return [heading, heading if is_unit else f"e_{heading}"]
