"""One star's page."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from fit import StarFit
from fit.summary.kinds import found_kinds, kinds_in_words, orbit_heading, orbit_kinds
from survey import plots
from survey.parameters import parameter_groups
from survey.publication import latex_table
from survey.report.eclipse_page import eclipse_plots, unfitted_light
from survey.report.pages import Plot, figure_text, write_page
from survey.report.words import flag_meaning, traces_caption
from survey.store.report_folder import ReportFolder
from survey.summaries import VELOCITIES_ALONE, data_in_words, solution_condition, velocity_unit


def write_star_page(folder: ReportFolder, fit: StarFit, where: str, pdf: bool) -> Path:
    if fit.draws:
        folder.write(str(PurePosixPath(where, "parameters.tex")), latex_table(fit).encode(errors="backslashreplace"))
    codes = filter(None, str(fit.summary.get("flags") or "").split(";"))
    flags = {code: flag_meaning(code, fit.summary.get("sampler"), fit.eclipsing) for code in codes}
    return write_page(
        folder,
        "star.html",
        eclipse_plots(fit) if fit.eclipsing else [*_plots(fit), *unfitted_light(fit)],
        where=where,
        pdf=pdf,
        in_survey=bool(where),
        title=fit.name,
        summary=fit.summary,
        tables=fit.tables,
        flags=flags,
        opening=_opening(fit),
        eclipsing=fit.eclipsing,
        condition=solution_condition(fit) if fit.eclipsing else "",
        unit=velocity_unit(fit.summary.get("rv_unit")),
        groups=parameter_groups(fit) if fit.draws else {},
    )


def _opening(fit: StarFit) -> str:
    if fit.summary["status"] == "failed":
        return ""
    kinds, light = found_kinds(fit.tables), fit.observations.photometry if fit.observations else None
    if light and (fit.eclipsing or not fit.draws):
        found = "An eclipsing binary" if fit.eclipsing else "No solution"
        return f"{found} in {data_in_words(fit)}. The light curve spans {light.baseline:.5g} days."
    found, days = (
        kinds_in_words(kinds) if kinds else "No secure planet",
        figure_text(fit.summary.get("baseline"), ".5g"),
    )
    return f"{found} in {fit.summary['n_obs']} epochs over {days} days." + f" {VELOCITIES_ALONE}" * bool(light)


def _plots(fit: StarFit) -> Iterator[Plot]:
    if not fit.draws:
        if len(fit.observations or ()):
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
    yield Plot("traces", "Traces", traces_caption(fit), partial(plots.traces, fit))
    if fit.summary["model"] != "exact" and fit.draws["period"].size:
        caption = "The exact likelihood was evaluated for every kept draw."
        yield Plot("exact-check", "Emulator against exact model", caption, partial(plots.exact_check, fit))
