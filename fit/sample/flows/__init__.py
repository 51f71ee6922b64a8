"""Normalising flows in Flax NNX: planar layers for variational inference, RealNVP for global jumps."""
