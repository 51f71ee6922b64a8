"""Tell the two stars apart within one table: by a column for each, or by a column of labels."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fit.errors import InputError
from survey.reading.binaries.marks import SECONDS, mark_in, pair_among
from survey.reading.binaries.motion import motion_of
from survey.reading.cleaning import clean
from survey.reading.origin import BLEND, Origin, Part

THIRD = "neither of the two stars"
_INSTRUMENT = "of instruments"  # in place of a heading


@dataclass
class Remarks:
    """What the user is to be told."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)

    def leave_out_third(self, what: str, origin: Origin, records: np.ndarray) -> None:
        """Count the `records` of a third star, from `origin`, which the message calls `what`."""
        if count := len(clean(records, origin.flag, Counter())):
            self.dropped[THIRD] += count
            self.warnings.append(f"{what} left out: only two stars are modelled, and a third component is not")


def filed_under(component: int | np.ndarray, records: np.ndarray) -> np.ndarray:
    """A copy of `records`, as velocities of this `component`."""
    records = records.copy()
    records["component"] = component
    return records


def from_columns(origin: Origin, records: np.ndarray, given: Mapping[str, str], remarks: Remarks) -> np.ndarray:
    """Those of a star's `records` that are to be fitted, where its table (`origin`) has columns for two stars."""
    headings = {line.component: line.heading for line in origin.lines}
    first, second, third = (records[records["component"] == n] for n in (1, 2, 3))
    motion = motion_of((origin, first), (origin, second))
    subject = f"{origin.title}: {headings[1]} and {headings[2]}"
    insist = f"if they are the two stars of a binary, {_option(rv=headings[1], rv2=headings[2])}"
    error = next(str(line.err + 1) for line in origin.lines if line.component == 1)  # its heading may stand twice
    one_star = f"To fit the first alone, pass {_option(rv=headings[1], err=error)}"
    has_first, has_second = (len(clean(own, origin.flag, Counter())) > 0 for own in (first, second))

    if not origin.is_binary:
        alone = records[records["component"] == BLEND] if BLEND in headings else first
        lacks_blend = BLEND in headings and len(motion) and not len(clean(alone, origin.flag, Counter()))
        if not motion.is_opposite() and not (lacks_blend and not motion.sign_of_one_star()):
            if len(motion) and motion.in_metres and not motion.sign_of_one_star():
                remarks.notes.append(f"{subject} lie apart, but the star is read as single-lined; {insist}")
            return alone
    elif has_first and has_second and not (given.get("rv2") or given.get("err2")):
        if len(motion) and np.array_equal(motion.first, motion.second):
            return first
        if not len(motion):
            raise InputError(f"{subject} are never measured together. {one_star}; {insist}")
        if sign := motion.sign_of_one_star():
            raise InputError(f"{subject} {sign}, so they seem to be two reductions of one star. {one_star}; {insist}")
        if not motion.is_opposite():
            said = remarks.warnings if motion.is_steady() else remarks.notes
            said.append(f"{subject} do not plainly move against each other. {one_star}")

    if has_second:
        shared = ", with the same errors" * (len({line.err for line in origin.lines if line.component in (1, 2)}) == 1)
        remarks.notes.append(f"{origin.title}: column {headings[2]} is taken as the second star{shared}")
    if len(third):
        remarks.leave_out_third(f"{origin.title}: column {headings[3]} is", origin, third)
    # An empty cell is a star that was not seen. Only a row without either counts as missing.
    unseen = np.isnan(first["rv"]) & np.isin(first["time"], second["time"])
    return np.concatenate([first[~unseen], second])


def _option(**columns: str) -> str:
    text = ",".join(f"{role}={heading}" for role, heading in columns.items())
    return f"--columns {text}" if text.replace("=", "").replace(",", "").isidentifier() else f"--columns '{text}'"


