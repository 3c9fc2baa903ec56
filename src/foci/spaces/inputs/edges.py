"""From the forms in which graphs come to numbered edges with checked lengths."""

from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.kernels.lists import Neighbors, grouped
from foci.spaces.inputs.names import as_names, is_missing, listing, positions_of
from foci.spaces.inputs.numbers import MAX_ROWS, numeric_array


class Edges(NamedTuple):
    sources: Ints
    targets: Ints
    lengths: Floats
    n_nodes: int
    names: Array | None

    def adjacency(self, directed: bool) -> tuple[Neighbors, Neighbors]:
        """Each node's outgoing and incoming edges. Of an edge given twice, a search takes the shorter."""
        if not 0 < self.n_nodes <= MAX_ROWS:
            raise ValueError(f"The graph has {self.n_nodes:,} nodes. It needs from 1 to {MAX_ROWS:,}.")
        if len(bad := np.flatnonzero(~(self.lengths >= 0))):
            ends = np.array([self.sources[bad[0]], self.targets[bad[0]]])
            raise ValueError(
                f"The edge ({listing(ends if self.names is None else self.names[ends])}) has the length "
                f"{self.lengths[bad[0]]}. A length is a number from 0 up."
            )
        is_open = self.lengths < np.inf
        tails, heads, lengths = (
            self.sources[is_open].astype(np.int32),
            self.targets[is_open].astype(np.int32),
            self.lengths[is_open],
        )
        if directed:
            return grouped(tails, heads, lengths, self.n_nodes), grouped(heads, tails, lengths, self.n_nodes)
        both = grouped(np.append(tails, heads), np.append(heads, tails), np.tile(lengths, 2), self.n_nodes)
        return both, both


def from_sparse(matrix: Any, directed: bool) -> Edges:
    """Every stored entry is an edge, a stored 0 too."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"An adjacency matrix is square, but this one has shape {matrix.shape}.")
    entries = matrix.tocoo()
    if not getattr(matrix, "has_canonical_format", True):
        _refuse_repeats(entries)
    edges = Edges(entries.row, entries.col, numeric_array(entries.data).astype(np.float64), matrix.shape[0], None)
    # A symmetric matrix already lists each edge in both directions.
    is_upper = entries.row < entries.col
    if not directed and matrix.format == "csr" and matrix.has_canonical_format and _mirrors(matrix):
        kept = is_upper | ~(edges.lengths >= 0)
        return edges._replace(sources=entries.row[kept], targets=entries.col[kept], lengths=edges.lengths[kept])
    return edges


def _refuse_repeats(entries: Any) -> None:
    """SciPy means the sum of repeated entries, and a list of edges means the shortest."""
    order = np.lexsort((entries.col, entries.row))
    repeats = order[1:][(np.diff(entries.row[order]) == 0) & (np.diff(entries.col[order]) == 0)]
    if len(repeats):
        raise ValueError(
            f"The adjacency matrix stores the entry ({entries.row[repeats[0]]}, {entries.col[repeats[0]]}) more than "
            "once. To add repeated entries up, as SciPy does, call its sum_duplicates() first. "
            "To take the shortest of them, use Graph.from_edges."
        )


def _mirrors(matrix: Any) -> bool:
    mirror = matrix.tocsc()
    return all(np.array_equal(getattr(matrix, part), getattr(mirror, part)) for part in ("indptr", "indices", "data"))


def from_networkx(graph: Any, weight: str | None) -> Edges:
    position = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    found = sorted({key for *_, attributes in edges for key in attributes}, key=str)
    lengths = [1] * len(edges)
    if weight is not None and (found or weight != "weight"):
        if lacking := [(u, v) for u, v, attributes in edges if weight not in attributes]:
            raise ValueError(
                f"{len(lacking):,} of the {len(edges):,} edges, such as {lacking[0]}, have no {weight!r}. "
                f"The attributes found are {found}. Name the length with weight=, or pass weight=None to count hops."
            )
        lengths = [attributes[weight] for *_, attributes in edges]
    sources, targets = (np.array([position[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    return Edges(sources, targets, _lengths(lengths, len(edges)), len(position), as_names(position))


def from_arrays(sources: Any, targets: Any, lengths: Any, nodes: Any) -> Edges:
    sources, targets = as_names(sources), as_names(targets)
    if len(sources) != len(targets):
        raise ValueError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
    is_alike = sources.dtype.kind == targets.dtype.kind
    ends = np.concatenate([sources, targets], dtype=None if is_alike else object)
    if ends.dtype != object:
        names, numbers = np.unique(ends, return_inverse=True)
    else:
        distinct = dict.fromkeys(ends.tolist())
        is_sortable = len(set(map(type, distinct))) == 1 and isinstance(ends[0], str | int)
        position = {name: index for index, name in enumerate(sorted(distinct) if is_sortable else distinct)}
        names, numbers = as_names(position), np.fromiter(map(position.__getitem__, ends), np.int64, len(ends))
    if names.dtype.kind in "fO" and any(map(is_missing, names.tolist())):
        raise ValueError("An edge has a blank source or target.")
    if nodes is not None:
        nodes = as_names(nodes)
        names, numbers = nodes, positions_of(names, nodes, len(nodes))[numbers]
    lengths = _lengths(np.ones(len(sources)) if lengths is None else lengths, len(sources))
    return Edges(numbers[: len(sources)], numbers[len(sources) :], lengths, len(names), names)


def _lengths(lengths: Any, n_edges: int) -> Floats:
    values = numeric_array(lengths, "list of lengths").astype(np.float64)
    if values.shape != (n_edges,):
        raise ValueError(f"There are {n_edges:,} edges, but the lengths have shape {values.shape}.")
    return values
