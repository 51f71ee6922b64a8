"""Synthetic stars with known orbits, made with the exact models."""

from survey.simulation.drawing import simulate
from survey.simulation.population import Binaries, EclipsingBinaries, Population
from survey.simulation.sky_population import GaiaStars, ImagedCompanions
from survey.simulation.truth import Orbit, SecondStar, SimulatedStar
from survey.simulation.writing import TRUTH_FILE, VELOCITIES_FILE, write_simulation

__all__ = [
    "TRUTH_FILE",
    "VELOCITIES_FILE",
    "Binaries",
    "EclipsingBinaries",
    "GaiaStars",
    "ImagedCompanions",
    "Orbit",
    "Population",
    "SecondStar",
    "SimulatedStar",
    "simulate",
    "write_simulation",
]
