"""Orbits from positions on the sky, alone or with velocities. docs/astrometry.md has the conventions and the method."""
