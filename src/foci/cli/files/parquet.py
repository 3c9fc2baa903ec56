"""Parquet as a `Table`: one file that is held in memory, or a view of many."""

import glob
from collections.abc import Sequence
from pathlib import Path

import duckdb

from foci.cli.files.packing import batches, joined, packed_places
from foci.cli.files.parquet_types import Metadata, read_metadata
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.workspace import Workspace

_PACKED_TYPES = {"VARCHAR", "BOOLEAN", "FLOAT", "DOUBLE", "TINYINT", "UTINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_SCANNED_COLUMNS = 5000  # at a time: each costs memory, and each scan costs time for all the file's columns


def read_parquet(source: Source) -> Table:
    workspace, copy = source.workspace, source.binary_copy()
    workspace.query("SET parquet_metadata_cache = true")
    try:
        scan, names, types, metadata = _scan(workspace, [copy])
        n_rows = workspace.query("SELECT num_rows FROM parquet_file_metadata(?)", _pattern(copy))[0][0]
        is_plain = [kind in _PACKED_TYPES and column not in metadata.texts for column, kind in enumerate(types)]
        packed = packed_places(n_rows, [kind if plain else None for kind, plain in zip(types, is_plain, strict=True)])
        cells = [metadata.cells(column) for column in range(len(names)) if column not in packed]
        parts = [f"(SELECT {', '.join(cells)} FROM {scan})"] if cells else []
        if packed:
            parts.append(_packed_cells(workspace, scan, packed))
        if metadata.counted_index and metadata.counted_index.length == n_rows:
            name, start, step, _ = metadata.counted_index
            parts.append(f"(SELECT {start} + {step} * range AS c{len(names)} FROM range({n_rows}))")
            metadata.stored_as[len(names)] = "index"
            names.append(name)
        relation = joined(workspace, parts)
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException, ValueError) as error:
        reason = str(error).splitlines()[0].replace(str(copy), str(source))
        raise ValueError(f"{source} is not a whole Parquet file. {reason}") from None
    return _table(workspace, relation, names, str(source), metadata, packed)


def _packed_cells(workspace: Workspace, scan: str, packed: dict[int, int]) -> str:
    """SQL for these columns as one list a row."""
    lists = [
        joined(workspace, [f"(SELECT [{', '.join(columns)}] AS cells FROM {scan})"])
        for columns in batches([f"c{column}" for column in packed], _SCANNED_COLUMNS)
    ]
    cells = ", ".join(f"{relation}.cells" for relation in lists)
    return f"(SELECT flatten([{cells}]) AS cells FROM {' POSITIONAL JOIN '.join(lists)})"


def view_of(workspace: Workspace, files: Sequence[Path], names: Sequence[str], label: str) -> Table:
    """These columns of the first file, with the rows of all. Nothing is copied."""
    found = [Path(name) for file in files for (name,) in workspace.query("FROM glob(?)", _pattern(file))]
    if found != [file.resolve() for file in files]:
        raise ValueError(f"The path of a file in {label} has both a backslash and one of * ? [. Rename it.")
    scan, _, _, metadata = _scan(workspace, files)
    relation = workspace.new_name()
    cells = ", ".join(metadata.cells(column) for column in range(len(names)))
    workspace.query(f"CREATE VIEW {relation} AS SELECT {cells} FROM {scan}")
    return _table(workspace, relation, list(names), label, metadata, {})


def _scan(workspace: Workspace, files: Sequence[Path]) -> tuple[str, list[str], list[str], Metadata]:
    """SQL for the files' rows, in columns c0, c1, ..., and the names, types and metadata of these."""
    variable, patterns = workspace.new_name(), [_pattern(file) for file in files]
    workspace.query(f"SET VARIABLE {variable} = ?", patterns)
    scan = f"read_parquet(getvariable('{variable}'), hive_partitioning=false, union_by_name={len(files) > 1})"
    described = workspace.query(f"DESCRIBE FROM {scan}")
    names, types = [row[0] for row in described], [row[1] for row in described]
    columns = ", ".join(f"c{column}" for column in range(len(names)))
    return f"{scan} AS file({columns})", names, types, read_metadata(workspace, patterns[0], names, types)


def _table(
    workspace: Workspace, relation: str, names: list[str], label: str, metadata: Metadata, packed: dict[int, int]
) -> Table:
    return Table(
        workspace,
        relation,
        names,
        label,
        stored_as={column: meaning for column, meaning in metadata.stored_as.items() if column < len(names)},
        packed=packed,
        recoded=set(metadata.texts),
        arrow_schema=metadata.arrow_schema,
    )


def _pattern(file: Path) -> str:
    """DuckDB takes a file's name for a pattern."""
    return glob.escape(str(file.resolve()))
