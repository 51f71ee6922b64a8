"""Positions on the sky: Gaia's along its scans, and those of an imaged companion."""
