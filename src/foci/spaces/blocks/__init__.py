"""Rows that are read a block at a time, from a memory map or from Dask."""
