"""From a fit to the velocities that are still to come, and to what each would teach."""
