"""Put one star's positions together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fit.errors import InputError
from fit.spec.astrometry import KINDS, MAX_POSITIONS, Astrometry, GaiaAstrometry, RelativeAstrometry
from fit.spec.observations import Observations
from fit.spec.time_systems import JD, system_name
from survey.reading.astrometry.clocks import ADVICE, zero_beside
from survey.reading.astrometry.rows import POSITION_LIMIT
from survey.reading.binaries.tables import Remarks
from survey.reading.cleaning import COPIED, REPEATED, UNREADABLE
from survey.reading.origin import Origin, Part, listed

_SAME_TRANSIT = 120 / 86_400  # days
_SAME_DATE = 2.0  # days: two decimals of a year are this far off
_SHORTEST_MISSION = 15  # days, and longer than Gaia lasted in years


def astrometry_of(parts: Sequence[Part], velocities: Observations | None, remarks: Remarks) -> Astrometry:
    """From one star's raw records of one kind in each file (`parts`), to go with its `velocities`.

    `remarks` are added to. Raises InputError if the positions cannot be fitted.
    """
    try:
        if (rows := sum(len(records) for _, records in parts)) > 4 * POSITION_LIMIT:
            raise InputError(f"{rows:,} rows, and the limit for one star is {MAX_POSITIONS:,} positions")
        usable = [(origin, kept) for origin, records in parts if len(kept := _clean(origin, records, remarks))]
        if not usable:
            raise InputError("there are no usable positions")
        _require_one_body(usable)
        files = _on_one_clock([(origin, _series(origin, records)) for origin, records in usable])
        columns, zero = _joined(files, remarks), files[0].time_zero
        if isinstance(files[0], GaiaAstrometry) and zero is None and np.ptp(columns["time"]) < _SHORTEST_MISSION:
            raise InputError("its times span too few days; if they are years, say so in the heading, as in 't (yr)'")
        zero = zero_beside(velocities, columns["time"], zero, remarks.warnings) if velocities else zero
        whole = KINDS[files[0].kind](**columns, time_zero=zero)
        whole.require_fittable()
    except InputError as error:
        raise InputError(f"{listed([origin.title for origin, _ in parts])}: {error}") from None
    if isinstance(whole, RelativeAstrometry):
        remarks.warnings.extend(_doubts(whole))
    return whole


def _clean(origin: Origin, records: np.ndarray, remarks: Remarks) -> np.ndarray:
    remarks.notes.extend(f"{origin.title}: {note}" for note in origin.notes)
    remarks.warnings.extend(f"{origin.title}: {warning}" for warning in origin.warnings)
    numbers, measured = np.c_[records["time"], records["measured"]], records["measured"]
    errors = measured[:, 1:2] if origin.is_gaia else measured[:, 2:]
    faults = {
        f"quality flag {origin.flag}" if origin.is_gaia else "of the star itself (object 0)": records["rejected"],
        UNREADABLE: np.isinf(numbers).any(axis=1),
        "missing value": np.isnan(numbers).any(axis=1),
        "error not positive": (errors <= 0).any(axis=1),
        "placeholder value": records["is_placeholder"],
    }
    if not origin.is_gaia:
        faults["separation not positive"] = records["is_polar"] & (measured[:, 0] <= 0)
        faults["position angle beyond a turn"] = records["is_polar"] & (np.abs(measured[:, 1]) > 720)
        faults["correlation not between -1 and 1"] = np.abs(records["correlation"]) >= 1
        numbers = np.c_[numbers, records["companion"]]
    kept = np.ones(len(records), bool)
    for reason, rows in faults.items():
        if count := int((rows & kept).sum()):
            remarks.dropped[reason] += count
            if reason == UNREADABLE:
                remarks.warnings.append(f"{origin.title}: rows were dropped for cells such as {origin.unreadable!r}")
        kept &= ~rows
    single = np.unique(numbers[kept], axis=0, return_index=True)[1]
    remarks.dropped.update(+Counter({COPIED: int(kept.sum()) - len(single)}))
    return records[kept][single]


def _require_one_body(parts: Sequence[Part]) -> None:
    sources: set[str] = set()
    for origin, records in parts:
        assert origin.positions is not None
        if origin.is_gaia:
            sources.add(next(name for name, code in origin.stars.items() if code == records["star"][0]))
            sources.add(origin.positions.target)
            continue
        labels = sorted(name for name, code in origin.positions.companions.items() if code in records["companion"])
        if len(labels := [*filter(None, labels)]) > 1:
            raise InputError(
                f"there are {len(labels)} companions ({listed(labels)}), and a fit takes one; keep only its rows"
            )
    if len(ids := sorted(filter(str.isdecimal, sources))) > 1:
        raise InputError(f"these are several of Gaia's sources ({listed(ids)}); fit them with `rvemu survey`")


def _series(origin: Origin, records: np.ndarray) -> Astrometry:
    zero = origin.time_zero
    if origin.is_gaia:
        position, error, angle, factor = records["measured"].T
        return GaiaAstrometry(records["time"], position, error, angle, factor, time_zero=zero)
    halves = []
    for is_polar, make in enumerate((RelativeAstrometry, RelativeAstrometry.of_separations)):
        own = records[records["is_polar"] == is_polar]
        first, second, first_error, second_error = own["measured"].T
        halves.append(make(own["time"], first, second, first_error, second_error, own["correlation"]).columns())
    return RelativeAstrometry(**_stacked(halves), time_zero=zero)


def _stacked(tables: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _on_one_clock(files: Sequence[tuple[Origin, Astrometry]]) -> list[Astrometry]:
    """Files that agree keep their zero point, and others become Julian dates."""
    zeros = {series.time_zero: origin.title for origin, series in files}
    if len(zeros) > 1 and None in zeros:
        counts = " and ".join(f"{title} counts time as {system_name(zero)}" for zero, title in zeros.items())
        raise InputError(f"{counts}; {ADVICE}")
    return [series.counted_from(JD) if len(zeros) > 1 else series for _, series in files]


def _joined(files: Sequence[Astrometry], remarks: Remarks) -> dict[str, np.ndarray]:
    """The longest file stays whole, and each later one loses what is there already."""
    longest, *others = (series.columns() for series in sorted(files, key=len, reverse=True))
    for columns in others:
        repeated = _repeats(columns, longest)
        remarks.dropped.update(+Counter({REPEATED: int(repeated.sum())}))
        longest = _stacked([longest, {name: own[~repeated] for name, own in columns.items()}])
    return longest


def _repeats(new: dict[str, np.ndarray], known: dict[str, np.ndarray]) -> np.ndarray:
    """A transit is known by its time. Two images of one night are the same only if they also agree too well."""
    repeated = np.zeros(len(new["time"]), bool)
    for row, time in enumerate(new["time"]):
        same = np.abs(known["time"] - time) < (_SAME_DATE if "ra" in new else _SAME_TRANSIT)
        for axis in ("ra", "dec") if "ra" in new else ():
            same &= np.abs(known[axis] - new[axis][row]) < 0.2 * new[f"{axis}_error"][row]
        repeated[row] = same.any()
    return repeated


def _doubts(images: RelativeAstrometry) -> list[str]:
    """Two companions, or one in two units, are in two places at once."""
    step = np.hypot(np.diff(images.ra), np.diff(images.dec))
    error = np.hypot(images.ra_error, images.dec_error)
    apart = (np.diff(images.time) < 0.5) & (step > 10 * (error[1:] + error[:-1])) & (step > 0.2 * images.separation[1:])
    if not apart.any():
        return []
    return [f"two positions of one night are {step[apart].max():,.0f} mas apart; are they of two companions?"]
