"""Tables for a paper. `latex_table` is one star's, and `write_survey_tables` puts a survey's in its report."""

from survey.publication.files import write_survey_tables
from survey.publication.star_table import latex_table

__all__ = ["latex_table", "write_survey_tables"]
