"""What is asked: observations and priors. Nothing here imports JAX."""
