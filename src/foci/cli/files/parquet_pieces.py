"""Parquet files as pieces that are each read where they are needed, with pyarrow."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array
from foci._support.text import listed

VALUES_A_CHUNK = 1 << 23
_UNNAMED_INDEX = r"__index_level_\d+__|__null_dask_index__"


class Piece(NamedTuple):
    """Some row groups of a Parquet file."""

    path: Path
    groups: list[int]
    n_rows: int


def pieces_of(files: list[Path]) -> tuple[list[str], list[Piece]]:
    """The columns' names, and the rows in chunks. Only the files' footers are read."""
    import pyarrow.parquet as pq

    pieces: list[Piece] = []
    names: list[str] = []
    kinds: dict[str, str | None] = {}
    for path in files:
        try:
            with path.open("rb") as stream:
                footer = pq.read_metadata(stream)
        except ValueError as error:
            raise ValueError(f"{path} is not a whole Parquet file. {error}") from None
        schema = footer.schema.to_arrow_schema()
        found = {field.name: _kind(field) for field in schema if not re.fullmatch(_UNNAMED_INDEX, field.name)}
        if not names:
            names, kinds = schema.names, found
        if odd := _differing(kinds, found):
            raise ValueError(
                f"{path} has other columns, or other types, than {files[0]}: {listed(odd)}. Move it out of the folder."
            )
        kinds = {name: kind or found[name] for name, kind in kinds.items()}
        pieces += [piece for piece in _pieces_in(path.resolve(), footer) if piece.n_rows]
    if not pieces:
        raise ValueError(f"{files[0].parent} has no data rows.")
    return names, pieces


def _pieces_in(path: Path, footer: Any) -> Iterator[Piece]:
    """Runs of row groups, each ended once it has enough values for a chunk."""
    groups: list[int] = []
    n_rows = n_values = 0
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        groups.append(number)
        n_rows += group.num_rows
        n_values += sum(group.column(column).num_values for column in range(group.num_columns))
        if n_values >= VALUES_A_CHUNK:
            yield Piece(path, groups, n_rows)
            groups = []
            n_rows = n_values = 0
    yield Piece(path, groups, n_rows)


def _differing(kinds: dict[str, str | None], others: dict[str, str | None]) -> list[str]:
    odd = kinds.keys() ^ others.keys()
    odd |= {name for name, kind in kinds.items() if kind and others.get(name) not in (None, kind)}
    return sorted(odd)


def _kind(field: Any) -> str | None:
    """What a column holds, however its writer chose to store that. None if the file has only blanks there."""
    import pyarrow as pa

    stored, types = field.type, pa.types
    # pandas's periods and intervals look like this until pandas has met one, and like the next from then on.
    if details := (field.metadata or {}).get(b"ARROW:extension:metadata"):
        return details.decode()
    if isinstance(stored, pa.ExtensionType):
        return stored.__arrow_ext_serialize__().decode()
    if types.is_dictionary(stored):
        return _kind(field.with_type(stored.value_type))
    if types.is_nested(stored) and hasattr(stored, "value_field"):
        return f"lists of {_kind(stored.value_field) or 'numbers'}"
    if types.is_integer(stored) or types.is_floating(stored) or types.is_decimal(stored) or types.is_boolean(stored):
        return "numbers"
    if types.is_string(stored) or types.is_large_string(stored) or types.is_string_view(stored):
        return "text"
    if types.is_timestamp(stored):
        return "times" if stored.tz else "local times"
    if types.is_binary(stored) or types.is_large_binary(stored) or types.is_binary_view(stored):
        return "bytes"
    return None if types.is_null(stored) else str(stored)


def numbers_of(piece: Piece, names: list[str], width: int) -> Array:
    """Some columns as rows of numbers, with NaN for a blank. A column of equally long lists counts as many."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    with piece.path.open("rb") as stream:
        table = pq.ParquetFile(stream).read_row_groups(piece.groups, names, use_threads=False)
    columns = []
    for name in names:
        column = table[name]
        try:
            if pa.types.is_nested(column.type):
                if column.null_count or len(pc.unique(pc.list_value_length(column))) > 1:
                    raise ValueError("Its lists differ in length")
                column = pc.list_flatten(column)
            columns.append(column.cast(pa.float64(), safe=False).to_numpy().reshape(piece.n_rows, -1))
        except (ValueError, NotImplementedError) as error:
            raise ValueError(f"Column {name!r} of {piece.path} is not numbers. {error}.") from None
    if (values := np.hstack(columns)).shape[1] != width:
        raise ValueError(f"The lists in {piece.path} are not as long as those in the first row.")
    return values
