"""One block: a run of rows that is small enough to be an ordinary `Vectors` or `Bits`."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from foci._support.arrays import Array, Floats
from foci.spaces.inputs.numbers import as_rows, numeric_array
from foci.spaces.rows import RowSpace

Reader = Callable[..., RowSpace]
"""From some of the data's rows to their space."""


class Block:
    def __init__(self, values: Array, weights: Array | None, first: int, read: Reader) -> None:
        self.values = as_rows(numeric_array(values))
        self.weights: Floats = np.ones(len(values)) if weights is None else np.array(weights, np.float64)
        self.first = first
        """The number of its first row in the whole input."""
        self.read = read

    @cached_property
    def space(self) -> RowSpace:
        return self.read(self.values)
