"""Writing tables, so that a file is either whole and new or untouched."""

import base64
import csv
import gzip
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import duckdb

from foci._support.archive import replacing
from foci._support.arrays import Array
from foci._support.text import listed
from foci.cli.files.source import PARQUET, STANDARD_INPUT, format_suffix, is_gzip
from foci.cli.files.table import Table
from foci.cli.files.workspace import Workspace

TEXT = {".csv", ".tsv", ".txt"}
FORMULA = r"^(\s*[=+\-@].|[\t\r])"
HARMLESS = r"-\d+ days \+[\d:.]+|[-+][\d.,]+"  # a negative duration, or a signed number with thousands separators


def check_outputs(outputs: dict[str, Path], inputs: Sequence[Path]) -> None:
    """Refuses, before any work is done, an output that cannot be written or would replace an input."""
    read = [
        os.fstat(sys.stdin.fileno()) if str(path) == STANDARD_INPUT else path.stat()
        for path in inputs
        if (_has_descriptor() if str(path) == STANDARD_INPUT else path.exists())
    ]
    written: dict[Path, str] = {}
    for option, path in outputs.items():
        target = path.resolve()
        if target.exists() and any(os.path.samestat(target.stat(), status) for status in read):
            raise ValueError(f"{option} {path} would overwrite an input. Choose another name.")
        if not target.exists() and any(source.resolve() in target.parents for source in inputs):
            raise ValueError(f"{option} {path} is inside the input folder, and would be read as data. Put it outside.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ValueError(f"{option} {path} exists and is not a file that can be replaced. Choose another name.")
        if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
            raise ValueError(f"{option} {path}: the folder {target.parent} is missing or read-only.")
        if written.setdefault(target, option) != option:
            raise ValueError(f"{written[target]} and {option} both name {path}. Choose two names.")


def _has_descriptor() -> bool:
    try:
        return sys.stdin.fileno() >= 0
    except OSError:
        return False


def check_table_format(option: str, path: Path) -> None:
    if format_suffix(path) not in TEXT and path.suffix.lower() not in PARQUET:
        raise ValueError(f"{option} {path}: the name must end in {listed([*sorted(TEXT), '.csv.gz'])} or .parquet.")


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that came earlier, in any letter case, gets a number."""
    taken, distinct = set(), []
    for name in names:
        spelling, copy = name, 1
        while spelling.lower() in taken:
            copy += 1
            spelling = f"{name}_{copy}"
        taken.add(spelling.lower())
        distinct.append(spelling)
    return distinct


def write_table(path: Path, tables: Sequence[Table], style: Table) -> None:
    """Writes equally long tables side by side. A CSV file keeps the semicolons and the decimal mark of `style`."""
    titles = [table.title(column) for table in tables for column in range(len(table.names))]
    try:
        with replacing(path) as draft:
            if path.suffix.lower() in PARQUET:
                _write_parquet(draft, tables, distinct_names(titles))
            else:
                names = distinct_names(["'" + title if title[0] in "=+-@" else title for title in titles])
                separator = "\t" if format_suffix(path) == ".tsv" else ";" if style.separator == ";" else ","
                _write_text(draft, tables, names, separator, bool(style.decimal_comma), is_gzip(path))
    except (duckdb.IOException, OSError) as error:
        reason = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
        raise OSError(f"Cannot write {path}, which is left as it was: {reason}.") from None


def _select(tables: Sequence[Table], cells: Sequence[str], names: Sequence[str]) -> str:
    columns = ", ".join(f"{cell} AS {_identifier(name)}" for cell, name in zip(cells, names, strict=True))
    return f"SELECT {columns} FROM {' POSITIONAL JOIN '.join(table.relation for table in tables)}"


def _identifier(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'


# Text


def _write_text(
    draft: Path, tables: Sequence[Table], names: list[str], separator: str, decimal_comma: bool, compress: bool
) -> None:
    if any(table.packed for table in tables):
        columns = [cells for table in tables for cells in _text_columns(table, decimal_comma)]
        with (gzip.open if compress else open)(draft, "wt", encoding="utf-8", newline="") as text:
            writer = csv.writer(text, delimiter=separator, lineterminator="\n")
            writer.writerow(names)
            writer.writerows(zip(*columns, strict=True))
        return
    cells = [
        _text_cell(table.raw(column), kind, column in table.numeric, decimal_comma)
        for table in tables
        for column, kind in enumerate(table.types)
    ]
    form = f"FORMAT csv, HEADER, DELIMITER '{separator}', COMPRESSION {'gzip' if compress else 'none'}"
    tables[0].workspace.query(f"COPY ({_select(tables, cells, names)}) TO ? ({form}, USE_TMP_FILE false)", str(draft))


def _text_columns(table: Table, decimal_comma: bool) -> list[Array]:
    """Each column's cells as they are to be written."""
    alike = defaultdict(list)
    for column, kind in enumerate(table.types):
        alike[kind, column in table.numeric].append(column)
    found: dict[int, Array] = {}
    for (kind, is_numeric), columns in alike.items():
        sql = partial(_filled_cell, kind=kind, is_numeric=is_numeric, decimal_comma=decimal_comma)
        found |= zip(columns, table.each(columns, sql), strict=True)
    return [found[column] for column in range(len(table.names))]


def _filled_cell(cell: str, kind: str, is_numeric: bool, decimal_comma: bool) -> str:
    return f"coalesce(({_text_cell(cell, kind, is_numeric, decimal_comma)})::VARCHAR, '')"


def _text_cell(cell: str, kind: str, is_numeric: bool, decimal_comma: bool) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. A signed number is no formula."""
    if kind in ("DOUBLE", "FLOAT") and decimal_comma:
        return f"replace({cell}::VARCHAR, '.', ',')"
    if is_numeric or kind in ("DOUBLE", "FLOAT") or "INT" in kind:
        return cell
    text = f"{cell}::VARCHAR"
    is_number = f"try_cast(replace({text}, ',', '.') AS DOUBLE) IS NOT NULL OR regexp_full_match({text}, '{HARMLESS}')"
    return f"CASE WHEN regexp_matches({text}, '{FORMULA}') AND NOT ({is_number}) THEN '''' || {text} ELSE {text} END"


# Parquet


def _write_parquet(draft: Path, tables: Sequence[Table], names: list[str]) -> None:
    # Only pyarrow can say in a file that its integers are durations or periods. Without it they are written as text.
    has_arrow = find_spec("pyarrow") is not None
    places = [(table, column) for table in tables for column in range(len(table.names))]
    stored = _stored_fields(places) if has_arrow else {}
    cells = [
        f"{table.relation}.stored{column}" if place in stored else _typed_cell(table, column)
        for place, (table, column) in enumerate(places)
    ]
    workspace, select = tables[0].workspace, _select(tables, cells, names)
    if has_arrow and not stored and any(table.packed for table in tables):
        _write_wide_parquet(draft, tables, names)
    elif stored:
        schema = _arrow_schema(workspace, select, stored)
        form = "FORMAT parquet, USE_TMP_FILE false, KV_METADATA {'ARROW:schema': '" + schema + "'}"
        workspace.query(f"COPY ({select}) TO ? ({form})", str(draft))
    else:
        workspace.query(f"COPY ({select}) TO ? (FORMAT parquet, USE_TMP_FILE false)", str(draft))


def _is_number_as_text(table: Table, column: int) -> bool:
    return column in table.numeric and table.types[column] == "VARCHAR"


def _typed_cell(table: Table, column: int) -> str:
    return table.number(column) if _is_number_as_text(table, column) else table.raw(column)


def _stored_fields(places: list[tuple[Table, int]]) -> dict[int, Any]:
    """The Arrow field that each recoded column had, by its place."""
    fields = {}
    for place, (table, column) in enumerate(places):
        if column in table.recoded and table.arrow_schema:
            import pyarrow as pa

            fields[place] = pa.ipc.read_schema(pa.py_buffer(table.arrow_schema)).field(column)
    return fields


def _arrow_schema(workspace: Workspace, select: str, stored: dict[int, Any]) -> str:
    """The schema of what DuckDB will write, with the stored fields in their places, as Parquet's metadata holds it."""
    import pyarrow.parquet as pq

    empty = workspace.folder / workspace.new_name()
    workspace.query(f"COPY ({select} LIMIT 0) TO ? (FORMAT parquet)", str(empty))
    with empty.open("rb") as stream:
        schema = pq.read_schema(stream)
    for place, field in stored.items():
        schema = schema.set(place, field.with_name(schema.field(place).name).with_nullable(True))
    return base64.b64encode(schema.serialize()).decode()


def _write_wide_parquet(draft: Path, tables: Sequence[Table], names: list[str]) -> None:
    """DuckDB's own writer takes 30 kB a column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = []
    for table in tables:
        every = range(len(table.names))
        numbers = [column for column in table.packed if _is_number_as_text(table, column)]
        others = list(table.packed.keys() - numbers)
        found = dict(zip(numbers, table.each(numbers, table.as_number), strict=True))
        found |= zip(others, table.each(others, str), strict=True)
        if loose := [column for column in every if column not in table.packed]:
            cells = ", ".join(f"{_typed_cell(table, column)} AS c{column}" for column in loose)
            rest = table.workspace.database.sql(f"SELECT {cells} FROM {table.relation}").to_arrow_table()
            found |= zip(loose, rest.columns, strict=True)
        columns += [found[column] for column in every]
    with draft.open("wb") as stream:
        pq.write_table(pa.table(columns, names), stream, use_dictionary=False)
