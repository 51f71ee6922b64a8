"""Which figures a star has."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from fit import StarFit
from fit.summary.kinds import orbit_heading, orbit_kinds
from survey import plots
from survey.plots.sky_draws import seen_orbits
from survey.publication import latex_table
from survey.report.figures.gallery import Plot, write_gallery
from survey.store.report_folder import ReportFolder


def write_star_figures(folder: ReportFolder, fit: StarFit, page: str, back: str, pdf: bool) -> None:
    """With its LaTeX, beside a `page` that links `back` to the star's own."""
    if fit.draws:
        latex = latex_table(fit).encode(errors="backslashreplace")
        folder.write(str(PurePosixPath(page).with_name("parameters.tex")), latex)
    figures = _of_eclipses(fit) if fit.eclipsing else [*_of_velocities(fit), *_of_positions(fit), *_of_fluxes(fit)]
    context = {"title": f"{fit.name}: figures", "back": back, "latex": bool(fit.draws)}
    write_gallery(folder, "gallery.html", [*figures, *_of_draws(fit)], page=page, pdf=pdf, **context)


def _of_velocities(fit: StarFit) -> Iterator[Plot]:
    if not len(fit.observations or ()):
        return
    if not fit.draws:
        yield Plot("velocities", "Velocities", "The data as they were read.", partial(plots.velocities, fit))
        return
    caption = (
        "Offsets, steps and activity terms are subtracted. The line and bands are of the leading period mode alone. "
        "Dark bars are the stated errors; pale ones add the jitter."
    )
    yield Plot("velocities", "Velocities", caption, partial(plots.velocities, fit))
    if planets := fit.summary["n_planets"]:
        caption = "Each orbit at its median period, with the rest of the model subtracted."
        yield Plot("phase-folds", "Phase folds", caption, partial(plots.phase_folds, fit))
    caption = "A guide to the eye: the fit searches over Keplerian shapes, and can find what a sine misses."
    yield Plot("periodogram", "Periodogram", caption, partial(plots.periodogram, fit))
    which = "A further body" if planets else "A planet"
    caption = f"{which} on a circular orbit in the shaded region is ruled out at 95%."
    yield Plot("k-limits", "Limits on K", caption, partial(plots.k_limits, fit))


def _of_positions(fit: StarFit) -> Iterator[Plot]:
    if not (fit.observations and fit.observations.astrometry):
        return
    yield Plot("positions", "Positions", "Pale bars add the jitter.", partial(plots.positions, fit))
    if fit.astrometric:
        for planet in [n + 1 for n in seen_orbits(fit)] or [0]:
            draw = partial(plots.sky_orbit, fit, planet or None)
            yield Plot(f"sky-{planet}" if planet else "sky", "On the sky", "North is up, and east to the left.", draw)
        yield Plot("sky-periods", "Periods on the sky", "", partial(plots.sky_periods, fit))


def _of_fluxes(fit: StarFit) -> Iterator[Plot]:
    if fit.observations and fit.observations.photometry:
        caption = "The data as they were read, over each sector's median."
        yield Plot("light-curve", "Light curve", caption, partial(plots.light_curve, fit))


def _of_eclipses(fit: StarFit) -> Iterator[Plot]:
    caption = "The flux over its baseline, without the clipped points. The line is the best fit."
    yield Plot("light-fold", "Folded light curve", caption, partial(plots.light_fold, fit))
    caption = "A pattern that repeats in the binned residuals is something that the model lacks."
    yield Plot("eclipses", "Eclipses", caption, partial(plots.eclipse_closeups, fit))
    caption = "The flux; the same with the binary divided out, under the baseline; and what is left."
    yield Plot("light-curve", "Light curve", caption, partial(plots.light_curve, fit))
    if len(fit.observations or ()):
        caption = "Offsets and any trend are subtracted. Dark bars are the stated errors; pale ones add the jitter."
        yield Plot("velocity-fold", "Folded velocities", caption, partial(plots.velocity_fold, fit))
    yield Plot("geometry", "Geometry", "Contours hold 68% and 95% of each group.", partial(plots.geometry_corner, fit))


def _of_draws(fit: StarFit) -> Iterator[Plot]:
    if not fit.draws:
        return
    for planet in range(1, int(fit.summary["n_planets"] or 0) + 1):
        title, caption = orbit_heading(orbit_kinds(fit.tables), planet), "Contours hold 68% and 95% of each group."
        yield Plot(
            f"corner-{planet}", title, f"{caption} A circular orbit has no ω.", partial(plots.corner, fit, planet)
        )
    caption = "These draws were resampled from weighted ones, so their order says nothing about convergence."
    if fit.summary.get("rhat"):
        caption = "The kept draws, thinned. Chains that agree cover the same range and show no drift."
    yield Plot("traces", "Traces", caption, partial(plots.traces, fit))
    if fit.summary["model"] != "exact" and fit.draws["period"].size:
        caption = f"The exact likelihood was evaluated for {'a sample of the' if fit.eclipsing else 'all kept'} draws."
        yield Plot("exact-check", "Emulator against exact model", caption, partial(plots.exact_check, fit))
