"""Clusters of sorted points on a line, which are runs: the cheapest runs under a multiplier, and the greedy cover.

A run's cost is a difference of running sums, which cancels. So each sum is kept as a pair of floats (Dekker, 1971).
"""

from typing import Any, NamedTuple

from numba.extending import intrinsic

from foci._support.arrays import Floats, Ints
from foci.kernels.compile import kernel, step

Pair = tuple[float, float]
WEIGHT, FIRST, SECOND = 0, 2, 4  # the columns where Σ w, Σ w·x and Σ w·x² begin
SUM_COLUMNS = 6


class Line(NamedTuple):
    values: Floats
    """Distinct and ascending."""
    sums: Floats
    """Row j has the sums over the first j values."""
    is_squared: bool
    is_free: bool


class Paths(NamedTuple):
    """The best runs for the first j values: their cost, their count, and where the last begins."""

    costs: Floats
    counts: Ints
    parents: Ints
    owners: Ints
    """A queue of beginnings, each of which is the best for the ends from its entry in `starts` to the next one's."""
    starts: Ints


@intrinsic
def _fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    return x(x, y, z), lambda context, builder, signature, arguments: builder.fma(*arguments)


@step
def _plus(a: Pair, b: Pair) -> Pair:
    high = a[0] + b[0]
    part = high - a[0]
    return high, (a[0] - (high - part)) + (b[0] - part) + (a[1] + b[1])


@step
def _times(factor: float, a: Pair) -> Pair:
    high = factor * a[0]
    return high, _fma(factor, a[0], -high) + factor * a[1]


@step
def _between(sums: Floats, column: int, begin: int, end: int) -> Pair:
    return _plus((sums[end, column], sums[end, column + 1]), (-sums[begin, column], -sums[begin, column + 1]))


@kernel
def add_up(values: Floats, weights: Floats, sums: Floats) -> None:
    for point in range(len(values)):
        term = (weights[point], 0.0)
        for column in range(0, SUM_COLUMNS, 2):
            high, low = _plus((sums[point, column], sums[point, column + 1]), term)
            sums[point + 1, column], sums[point + 1, column + 1] = _plus((high, 0.0), (low, 0.0))
            term = _times(values[point], term)


@step
def _middle(line: Line, begin: int, end: int, level: float, guess: int) -> int:
    """The run's last point whose value (if squared), or whose weight before it, is at most `level`."""
    # It gallops away from the guess, and bisects once it has overshot.
    low, high = begin, end
    probe = min(max(guess, begin + 1), end - 1)
    stride = 1
    while high - low > 1:
        if (line.values[probe] if line.is_squared else line.sums[probe, WEIGHT]) <= level:
            low = probe
            probe = min(probe + stride, (probe + high) >> 1)
        else:
            high = probe
            probe = max(probe - stride, (low + probe) >> 1)
        stride *= 2
    return low


@step
def _run_cost(line: Line, begin: int, end: int, middle: int) -> tuple[float, int]:
    """The cost of the points from begin to before end, and which is their centre. `middle` comes in as a guess."""
    values, sums = line.values, line.sums
    if line.is_squared:
        weight, first = _between(sums, WEIGHT, begin, end), _between(sums, FIRST, begin, end)
        center = (first[0] + first[1]) / (weight[0] + weight[1])
        if not line.is_free:
            middle = _middle(line, begin, end, center, middle)
            middle += middle + 1 < end and values[middle + 1] - center < center - values[middle]
            center = values[middle]
        inner = _plus((2 * first[0], 2 * first[1]), _times(-center, weight))
        high, low = _plus(_between(sums, SECOND, begin, end), _times(-center, inner))
    else:
        middle = _middle(line, begin, end, (sums[begin, WEIGHT] + sums[end, WEIGHT]) / 2, middle)
        weight = _plus(_between(sums, WEIGHT, middle, end), _between(sums, WEIGHT, middle, begin))
        first = _plus(_between(sums, FIRST, middle, end), _between(sums, FIRST, middle, begin))
        high, low = _plus(first, _times(-values[middle], weight))
    return high + low, middle


