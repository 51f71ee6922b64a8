"""Any text in the letters that pdflatex has with no package, or in ASCII; and the room that it takes."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from anyascii import anyascii
from pylatexenc.latexencode import unicode_to_latex

LONGEST_WORD = 11.0  # em. A longer one may break, and a number of Gaia's is shorter
_LONGEST_NAME = 200  # letters
_GREEK = "αβγδεζηθικλμνξοπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_OWN_LETTERS = _GREEK + "ßæÆøØœŒłŁ–—±°"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a\u030c\u0327]")  # in Computer Modern
_LAST_ACCENTED = "ž"  # of those that pylatexenc knows without a gap
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"
_NOT_AS_TYPED = {"|": r"{\textbar}", "`": "{`}", "°": r"$^\circ$", '"': r"\texttt{\char34}"}
# Upper bounds in em, for Computer Modern and Times.
_WIDTHS = (
    dict.fromkeys("fijlrstI .,;:'!()[]-", 0.4)
    | dict.fromkeys("0123456789acegoz/", 0.5)
    | dict.fromkeys("bdhknpquvxy", 0.56)
    | dict.fromkeys("mwMW%&@#æÆœŒŴŵ—", 1.03)
)


def printable(text: str) -> str:
    """On one line, with other scripts transliterated."""
    return " ".join("".join(map(_printable_letter, unicodedata.normalize("NFC", text))).split())


def in_ascii(text: str) -> str:
    """A Greek letter on its own is spelt out, since α Cen and a Cen are different stars."""
    spelt = re.sub(rf"(?<![^\W\d{_RAISED}])[{_GREEK}](?![^\W\d{_RAISED}])", _greek_name, printable(text))
    return anyascii(spelt)


def distinct_names(names: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
    """Each of the `names` as it is spelt. One that would read as another's is numbered."""
    spelt = {name: shortened(spell(name)) or "?" for name in names}
    taken = {name for name, spelling in spelt.items() if spelling == name}
    for name, spelling in spelt.items():
        if spelling != name:
            count = 1
            while spelt[name] in taken:
                count += 1
                spelt[name] = f"{spelling} ({count})"
            taken.add(spelt[name])
    return spelt


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."


def escaped(text: str, longest_word: float = LONGEST_WORD) -> str:
    """As LaTeX, in ASCII, with places to break any word that is longer than so many em."""
    words = (r"\hspace{0pt}".join(map(_typeset, _pieces(word, longest_word))) for word in printable(text).split())
    return " ".join(words)


def width(text: str) -> float:
    """In em, at most."""
    return sum(_WIDTHS.get(letter, 0.8) for letter in text)


def line_count(text: str, measure: float, longest_word: float = LONGEST_WORD) -> int:
    """Of `text` in lines of so many em, at most."""
    lines, used = 1, 0.0
    for word in printable(text).split():
        for size in map(width, _pieces(word, longest_word)):
            lines, used = (lines + 1, size) if used and used + size > measure else (lines, used + size)
        used += width(" ")
    return lines


def _pieces(word: str, longest: float) -> Iterator[str]:
    step = len(word) if width(word) <= longest else 2
    return (word[start : start + step] for start in range(0, len(word), step))


@cache
def _printable_letter(letter: str) -> str:
    accented = letter <= _LAST_ACCENTED and _ACCENTED.fullmatch(unicodedata.normalize("NFD", letter))
    if accented or letter in _OWN_LETTERS + _RAISED + _LOWERED:
        return letter
    if unicodedata.category(letter) in ("Cc", "Zl", "Zp", "Zs"):
        return " "
    if letter == "\N{MICRO SIGN}":
        return "μ"
    return anyascii(letter) or ("" if unicodedata.category(letter)[0] in "ML" else "?")


def _typeset(word: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_typeset_letter, word)))


@cache
def _typeset_letter(letter: str) -> str:
    if letter in _RAISED + _LOWERED:
        return rf"\text{'super' if letter in _RAISED else 'sub'}script{{{unicodedata.digit(letter)}}}"
    return _NOT_AS_TYPED.get(letter) or unicode_to_latex(letter)


def _greek_name(match: re.Match[str]) -> str:
    name = unicodedata.name(match[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return name.lower() if match[0].islower() else name.capitalize()
