"""Dijkstra's searches that stop as soon as they can. Each returns after so much `work`, in edges, and can go on."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.lists import Neighbors
from foci.kernels.simd import prefetch

_HEAP_PADDING = 8
_NODE_BITS = 0xFFFFFFFF  # of an item; the centre's label is above them
_CACHED_NODES = 1 << 16  # on a smaller graph, fetching ahead only costs time
_SAMPLED_KEYS = 4  # of the pile; a batch holds all up to the least of them
_SCANNED_PER_EDGE = 8  # entries of an array that are scanned in the time of one edge
_NODES_AHEAD, _EDGES_AHEAD, _TAILS_AHEAD = 24, 16, 8  # places in a batch, for which memory is fetched early
_MOST_FETCHED = 16  # tails of one node


class Heap(NamedTuple):
    """A four-way heap of (key, item), with three keys of inf past its end. An improved item is pushed again."""

    keys: Floats
    items: Ints


def new_heap(capacity: int) -> Heap:
    return Heap(np.empty(capacity + _HEAP_PADDING), np.empty(capacity + _HEAP_PADDING, np.int64))


@step
def _push(heap: Heap, size: int, key: float, item: int) -> int:
    at = np.uint64(size)
    while at:
        parent = (at - np.uint64(1)) >> np.uint64(2)
        if heap.keys[parent] <= key:
            break
        heap.keys[at], heap.items[at] = heap.keys[parent], heap.items[parent]
        at = parent
    heap.keys[at], heap.items[at] = key, item
    for spare in range(1, 4):
        heap.keys[np.uint64(size + spare)] = np.inf
    return size + 1


@step
def _pop(heap: Heap, size: int) -> tuple[float, int, int]:
    """The least key, its item and the new size."""
    keys, items = heap
    size -= 1
    top_key, top_item = keys[0], items[0]
    key, item = keys[np.uint64(size)], items[np.uint64(size)]
    keys[np.uint64(size)] = np.inf
    at = 0
    while 4 * at + 1 < size:
        first = 4 * at + 1
        a, b = keys[np.uint64(first)], keys[np.uint64(first + 1)]
        c, d = keys[np.uint64(first + 2)], keys[np.uint64(first + 3)]
        left, right = min(a, b), min(c, d)
        if min(left, right) >= key:
            break
        # Arithmetic in place of branches, which would be mispredicted half the time.
        child = first + (b < a) + (right < left) * (2 + (d < c) - (b < a))
        keys[np.uint64(at)], items[np.uint64(at)] = min(left, right), items[np.uint64(child)]
        at = child
    if size:
        keys[np.uint64(at)], items[np.uint64(at)] = key, item
    return top_key, top_item, size


@kernel
def spread_radii(
    outgoing: Neighbors, nodes: Ints, bounds: Floats, slack: float, heap: Heap, size: int, next_node: int, work: int
) -> tuple[int, int]:
    """Spread the `bounds` of `nodes`, until none is below a predecessor's by more than their edge and the slack.

    A search toward the points can then stop at any node that is beyond its bound: no point behind it is in range.
    Returns the heap's `size` and the `next_node`, from which to go on.
    """
    while work > 0 and (size or next_node < len(nodes)):
        work -= 1
        if next_node < len(nodes):
            node, next_node = nodes[next_node], next_node + 1
        else:
            key, node, size = _pop(heap, size)
            if -key < bounds[node]:
                continue
        work -= outgoing.starts[node + 1] - outgoing.starts[node]
        for e in range(outgoing.starts[node], outgoing.starts[node + 1]):
            head, bound = outgoing.points[e], bounds[node] - outgoing.values[e]
            if bound > bounds[head] + slack and bound >= 0:
                bounds[head] = bound
                size = _push(heap, size, -bound, head)
    return size, next_node


class Ball(NamedTuple):
    """The state of a search from one source."""

    tentative: Floats
    """For each node. All inf between searches."""
    seen: Array
    heap: Heap
    counts: Ints
    """Of a search that was left unfinished: the heap's size, the nodes seen, the points unsettled, the pairs listed."""
    work: Ints
    """One number: the work of the last call."""

    @property
    def is_unfinished(self) -> bool:
        return bool(self.counts[0])


