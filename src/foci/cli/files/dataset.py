"""What reading a file gives: a space, and all that is needed to speak of it in the file's own terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foci._support.arrays import Array, Floats
from foci._support.text import counted
from foci.cli.files.names import Names
from foci.cli.files.selection import Selection
from foci.cli.files.table import Table
from foci.spaces.inputs.scaling import Scaling

if TYPE_CHECKING:
    from foci.spaces.base import Space


@dataclass
class Dataset:
    space: Space
    points: Names
    description: str
    """What was read, in a few words."""
    weights: Floats | None = None
    sites: Names | None = None
    """The columns of a matrix, where they are not the points again."""
    selection: Selection | None = None
    selected_from: Table | None = None
    values: Array | None = None
    """Dense features, in the file's own units."""
    feature_names: list[str] = field(default_factory=list)
    scaling: Scaling | None = None
    notes: list[str] = field(default_factory=list)
    weights_origin: str | None = None
    """Where the weights come from and how they were matched, if there is more to say than the option."""
    is_packed: bool = False
    """Whether the space takes further rows as bytes."""

    @property
    def rows(self) -> Table:
        """One row a point: the file's own if it is a table of points, and else just the point's name."""
        return self.points.table

    def scaled(self, values: Floats) -> Floats:
        return self.scaling.apply(values) if self.scaling else values


def describe_rows(table: Table, noun: str = "row") -> str:
    parts = [counted(len(table), noun)]
    if table.has_header is not None:
        parts.append("with a header" if table.has_header else "no header")
    if table.title_rows:
        parts.append(f"below {counted(table.title_rows, 'title line')}")
    if table.skipped_rows:
        parts.append(f"{counted(len(table.skipped_rows), 'row')} skipped")
    return ", ".join(parts)
