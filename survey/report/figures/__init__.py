"""Matplotlib figures as files, for papers. A report imports this only when it is asked for some."""
