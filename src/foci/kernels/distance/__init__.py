"""Distances by tiles and by paths, and the reductions over them."""
