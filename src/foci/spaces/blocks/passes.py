"""The protocol of passes: all that a recipe may ask of data that it cannot hold.

`BlockSpace` implements it for a memory map and for Dask. Anything that can go over its rows as `Block`s, in memory or
on a GPU, could do so too.
"""

import math
from collections.abc import Callable, Sized
from typing import Any, Protocol

from foci._support.arrays import Floats
from foci.spaces.blocks.answers import Picker, Placed, Sample, Tally
from foci.spaces.blocks.block import Block
from foci.spaces.rows import RowSpace


class Passes(Sized, Protocol):
    """Each method but `read` reads every row once. Only the answer of `label` grows with the rows."""

    example: RowSpace
    """The first row, which shows the data's form and distance."""
    width: int
    """The values that a row is stored as."""
    mass: float
    """The total weight."""
    n_weightless: int
    """How many rows have weight 0."""

    @property
    def read(self) -> Callable[..., RowSpace]:
        """From the values of a `Sample` to their space, in memory."""

    def label(self, centers: Placed) -> list[Any]:
        """Each row's nearest centre, and its distance: two arrays, which may be lazy."""

    def totals(self, centers: Placed, with_sums: bool = False, beyond: float = math.inf) -> Tally:
        """Each cluster's size, weight, cost and radius; `with_sums`, also the sums that give its average.

        Its `outlying_cost` is that of the rows farther than `beyond`.
        """

    def costs_from(self, centers: Placed, others: Placed) -> Floats:
        """What each cluster of `centers` would cost from its centre among `others`."""

    def sample(self, draw: Callable[[Block], Sample | None], merge: Callable[[list[Sample]], Sample]) -> Sample:
        """The rows that each block draws, merged in an order that the data alone decides. Some block must draw."""

    def farthest(self, centers: Placed, pick: Picker, most: int) -> Tally:
        """The totals, and as `picked` the `most` wanted of the rows that each block picks by their distances."""
