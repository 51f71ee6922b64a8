"""Calling compiled code cheaply: kernels, their cache, padding and batching."""
