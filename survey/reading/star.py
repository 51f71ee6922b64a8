"""Put one star's files together."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fit.errors import InputError
from fit.spec.observations import MAX_EPOCHS, MAX_INSTRUMENTS, MIN_EPOCHS, UNSTATED, Observations
from survey.reading import checks, times
from survey.reading.astrometry.beside import conflict_of, with_likely_units
from survey.reading.astrometry.series import astrometry_of
from survey.reading.binaries.components import with_components
from survey.reading.binaries.files import joined
from survey.reading.binaries.tables import Remarks
from survey.reading.binaries.unit import with_unit
from survey.reading.cleaning import COPIED, REPEATED, UNREADABLE, by_component, clean, without_copies
from survey.reading.groups import examine_groups
from survey.reading.indicators import gather_indicators, varies
from survey.reading.instruments import instrument_labels, is_instrument, spelt_twice, with_new_zero_points
from survey.reading.light.curve import light_curve
from survey.reading.options import REQUIRED, ReadOptions
from survey.reading.origin import DataSet, Part, listed
from survey.reading.repeats import find_repeats
from survey.reading.rows import ROW_LIMIT
from survey.reading.spelling import require_matches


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
    flux_columns: dict[str, str] = field(default_factory=dict)  # the heading of each sector of its light curve


def assemble(name: str, parts: Sequence[Part], options: ReadOptions, wants_light: bool = False) -> Star:
    """The star of this `name`, from its raw records in each file (`parts`, in any order) and the user's `options`.

    If the user plainly `wants_light`, a light curve that must be left out is worth a warning.
    """
    parts = sorted(parts, key=lambda part: part[0].title)
    velocities, light = [part for part in parts if part[0].has_velocities], [part for part in parts if part[0].light]
    if positions := [part for part in parts if part[0].positions]:
        velocities = with_likely_units(velocities)
    star = _of_velocities(name, velocities, options) if velocities else Star(name)
    # Velocities that are at fault are for the user to mend, unless they are merely too few.
    if star.problem and (star.kept is None or star.kept.epochs >= MIN_EPOCHS):
        return star
    if light:
        _add_light_curve(star, light, options, wants_light)
    if positions:
        _add_astrometry(star, positions)
    return star


def _add_astrometry(star: Star, parts: Sequence[Part]) -> None:
    others, remarks = star.observations, Remarks()
    if conflict := conflict_of(parts, others):
        star.observations, star.problem = None, conflict
        return
    try:
        astrometry = astrometry_of(parts, others, remarks)
    except InputError as error:
        fault = f"{error}{_counted(remarks.dropped)}"
        if others is None:
            star.problem = "; ".join(filter(None, [star.problem, fault]))
        else:
            star.warnings.append(f"left out {fault}")
        return
    if others is None and star.problem:
        star.notes.append(f"only the positions are fitted: {star.problem}")
    data = others.with_astrometry(astrometry) if others else Observations.of_astrometry(astrometry)
    if data.time_zero != astrometry.time_zero:
        star.notes.append(f"the positions' times are converted from {astrometry.time_system} to {data.time_system}")
    _take(star, data, remarks, "astrometry")


def _take(star: Star, data: Observations, remarks: Remarks, added: str) -> None:
    """Make `data` those of `star`, with the `remarks` on the kind of data that was `added`."""
    star.observations, star.kept, star.problem = data, data, None
    star.notes += remarks.notes
    star.warnings += remarks.warnings
    star.dropped |= {f"{added}, {reason}": count for reason, count in remarks.dropped.items()}


def _add_light_curve(star: Star, parts: Sequence[Part], options: ReadOptions, is_wanted: bool) -> None:
    velocities, remarks = star.observations, Remarks()
    try:
        photometry, star.flux_columns = light_curve(parts, velocities, options, remarks)
    except InputError as error:
        fault = f"{error}{_counted(remarks.dropped)}"
        if velocities is None:
            star.problem = "; ".join(filter(None, [star.problem, fault]))
        else:
            (star.warnings if is_wanted or velocities.double_lined else star.notes).append(f"left out {fault}")
        return
    if velocities is None and star.problem:
        star.notes.append(f"the velocities are left out: {star.problem}")
    data = velocities.with_photometry(photometry) if velocities else Observations.of_photometry(photometry)
    if data.time_zero != photometry.time_zero:
        star.notes.append(f"the light curve's times are converted from {photometry.time_system} to {data.time_system}")
    _take(star, data, remarks, "light curve")


def _counted(dropped: Counter[str]) -> str:
    counts = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
    return f" (dropped: {counts})" if counts else ""


def _of_velocities(name: str, parts: Sequence[Part], options: ReadOptions) -> Star:
    star = Star(name)
    titles = listed([origin.title for origin, _ in parts])
    dropped: Counter[str] = Counter()
    try:
        _require_within_limits(parts, titles)
        parts = with_components(parts, options.columns, Remarks(star.notes, star.warnings, dropped))
        sets = _clean_sets(star, parts, dropped)
        star.warnings += [warning for data in sets for warning in spelt_twice(data)]
        sets = _examine_groups(star, sets, "instrument" not in options.columns)
        time_zero = times.reconcile_times(sets, star.notes, star.warnings) if sets else None
        summaries = checks.summarise(sets)
        star.warnings += checks.check_units(summaries)
        sets = _without_repeats(joined(sets), dropped)
        star.notes += checks.oddities(checks.summarise(sets) if dropped[REPEATED] else summaries)
        star.kept = _observations(star, sets, time_zero, options) if sets else Observations([], [], [])
    except InputError as error:
        star.problem = str(error)
    else:
        try:
            star.kept.require_fittable()
            star.observations = star.kept
        except InputError as error:
            star.problem = f"{titles}: {error}{_counted(dropped)}"
    star.dropped = dict(dropped)
    return star


def check_new_zero_points(options: ReadOptions, names: Collection[str], stars: Iterable[Star]) -> None:
    """Refuse a new zero point in `options` for a star that is not in `names`, or an instrument of none of `stars`."""
    steps, subject = options.new_zero_points, "--new-zero-point is given for"
    require_matches([step.star for step in steps if step.star], names, subject, "star")
    unseen, seen = [step for step in steps if step.instrument], set[str]()
    for star in stars if unseen else ():
        labels = star.kept.instruments if star.kept else []
        if any(step.star in (None, star.name) for step in unseen):
            seen.update(labels)
        unseen = [
            step
            for step in unseen
            if step.star not in (None, star.name) or not any(is_instrument(own, str(step.instrument)) for own in labels)
        ]
        if not unseen:
            return
    if seen:  # else each star's own problem says more
        require_matches([str(step.instrument) for step in unseen], seen, subject, "instrument")


def _require_within_limits(parts: Sequence[Part], titles: str) -> None:
    """Refuse early what would be slow to compare. The exact limits apply once rows have been dropped."""
    if (rows := sum(len(records) for _, records in parts)) > ROW_LIMIT:
        raise InputError(f"{titles}: {rows:,} rows, and the limit for one star is {MAX_EPOCHS:,} epochs")
    if (count := sum(len({*records["instrument"].tolist()}) for _, records in parts)) > 4 * MAX_INSTRUMENTS:
        raise InputError(f"{titles}: {count:,} instruments, and the limit for one star is {MAX_INSTRUMENTS}")


def _clean_sets(star: Star, parts: Sequence[Part], dropped: Counter[str]) -> list[DataSet]:
    sets = []
    for origin, raw in parts:
        star.notes += [f"{origin.title}: {note}" for note in origin.notes]
        star.warnings += [f"{origin.title}: {warning}" for warning in origin.warnings]
        before = dropped[UNREADABLE]
        of_binary = bool(origin.pair) or 2 in raw["component"][np.isfinite(raw["rv"])].tolist()
        series = [clean(own, origin.flag, dropped, of_binary) for own in by_component(raw)]
        if dropped[UNREADABLE] > before:
            star.warnings.append(f"{origin.title}: rows were dropped for cells such as {origin.unreadable!r}")
        kept, strays = [], list[str]()
        for records in filter(len, series):
            if len(single := without_copies(records)) < len(records):
                dropped[COPIED] += len(records) - len(single)
            data = DataSet(origin, origin.converted(single), list(origin.instruments))
            kept.append(times.without_stray_dates(data, dropped, strays))
        star.warnings += dict.fromkeys(strays)  # both stars of a binary have the same date
        if len(kept) > 1:
            records = np.concatenate([own.records for own in kept])
            sets.append(data._replace(records=records[np.argsort(records["time"], kind="stable")]))
        elif kept:
            sets += kept
        elif len(parts) > 1:
            star.notes.append(f"{origin.title}: no usable rows")

    sound = [data for data in sets if not times.postdates_its_paper(data)]
    for data in filter(times.postdates_its_paper, sets):
        finding = f"{data.origin.title}: its dates are years after its own paper of {data.origin.published}"
        star.warnings.append(finding + ", so it is left out" * bool(sound))
        if sound:
            dropped["dated after its paper"] += len(data.records)
    return sound or sets


def _examine_groups(star: Star, sets: list[DataSet], may_split: bool) -> list[DataSet]:
    if not _is_double_lined(sets):
        return [examine_groups(data, may_split, star.notes, star.warnings) for data in sets]
    # Any column that goes with the component would divide both stars' rows. One star's show what else it does.
    for data in sets:
        first = data.records[data.records["component"] != 2]
        examine_groups(data._replace(records=first), False, star.notes, star.warnings)
    return sets


def _is_double_lined(sets: list[DataSet]) -> bool:
    components = {own for data in sets for own in data.records["component"].tolist()}
    return 2 in components and len(components) > 1


def _without_repeats(sets: list[DataSet], dropped: Counter[str]) -> list[DataSet]:
    """The longest file stays whole, so that one zero point ties as many epochs as it can; then the next longest."""
    if len(sets) < 2:
        return sets
    ranked = sorted(sets, key=lambda data: (-len(data.records), np.median(data.records["err"]), data.origin.title))
    kept = ranked[:1]
    for origin, records, instruments in ranked[1:]:
        time, component = (np.concatenate([data.records[name] for data in kept]) for name in ("time", "component"))
        repeated = np.zeros(len(records), bool)
        for is_second in {*(records["component"] == 2).tolist()}:
            own = (records["component"] == 2) == is_second
            repeated[own] = find_repeats(records["time"][own], np.sort(time[(component == 2) == is_second]))
        if repeated.any():
            dropped[REPEATED] += int(repeated.sum())
        if not repeated.all():
            kept.append(DataSet(origin, records[~repeated], instruments))
    return kept


def _observations(star: Star, sets: list[DataSet], time_zero: float | None, options: ReadOptions) -> Observations:
    time, rv, error = (np.concatenate([data.records[role] for data in sets]) for role in REQUIRED)
    steps = [step for step in options.new_zero_points if step.star in (None, star.name)]
    labels = with_new_zero_points(sets, instrument_labels(sets), time_zero, steps)
    unit = "m/s" if sets[0].origin.unit_from else UNSTATED
    if _is_double_lined(sets):
        component = 1 + np.concatenate([data.records["component"] == 2 for data in sets])
        data = Observations(time, rv, error, labels, unit, time_zero=time_zero, component=component)
        star.notes += [f"{name} is not used for a double-lined star" for name in options.activity]
        return with_unit(data, star.notes) if unit == UNSTATED else data
    activity, errors = gather_indicators(sets, options.activity)
    for name in options.activity:
        if name not in activity or not varies(activity[name]):
            star.notes.append(f"{name} is not measured, or does not vary, so the star is fitted without it")
    return Observations(time, rv, error, labels, unit, activity, activity_error=errors, time_zero=time_zero)