def new_ball(n_nodes: int, n_edges: int) -> Ball:
    heap = new_heap(n_edges + n_nodes)
    return Ball(
        np.full(n_nodes, np.inf), np.empty(n_nodes + 1, np.uint32), heap, np.zeros(4, np.int64), np.zeros(1, np.int64)
    )


@kernel
def search_within(
    incoming: Neighbors,
    sources: Ints,
    first: int,
    bounds: Floats,
    radii: Floats,
    point_at: Labels,
    ball: Ball,
    work: int,
    lists: Neighbors,
) -> int:
    """List the points within their radius of each source from `first` on, while `lists` has room.

    Returns the first source whose list is not finished.
    """
    tentative, seen, heap, counts, _ = ball
    size, n_seen, unsettled, total = counts[0], counts[1], counts[2], counts[3]
    counts[0] = done = 0
    for s in range(first, len(sources)):
        if not size:
            total = lists.starts[s]
            if total + len(radii) > len(lists.points):
                ball.work[0] = done
                return s
            size = _push(heap, 0, 0.0, sources[s])
            n_seen, unsettled = 1, len(radii)
            tentative[sources[s]], seen[0] = 0.0, sources[s]
        while size and unsettled:
            if done >= work:
                counts[0], counts[1], counts[2], counts[3] = size, n_seen, unsettled, total
                ball.work[0] = done
                return s
            distance, item, size = _pop(heap, size)
            node = np.uint32(item)
            if distance > tentative[node]:
                continue
            point = point_at[node]
            if point >= 0:
                lists.points[np.uint64(total)], lists.values[np.uint64(total)] = point, distance
                total += distance <= radii[np.uint32(point)]
                unsettled -= 1
            done += 1 + incoming.starts[node + 1] - incoming.starts[node]
            for e in range(incoming.starts[node], incoming.starts[node + 1]):
                tail, farther = np.uint32(incoming.points[np.uint64(e)]), distance + incoming.values[np.uint64(e)]
                if farther < tentative[tail] and farther <= bounds[tail]:
                    seen[np.uint32(n_seen)] = tail
                    n_seen += tentative[tail] == np.inf
                    tentative[tail] = farther
                    size = _push(heap, size, farther, tail)
        for at in range(n_seen):
            tentative[seen[at]] = np.inf
        size = 0
        lists.starts[s + 1] = total
    ball.work[0] = done
    return len(sources)


class Frontier(NamedTuple):
    """The entries (distance, centre and node) that a search from many centres has yet to pass on.

    One heap of them all would wait for memory at every step. So they lie in an unsorted pile, whose nearest part is
    taken out as a batch, in which memory can be fetched ahead. Only what the batch leads to within its own reach goes
    through the heap, afterwards. So a centre passes a node at most twice, except along edges of length 0.
    """

    pile: Heap
    batch: Heap
    heap: Heap
    sizes: Ints
    """Of the three."""
    reach: Floats
    """One number: the largest distance that the batch could hold."""

    @property
    def is_empty(self) -> bool:
        return not self.sizes.any()

    def with_room(self, pushes: int) -> "Frontier":
        needed = int(self.sizes.sum()) + pushes
        if needed <= len(self.pile.keys) - _HEAP_PADDING:
            return self
        grown = self._replace(pile=new_heap(2 * needed), batch=new_heap(2 * needed), heap=new_heap(2 * needed))
        for old, new, size in zip(self[:3], grown[:3], self.sizes + _HEAP_PADDING, strict=True):
            new.keys[:size], new.items[:size] = old.keys[:size], old.items[:size]
        return grown


