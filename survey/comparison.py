"""One star by every sampler, with the emulator and with the exact model."""

import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fit
from fit import Settings, StarFacts, StarFit
from fit.settings import SAMPLERS
from fit.summary.agreement import Agreement
from survey.api import read_job, velocities_alone
from survey.kernel_cache import caching_kernels
from survey.reading import ReadOptions
from survey.running.jobs import FitJob, mark_input
from survey.running.runner import Progress
from survey.summaries import velocity_unit, with_errors

if TYPE_CHECKING:
    import pandas as pd

    from emulate import Emulator

MODELS = ("emulator", "exact")
# By column of planets.csv, and then of stars.csv: its heading when printed.
_ELEMENTS = {"period": "P (d)", "k": "K ({unit})", "e": "e", "incl_deg": "i (deg)", "a0_mas": "a0 (mas)"}
_OF_THE_STAR = {"parallax": "parallax (mas)"}
_ENDS = "", "_lo", "_hi"
_UNLIKE = {"disagree": "DISAGREE", "inconclusive": "cannot be compared"}
# A column of the table, with its heading and format when printed.
_FIGURES = {
    "elbo": ("ELBO", ".2f"),
    "elbo_err": ("±", ".2f"),
    "khat": ("k-hat", ".2f"),
    "rhat": ("R-hat", ".3f"),
    "ess": ("ESS", ".0f"),
    "sampling_seconds": ("seconds", ".3g"),
    "ess_per_second": ("ESS/s", ".0f"),
    "acceptance": ("accept", ".2f"),
    "flow_acceptance": ("flow accept", ".2f"),
    "shift_sigma": ("shift (σ)", ".2f"),
    "speed_up": ("speed-up", ".2f"),
}


@dataclass(frozen=True, repr=False)
class SamplerComparison:
    """One star's fits. Printing gives the tables; `survey.plots` has the figures.

    Args:
        name: The star's name.
        fits: The results, by (sampler, model).
        has_light_curve: Whether the star has one, which the fits leave out.
        gave_way: The (sampler, model) pairs that could not fit its astrometry, though another sampler could.
    """

    name: str
    fits: dict[tuple[str, str], StarFit]
    has_light_curve: bool = False
    gave_way: tuple[tuple[str, str], ...] = ()

    @property
    def samplers(self) -> list[str]:
        return list(dict.fromkeys(sampler for sampler, _ in self.fits))

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each fit. The emulator's rows have its shift and speed-up against the exact model's."""
        import pandas as pd

        return pd.DataFrame([self._row(*key) for key in self.fits])

    def save(self, folder: str | os.PathLike[str], pdf: bool = False) -> Path:
        """Write the table, the figures and a page that shows them, and return the page.

        Args:
            folder: Where to write. What rvemu drew there before is replaced.
            pdf: Whether to save each figure as a PDF too.
        """
        from survey.report.comparison_page import write_comparison

        return write_comparison(Path(folder), self.name, self, self.table, self._repr_html_(), pdf)

    def shown_tables(self) -> list["pd.DataFrame"]:
        """The orbits, and then the samplers' figures, rounded for reading."""
        import pandas as pd

        orbits, figures = [], []
        for row in self.table.to_dict("records"):
            names = {key: row[key] for key in ("sampler", "model")}
            unit = velocity_unit(row["rv_unit"])
            for n in range(1, row["n_planets"] + 1):
                headings = {f"{name}_{n}": heading.format(unit=unit) for name, heading in _ELEMENTS.items()}
                orbits.append({"orbit": n, **names, **_estimates(row, headings)})
            known = {key: pair for key, pair in _FIGURES.items() if self.table[key].notna().any()}
            cells = {head: "" if pd.isna(row[key]) else format(row[key], spec) for key, (head, spec) in known.items()}
            figures.append({**names, "status": row["status"], **_estimates(row, _OF_THE_STAR), **cells})
        orbits.sort(key=lambda row: row["orbit"])
        return [pd.DataFrame(rows).fillna("") for rows in (orbits, figures) if rows]

    def notes(self) -> Iterator[str]:
        if self.has_light_curve:
            yield "These fits are of the velocities alone. The star's light curve is left out; `rvemu fit` uses both."
        if not any(result.summary["n_planets"] for result in self.fits.values()):
            yield "No fit found a secure planet."
        if unnamed := [sampler for sampler in self.samplers if sampler not in SAMPLERS]:
            yield (
                f"This star's posterior is too diffuse for the four samplers, so it is fitted by {unnamed[0]} "
                "whichever is asked for. That route is shown once for each model."
            )
        for sampler, model in self.gave_way:
            yield f"With the {model} model, {sampler} gave way to draws from the prior, and is not shown."
        for (sampler, model), result in self.fits.items():
            if result.summary.get("flags"):
                yield f"Flagged, {sampler} with the {model} model: {result.summary['message']}."
            if model == "emulator" and (agreement := self._agreement(sampler)) and not agreement.agree:
                unlike = _UNLIKE[agreement.verdict]
                yield f"The emulator and the exact model {unlike} for {sampler}: {agreement.reason}."
        for first, second in itertools.combinations(self.samplers, 2):
            pair = [self.fits.get((sampler, "exact")) for sampler in (first, second)]
            if pair[0] and pair[1] and not (agreement := fit.compare_fits(pair[0], pair[1])).agree:
                yield f"With the exact model, {first} and {second} {_UNLIKE[agreement.verdict]}: {agreement.reason}."
        yield "The shift is the largest change of a median element, in posterior widths; it includes sampling noise."
        if self.table["sampling_seconds"].notna().any():
            yield "Seconds are the sampler's alone, in a second run, so they leave out compilation and the search."

    def __repr__(self) -> str:
        tables = [table.to_string(index=False) for table in self.shown_tables()]
        return "\n\n".join([self.name, *tables, "\n".join(self.notes())])

    def _repr_html_(self) -> str:
        tables = "".join(table.to_html(index=False, border=0) for table in self.shown_tables())
        return tables + "".join(f"<p>{escape(note)}</p>" for note in self.notes())

    def _agreement(self, sampler: str) -> "Agreement | None":
        emulated, exact = (self.fits.get((sampler, model)) for model in MODELS)
        return fit.compare_fits(emulated, exact) if emulated and exact else None

    def _row(self, sampler: str, model: str) -> dict[str, Any]:
        result = self.fits[sampler, model]
        known: dict[str, Any] = result.diagnostics | result.summary
        if seconds := known.get("sampling_seconds"):
            known["ess_per_second"] = known["ess"] / seconds
        if model == "emulator" and (agreement := self._agreement(sampler)):
            known["shift_sigma"] = agreement.shift
            if seconds:
                known["speed_up"] = self.fits[sampler, "exact"].diagnostics["sampling_seconds"] / seconds
        row: dict[str, Any] = {"star": self.name, "sampler": sampler, "model": model}
        row |= {key: known.get(key) for key in ("status", "flags", "message", "n_planets", "rv_unit")}
        row |= {key: math.nan if known.get(key) is None else known[key] for key in (*_FIGURES, "ln_z", "ln_z_err")}
        if result.astrometric:
            row |= {key: known[key] for key in ("astrometry", *(name + end for name in _OF_THE_STAR for end in _ENDS))}
        for n, planet in enumerate(result.tables["planets"], 1):
            fitted = [name for name in _ELEMENTS if name in planet and (result.astrometric or name != "incl_deg")]
            row |= {f"{name}_{n}{end}": planet[name + end] for name in fitted for end in _ENDS}
        return row


