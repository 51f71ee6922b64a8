"""From a run's results to its completeness, and from both to the population of planets."""
