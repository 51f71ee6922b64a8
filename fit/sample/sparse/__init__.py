"""The route for one companion when the posterior is a comb or a haze."""
