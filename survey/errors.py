"""Failures that are no fault of the input."""


class RunError(RuntimeError):
    """The run cannot go on: its folder is in use, its cluster is out of reach, or it is not fit to replace another."""
