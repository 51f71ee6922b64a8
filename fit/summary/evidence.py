"""What a comparison of planet counts returns: plain numbers and arrays."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fit.result import Cells
from fit.summary.rows import Row

_ALLOWANCE = 0.2  # in ln Z, beyond three standard errors: too little to change any conclusion
_IMPRECISE = 0.5


@dataclass(frozen=True, kw_only=True)
class EvidenceRow(Row):
    planets: int
    ln_z: float
    ln_z_err: float
    log10_z: float
    probability: float
    p_trend: float | None
    ln_z_check: float | None
    ln_z_check_err: float | None
    flags: str
    message: str
    model: str
    exact_correction: float
    max_delta_lnl: float
    ess: float
    noise: str
    p_noise: float


@dataclass(frozen=True, kw_only=True)
class BayesFactorRow(Row):
    planets: int
    against: int
    ln_bayes_factor: float
    ln_bayes_factor_err: float
    log10_bayes_factor: float
    flags: str


@dataclass(frozen=True)
class CountEvidence:
    """One number of planets. `draws` are equally weighted, and named as in `StarFit`, without its chain axis."""

    planets: int
    ln_z: float  # by nested sampling, corrected to the exact model
    ln_z_err: float
    ln_z_check: float | None  # the search's; None where it found no such orbits
    ln_z_check_err: float | None
    p_trend: float | None  # None unless the trend was left to the data
    model: str
    exact_correction: float  # already in ln_z
    max_delta_lnl: float
    emulator_fault: str | None
    ess: float
    draws: dict[str, np.ndarray]
    priors: dict[str, Any]
    noise: str = "white noise"  # the nuisance of the draws
    p_noise: float = 1.0  # its share of `ln_z`

    @property
    def doubts(self) -> dict[str, str]:
        """Each reason to distrust `ln_z`, by its flag."""
        doubts = {}
        if self.ln_z_check is None or self.ln_z_check_err is None:
            doubts["unchecked"] = "the search found no such orbits, so there is no second estimate"
        else:
            gap, error = self.ln_z_check - self.ln_z, math.hypot(self.ln_z_err, self.ln_z_check_err)
            if not abs(gap) <= _ALLOWANCE + 3 * error:
                side = "higher" if gap > 0 else "lower"
                doubts["estimators_disagree"] = f"the second estimate of ln Z is {side} by {abs(gap):.2f}"
        if not self.ln_z_err <= _IMPRECISE:
            doubts["not_converged"] = "the nested-sampling runs scatter widely, so ln Z may be too low"
        if self.emulator_fault:
            doubts["emulator_inaccurate"] = self.emulator_fault
        return doubts


@dataclass(frozen=True)
class StarEvidence:
    name: str
    counts: tuple[CountEvidence, ...]  # by rising number of planets
    input_doubts: tuple[str, ...] = ()  # the reader's

    def doubts(self, count: CountEvidence) -> dict[str, str]:
        """Each reason to distrust `count`, one of `counts`, by its flag: its own, and those of the star's input."""
        return count.doubts | ({"suspect_input": "; ".join(self.input_doubts)} if self.input_doubts else {})

    def evidence_rows(self) -> list[Cells]:
        """With equal prior odds on the counts compared."""
        total = np.logaddexp.reduce([count.ln_z for count in self.counts])
        return [
            EvidenceRow(
                **{name: value for name, value in vars(count).items() if name in EvidenceRow.columns()},
                log10_z=count.ln_z / math.log(10),
                probability=math.exp(count.ln_z - total),
                flags=";".join(self.doubts(count)),
                message="; ".join(self.doubts(count).values()),
            ).cells()
            for count in self.counts
        ]

    def bayes_factor_rows(self) -> list[Cells]:
        """Each count against each smaller one."""
        return [
            BayesFactorRow(
                planets=more.planets,
                against=fewer.planets,
                ln_bayes_factor=more.ln_z - fewer.ln_z,
                ln_bayes_factor_err=math.hypot(more.ln_z_err, fewer.ln_z_err),
                log10_bayes_factor=(more.ln_z - fewer.ln_z) / math.log(10),
                flags=";".join(self.doubts(fewer) | self.doubts(more)),
            ).cells()
            for fewer, more in itertools.combinations(self.counts, 2)
        ]
