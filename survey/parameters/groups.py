"""A star's table of parameters, section by section."""

from fit import StarFit
from fit.spec.observations import UNSTATED
from survey.parameters.astrometry import astrometry_section
from survey.parameters.eclipses import eclipse_sections
from survey.parameters.entries import METRES_A_SECOND, Label, Section
from survey.parameters.nuisances import nuisance_sections
from survey.parameters.orbits import orbit_sections
from survey.summaries import velocity_unit


def parameter_sections(fit: StarFit) -> list[Section]:
    """Each orbit, the astrometry, each instrument, and the terms that they share."""
    speed = Label(velocity_unit(UNSTATED)) if fit.summary.get("rv_unit") == UNSTATED else METRES_A_SECOND
    orbits = (eclipse_sections if fit.eclipsing else orbit_sections)(fit, speed)
    sections = [*orbits, astrometry_section(fit), *nuisance_sections(fit, speed)]
    return [section for section in sections if section.entries]
