"""What a block says about some centres, and how such answers merge. None of them grows with the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, totals_by
from foci.spaces.assignment import Assignment
from foci.spaces.blocks.block import Block
from foci.spaces.metrics import METRICS
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace
from foci.spaces.tiled.cluster_sums import ClusterSums
from foci.spaces.tiled.tables import DenseTable


class Sample(NamedTuple):
    """Some of the rows, as the data has them."""

    numbers: Ints
    values: Array
    scores: Floats
    """Their weights, or else how much each is wanted."""
    best_left_out: float = -np.inf
    """The highest score of a row that was not kept."""

    @classmethod
    def of(cls, block: Block, rows: Ints, scores: Floats, best_left_out: float = -np.inf) -> Sample:
        return cls(block.first + rows, block.values[rows], scores, best_left_out)

    @classmethod
    def joined(cls, samples: list[Sample], most: int | None = None) -> Sample:
        """All of their rows, or the `most` wanted."""
        numbers, values, scores, left_out = zip(*samples, strict=True)
        whole = cls(np.concatenate(numbers), np.concatenate(values), np.concatenate(scores), max(left_out))
        if most is None:
            return whole
        kept, best_left_out = highest(whole.scores, most)
        return whole.at(kept)._replace(best_left_out=max(best_left_out, whole.best_left_out))

    def at(self, places: Ints) -> Sample:
        return Sample(self.numbers[places], self.values[places], self.scores[places], self.best_left_out)


def highest(scores: Floats, count: int) -> tuple[Ints, float]:
    """The places of the highest scores, ascending, and the highest of the others."""
    if len(scores) <= count:
        return np.arange(len(scores)), -np.inf
    order = np.argpartition(-scores, count)
    return np.sort(order[:count]), float(scores[order[count]])


Picker = Callable[[Block, Floats], Sample | None]
"""Chooses rows of a block by their distances from the centres. A row of weight 0 has the distance 0."""


class Tally(NamedTuple):
    """Totals over some rows, each with an entry for each cluster; and any rows that were picked."""

    rows: Ints
    sizes: Ints
    """Its rows of positive weight."""
    masses: Floats
    lengths: Floats
    """Its weighted sum of distances."""
    costs: Floats
    radii: Floats
    pulls: Floats
    """The total of the shares by which its rows were averaged."""
    offsets: Floats
    """The sum of its rows less its centre, by those shares."""
    outlying_cost: float
    """One total, for the rows beyond some distance in all clusters."""
    picked: Sample | None

    @classmethod
    def merged(cls, tallies: list[Tally], is_sum: bool, most_picked: int = 0) -> Tally:
        *columns, samples = zip(*tallies, strict=True)
        picked = [sample for sample in samples if sample is not None]
        total = cls._make([*map(sum, columns), Sample.joined(picked, most_picked) if picked else None])
        radii = np.max([tally.radii for tally in tallies], axis=0)
        return total._replace(radii=radii, costs=total.costs if is_sum else radii)


@dataclass(frozen=True, eq=False)
class Placed:
    """Centres on their way to the blocks."""

    centers: Array
    """Coordinates if they are free, and else rows of the data."""
    is_free: bool
    objective: Objective

    def coordinates(self, space: RowSpace) -> Floats:
        return self.centers if self.is_free else space.like(self.centers).coordinates(np.arange(len(self.centers)))

    def against(self, space: RowSpace) -> tuple[RowSpace, Array]:
        """The space and the centres in the form that measures soonest."""
        if self.is_free or isinstance(space.table, DenseTable):
            return space, self.coordinates(space)
        return space.with_sites(space.like(self.centers)), np.arange(len(self.centers))

    def assign(self, block: Block) -> Assignment:
        space, centers = self.against(block.space)
        return space.assign(centers, self.objective, block.weights)

    def label(self, block: Block) -> tuple[Labels, Floats]:
        assignment = self.assign(block)
        return assignment.labels, assignment.distances

    def tally(self, block: Block, with_sums: bool = False, pick: Picker | None = None, beyond: float = np.inf) -> Tally:
        labels, distances = self.label(block)
        weights = block.weights
        k = len(self.centers)
        rows = sizes = np.bincount(labels, minlength=k)
        if not weights.all():
            sizes = np.bincount(labels[weights > 0], minlength=k)
            distances = np.where(weights > 0, distances, 0)
        radii = np.zeros(k)
        np.maximum.at(radii, labels, distances)
        masses = totals_by(labels, weights, k)
        lengths = totals_by(labels, weights * distances, k)
        costs = totals_by(labels, self.objective.costs(distances, weights), k) if self.objective.is_sum else radii
        pulls, offsets = self._sums(block, labels, distances) if with_sums else (masses, np.empty((k, 0)))
        outlying = np.flatnonzero(distances > beyond)
        outlying_cost = float(self.objective.costs(distances[outlying], weights[outlying]).sum())
        picked = pick(block, distances) if pick else None
        return Tally(rows, sizes, masses, lengths, costs, radii, pulls, offsets, outlying_cost, picked)

    def _sums(self, block: Block, labels: Labels, distances: Floats) -> tuple[Floats, Floats]:
        shares = block.weights
        if self.objective.power == 1 and block.space.metric == "euclidean":  # Weiszfeld's step
            shares = shares / np.where(distances > 0, distances, np.inf)
        centers = self.coordinates(block.space)
        sums = ClusterSums(_averaged(block), shares, centers, labels)
        pulls = sums.masses[:, None]
        return sums.masses, np.where(pulls > 0, sums.means(centers, False) - centers, 0) * pulls

    def nearest_members(self, block: Block, targets: Floats) -> Sample:
        """Each cluster's row nearest to its target, scored by minus that key; -inf where it has no row."""
        labels = self.assign(block).labels
        keys = _averaged(block).own_keys(targets, labels)
        least = np.full(len(targets), np.inf)
        np.minimum.at(least, labels, keys)
        found = np.flatnonzero(keys == least[labels])
        clusters, first = np.unique(labels[found], return_index=True)
        rows = np.zeros(len(targets), np.int64)
        rows[clusters] = found[first]
        return Sample.of(block, rows, -least)

    def costs_from(self, block: Block, others: Placed) -> Floats:
        """What each cluster would cost from its centre among `others`."""
        labels = self.assign(block).labels
        space, centers = others.against(block.space)
        distances = space.curve.distances(space.own_keys(centers, labels))
        return totals_by(labels, self.objective.costs(distances, block.weights), len(centers))


def best_of_each(samples: list[Sample]) -> Sample:
    """Of equally long samples, the row with the highest score at each place."""
    winners = np.argmax([sample.scores for sample in samples], axis=0)
    return Sample.joined(samples).at(winners * len(winners) + np.arange(len(winners)))


def _averaged(block: Block) -> RowSpace:
    """The block under a distance by which rows have means."""
    if METRICS[block.space.metric].is_euclidean_inside:
        return block.space
    return block.read(block.values, metric="euclidean")
