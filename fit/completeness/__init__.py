"""Whether the search would have reported a planet that is added to a star's own velocities."""
