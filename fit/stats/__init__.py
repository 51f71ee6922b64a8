"""Statistics that know nothing of stars."""
