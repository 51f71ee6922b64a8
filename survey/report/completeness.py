"""What pages show of a run's completeness, once `rvemu completeness` has measured it."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from fit import InputError
from survey.report.charts import spec
from survey.report.packing import Numbers
from survey.store.injections import FOLDER
from survey.store.run import Run


class ShownCompleteness:
    def __init__(self, run: Run) -> None:
        self.files = sorted(path.name for path in (run.folder / FOLDER).glob("*.h5"))  # which never change
        self._measured = None
        if self.files:
            from survey.occurrence.completeness import Completeness  # needs pandas, and one star's page does without

            self._measured = Completeness(run)

    @cached_property
    def _places(self) -> dict[Any, Any]:
        return self._measured.table.groupby("star").indices if self._measured else {}

    def of_star(self, name: str) -> list[Any]:
        """Its rows of completeness.csv."""
        return self._measured.table.iloc[self._places[name]].to_dict("records") if self._measured else []

    def words(self) -> list[str]:
        """Empty, if no star's present fit has a completeness."""
        lines = repr(self._measured).splitlines() if self._measured and self._measured.stars else []
        return [line.strip() for line in lines]

    def lines(self) -> list[spec.Line]:
        """Against period, the K in m/s at which the survey's mean completeness reaches each level."""
        with suppress(InputError):  # no star has a stated unit
            if self._measured:
                shares = self._measured.map()
                period, k, grid = Numbers.of(shares.columns, log=True), np.log(shares.index), shares.to_numpy().T
                lines = []
                for level in (0.5, 0.9):
                    reached = Numbers.of(np.exp([np.interp(level, each, k, np.nan, np.nan) for each in grid]), log=True)
                    lines.append(spec.Line(period, reached, f"{level:.0%} complete", dashed=level > 0.5, readable=True))
                return lines
        return []
