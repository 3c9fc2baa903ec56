"""What is done for data in blocks, decided before the first pass. docs/large-data.md describes each recipe."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from foci._support.text import counted
from foci.methods.auto import Auto
from foci.methods.base import Method
from foci.methods.lloyd import Lloyd, LloydIterations
from foci.methods.plan import Plan, Stage


@dataclass(frozen=True)
class BlockTuning:
    """The numbers are for an effort of 1. `python -m benchmarks.large_data` shows what a change does."""

    sample_rows: int = 1 << 17
    """The rows that one pass brings back."""
    sample_rows_per_center: int = 1000
    """Or so many for each centre, if that is more."""
    most_sample_values: int = 1 << 24
    """Rows × columns. Only the next two come before this limit."""
    least_sample_rows: int = 1024
    least_sample_rows_per_center: int = 40
    least_rows_per_block: int = 32
    farthest_surplus: int = 4
    """Sorted data has its farthest rows in few blocks, so each offers this many times its share of the rows."""
    rough_centers: int = 64
    """Rows of weight 0 are drawn by their distance from so many picks of farthest-first."""
    outlying: float = 5
    """A row is outlying beyond so many times the median distance from the centres."""
    moves: int = 3
    """Of the centres, on all rows. A search whose coreset misjudged the outlying rows is repeated as often at most."""
    least_gain: float = 1e-3
    """The share of the cost that a move must be expected to save."""
    round_effort: float = 0.5
    """Of the sample and the search in one round of k-center."""
    rounds: int = 6
    """Of k-center. More follow only if the factor 2 is not yet earned."""
    near_enough: float = 1.005
    """The rounds end once the radius on all rows is within this factor of that on the core.

    Nor is a coreset drawn again for an error in the cost within this factor.
    """


TUNING = BlockTuning()


class BlockFeatures(NamedTuple):
    k: int | None
    """None for a cover."""
    width: int
    is_sum: bool
    can_move: bool
    """Whether a pass can improve the centres. The blocks' Manhattan medians do not merge, and fixed centres stay."""
    has_weightless: bool
    has_full_start: bool


@dataclass(frozen=True)
class BlockCoreset(Stage):
    rows: int

    def __str__(self) -> str:
        return f"merge the blocks' coresets into one of at most about {counted(self.rows, 'row')}"


@dataclass(frozen=True)
class SearchSample(Stage):
    effort: float

    def __str__(self) -> str:
        return "search on those rows, in memory"


@dataclass(frozen=True)
class OfferInPasses(Stage):
    rounds: int
    near_enough: float

    def __str__(self) -> str:
        return "offer the worst-served of all rows as centres, in a new coreset, and search again"


@dataclass(frozen=True)
class MoveInPasses(Stage):
    moves: int
    least_gain: float

    def __str__(self) -> str:
        return f"move the centres on all rows, at most {counted(self.moves, 'time')}"


@dataclass(frozen=True)
class FarthestInPasses(Stage):
    rows: int

    def __str__(self) -> str:
        return f"pick centres farthest-first, among the {self.rows:,} farthest rows of each pass"


@dataclass(frozen=True)
class BlockCore(Stage):
    rows: int

    def __str__(self) -> str:
        return f"take a sample of at most {counted(self.rows, 'row')} from the blocks, farthest-first and at random"


@dataclass(frozen=True)
class CoverInRounds(Stage):
    effort: float
    rounds: float
    near_enough: float

    def __str__(self) -> str:
        return "solve k-center on the sample, add the rows left uncovered, and repeat"


def plan(features: BlockFeatures, method: Method, tuning: BlockTuning) -> Plan:
    def rows(effort: float) -> int:
        return sample_rows(features, effort, tuning)

    if isinstance(method, Lloyd):
        iterations = LloydIterations(method.max_iter, method.tol)
        return (iterations,) if features.has_full_start else (BlockCoreset(rows(1)), iterations)
    if not isinstance(method, Auto):
        return (FarthestInPasses(rows(1)),)
    effort = method.effort
    if features.k is None:
        # Farthest-first never picks a row of weight 0, so with those a cover of a core may do better.
        second_try = (BlockCore(rows(1)), SearchSample(1)) if features.has_weightless else ()
        return (FarthestInPasses(rows(1)), *second_try)
    if not features.is_sum:
        round_effort = tuning.round_effort * effort
        return BlockCore(rows(round_effort)), CoverInRounds(round_effort, tuning.rounds * effort, tuning.near_enough)
    moves = math.ceil(tuning.moves * effort)
    search = BlockCoreset(rows(effort)), SearchSample(effort), OfferInPasses(moves, tuning.near_enough)
    if not features.can_move:
        return search
    return (*search, MoveInPasses(moves, tuning.least_gain / effort))


def sample_rows(features: BlockFeatures, effort: float, tuning: BlockTuning) -> int:
    """How many rows one pass may bring back."""
    k = features.k or 1
    rows = max(tuning.sample_rows, tuning.sample_rows_per_center * k)
    rows = min(rows, tuning.most_sample_values // features.width)
    return int(max(rows * effort, tuning.least_sample_rows_per_center * k, tuning.least_sample_rows))
