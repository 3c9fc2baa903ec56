"""Dijkstra's searches that stop as soon as they can."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.lists import Neighbors


class Heap(NamedTuple):
    """A four-way heap of (key, item), with three keys of inf past its end. An improved item is pushed again."""

    keys: Floats
    items: Ints


def new_heap(capacity: int) -> Heap:
    return Heap(np.empty(capacity + 8), np.empty(capacity + 8, np.int64))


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
def spread_radii(outgoing: Neighbors, nodes: Ints, bounds: Floats, slack: float, heap: Heap) -> None:
    """Spread the `bounds` of `nodes`, until none is below a predecessor's by more than their edge and the slack.

    A search toward the points can then stop at any node that is beyond its bound: no point behind it is in range.
    """
    size, node, next_node = 0, 0, 0
    while size or next_node < len(nodes):
        if next_node < len(nodes):
            node, next_node = nodes[next_node], next_node + 1
        else:
            key, node, size = _pop(heap, size)
            if -key < bounds[node]:
                continue
        for e in range(outgoing.starts[node], outgoing.starts[node + 1]):
            head, bound = outgoing.points[e], bounds[node] - outgoing.values[e]
            if bound > bounds[head] + slack and bound >= 0:
                bounds[head] = bound
                size = _push(heap, size, -bound, head)


@kernel
def search_within(
    incoming: Neighbors,
    sources: Ints,
    bounds: Floats,
    radii: Floats,
    point_at: Labels,
    tentative: Floats,
    seen: Array,
    heap: Heap,
    lists: Neighbors,
) -> int:
    """List the points within their radius of each source, while `lists` has room. Returns how many sources that was.

    `tentative` is all inf before and after.
    """
    total = 0
    for s in range(len(sources)):
        if total + len(radii) > len(lists.points):
            return s
        size = _push(heap, 0, 0.0, sources[s])
        n_seen, unsettled = 1, len(radii)
        tentative[sources[s]], seen[0] = 0.0, sources[s]
        while size and unsettled:
            distance, item, size = _pop(heap, size)
            node = np.uint32(item)
            if distance > tentative[node]:
                continue
            point = point_at[node]
            if point >= 0:
                lists.points[np.uint64(total)], lists.values[np.uint64(total)] = point, distance
                total += distance <= radii[np.uint32(point)]
                unsettled -= 1
            for e in range(incoming.starts[node], incoming.starts[node + 1]):
                tail, farther = np.uint32(incoming.points[np.uint64(e)]), distance + incoming.values[np.uint64(e)]
                if farther < tentative[tail] and farther <= bounds[tail]:
                    seen[np.uint32(n_seen)] = tail
                    n_seen += tentative[tail] == np.inf
                    tentative[tail] = farther
                    size = _push(heap, size, farther, tail)
        for at in range(n_seen):
            tentative[seen[at]] = np.inf
        lists.starts[s + 1] = total
    return len(sources)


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


@kernel
def nearest_sources(
    incoming: Neighbors, sources: Ints, first: int, labels: Labels, distances: Floats, heap: Heap, size: int, pops: int
) -> int:
    """Merge sources[first:] into each node's nearest few, in one search: a source passes only nodes that keep it.

    It goes on from a heap of this `size`, and returns the size after at most so many `pops`: 0 once it is done.
    -1 if the heap ran out of room, which ties along edges of length 0 can bring about.
    """
    for label in range(first, len(sources)):
        if _offer(labels, distances, sources[label], label, 0.0):
            size = _push(heap, size, 0.0, label << 32 | sources[label])
    while size and pops:
        pops -= 1
        distance, item, size = _pop(heap, size)
        label, node = item >> 32, np.uint32(item & 0xFFFFFFFF)
        if size + incoming.starts[node + 1] - incoming.starts[node] + 4 > len(heap.keys):
            return -1
        is_kept = False
        for rank in range(distances.shape[1]):
            is_kept |= (labels[node, rank] == label) & (distances[node, rank] == distance)
        if not is_kept:
            continue
        for e in range(incoming.starts[node], incoming.starts[node + 1]):
            tail, farther = np.uint32(incoming.points[np.uint64(e)]), distance + incoming.values[np.uint64(e)]
            if _offer(labels, distances, tail, label, farther):
                size = _push(heap, size, farther, label << 32 | tail)
    return size


@kernel
def pick_farthest_nodes(
    incoming: Neighbors, nodes: Ints, distances: Floats, stop: float, tops: Floats, heap: Heap, picks: Ints, work: int
) -> int:
    """Pick the farthest of `nodes` and lower `distances` from it, while it is beyond `stop`. Returns how many.

    `tops` holds an upper bound for each run of `nodes`, so that a pick rescans few of them. Ties go to the first.
    """
    run = -(-len(nodes) // len(tops))
    for pick in range(len(picks)):
        while True:
            top = 0
            for other in range(len(tops)):
                top = other if tops[other] > tops[top] else top
            farthest, most = 0, -1.0
            for point in range(top * run, min((top + 1) * run, len(nodes))):
                if distances[nodes[point]] > most:
                    farthest, most = point, distances[nodes[point]]
            if most == tops[top]:
                break
            tops[top] = most
        if pick and (most <= stop or work < 0):
            return pick
        picks[pick] = farthest
        distances[nodes[farthest]] = 0.0
        size = _push(heap, 0, 0.0, nodes[farthest])
        while size:
            distance, node, size = _pop(heap, size)
            if distance != distances[node]:  # it was improved since it was pushed
                continue
            for e in range(incoming.starts[node], incoming.starts[node + 1]):
                tail, farther = incoming.points[e], distance + incoming.values[e]
                work -= 1
                if farther < distances[tail]:
                    distances[tail] = farther
                    size = _push(heap, size, farther, tail)
    return len(picks)
