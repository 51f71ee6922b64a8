"""Which figures a survey has."""

from collections.abc import Iterator
from functools import partial

from fit.summary.kinds import PLANET
from survey import plots
from survey.report.figures.gallery import Plot, write_gallery
from survey.store.report_folder import PAGE, ReportFolder
from survey.store.run import Run
from survey.summaries import sought_kind


def write_survey_figures(folder: ReportFolder, run: Run, page: str, pdf: bool) -> None:
    title = f"{run.folder.resolve().name}: figures"
    write_gallery(folder, "gallery.html", _plots(run), page=page, pdf=pdf, title=title, back=PAGE)


def _plots(run: Run) -> Iterator[Plot]:
    stars, planets, eclipsing = run.stars, run.planets, run.binaries["r_sum"].notna().any()
    if sought_kind(stars["n_obs"].sum(), stars["n_fluxes"].sum()) == PLANET and (len(planets) or not eclipsing):
        caption = "Medians of the leading modes."
        yield Plot("period-k", "Period and K", caption, partial(plots.period_amplitude, planets))
        caption = "A median of 0 means that a circular orbit is the more probable."
        yield Plot("period-e", "Period and eccentricity", caption, partial(plots.period_eccentricity, planets))
    if planets["a0_mas"].notna().any():
        yield Plot("period-mass", "Orbits on the sky", "", partial(plots.period_mass, planets))
    if eclipsing:
        caption = "The summed radii are over the semi-major axis."
        yield Plot("binaries", "Eclipsing binaries", caption, partial(plots.period_radii, run.binaries))
    caption = "Dashed lines are the limits past which a star is flagged."
    yield Plot("convergence", "Convergence", caption, partial(plots.convergence, stars))
    caption = "Left: every star that used the emulator, with the limit dashed. Right: those in the spot check."
    caption += " The limit is that of velocities; light curves are judged by efficiency." * bool(
        stars["n_fluxes"].any()
    )
    yield Plot("emulator-check", "Emulator against exact model", caption, partial(plots.emulator_agreement, stars))
