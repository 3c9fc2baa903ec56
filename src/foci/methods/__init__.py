"""Algorithms, each written once for all spaces."""