def new_frontier(capacity: int) -> Frontier:
    return Frontier(new_heap(capacity), new_heap(capacity), new_heap(capacity), np.zeros(3, np.int64), np.zeros(1))


@step
def _offer(labels: Labels, distances: Floats, node: int, label: int, distance: float) -> bool:
    """Put a centre into a node's sorted list, unless it is already there or too far. Ties go to the lowest."""
    rank = last = distances.shape[1] - 1
    if distance > distances[node, last]:
        return False
    for earlier in range(last):
        rank = earlier if labels[node, earlier] == label else rank
    if distance > distances[node, rank] or (distance == distances[node, rank] and label >= labels[node, rank]):
        return False
    while rank and (
        distance < distances[node, rank - 1]
        or (distance == distances[node, rank - 1] and label < labels[node, rank - 1])
    ):
        labels[node, rank], distances[node, rank] = labels[node, rank - 1], distances[node, rank - 1]
        rank -= 1
    labels[node, rank], distances[node, rank] = label, distance
    return True


@step
def _open(labels: Labels, distances: Floats, frontier: Frontier, node: int, label: int) -> None:
    if _offer(labels, distances, node, label, 0.0):
        piled = frontier.sizes[0]
        frontier.pile.keys[piled], frontier.pile.items[piled] = 0.0, label << 32 | node
        frontier.sizes[0] += 1


