"""Compiled loops: arrays in, arrays out."""

from foci.kernels import sources as sources  # it stamps the kernels' files, so it comes before all of them
