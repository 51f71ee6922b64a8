"""The figures of a light curve on a star's page."""

from collections.abc import Iterator
from functools import partial

from fit import StarFit
from survey import plots
from survey.report.pages import Plot
from survey.report.words import traces_caption


def unfitted_light(fit: StarFit) -> Iterator[Plot]:
    if fit.observations and fit.observations.photometry:
        caption = "The data as they were read, over each sector's median."
        yield Plot("light-curve", "Light curve", caption, partial(plots.light_curve, fit))


def eclipse_plots(fit: StarFit) -> Iterator[Plot]:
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
    yield Plot("traces", "Traces", traces_caption(fit), partial(plots.traces, fit))
    if fit.summary["model"] != "exact":
        caption = "The exact model is slow, so it was evaluated on a sample of the draws."
        yield Plot("exact-check", "Emulator against exact model", caption, partial(plots.exact_check, fit))
