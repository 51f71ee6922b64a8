"""A star with a light curve: find the eclipses, optimise, sample, and check against the exact model."""
