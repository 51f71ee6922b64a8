"""Tables as floats of at most a page, each with the notes that its rows need.

LaTeX does not break a float, and longtable refuses two columns, so the pages are laid out here. The type has a size in
points, which makes the layout the same in every class of document.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, product
from string import ascii_lowercase
from typing import Generic, NamedTuple, Protocol, TypeVar

from survey.publication.letters import escaped, line_count

PAGE_HEIGHT = 535.0  # pt: the text of `article` on letter paper is 541 high at the least
_CAPTION_SIZE, _CAPTION_LINE, _CAPTION_SKIPS = 12.0, 14.5, 20.0  # pt, in the largest type of `article`
_WAITING_FLOATS = 10  # LaTeX can hold 18


class Type(NamedTuple):
    """In points."""

    size: int
    em: float
    line: float
    stretch: float  # of the rows, to keep stacked errors apart

    def height(self, lines: int = 1) -> float:
        """Of a row."""
        return (self.stretch + lines - 1) * self.line

    @property
    def latex(self) -> str:
        return rf"\fontsize{{{self.size}}}{{{self.line:g}}}\selectfont"


SMALL, FOOTNOTE = Type(9, 9.25, 11, 1.3), Type(8, 8.5, 9.5, 1.45)  # \small and \footnotesize, at 10 pt


class Note(NamedTuple):
    text: str
    mark: str = ""  # none for a note on the whole table
    latex: str = ""  # where it is more than the text


class Marks:
    """Letters for notes, in the order of first use. A note keeps its letter on every page."""

    def __init__(self) -> None:
        self._letters = ("".join(each) for length in count(1) for each in product(ascii_lowercase, repeat=length))
        self._notes: dict[str, Note] = {}

    def note(self, text: str, latex: str = "") -> Note:
        if text not in self._notes:
            self._notes[text] = Note(text, next(self._letters), latex)
        return self._notes[text]


def in_order(notes: Iterable[Note]) -> list[Note]:
    return sorted(dict.fromkeys(notes), key=lambda note: (len(note.mark), note.mark))


def superscript(notes: Iterable[Note]) -> str:
    marks = ",".join(note.mark for note in in_order(notes))
    return rf"\textsuperscript{{{marks}}}" if marks else ""


class Row(Protocol):
    @property
    def group(self) -> object:
        """Rows of one group stay on one page if they can. Its name is repeated if they cannot."""

    @property
    def notes(self) -> Sequence[Note]: ...

    @property
    def height(self) -> float: ...

    @property
    def opening(self) -> float:
        """The further height that it takes as the first of its group on a page."""

    @property
    def widths(self) -> Sequence[float]:
        """Of the cells whose columns are as wide as their widest."""


R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class Page(Generic[R]):
    rows: tuple[R, ...] = ()
    notes: dict[Note, None] = field(default_factory=dict)
    height: float = 0.0
    widths: tuple[float, ...] = ()


@dataclass(frozen=True)
class Floats:
    """A table's floats. Lengths are in points, but for the `room` that the rows' widths share, which is in em."""

    environment: str
    narrowest: float  # of the pages or columns that it must fit
    widest: float  # that it grows to
    type: Type
    caption: str
    continued: str  # the caption of the later floats
    head_rows: int
    room: float = 0.0

    def typeset(self, remarks: Iterable[Note], rows: Iterable[R], tabular: Callable[[Page[R]], list[str]]) -> str:
        """The `remarks` go under the first float."""
        pages, lines = list(self._pages(remarks, rows)), []
        for number, page in enumerate(pages):
            lines += [r"\clearpage"] * (number > 0 and number % _WAITING_FLOATS == 0)
            lines += [
                rf"\begin{{{self.environment}}}",
                *[r"\addtocounter{table}{-1}"] * (number > 0),
                rf"\caption{{{escaped(self.continued if number else self.caption)}}}",
                r"\centering\vspace{4pt}",
                rf"\begin{{minipage}}{{\ifdim\linewidth>{self.widest:g}pt {self.widest:g}pt\else\linewidth\fi}}",
                rf"\linespread{{1}}{self.type.latex}\raggedright",
                rf"\renewcommand{{\arraystretch}}{{{self.type.stretch}}}",
                *(tabular(page) if page.rows else []),
                rf"\par\vspace{{4pt}}{FOOTNOTE.latex}",
                *map(_note_line, in_order(page.notes)),
                r"\end{minipage}",
                rf"\end{{{self.environment}}}",
            ]
        return "\n".join([*lines, ""])

    def _pages(self, remarks: Iterable[Note], rows: Iterable[R]) -> Iterator[Page[R]]:
        page: Page[R] = self._blank(self.caption)
        blank: Page[R] = self._blank(self.continued)
        for remark in remarks:
            if not self._fits(self._with(page, (), [remark])):
                yield page
                page = blank
            page = self._with(page, (), [remark])
        for _, members in groupby(rows, lambda row: row.group):
            group = tuple(members)
            if self._fits(longer := self._with(page, group)):
                page = longer
                continue
            splits = not page.rows or not self._fits(self._with(blank, group))
            for part in [(row,) for row in group] if splits else [group]:
                if page is not blank and not self._fits(self._with(page, part)):
                    yield page
                    page = blank
                page = self._with(page, part)
        yield page

    def _blank(self, caption: str) -> Page:
        lines = line_count(f"Table 100: {caption}", self.narrowest / _CAPTION_SIZE)
        return Page(height=lines * _CAPTION_LINE + _CAPTION_SKIPS + self.head_rows * self.type.height())

    def _with(self, page: Page[R], rows: tuple[R, ...], remarks: Iterable[Note] = ()) -> Page[R]:
        """`rows` are of one group."""
        notes = dict.fromkeys([*remarks, *(note for row in rows for note in row.notes)])
        measure = self.narrowest / FOOTNOTE.em
        new = [note for note in notes if note not in page.notes]
        # Stacked errors make a line taller.
        lines = sum(line_count(f"{note.mark} {note.text}", measure) + 0.5 * bool(note.latex) for note in new)
        height = FOOTNOTE.line * lines
        if rows and not (page.rows and page.rows[-1].group == rows[0].group):
            height += rows[0].opening
        height += sum(row.height for row in rows)
        widths = tuple(map(max, zip(*filter(None, [page.widths, *(row.widths for row in rows)]), strict=True)))
        return Page(page.rows + rows, page.notes | notes, page.height + height, widths)

    def _fits(self, page: Page) -> bool:
        return page.height <= PAGE_HEIGHT and sum(page.widths) <= self.room


def _note_line(note: Note) -> str:
    mark = rf"{superscript([note])}\," if note.mark else ""
    return rf"{mark}{note.latex or escaped(note.text)}\par"
