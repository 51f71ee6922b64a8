"""The evidence of one model by nested sampling, independently of the search."""
