"""Tables for a paper: a star's in LaTeX, and a survey's planets in LaTeX and as a machine-readable table."""

from survey.publication.files import write_survey_tables
from survey.publication.machine_readable import mrt_planet_table
from survey.publication.planet_table import latex_planet_table
from survey.publication.star_table import latex_table

__all__ = ["latex_planet_table", "latex_table", "mrt_planet_table", "write_survey_tables"]
