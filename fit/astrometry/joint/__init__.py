"""Positions with velocities. The velocities' model gains a term, and each of its orbits an inclination and a node."""
