"""Double-lined binaries: which velocities are the second star's, and whether they really are."""