def from_labels(origin: Origin, records: np.ndarray, given: Mapping[str, str], remarks: Remarks) -> Part:
    """A star's `records` and their `origin`, with each row filed under its star if a column of labels says which."""
    is_measured = np.isfinite(records["rv"])
    for heading, codes, labels, is_named in _label_columns(origin, records, given):
        marks = np.array([mark_in(label) for label in labels])[codes]
        present = sorted({*marks[is_measured].tolist()} - {""})
        pair = pair_among(present)
        if len(present) == 1 and present[0] in SECONDS and (marks[is_measured] == "").any():
            present.insert(0, "")  # only the second star is marked
        is_given = is_named and "component" in given
        if not pair and len(present) != 2:
            if is_given and len(present) > 2:
                finding = f"{origin.title}: column {heading} names {len(present)} components, and only two are modelled"
                raise InputError(f"{finding}; call those 1 and 2, or A and B")
            continue
        rows = [marks == mark for mark in (pair[:2] if pair else present)]
        motion = motion_of((origin, records[rows[0]]), (origin, records[rows[1]]))
        one, two = (labels[codes[np.argmax(own)]] or "nothing" for own in rows)
        subject = f"{origin.title}: {one} and {two} in column {heading}"
        is_stated = is_named and len(motion) and (pair or not motion.sign_of_one_star())
        if not (is_given or is_stated or motion.is_opposite()):
            if is_named and pair:
                advice = f"if they are the two stars of a binary, {_option(component=heading)}"
                remarks.warnings.append(f"{subject} are never measured together, and are read as one star; {advice}")
            continue
        if not is_given and (sign := motion.sign_of_one_star(with_offset=False)):
            advice = f"If so, keep the rows of one; if not, {_option(component=heading)}"
            remarks.warnings.append(f"{subject} {sign}; are they two reductions of one star? {advice}")
        if not (is_named and pair):
            remarks.notes.append(f"{subject} are taken as the first and the second star")
        others = ~(rows[0] | rows[1])
        names = ", ".join(sorted({labels[code] or "nothing" for code in codes[others & is_measured].tolist()}))
        remarks.leave_out_third(f"{origin.title}: the rows whose {heading} is {names} are", origin, records[others])
        records = filed_under(1 + rows[1], records)[~others]
        if heading == _INSTRUMENT:
            records["instrument"], origin = 0, replace(origin, instruments={"": 0})
        break
    return origin, records


def is_labelled_second(origin: Origin, records: np.ndarray) -> bool:
    """Whether the component column of `origin` gives all of a star's `records` to a second star."""
    for n, grouping in enumerate(origin.groupings):
        if grouping.position == origin.component:
            labels = list(grouping.labels)
            return {mark_in(labels[code]) for code in set(records["groups"][:, n].tolist())} <= SECONDS
    return False


def stars_are_components(origin: Origin, records: np.ndarray) -> bool:
    """Whether the star column of `origin` holds A and B or the like, whose `records` plainly show one orbit."""
    codes = {mark_in(label): code for label, code in origin.stars.items() if label}
    if not (pair := pair_among(codes)) or not codes.keys() <= {pair.first, pair.second, *pair.thirds}:
        return False
    first, second = ((origin, records[records["star"] == codes[mark]]) for mark in (pair.first, pair.second))
    return pair.are_words or motion_of(first, second).is_opposite()


def _label_columns(
    origin: Origin, records: np.ndarray, given: Mapping[str, str]
) -> Iterator[tuple[str, np.ndarray, list[str], bool]]:
    """Heading, codes and labels of each column that may name the stars, and whether it is said to. That is first."""
    for n, grouping in sorted(enumerate(origin.groupings), key=lambda item: item[1].position != origin.component):
        is_named = grouping.position == origin.component
        if is_named or "component" not in given:
            yield grouping.heading, records["groups"][:, n], list(grouping.labels), is_named
    # A file without a header has its column of labels taken for instruments.
    if not given.keys() & {"component", "instrument"}:
        yield _INSTRUMENT, records["instrument"], list(origin.instruments), False
