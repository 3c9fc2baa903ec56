"""Giving new rows that are read in blocks to a result's centres."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Array
from foci.problem.schema import Schema
from foci.spaces.base import Predictor, Space
from foci.spaces.blocks.block import Block
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs.names import in_columns
from foci.spaces.vectors import Vectors


class NewBlocks:
    """A Dask collection, a large memory map, or a space of either. Making this checks every row, in one pass."""

    def __init__(self, predictor: Predictor, schema: Schema, new: Any) -> None:
        if schema.longitude_first and not isinstance(new, BlockSpace):
            new = BlockSpace(Vectors, _latitude_first(new, schema), schema.metric)
        if isinstance(new, BlockSpace):
            predictor.read(new.example)
            self._space = new
            self._predictor = predictor
        else:
            self._space = BlockSpace(predictor.read, in_columns(new, schema.columns))  # type: ignore[arg-type]
            self._predictor = predictor._replace(read=_already_read)

    def labels(self) -> Any:
        """A Dask array for Dask data."""
        return self._space.per_row(partial(_labels, self._predictor), [np.int32])[0]

    def parts(self) -> Iterator[Sequence[Array]]:
        """The labels and distances of one run of rows after another."""
        return self._space.each(partial(_labels_and_distances, self._predictor))


def _latitude_first(new: Any, schema: Schema) -> Any:
    """Blocks take the coordinates in that order alone."""
    if hasattr(new, "columns") and schema.columns:
        return in_columns(new, schema.columns[::-1])
    return new[..., ::-1]


def _already_read(space: Space) -> Space:
    """Reading a block twice would scale it twice."""
    return space


def _labels(predictor: Predictor, block: Block) -> list[Array]:
    return [predictor.space_of(block.space).labels(predictor.centers)]


def _labels_and_distances(predictor: Predictor, block: Block) -> list[Array]:
    labels, distances = predictor.space_of(block.space).nearest(predictor.centers)
    return [labels[:, 0], distances[:, 0]]
