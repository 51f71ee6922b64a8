"""One star's page."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from fit import StarFit
from fit.summary.kinds import kinds_in_words, orbit_heading, orbit_kinds
from survey import plots
from survey.report.pages import Plot, write_page
from survey.report.parameters import latex_table, parameter_groups
from survey.report.words import flag_meaning
from survey.store.report_folder import ReportFolder
from survey.summaries import velocity_unit


def write_star_page(folder: ReportFolder, fit: StarFit, where: str, pdf: bool) -> Path:
    if fit.draws:
        folder.write(str(PurePosixPath(where, "parameters.tex")), latex_table(fit).encode(errors="backslashreplace"))
    codes = filter(None, str(fit.summary.get("flags") or "").split(";"))
    flags = {code: flag_meaning(code, fit.summary.get("sampler")) for code in codes}
    return write_page(
        folder,
        "star.html",
        _plots(fit),
        where=where,
        pdf=pdf,
        in_survey=bool(where),
        title=fit.name,
        summary=fit.summary,
        tables=fit.tables,
        flags=flags,
        found=kinds_in_words(orbit_kinds(fit.tables)),
        unit=velocity_unit(fit.summary.get("rv_unit")),
        groups=parameter_groups(fit) if fit.draws else {},
    )


def _plots(fit: StarFit) -> Iterator[Plot]:
    if not fit.draws:
        if fit.observations:
            yield Plot("velocities", "Velocities", "The data as they were read.", partial(plots.velocities, fit))
        return
    planets = int(fit.summary["n_planets"] or 0)
    caption = (
        "Offsets, steps and activity terms are subtracted. The line and bands are of the leading period mode alone. "
        "Dark bars are the stated errors; pale ones add the jitter."
    )
    yield Plot("velocities", "Velocities", caption, partial(plots.velocities, fit))
    if planets:
        caption = "Each orbit at its median period, with the rest of the model subtracted."
        yield Plot("phase-folds", "Phase folds", caption, partial(plots.phase_folds, fit))
    caption = "A guide to the eye: the fit searches over Keplerian shapes, and can find what a sine misses."
    yield Plot("periodogram", "Periodogram", caption, partial(plots.periodogram, fit))
    which = "A further body" if planets else "A planet"
    caption = f"{which} on a circular orbit in the shaded region would have shown in the residuals."
    yield Plot("k-limits", "Limits on K", caption, partial(plots.k_limits, fit))
    for planet in range(1, planets + 1):
        caption = "Contours hold 68% and 95% of each group. A circular orbit has no ω."
        yield Plot(
            f"corner-{planet}",
            orbit_heading(orbit_kinds(fit.tables), planet),
            caption,
            partial(plots.corner, fit, planet),
        )
    caption = (
        "The kept draws, thinned. Chains that agree cover the same range and show no drift."
        if fit.summary.get("rhat")
        else "These draws were resampled from weighted ones, so their order says nothing about convergence."
    )
    yield Plot("traces", "Traces", caption, partial(plots.traces, fit))
    if fit.summary["model"] != "exact" and fit.draws["period"].size:
        caption = "The exact likelihood was evaluated for every kept draw."
        yield Plot("exact-check", "Emulator against exact model", caption, partial(plots.exact_check, fit))
