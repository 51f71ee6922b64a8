"""What many stars' posteriors and injections say of the planets that they were drawn from. This loads without JAX."""
