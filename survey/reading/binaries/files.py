"""One file for each star of a binary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from survey.reading.binaries.marks import ANY_MARK, NOUN, Marks, pair_among
from survey.reading.binaries.motion import motion_of
from survey.reading.binaries.tables import Remarks, filed_under, is_labelled_second
from survey.reading.options import BY_FILE
from survey.reading.origin import DataSet, Origin, Part, printable

# HD1A and HD1_2 have a mark, but neither HD12 nor SOPHIA has.
_MARK = re.compile(
    rf"[-_. ]*(?:(?<![a-z])(?P<noun>rv|vrad|vel|{NOUN})[-_ ]?"
    r"|(?<![a-z\d])|(?<=\d)(?=[a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"
    rf"(?P<mark>{ANY_MARK})(?![a-z\d])",
    re.IGNORECASE,
)
_ADVICE = f"if they are the two stars of a binary, --columns component={BY_FILE}"


class FilePair(NamedTuple):
    """Positions among some files."""

    first: int
    second: int
    thirds: list[int]
    stem: str  # what their names share, which may be nothing
    marks: Marks | None  # None if they are only numbered, as any data sets may be


def paired_by_name(origins: Sequence[Origin]) -> Iterator[FilePair]:
    """The files among `origins` whose names differ only as those of a binary's stars do."""
    groups: dict[tuple[str, str, str], dict[str, int]] = {}
    for n, origin in enumerate(origins):
        name = printable(origin.path.name).removesuffix(".gz") if origin.path else ""
        for match in _MARK.finditer(name):
            key = name[: match.start()], match["noun"] or "", name[match.end() :]
            groups.setdefault(key, {}).setdefault(match["mark"].lower(), n)
    taken: set[int] = set()
    for (before, noun, after), files in sorted(groups.items(), key=lambda item: -len(item[0][0])):
        if (marks := pair_among(files)) and taken.isdisjoint(both := (files[marks.first], files[marks.second])):
            taken.update(both)
            # A mark in the suffix, as in x.rv1, leaves no suffix to remove.
            rest = after.rpartition(".")[0] if "." in after else after
            stem = (before + rest).strip("-_. ") or noun * (marks.first != "1" or noun.lower() == "star")
            thirds = [files[mark] for mark in marks.thirds if mark in files]
            yield FilePair(*both, thirds, stem, None if marks.first == "1" and noun.lower() in ("", "star") else marks)


def from_files(parts: Sequence[Part], given: Mapping[str, str], remarks: Remarks) -> list[Part]:
    """A star's `parts`, with those that are a file of the second star filed under it, and tied to the first's."""
    parts = [*parts]
    single = [n for n, (_, records) in enumerate(parts) if not (records["component"] == 2).any()]
    pairs = list(paired_by_name([parts[n][0] for n in single]))
    if not pairs and len(single) == len(parts) == 2:
        order = (1, 0) if is_labelled_second(*parts[0]) else (0, 1)
        pairs = [FilePair(*order, [], "", None)]
    is_given, left_out = given.get("component") == BY_FILE, []
    if is_given and not pairs and len(single) > 1:
        remarks.warnings.append("no two of its files are named as a binary's, such as x_A and x_B")
    for pair in pairs:
        a, b = single[pair.first], single[pair.second]
        motion, subject = motion_of(parts[a], parts[b]), f"{parts[a][0].title} and {parts[b][0].title}"
        doubt = motion.sign_of_one_star() if motion.share >= 0.5 else "share few times or none"
        if not (is_given or motion.is_opposite() or (pair.marks and not doubt)):
            if pair.marks and (pair.marks.are_words or (motion.is_steady() and not motion.in_metres)):
                remarks.warnings.append(f"{subject} {doubt}, so they are read as one star's; {_ADVICE}")
            continue
        remarks.notes.append(f"{subject} are taken as the first and the second star")
        for component, n in enumerate((a, b), 1):
            origin, records = parts[n]
            parts[n] = replace(origin, pair=(subject, pair.stem or "default")), filed_under(component, records)
        for n in (single[third] for third in pair.thirds):
            if pair.marks or motion_of(parts[a], parts[n]).share >= 0.5:
                remarks.leave_out_third(f"{parts[n][0].title} is", *parts[n])
                left_out.append(n)
    return [part for n, part in enumerate(parts) if n not in left_out]


def joined(sets: Sequence[DataSet]) -> list[DataSet]:
    """`sets`, with the two files of a binary as one, since they are of the same spectra and share a zero point."""
    whole = [data for data in sets if not data.origin.pair]
    for title, stem in dict.fromkeys(data.origin.pair for data in sets if data.origin.pair):
        halves = [data for data in sets if data.origin.pair == (title, stem)]
        instruments = sorted({label for data in halves for label in data.instruments})
        origin = replace(halves[0].origin, title=title)
        origin.stem = stem
        chunks = []
        for data in halves:
            chunks.append(records := np.zeros(len(data.records), halves[0].records.dtype))
            for name in ("time", "rv", "err", "component"):
                records[name] = data.records[name]
            records["instrument"] = np.searchsorted(instruments, data.instruments)[data.records["instrument"]]
        records = np.concatenate(chunks)
        whole.append(DataSet(origin, records[np.argsort(records["time"], kind="stable")], instruments))
    return whole
