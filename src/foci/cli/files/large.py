"""Inputs that are read in blocks: a large .npy file, or Parquet files. Workers open them under the same path."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import foci
from foci._support.arrays import Array, Ints
from foci._support.extras import require
from foci._support.text import counted
from foci.cli.files import selection
from foci.cli.files.array_files import load_array
from foci.cli.files.binary import FINGERPRINT_METRIC
from foci.cli.files.dataset import Dataset
from foci.cli.files.names import Names
from foci.cli.files.options import Kind
from foci.cli.files.parquet import view_of
from foci.cli.files.parquet_pieces import VALUES_A_CHUNK, numbers_of, pieces_of
from foci.cli.files.source import PARQUET, Source
from foci.cli.files.table import Table
from foci.cli.files.vectors import refuse_matrix
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs import large
from foci.spaces.inputs.large import opened
from foci.spaces.metrics import ONLY_FOR_BITS

_HEAD_ROWS = 2000  # from which the columns are chosen
_DATABASE_MEMORY = "512MB"  # beyond it, DuckDB keeps the labels for --out in the workspace's folder


class BlockNames(Names):
    """For a view of the files, whose rows have no numbers until they are counted."""

    def at(self, rows: Ints) -> list[str]:
        wanted = rows.tolist()
        if self.column is None:
            return [str(row + 1) for row in wanted]
        numbered = f"SELECT row_number() OVER () - 1 AS place, c{self.column} AS name FROM {self.table.relation}"
        query = f"SELECT place, coalesce(name::VARCHAR, '') FROM ({numbered}) WHERE list_contains(?, place)"
        names = dict(self.table.workspace.query(query, wanted))
        return [names[row] for row in wanted]


class ParquetRows:
    """A Parquet file or a folder of them, as one table."""

    def __init__(self, source: Source) -> None:
        require("dask", "Reading Parquet in blocks", "dask")
        workspace, files = source.workspace, input_files(source.path)
        workspace.query(f"SET memory_limit = '{_DATABASE_MEMORY}'")
        self._names, self._pieces = pieces_of(files)
        self.table = view_of(workspace, files, self._names, str(source))
        head = workspace.new_name()
        workspace.query(f"CREATE TABLE {head} AS FROM {self.table.relation} LIMIT {_HEAD_ROWS}")
        self.head = replace(self.table, relation=head)
        self.description = f"{counted(len(self.table), 'row')} in {counted(len(files), 'file')}, in blocks"

    def numbers(self, columns: list[int], width: int) -> Any:
        """Some columns as a Dask array. A column of lists makes several of its `width`."""
        names = [self._names[column] for column in columns]
        loaders = [partial(numbers_of, piece, names, width) for piece in self._pieces]
        return _dask_array(loaders, [piece.n_rows for piece in self._pieces], (width,), np.float64)


def input_files(path: Path) -> list[Path]:
    """A folder's Parquet files at any depth, with part.2 before part.10."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.rglob("*") if file.suffix.lower() in PARQUET and file.is_file()]
    files = [file for file in files if not any(part[0] in "._" for part in file.relative_to(path).parts)]
    if not files:
        raise ValueError(f"The directory {path} has no .parquet files.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(file)))


def is_large_parquet(source: Source, width: int) -> bool:
    """Whether so many of a file's columns, as float64, take more memory than a memory map may."""
    n_rows = sum(piece.n_rows for piece in pieces_of([source.path])[1])
    return 8 * n_rows * width > large.MOST_IN_MEMORY


def read_in_blocks(source: Source, on_dask: bool) -> tuple[Dataset, Any]:
    """The dataset, whose `space` is a `BlockSpace`, and the weights."""
    if source.options.kind not in (None, Kind.VECTORS, Kind.BITS):
        raise ValueError(f"--as {source.options.kind} cannot be read in blocks: only vectors and bits can.")
    if source.path.is_dir() or source.path.suffix.lower() in PARQUET:
        return _read_parquet(source)
    if source.path.suffix.lower() != ".npy":
        raise ValueError(f"--scheduler takes a .npy file, a Parquet file or a folder of them, not {source}.")
    return _read_npy(source, on_dask)


def _space(source: Source, data: Any, metric: str | None, columns: list[str] | None = None) -> Any:
    if source.options.packed:
        return BlockSpace(foci.Bits, data, metric or FINGERPRINT_METRIC, packed=True)
    return BlockSpace(foci.Bits if _holds_bits(source) else foci.Vectors, data, metric, columns=columns)


def _holds_bits(source: Source) -> bool:
    return source.options.kind == Kind.BITS or source.options.metric in ONLY_FOR_BITS


def _read_npy(source: Source, on_dask: bool) -> tuple[Dataset, Any]:
    options, array = source.options, load_array(source)[0]
    options.allow_only({"metric", "packed"}, "a .npy file that is read in blocks")
    if options.weights is not None and not options.weights.lower().endswith(".npy"):
        raise ValueError("For a .npy file that is read in blocks, --weights takes a .npy file of one weight a row.")
    if options.kind is None and not options.packed:
        refuse_matrix(str(source), array)
    read: Callable[[Path], Any] = _npy_on_dask if on_dask else opened
    space = _space(source, read(source.path), options.metric)
    return Dataset(space, *numbered_blocks(source, array)), options.weights and read(Path(options.weights))


def numbered_blocks(source: Source, array: Array) -> tuple[Names, str]:
    """Names for the rows of a .npy file that take no memory, and its description."""
    workspace, view = source.workspace, source.workspace.new_name()
    workspace.query(f"SET memory_limit = '{_DATABASE_MEMORY}'")
    workspace.query(f"CREATE VIEW {view} AS SELECT range + 1 AS c0 FROM range({len(array)})")
    description = f"{counted(len(array), 'row')} of {counted(array[0].size, 'number')}, in blocks"
    return BlockNames(Table(workspace, view, ["row"], str(source)), None), description


def _npy_on_dask(path: Path) -> Any:
    array = opened(path)
    height = max(VALUES_A_CHUNK // array[:1].size, 1)
    starts = range(0, len(array), height)
    loaders = [partial(_npy_rows, path.resolve(), start, start + height) for start in starts]
    return _dask_array(loaders, [min(height, len(array) - start) for start in starts], array.shape[1:], array.dtype)


def _npy_rows(path: Path, start: int, stop: int) -> Array:
    return np.asarray(np.lib.format.open_memmap(path, "r")[start:stop])


def _dask_array(loaders: Sequence[Callable[[], Array]], heights: list[int], rest: tuple[int, ...], dtype: Any) -> Any:
    from foci.spaces.blocks.dask_chunks import from_loaders

    return from_loaders(loaders, (tuple(heights), *((length,) for length in rest)), dtype)


def _read_parquet(source: Source) -> tuple[Dataset, Any]:
    options = source.options
    options.allow_only({"columns", "exclude", "id", "metric"}, "Parquet that is read in blocks")
    rows = ParquetRows(source)
    weights, claims = None, {}
    if options.weights is not None:
        weights = rows.numbers([rows.head.column(options.weights, "--weights")], 1)
        claims = {options.weights: "weights"}
    if _holds_bits(source):
        chosen = selection.select_bit_columns(rows.head, options, claims)
        metric = options.metric
    else:
        chosen = selection.select_columns(rows.head, options, claims, numeric=True)
        metric = selection.choose_metric(rows.head, chosen, options)
    titles = selection.feature_names(rows.head, chosen.features)
    space = _space(source, rows.numbers(chosen.features, len(titles)), metric, titles)
    points = BlockNames(rows.table, chosen.identifier)
    dataset = Dataset(space, points, rows.description, selection=chosen, selected_from=rows.head, feature_names=titles)
    return dataset, weights
