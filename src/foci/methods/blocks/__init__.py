"""Recipes for data read in blocks: a method runs on rows drawn from all blocks, and a few passes finish it."""
