"""A result together with the file it came from, so that it can be told in the file's own names and units."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array
from foci.cli.files.dataset import Dataset
from foci.cli.files.names import Names
from foci.cli.files.options import Kind
from foci.cli.files.sites import Sites
from foci.cli.files.source import Source
from foci.problem.schema import Schema
from foci.results.centers import HeldCenters
from foci.spaces.inputs.large import is_large

if TYPE_CHECKING:
    from foci.api.sweeping import Sweep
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

    @property
    def _separate_sites(self) -> Sites | None:
        """Candidates that are rows of their own."""
        if isinstance(self.candidates, Sites) and self.candidates.values is not None:
            return self.candidates
        return None

    @property
    def site_names(self) -> Names:
        """What a centre's index refers to."""
        if self._separate_sites:
            return self._separate_sites.names
        return self.dataset.sites or self.dataset.points

    def values_of(self, sites: Sites) -> Array | None:
        """The features of some sites, in the file's units."""
        if sites.values is not None:
            return sites.values
        if sites.names is self.dataset.points:
            values = self.dataset.values
        else:
            values = self._separate_sites.values if self._separate_sites else None
        return None if values is None else values[sites.indices]

    def argument(self, sites: Sites) -> Array:
        """Indices where they refer to these sites, and else rows."""
        if sites.values is None and sites.names is self.site_names:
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
    found: Result
    """As the library gave it, which knows neither the file's names nor its units."""
    notes: list[str]
    cluster_names: list[str] | None = None
    """What a clustering made elsewhere calls its clusters."""
    sweep: Sweep | None = None
    """The sweep that the result is one of."""
    best: Answer | None = None
    """Beside given centres: as many, chosen from the candidates."""

    @property
    def dataset(self) -> Dataset:
        return self.placement.dataset

    @cached_property
    def result(self) -> Result:
        """In the file's names and units. This is the one that is certified, told, drawn and saved."""
        return replace(
            self.found,
            center_ids=None if self.center_names is None else np.array(self.center_names, object),
            _centers=HeldCenters(self.center_values) if self.dataset.scaling else self.found._centers,
            _schema=self._file_schema(),
        )

    def _file_schema(self) -> Schema:
        dataset, schema = self.dataset, self.found._schema
        are_baskets = self.source.options.kind == Kind.BASKETS
        columns = schema.columns
        if schema.kind == "matrix":
            columns = None if dataset.space.site_ids is None else dataset.space.site_ids.tolist()
        elif schema.has_coordinates and (dataset.selection or are_baskets):
            columns = dataset.feature_names
        return replace(schema, columns=columns, are_baskets=are_baskets, scaling=dataset.scaling)

    @cached_property
    def _centers(self) -> list[Sites]:
        """The fixed centres and then the others; nothing for free centres."""
        placement, indices = self.placement, self.found.center_indices
        if indices is None:
            return []
        fixed, given = placement.fixed, placement.given
        chosen = Sites(placement.site_names, np.asarray(indices[self.found.n_fixed :], np.int64))
        if given and given.names is not chosen.names and (values := placement.values_of(given)) is not None:
            # Rows may lie on no site. They keep their order, less those that are fixed too.
            staying = placement.values_of(fixed) if fixed else None
            is_new = [staying is None or not (staying == row).all(axis=1).any() for row in values]
            chosen = Sites(given.names, given.indices[is_new], values[is_new])
        return [fixed, chosen] if fixed else [chosen]

    @cached_property
    def center_names(self) -> list[str] | None:
        return [name for sites in self._centers for name in sites.names.at(sites.indices)] or None

    @cached_property
    def center_values(self) -> Array | None:
        """The centres' features in the file's units. A centre on a row repeats that row exactly."""
        if is_large(self.dataset.space):
            return self.found.centers.astype(float)
        if not self._centers:
            centers, scaling = self.found.centers, self.dataset.scaling
            return scaling.undo(centers) if scaling and centers is not None else centers
        if self.dataset.values is None:
            return None
        parts = [values for sites in self._centers if (values := self.placement.values_of(sites)) is not None]
        return np.concatenate(parts, dtype=float)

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
        table = self.found.table()
        columns = {"cluster": np.array(self.cluster_names, object) if self.cluster_names else table["cluster"]}
        if self.center_names:
            columns["center"] = np.array(self.center_names, object)
        if self.result.n_fixed:
            columns["fixed"] = np.where(np.arange(self.result.k) < self.result.n_fixed, "yes", "no")
        weight = [] if self.dataset.weights is None else ["weight"]
        return columns | {name: table[name] for name in ("rows", *weight, "cost", "radius") if name in table}