@step
def _take_batch(pile: Heap, piled: int, batch: Heap) -> tuple[float, int, int]:
    """Move the nearest part of the pile to the batch. Returns its reach, and the sizes of both."""
    reach = np.inf
    for sample in range(_SAMPLED_KEYS):
        reach = min(reach, pile.keys[(2 * sample + 1) * piled // (2 * _SAMPLED_KEYS)])
    left = batched = 0
    for at in range(piled):
        key, item = pile.keys[at], pile.items[at]
        # Writing to both spares a branch that could not be predicted.
        pile.keys[np.uint64(left)], pile.items[np.uint64(left)] = key, item
        batch.keys[np.uint64(batched)], batch.items[np.uint64(batched)] = key, item
        left += key > reach
        batched += key <= reach
    return reach, left, batched


@step
def _fetch_ahead(incoming: Neighbors, labels: Labels, distances: Floats, batch: Heap, batched: int) -> None:
    """A batch is read from its end. Each of these three fetches needs the one before it to have arrived."""
    depth = distances.shape[1]
    node = batch.items[np.uint64(batched - _NODES_AHEAD)] & _NODE_BITS
    prefetch(incoming.starts, node)
    prefetch(labels, node * depth)
    prefetch(distances, node * depth)
    first_edge = incoming.starts[np.uint32(batch.items[np.uint64(batched - _EDGES_AHEAD)] & _NODE_BITS)]
    prefetch(incoming.points, first_edge)
    prefetch(incoming.values, first_edge)
    node = batch.items[np.uint64(batched - _TAILS_AHEAD)] & _NODE_BITS
    first_edge = incoming.starts[np.uint32(node)]
    for e in range(first_edge, min(incoming.starts[np.uint32(node + 1)], first_edge + _MOST_FETCHED)):
        prefetch(labels, incoming.points[np.uint64(e)] * depth)
        prefetch(distances, incoming.points[np.uint64(e)] * depth)


@kernel
def spread_centers(incoming: Neighbors, labels: Labels, distances: Floats, frontier: Frontier, work: int) -> int:
    """Merge the frontier's centres into each node's nearest few: a centre passes only nodes that keep it.

    Returns the work left. If there is any, the frontier is empty.
    """
    pile, batch, heap, sizes, _ = frontier
    piled, batched, heaped, reach = sizes[0], sizes[1], sizes[2], frontier.reach[0]
    is_large = len(labels) > _CACHED_NODES
    while work > 0 and piled + batched + heaped:
        if not batched + heaped:
            work -= piled // _SCANNED_PER_EDGE
            reach, piled, batched = _take_batch(pile, piled, batch)
        if batched:
            if is_large and batched >= _NODES_AHEAD:
                _fetch_ahead(incoming, labels, distances, batch, batched)
            batched -= 1
            distance, item = batch.keys[np.uint64(batched)], batch.items[np.uint64(batched)]
        else:
            distance, item, heaped = _pop(heap, heaped)
        work -= 1
        label, node = item >> 32, np.uint32(item & _NODE_BITS)
        is_kept = False
        for rank in range(distances.shape[1]):
            is_kept |= (labels[node, rank] == label) & (distances[node, rank] == distance)
        if not is_kept:
            continue
        work -= incoming.starts[node + 1] - incoming.starts[node]
        for e in range(incoming.starts[node], incoming.starts[node + 1]):
            tail, farther = np.uint32(incoming.points[np.uint64(e)]), distance + incoming.values[np.uint64(e)]
            if not _offer(labels, distances, tail, label, farther):
                continue
            if farther <= reach:
                heaped = _push(heap, heaped, farther, label << 32 | tail)
            else:
                pile.keys[np.uint64(piled)], pile.items[np.uint64(piled)] = farther, label << 32 | tail
                piled += 1
    sizes[0], sizes[1], sizes[2], frontier.reach[0] = piled, batched, heaped, reach
    return work


@kernel
def open_centers(labels: Labels, distances: Floats, frontier: Frontier, centers: Ints, first: int) -> None:
    """Put centers[first:] on their nodes, and into the frontier."""
    for label in range(first, len(centers)):
        _open(labels, distances, frontier, centers[label], label)


@step
def _farthest(nodes: Ints, distances: Floats, tops: Floats) -> tuple[int, int]:
    """The first of the farthest `nodes`, and the work. `tops` bounds each run of them, so that few are scanned."""
    run = -(-len(nodes) // len(tops))
    scanned = 0
    while True:
        top = 0
        for other in range(len(tops)):
            top = other if tops[other] > tops[top] else top
        farthest, most = 0, -1.0
        for point in range(top * run, min((top + 1) * run, len(nodes))):
            if distances[nodes[point], 0] > most:
                farthest, most = point, distances[nodes[point], 0]
        scanned += len(tops) + run
        if most == tops[top]:
            return nodes[farthest], scanned // _SCANNED_PER_EDGE
        tops[top] = most


@kernel
def pick_farthest_nodes(
    incoming: Neighbors,
    labels: Labels,
    distances: Floats,
    frontier: Frontier,
    nodes: Ints,
    tops: Floats,
    stop: float,
    first_label: int,
    picks: Ints,
    work: int,
) -> int:
    """Open a centre on the farthest of `nodes`, while that is beyond `stop`. Returns how many.

    The last may be left in the frontier.
    """
    for pick in range(len(picks)):
        node, scanning = _farthest(nodes, distances, tops)
        if work <= 0 or distances[node, 0] <= stop:
            return pick
        picks[pick] = node
        _open(labels, distances, frontier, node, first_label + pick)
        work = spread_centers(incoming, labels, distances, frontier, work - scanning)
    return len(picks)


@kernel
def pick_uncovered_nodes(
    incoming: Neighbors,
    labels: Labels,
    distances: Floats,
    frontier: Frontier,
    nodes: Ints,
    radius: float,
    first_label: int,
    picks: Ints,
    work: int,
) -> tuple[int, int]:
    """Open a centre on each of `nodes` in turn that is beyond the radius. Returns how many, and how many were passed.

    The last may be left in the frontier.
    """
    count = 0
    for passed in range(len(nodes)):
        if work <= 0:
            return count, passed
        if distances[nodes[passed], 0] > radius:
            picks[count] = nodes[passed]
            _open(labels, distances, frontier, nodes[passed], first_label + count)
            count += 1
            work = spread_centers(incoming, labels, distances, frontier, work)
    return count, len(nodes)
