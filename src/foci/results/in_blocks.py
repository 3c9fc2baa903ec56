"""The result for partitioned data. It holds one tally for each cluster, and labels the rows only when asked."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, read_only
from foci.methods.base import Guarantee
from foci.methods.blocks.problem import BlockProblem, Outcome
from foci.problem.schema import Schema
from foci.results.result import Result
from foci.spaces.base import Predictor
from foci.spaces.blocks.answers import Placed, Tally
from foci.spaces.blocks.space import Block, BlockSpace
from foci.spaces.inputs.large import not_in_blocks
from foci.spaces.inputs.names import in_columns
from foci.spaces.separation import separation


class LargeResult(Result):
    """`labels` and `distances` are Dask arrays for Dask data. For a memory map, the first use of either is a pass."""

    _data: BlockSpace
    _placed: Placed
    _tally: Tally

    def __init__(
        self, problem: BlockProblem, outcome: Outcome, numbers: Ints | None, stop: str, guarantee: Guarantee | None
    ) -> None:
        data, centers, cost = problem.space, read_only(outcome.centers), problem.cost(outcome.tally)
        if not np.isfinite(cost):
            raise ValueError("The cost is too large for float64. Rescale the data.")
        vars(self).update(
            cost=cost,
            centers=centers,
            center_indices=None if numbers is None else read_only(numbers),
            center_ids=None if numbers is None else read_only(data.names_at(numbers)),
            n_fixed=len(problem.fixed),
            metric=data.metric,
            unit=data.example.unit,
            stop=stop,
            guarantee=guarantee,
            sizes=read_only(outcome.tally.rows),
            _objective=problem.objective,
            _weights=data.chunks.weights and data.chunks.weights.array,
            _solution=centers if numbers is None else numbers,
            _schema=Schema.of(data.example),
            _data=data,
            _placed=problem.placed(centers),
            _tally=outcome.tally,
        )

    @cached_property
    def _per_row(self) -> list[Any]:
        return self._data.per_row(self._placed.label, (np.int32, np.float64))

    @property
    def labels(self) -> Any:
        return self._per_row[0]

    @property
    def distances(self) -> Any:
        return self._per_row[1]

    def in_chunks(self) -> Iterator[Sequence[Array]]:
        """The labels and distances of one run of rows after another."""
        return self._data.each(self._placed.label)

    @cached_property
    def separation(self) -> float | None:
        if self._placed.is_free:
            return separation(self._data.example, self.centers)
        return separation(self._data.example.like(self.centers), np.arange(self.k))

    @property
    def _n_rows(self) -> int:
        return len(self._data)

    def _totals(self) -> tuple[Floats, Floats, Floats]:
        return self._tally.masses.copy(), self._tally.costs.copy(), self._tally.radii.copy()

    def _mean_and_largest(self) -> tuple[float, float]:
        return float(self._tally.lengths.sum() / self._tally.masses.sum()), float(self._tally.radii.max())

    @property
    def _all_weights(self) -> NoReturn:
        self._space(None)

    def _space(self, data: Any) -> NoReturn:
        raise not_in_blocks("A profile or a plot of the points")

    def certify(self, time_limit: float | None = None, *, data: Any = None, threads: int | None = None) -> NoReturn:
        raise not_in_blocks("A certificate")

    def save(self, path: Any) -> NoReturn:
        self.__getstate__()

    def __getstate__(self) -> NoReturn:
        raise ValueError(
            "A result of data that is read in blocks cannot be saved or pickled. Keep its `centers` and `labels`."
        )


def predict_in_blocks(predictor: Predictor, schema: Schema, new: Any) -> Any:
    """Labels for a Dask collection, as a Dask array, or for a large memory map."""
    if not isinstance(new, BlockSpace):
        new = BlockSpace(predictor.read, in_columns(new, schema.columns))  # type: ignore[arg-type]
    predictor.read(new.example)
    return new.per_row(partial(_labels, predictor), [np.int32])[0]


def _labels(predictor: Predictor, block: Block) -> list[Labels]:
    space = block.space if predictor.sites is None else block.space.with_sites(predictor.sites)
    return [space.labels(predictor.centers)]
