"""Recipes for partitioned data: the methods run on rows drawn from all blocks, and a few passes do the rest."""
