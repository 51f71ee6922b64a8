"""Put one star's files together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fit.errors import InputError
from fit.observations import MAX_EPOCHS, MAX_INSTRUMENTS, UNSTATED, Observations
from survey.reading import checks
from survey.reading.checks import DataSet
from survey.reading.cleaning import UNREADABLE, clean, count_duplicates
from survey.reading.options import REQUIRED, ReadOptions
from survey.reading.repeats import find_repeats
from survey.reading.rows import ROW_LIMIT, Origin

REPEATED = "repeat of another file"


@dataclass
class Star:
    """Either `observations` to fit, or the `problem` that stands in the way."""

    name: str
    observations: Observations | None = None
    problem: str | None = None
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by reason
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that cast doubt on a fit
    kept: Observations | None = None  # the usable rows, even if they are too few or too many to fit


def assemble(name: str, parts: Sequence[tuple[Origin, np.ndarray]], options: ReadOptions) -> Star:
    """A star from its raw records in each file. The order of `parts` does not matter."""
    parts = sorted(parts, key=lambda part: part[0].title)
    star = Star(name)
    titles = ", ".join(origin.title for origin, _ in parts[:3]) + ", ..." * (len(parts) > 3)
    dropped: Counter[str] = Counter()
    try:
        _require_within_limits(parts, titles)
        sets = _clean_sets(star, parts, dropped)
        star.warnings += checks.check_times(sets) + checks.check_units(sets) if sets else []
        sets = _without_repeats(sets, dropped)
        star.notes += checks.oddities(sets)
        star.kept = _observations(sets, options)
    except InputError as error:
        star.problem = str(error)
    else:
        try:
            star.kept.require_fittable()
            star.observations = star.kept
        except InputError as error:
            counts = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
            star.problem = f"{titles}: {error}" + (f" (dropped: {counts})" if counts else "")
    star.dropped = dict(dropped)
    return star


def _require_within_limits(parts: Sequence[tuple[Origin, np.ndarray]], titles: str) -> None:
    """Refuse early what would be slow to compare. The exact limits apply once rows have been dropped."""
    if (rows := sum(len(records) for _, records in parts)) > ROW_LIMIT:
        raise InputError(f"{titles}: {rows:,} rows, and the limit for one star is {MAX_EPOCHS:,} epochs")
    if (count := sum(len(np.unique(records["instrument"])) for _, records in parts)) > 4 * MAX_INSTRUMENTS:
        raise InputError(f"{titles}: {count:,} instruments, and the limit for one star is {MAX_INSTRUMENTS}")


def _clean_sets(star: Star, parts: Sequence[tuple[Origin, np.ndarray]], dropped: Counter[str]) -> list[DataSet]:
    sets = []
    for origin, raw in parts:
        star.notes += [f"{origin.title}: {note}" for note in origin.notes]
        star.warnings += [f"{origin.title}: {warning}" for warning in origin.warnings]
        before = dropped[UNREADABLE]
        records = clean(raw, dropped)
        if dropped[UNREADABLE] > before:
            star.warnings.append(f"{origin.title}: rows were dropped for cells such as {origin.unreadable!r}")
        if twins := count_duplicates(records):
            # Published tables do hold the odd identical pair. Many are a sign of a table pasted twice.
            remarks = star.warnings if twins > 1 and twins > len(records) / 5 else star.notes
            remarks.append(f"{origin.title}: {twins} of {len(records)} rows are copies of another; all are kept")
        for role, scale in zip(REQUIRED, origin.scales, strict=True):
            records[role] *= scale
        if len(records):
            sets.append(DataSet(origin, records))
        elif len(parts) > 1:
            star.notes.append(f"{origin.title}: no usable rows")

    sound = [data for data in sets if not checks.postdates_its_paper(data)]
    for data in filter(checks.postdates_its_paper, sets):
        finding = f"{data.origin.title}: its dates are years after its own paper of {data.origin.published}"
        star.warnings.append(finding + ", so it is left out" * bool(sound))
        if sound:
            dropped["dated after its paper"] += len(data.records)
    return sound or sets


def _without_repeats(sets: list[DataSet], dropped: Counter[str]) -> list[DataSet]:
    """The longest file stays whole, so that one zero point ties as many epochs as it can; then the next longest."""
    ranked = sorted(sets, key=lambda data: (-len(data.records), np.median(data.records["err"]), data.origin.title))
    kept = ranked[:1]
    for origin, records in ranked[1:]:
        earlier = np.sort(np.concatenate([data.records["time"] for data in kept]))
        repeated = find_repeats(records["time"], earlier)
        if repeated.any():
            dropped[REPEATED] += int(repeated.sum())
        if not repeated.all():
            kept.append(DataSet(origin, records[~repeated]))
    return kept


def _observations(sets: list[DataSet], options: ReadOptions) -> Observations:
    if not sets:
        return Observations([], [], [])
    records = np.concatenate([data.records for data in sets])
    return Observations(
        records["time"],
        records["rv"],
        records["err"],
        _instrument_labels(sets),
        "m/s" if sets[0].origin.unit_from else UNSTATED,
        dict(zip(options.activity, records["activity"].T, strict=True)),
    )


def _instrument_labels(sets: list[DataSet]) -> list[str]:
    """One label a row. Files never share a label, since each has its own zero point."""
    own = [list(origin.instruments) for origin, _ in sets]
    rows = [(n, code) for n, data in enumerate(sets) for code in data.records["instrument"].tolist()]
    labels = {(n, code): own[n][code] or sets[n].origin.stem for n, code in set(rows)}
    for detail in ("stem", "title"):
        uses = Counter(labels.values())
        for n, code in [key for key, label in labels.items() if uses[label] > 1]:
            where = getattr(sets[n].origin, detail)
            labels[n, code] = f"{own[n][code]} ({where})" if own[n][code] else where
    return [labels[key] for key in rows]
