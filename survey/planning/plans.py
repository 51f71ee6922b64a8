"""Which nights, and which stars, would teach most."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fit import InputError, StarFit
from fit.result import Cells
from survey.kernel_cache import caching_kernels
from survey.planning.dates import Moment
from survey.planning.predictions import forecast_of
from survey.planning.sky import Site
from survey.planning.slots import find_slots
from survey.reading.positions import Position
from survey.reading.spelling import require_matches
from survey.running.runner import Progress

if TYPE_CHECKING:
    import pandas as pd

    from fit.forecast.information import Gain

NIGHTS = 30
MOST_VELOCITIES = 12
COLUMNS = (
    *("star", "night", "date", "time", "airmass", "score", "period_bits", "orbit_bits", "mode_weight", "p_settled"),
    *("instrument", "conditional", "time_system", "flags"),
)


@dataclass(frozen=True)
class _Telescope:
    site: Site | str | None
    instrument: str | None
    error: float | None
    time_zero: float | str | None


class _Planner:
    def __init__(
        self, star: StarFit, start: Any, nights: int, position: Position | None, telescope: _Telescope
    ) -> None:
        from fit.forecast.information import Information  # starts JAX

        self._forecast, self._clock = forecast_of(star, telescope.instrument, telescope.error, telescope.time_zero)
        data, start = self._forecast.observations, Moment.now() if start is None else Moment.of(start)
        observed = data.time[data.instrument == self._forecast.instrument]
        self.slots = find_slots(self._clock, observed, start, nights, _site(telescope.site), position)
        self.information = Information(self._forecast, self.slots.time, telescope.error)

    def best_of_each_night(self) -> list[Cells]:
        gains, nights = self.information.gains(), self.slots.night
        # Of times that are as good as each other, that of the least airmass.
        order = np.lexsort((self.slots.airmass, -np.round(gains.score, 4)))
        best = order[np.sort(np.unique(nights[order], return_index=True)[1])]
        return [self.row(index, gains.at(index)) for index in best]

    def row(self, index: int, gain: "Gain") -> Cells:
        star, time = self._forecast.fit, float(self.slots.time[index])
        return {
            "star": star.name,
            "night": self.slots.evening(index),
            "date": self._clock.date_of(time),
            "time": time,
            "airmass": float(self.slots.airmass[index]),
            "score": float(gain.score),
            **{name: float(value) for name, value in gain._asdict().items()},
            "mode_weight": float(np.mean(self._forecast.draws["mode"] == 0)),
            "instrument": self._forecast.instrument,
            "conditional": self._forecast.conditions,
            "time_system": self._clock.system,
            "flags": star.summary.get("flags") or None,
        }


def rank_nights(
    star: StarFit,
    start: Any = None,
    nights: int = NIGHTS,
    *,
    site: Site | str | None = None,
    position: Position | None = None,
    instrument: str | None = None,
    error: float | None = None,
    time_zero: float | str | None = None,
) -> "pd.DataFrame":
    """Each night's best time for one more velocity of a star, with the night that would teach most first.

    Args:
        star: One star's result, from `fit_one` or from a run.
        start: The date on whose evening the first night begins, or any moment as for `predict`. By default, now.
        nights: How many are considered.
        site: A `Site`, or text for `Site.of`. With none, times keep to the hours at which the star has been observed.
        position: The star's right ascension and declination in degrees, which a site needs.
        instrument: By default, that of the latest epoch.
        error: That of a new velocity. By default, the median of the instrument's last twenty.
        time_zero: The Julian date from which the star's times count, or a name such as "MJD", if they do not say.
    """
    with caching_kernels():
        planner = _Planner(star, start, nights, position, _Telescope(site, instrument, error, time_zero))
        return _frame(planner.best_of_each_night())


def plan_velocities(
    star: StarFit,
    count: int,
    start: Any = None,
    nights: int = NIGHTS,
    *,
    site: Site | str | None = None,
    position: Position | None = None,
    instrument: str | None = None,
    error: float | None = None,
    time_zero: float | str | None = None,
) -> "pd.DataFrame":
    """The times of `count` velocities, on different nights, that together would teach most.

    The rows are in order of time, and each has the gain of all up to it. `star`, `start`, `nights`, `site`, `position`,
    `instrument`, `error` and `time_zero` are as for `rank_nights`.
    """
    if not (isinstance(count, numbers.Integral) and 1 <= count <= MOST_VELOCITIES):
        raise InputError(f"from 1 to {MOST_VELOCITIES} velocities can be planned together, not {count!r}")
    with caching_kernels():
        planner = _Planner(star, start, nights, position, _Telescope(site, instrument, error, time_zero))
        if (open_nights := len(set(planner.slots.night))) < count:
            raise InputError(
                f"{count} velocities need {count} nights, and {star.name} can be observed on {open_nights}"
            )
        return _frame([planner.row(*each) for each in planner.information.best_set(planner.slots.night, count)])


def rank_stars(
    run: Mapping[str, StarFit],
    night: Any = None,
    *,
    names: Sequence[str] | None = None,
    site: Site | str | None = None,
    positions: Mapping[str, Position] | None = None,
    instrument: str | None = None,
    error: float | None = None,
    time_zero: float | str | None = None,
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """Each star's best time in one night, with the star of which one more velocity would teach most first.

    Stars that cannot be observed or predicted come last, with the reason in the column `left_out`. `site`,
    `instrument`, `error` and `time_zero` are as for `rank_nights`.

    Args:
        run: From `open_run` or `fit_survey`, or any results by name.
        night: The date on whose evening it begins, or a moment in it. By default, now.
        names: The stars to rank. By default, all.
        positions: Right ascension and declination in degrees, by name, as `read_positions` gives them.
        progress: Called often with the stage, the number of stars done, and their total.
    """
    wanted = list(dict.fromkeys(run if names is None else [names] if isinstance(names, str) else names))
    require_matches(wanted, run, "asked to rank", "star")
    telescope, rows = _Telescope(_site(site), instrument, error, time_zero), list[Cells]()
    with caching_kernels():
        for name in wanted:
            star = run[name]
            try:
                rows += _Planner(star, night, 1, (positions or {}).get(name), telescope).best_of_each_night()
            except InputError as reason:
                rows.append({"star": name, "left_out": str(reason)})
            if progress:
                progress("ranking", len(rows), len(wanted))
    if all("left_out" in row for row in rows):
        raise InputError(f"no star can be ranked: {rows[0]['left_out'] if rows else 'none has a result'}")
    return _frame(rows, "left_out").sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _site(site: Site | str | None) -> Site | None:
    if not isinstance(site, Site | str | None):
        raise InputError(f"a site is a survey.Site or its name, not {site!r}")
    return Site.of(site) if isinstance(site, str) else site


def _frame(rows: list[Cells], *further: str) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=[*COLUMNS, *further])