def _estimates(row: dict[str, Any], headings: dict[str, str]) -> dict[str, str]:
    """Under their `headings`, those of the columns that this `row` of the table has."""
    there = (name for name in headings if not math.isnan(row.get(name, math.nan)))
    return {headings[name]: with_errors(*(row[name + end] for end in _ENDS)) for name in there}


def compare_samplers(
    source: Any,
    settings: Settings | None = None,
    *,
    name: str | None = None,
    facts: StarFacts | None = None,
    emulator: "Emulator | None" = None,
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
) -> SamplerComparison:
    """Fit one star with each sampler and each model, in this process.

    Each fit runs twice, so that its time leaves out compilation. A light curve is left out, and astrometry is kept.

    Args:
        source: The star's data, as for `fit_one`.
        settings: What to fit. Its sampler and its model are not used.
        name: The star's name. By default it comes from the files.
        facts: The star's mass and known planets.
        emulator: Other weights than the shipped ones.
        reading: Columns and units, where the files do not make them plain.
        progress: Called with the stage, the number of fits done, and their total.
    """
    settings = settings or Settings()
    return compare_job(read_job(source, settings, name, facts, reading), settings, emulator, progress)


def compare_job(
    job: FitJob, settings: Settings, emulator: "Emulator | None", progress: Progress | None
) -> SamplerComparison:
    has_light_curve = bool(job.observations and job.observations.photometry)
    job = velocities_alone(job, "a comparison of samplers")

    def run(sampler: str, model: str) -> StarFit:
        assert job.observations is not None
        chosen = replace(settings.for_star(job.name), sampler=sampler, model=model)
        with caching_kernels():
            return fit.fit_star(job.observations, chosen, name=job.name, facts=job.facts, emulator=emulator)

    fits: dict[tuple[str, str], StarFit] = {}
    routed, gave_way = set(), []
    plan = list(itertools.product(SAMPLERS, MODELS))
    for done, (sampler, model) in enumerate(plan):
        if progress:
            progress("comparing", done, len(plan))
        if model in routed:
            continue
        result = run(sampler, model)
        if result.summary["sampler"] == sampler:
            result = run(sampler, model)
        elif sampler != SAMPLERS[0]:
            gave_way.append((sampler, model))
            continue
        else:  # the route is chosen before the sampler, so the others would repeat this fit
            routed.add(model)
        mark_input(result, job.doubts, job.cells)
        fits[str(result.summary["sampler"]), model] = result
    if progress:
        progress("comparing", len(plan), len(plan))
    return SamplerComparison(job.name, fits, has_light_curve, tuple(gave_way))
