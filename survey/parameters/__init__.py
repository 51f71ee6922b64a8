"""The rows of a star's table of parameters, which its page and its LaTeX share.

A page states each condition in a section's `heading` or an entry's `label`. LaTeX keeps the `conditions` for notes.
"""

from survey.parameters.groups import parameter_sections

__all__ = ["parameter_sections"]