@kernel
def describe_runs(line: Line, cuts: Ints, middles: Ints) -> float:
    """The cost of the runs between the cuts. It notes the point that is each one's centre, if that is a point."""
    total = 0.0
    for run in range(len(middles)):
        cost, middles[run] = _run_cost(line, cuts[run], cuts[run + 1], cuts[run])
        total += cost
    return total


@kernel
def extend_paths(
    line: Line, multiplier: float, paths: Paths, first: int, stop: int, head: int, tail: int
) -> tuple[int, int]:
    """Find the best runs, at `multiplier` each, for the ends from `first` to before `stop`. Returns the queue's extent.

    Once a later beginning beats an earlier one at some end, it does at all later ends (Hirschberg and Larmore, 1987).
    """
    costs, counts, parents, owners, starts = paths
    n = len(line.values)
    behind = ahead = first  # guesses at the middles of the runs up to an end, and beyond it
    was_hopeless = False  # whether the last beginning wins at no end
    for end in range(first, stop):
        while head + 1 < tail and starts[head + 1] <= end:
            head += 1
        parent = owners[head]
        cost, behind = _run_cost(line, parent, end, behind)
        costs[end], counts[end], parents[end] = costs[parent] + cost, counts[parent] + 1, parent
        wins_from = n + 1
        while tail > head and end < n:
            rival, start = owners[tail - 1], max(starts[tail - 1], end + 1)
            # The multipliers are kept apart from the costs, which they could swamp.
            handicap = costs[end] - costs[rival] + multiplier * (counts[end] - counts[rival])
            loses_at = start - 1
            stride = 1
            while wins_from - loses_at > 1:
                probe = min(loses_at + stride, (loses_at + wins_from) >> 1)
                if was_hopeless and stride == 2 and wins_from > n:  # this one may be too, as the last end shows
                    probe = n
                own, ahead = _run_cost(line, end, probe, ahead)
                theirs, ahead = _run_cost(line, rival, probe, ahead)
                if handicap < theirs - own:
                    wins_from = probe
                else:
                    loses_at = probe
                    stride *= 2
            if wins_from > start:
                break
            tail -= 1
        was_hopeless = wins_from > n
        if not was_hopeless:
            owners[tail], starts[tail] = end, wins_from
            tail += 1
    return head, tail


@step
def _last_within(values: Floats, first: int, radius: float, from_midpoint: bool) -> int:
    low, high = first, len(values)
    while high - low > 1:
        probe = (low + high) >> 1
        center = (values[first] + values[probe]) / 2 if from_midpoint else values[first]
        if max(values[probe] - center, center - values[first]) <= radius:
            low = probe
        else:
            high = probe
    return low


@kernel
def cover(values: Floats, radius: float, is_free: bool, cuts: Ints, middles: Ints) -> int:
    """Make each run as long as the radius allows, until `middles` is full. Returns how many were made."""
    count = 0
    while cuts[count] < len(values) and count < len(middles):
        middles[count] = _last_within(values, cuts[count], radius, is_free)
        cuts[count + 1] = 1 + (middles[count] if is_free else _last_within(values, middles[count], radius, is_free))
        count += 1
    return count


@kernel
def cover_from_sites(values: Floats, next_point: Ints, radius: float, cuts: Ints, middles: Ints) -> int:
    """As `cover`, where some values are only sites.

    `next_point[j]` is the first value from j on that needs covering, or the number of values.
    """
    count = 0
    cuts[0] = next_point[0]
    while cuts[count] < len(values) and count < len(middles):
        middles[count] = _last_within(values, cuts[count], radius, False)
        cuts[count + 1] = next_point[1 + _last_within(values, middles[count], radius, False)]
        count += 1
    return count
