"""From a light curve to its period and eclipses, with no physics and no guess."""
