"""The rows of a star's table of parameters, which its page and its LaTeX share.

`parameter_groups` gives them by heading. A page shows each one's `label.text`, `value` and `unit.text`, which between
them state every condition. All are plain text. `parameter_sections` keeps the conditions apart, for notes.
"""

from survey.parameters.groups import parameter_groups, parameter_sections

__all__ = ["parameter_groups", "parameter_sections"]
