"""An emulator's page."""

from functools import partial
from pathlib import Path

from emulate import TrainingResult, ValidationReport
from fit import InputError
from survey import plots
from survey.report.figures.gallery import Plot, write_gallery
from survey.store.report_folder import PAGE, ReportFolder


def write_emulator_page(path: Path, report: ValidationReport, training: TrainingResult | None = None) -> Path:
    """Replaces an earlier page of an emulator, and nothing else."""
    caption = "Each cell shows the largest error in it, against the exact solver."
    figures = [Plot("errors", "Error over phase and eccentricity", caption, partial(plots.emulator_errors, report))]
    if training:
        caption = "Adam finds the rough shape, and least squares gains the last digits."
        figures.append(Plot("loss", "Training", caption, partial(plots.training_loss, training)))
    folder = ReportFolder(path)
    folder.require_free(PAGE)
    if other := next((name for name in folder if name not in (PAGE, "errors.png", "loss.png")), None):
        raise InputError(f"{path} holds another report, with {other}; choose another folder")
    folder.discard()
    return write_gallery(folder, "emulator.html", figures, title=f"Emulator {report.fingerprint}", report=report)
