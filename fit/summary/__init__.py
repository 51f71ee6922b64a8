"""From draws to what is reported: tables, flags and the exact check."""
