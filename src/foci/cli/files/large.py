"""Inputs that are read in blocks: a large .npy file, or Parquet files. Workers open them under the same path."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import foci
from foci._support.arrays import Array
from foci._support.extras import require
from foci._support.text import counted, listed
from foci.cli.files import selection
from foci.cli.files.array_files import load_array
from foci.cli.files.binary import FINGERPRINT_METRIC
from foci.cli.files.dataset import Dataset
from foci.cli.files.names import Names
from foci.cli.files.options import Kind
from foci.cli.files.parquet import view_of
from foci.cli.files.source import PARQUET, Source
from foci.cli.files.table import Table
from foci.cli.files.vectors import refuse_matrix
from foci.cli.files.workspace import Workspace
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs.large import opened

_VALUES_A_CHUNK = 1 << 23
_HEAD_ROWS = 2000  # from which the columns are chosen
_UNNAMED_INDEX = r"__index_level_\d+__|__null_dask_index__"


class Piece(NamedTuple):
    """Some row groups of a Parquet file."""

    path: Path
    groups: list[int]
    n_rows: int


def input_files(path: Path) -> list[Path]:
    """A folder's Parquet files at any depth, with part.2 before part.10."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.rglob("*") if file.suffix.lower() in PARQUET and file.is_file()]
    files = [file for file in files if not any(part[0] in "._" for part in file.relative_to(path).parts)]
    if not files:
        raise ValueError(f"The directory {path} has no .parquet files.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(file)))


def read_in_blocks(source: Source, on_dask: bool) -> tuple[Dataset, Any]:
    """The dataset, whose `space` is partitioned, and the weights."""
    if source.options.kind not in (None, Kind.VECTORS, Kind.BITS):
        raise ValueError(f"--as {source.options.kind} cannot be read in blocks: only vectors and bits can.")
    if source.path.is_dir() or source.path.suffix.lower() in PARQUET:
        return _read_parquet(source)
    if source.path.suffix.lower() != ".npy":
        raise ValueError(f"--scheduler takes a .npy file, a Parquet file or a folder of them, not {source}.")
    return _read_npy(source, on_dask)


def _space(source: Source, data: Any, metric: str | None, columns: list[str] | None = None) -> Any:
    options = source.options
    if options.packed:
        return BlockSpace(foci.Bits, data, metric or FINGERPRINT_METRIC, packed=True)
    is_bits = options.kind == Kind.BITS or metric in ("hamming", "tanimoto")
    return BlockSpace(foci.Bits if is_bits else foci.Vectors, data, metric, columns=columns)


def _read_npy(source: Source, on_dask: bool) -> tuple[Dataset, Any]:
    options, array = source.options, load_array(source)[0]
    options.allow_only({"metric", "packed"}, "a .npy file that is read in blocks")
    if options.weights is not None and not options.weights.lower().endswith(".npy"):
        raise ValueError("For a .npy file that is read in blocks, --weights takes a .npy file of one weight a row.")
    if options.kind is None and not options.packed:
        refuse_matrix(str(source), array)
    read: Callable[[Path], Any] = _npy_on_dask if on_dask else opened
    space = _space(source, read(source.path), options.metric)
    rows = _view(source.workspace, f"SELECT range + 1 AS c0 FROM range({len(space)})", ["row"], str(source))
    description = f"{counted(len(space), 'row')} of {counted(space.width, 'number')}, in blocks"
    return Dataset(space, Names(rows, 0), description), options.weights and read(Path(options.weights))


def _npy_on_dask(path: Path) -> Any:
    array = opened(path)
    height = max(_VALUES_A_CHUNK // array[:1].size, 1)
    starts = range(0, len(array), height)
    loaders = [partial(_npy_rows, path.resolve(), start, start + height) for start in starts]
    return _dask_array(loaders, [min(height, len(array) - start) for start in starts], array.shape[1:], array.dtype)


def _npy_rows(path: Path, start: int, stop: int) -> Array:
    return np.asarray(np.lib.format.open_memmap(path, "r")[start:stop])


def _dask_array(loaders: Sequence[Callable[[], Array]], heights: list[int], rest: tuple[int, ...], dtype: Any) -> Any:
    from foci.spaces.blocks.dask_chunks import from_loaders

    return from_loaders(loaders, (tuple(heights), *((length,) for length in rest)), dtype)


def _read_parquet(source: Source) -> tuple[Dataset, Any]:
    require("dask", "Reading Parquet in blocks", "dask")
    options, workspace, files = source.options, source.workspace, input_files(source.path)
    options.allow_only({"columns", "exclude", "id", "metric"}, "Parquet that is read in blocks")
    names, pieces = _pieces(files)
    rows = view_of(workspace, files, names, str(source))
    head = workspace.new_name()
    workspace.query(f"CREATE TABLE {head} AS FROM {rows.relation} LIMIT {_HEAD_ROWS}")
    table = replace(rows, relation=head)
    weights = None if options.weights is None else table.column(options.weights, "--weights")
    claims = {} if options.weights is None else {options.weights: "weights"}
    if options.kind == Kind.BITS or options.metric in ("hamming", "tanimoto"):
        chosen, metric = selection.select_bit_columns(table, options, claims), options.metric
    else:
        chosen = selection.select_columns(table, options, claims, numeric=True)
        metric = selection.choose_metric(table, chosen, options)
    titles = selection.feature_names(table, chosen.features)

    def columns(places: list[int], width: int) -> Any:
        loaders = [partial(_numbers, piece, [names[place] for place in places], width) for piece in pieces]
        return _dask_array(loaders, [piece.n_rows for piece in pieces], (width,), np.float64)

    space = _space(source, columns(chosen.features, len(titles)), metric, titles)
    description = f"{counted(len(space), 'row')} in {counted(len(files), 'file')}, in blocks"
    dataset = Dataset(space, Names(rows, chosen.identifier), description, None, None, chosen, table, None, titles)
    return dataset, None if weights is None else columns([weights], 1)


def _pieces(files: list[Path]) -> tuple[list[str], list[Piece]]:
    """The columns' names, and the rows in chunks. Only the files' footers are read."""
    import pyarrow.parquet as pq

    pieces, names = list[Piece](), list[str]()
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
        values = _VALUES_A_CHUNK
        for number in range(footer.num_row_groups):
            group = footer.row_group(number)
            if values >= _VALUES_A_CHUNK:
                pieces.append(Piece(path.resolve(), [], 0))
                values = 0
            values += sum(group.column(column).num_values for column in range(group.num_columns))
            pieces[-1] = Piece(pieces[-1].path, [*pieces[-1].groups, number], pieces[-1].n_rows + group.num_rows)
    if not any(piece.n_rows for piece in pieces):
        raise ValueError(f"{files[0].parent} has no data rows.")
    return names, [piece for piece in pieces if piece.n_rows]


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


def _numbers(piece: Piece, names: list[str], width: int) -> Array:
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


def _view(workspace: Workspace, query: str, names: list[str], label: str) -> Table:
    relation = workspace.new_name()
    workspace.query(f"CREATE VIEW {relation} AS {query}")
    return Table(workspace, relation, names, label)
