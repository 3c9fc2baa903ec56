"""A result together with the file it came from, so that it can be told in the file's own names and units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array
from foci.cli.files.dataset import Dataset
from foci.cli.files.names import Names
from foci.cli.files.sites import Sites
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.writing import write_table

if TYPE_CHECKING:
    from foci.api.sweeping import Sweep
    from foci.certificates.certificate import Certificate
    from foci.results.result import Result


@dataclass
class Placement:
    """Where centres may lie and which must stay, as the options gave them."""

    dataset: Dataset
    candidates: Sites | str = "auto"
    fixed: Sites | None = None
    given: Sites | None = None
    """The centres of a clustering made elsewhere."""
    labels_origin: str | None = None
    """Where its labels come from."""

    @cached_property
    def sites(self) -> Sites:
        """What a centre's index refers to."""
        if isinstance(self.candidates, Sites) and self.candidates.values is not None:
            return self.candidates
        names = self.dataset.sites or self.dataset.points
        return Sites(names, np.arange(len(names.table)))

    def values_of(self, sites: Sites) -> Array | None:
        """The features of some sites, in the file's units."""
        if sites.values is not None:
            return sites.values
        values = self.dataset.values if sites.names is self.dataset.points else self.sites.values
        return None if values is None else values[sites.indices]

    def argument(self, sites: Sites) -> Array:
        """Indices where they refer to these sites, and else rows."""
        if sites.values is None and sites.names is self.sites.names:
            return sites.indices
        values = self.values_of(sites)
        assert values is not None
        return self.dataset.scaled(values)

    def arguments(self) -> dict[str, Any]:
        return {
            "weights": self.dataset.weights,
            "candidates": self.candidates if isinstance(self.candidates, str) else self.argument(self.candidates),
            "fixed": self.argument(self.fixed) if self.fixed and len(self.fixed.indices) else None,
        }


@dataclass
class Answer:
    source: Source
    placement: Placement
    result: Result
    notes: list[str]
    cluster_names: list[str] | None = None
    """What a clustering made elsewhere calls its clusters."""
    certificate: Certificate | None = None
    sweep: Sweep | None = None
    """The sweep that the result is one of."""
    best: Answer | None = None
    """Beside given centres: as many, chosen from the candidates."""

    @property
    def dataset(self) -> Dataset:
        return self.placement.dataset

    @cached_property
    def _centers(self) -> list[Sites]:
        """The fixed centres and then the others; nothing for free centres."""
        indices, fixed = self.result.center_indices, self.placement.fixed
        if indices is None:
            return []
        chosen = Sites(self.placement.sites.names, np.asarray(indices[self.result.n_fixed :], np.int64))
        given = self.placement.given
        if given and (values := self.placement.values_of(given)) is not None and given.names is not chosen.names:
            # Rows may lie on no site. They keep their order, less those that are fixed too.
            staying = self.placement.values_of(fixed) if fixed else None
            is_new = [staying is None or not (staying == row).all(axis=1).any() for row in values]
            chosen = Sites(given.names, given.indices[is_new], values[is_new])
        return [fixed, chosen] if fixed else [chosen]

    @cached_property
    def center_names(self) -> list[str] | None:
        return [name for sites in self._centers for name in sites.names.at(sites.indices)] or None

    @property
    def center_title(self) -> str:
        return f"center ({self.placement.sites.names.title})"

    @cached_property
    def center_values(self) -> Array | None:
        """The centres' features in the file's units. A centre on a row repeats that row exactly."""
        if self._centers:
            if self.dataset.values is None:
                return None
            parts = [values for sites in self._centers if (values := self.placement.values_of(sites)) is not None]
            return np.concatenate(parts, dtype=float)
        centers, scaling = self.result.centers, self.dataset.scaling
        return scaling.undo(centers) if scaling and centers is not None else centers

    @cached_property
    def center_features(self) -> list[tuple[str, Array]]:
        """The centres, a column at a time: numbers, or for centres on rows of categories, those rows' cells."""
        dataset = self.dataset
        if self.center_values is not None:
            names = dataset.feature_names or [f"column{column + 1}" for column in range(self.center_values.shape[1])]
            return list(zip(names, self.center_values.T, strict=True))
        if not self._centers or dataset.selection is None or dataset.selected_from is not dataset.rows:
            return []
        rows = np.concatenate([sites.indices for sites in self._centers])
        columns = (Names(dataset.rows, column) for column in dataset.selection.features)
        return [(column.title, np.array(column.at(rows), object)) for column in columns]

    @cached_property
    def clusters(self) -> dict[str, Array]:
        """One row a cluster."""
        table = self.result.table()
        columns = {"cluster": np.array(self.cluster_names, object) if self.cluster_names else table["cluster"]}
        if self.center_names:
            columns["center"] = np.array(self.center_names, object)
        if self.result.n_fixed:
            columns["fixed"] = np.where(np.arange(self.result.k) < self.result.n_fixed, "yes", "no")
        weight = [] if self.dataset.weights is None else ["weight"]
        return columns | {name: table[name] for name in ("rows", *weight, "cost", "radius") if name in table}

    def write_rows(self, path: Path) -> None:
        result = self.result
        clusters = self.clusters["cluster"][result.labels] if self.cluster_names else result.labels
        write_labelled(path, self.dataset.rows, clusters, result.labels, self.center_names, result.distances)


def write_labelled(
    path: Path, rows: Table, clusters: Array, labels: Array, center_names: list[Any] | None, distances: Array
) -> None:
    """The rows, each with its cluster, its centre's name and its distance."""
    added = {"cluster": clusters}
    if center_names:
        # A row of weight 0 that reaches no centre has the label -1.
        added["center"] = np.array([*center_names, None], object)[labels]
    added["distance"] = distances
    write_table(path, [rows, Table.of(rows.workspace, list(added), list(added.values()))], rows)
