"""How an emulator learned, and where it errs."""

import numpy as np
from matplotlib.colors import LogNorm

from emulate import TOLERANCE, TrainingResult, ValidationReport
from survey.plots.style import BLUE, VERMILION, Figure, new_figure


def training_loss(result: TrainingResult) -> Figure:
    """The learning curve of an emulator.

    Args:
        result: What `emulate.train` returned.
    """
    figure = new_figure(3.6, 6.0)
    axes, steps, turn = figure.subplots(), np.arange(1, len(result.losses) + 1), result.adam_steps
    axes.plot(steps[:turn], result.losses[:turn], color=VERMILION, linestyle="--", label="Adam")
    axes.plot(steps[turn - 1 :], result.losses[turn - 1 :], color=BLUE, label="Levenberg–Marquardt")
    axes.set(yscale="log", xlabel="Step", ylabel="RMS velocity error on the training curves (K)")
    axes.legend(frameon=False)
    return figure


def emulator_errors(report: ValidationReport) -> Figure:
    """The largest velocity error over phase and eccentricity.

    Args:
        report: What `emulate.validate` returned.
    """
    figure = new_figure(4.2, 6.5)
    axes = figure.subplots()
    highest = min(max(report.max_error, TOLERANCE), 10.0)
    scale = LogNorm(highest / 1000, highest, clip=True)
    # Rows are evenly spaced in artanh e, which gives the sharp curves of high eccentricity their room.
    height = np.arctanh(report.eccentricities)
    errors = np.clip(report.errors.T, highest / 1000, highest)
    image = axes.pcolormesh(report.phases, height, errors, norm=scale, cmap="cividis", rasterized=True)
    ticks = [e for e in (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99) if e <= report.eccentricities[-1] + 1e-9]
    axes.set_yticks(np.arctanh(ticks), [f"{e:g}" for e in ticks])
    axes.set(xlabel="Phase from periastron (orbits)", ylabel="Eccentricity")
    axes.set_title(f"Largest error {report.max_error:.1e} K; the limit is {TOLERANCE:.0e} K", fontsize="medium")
    figure.colorbar(image, label="Velocity error for the worst ω (K)")
    return figure
