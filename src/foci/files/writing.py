"""Writing tables, so that a file is either whole and new or untouched."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb

from foci.files.source import PARQUET, STANDARD_INPUT, format_suffix, is_gzip
from foci.files.table import Table
from foci.files.wording import listed
from foci.storage import replacing

TEXT = {".csv", ".tsv", ".txt"}
FORMULA = r"^(\s*[=+\-@].|[\t\r])"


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
    is_text = path.suffix.lower() not in PARQUET
    names: list[str] = []
    cells = []
    for table in tables:
        for column in range(len(table.names)):
            title = table.title(column)
            names.append("'" + title if is_text and title[0] in "=+-@" else title)
            cells.append(_text_cell(table, column, style) if is_text else _typed_cell(table, column))
    columns = ", ".join(
        f"{cell} AS {_identifier(name)}" for cell, name in zip(cells, distinct_names(names), strict=True)
    )
    joined = " POSITIONAL JOIN ".join(table.relation for table in tables)
    if is_text:
        separator = "\t" if format_suffix(path) == ".tsv" else ";" if style.separator == ";" else ","
        form = f"FORMAT csv, HEADER, DELIMITER '{separator}', COMPRESSION {'gzip' if is_gzip(path) else 'none'}"
    else:
        form = "FORMAT parquet"
    copy = f"COPY (SELECT {columns} FROM {joined}) TO ? ({form}, USE_TMP_FILE false)"
    try:
        with replacing(path) as draft:
            style.workspace.query(copy, str(draft))
    except duckdb.IOException as error:
        raise OSError(f"Cannot write {path}, which is left as it was: {str(error).rpartition(': ')[2]}.") from None


def _identifier(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'


def _typed_cell(table: Table, column: int) -> str:
    is_number_as_text = column in table.numeric and table.types[column] == "VARCHAR"
    return table.number(column) if is_number_as_text else table.raw(column)


def _text_cell(table: Table, column: int, style: Table) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. A signed number is no formula."""
    cell, kind = table.raw(column), table.types[column]
    if kind in ("DOUBLE", "FLOAT") and style.decimal_comma:
        return f"replace({cell}::VARCHAR, '.', ',')"
    if column in table.numeric or kind in ("DOUBLE", "FLOAT") or "INT" in kind:
        return cell
    text = f"{cell}::VARCHAR"
    is_number = f"try_cast(replace({text}, ',', '.') AS DOUBLE) IS NOT NULL"
    return f"CASE WHEN regexp_matches({text}, '{FORMULA}') AND NOT {is_number} THEN '''' || {text} ELSE {text} END"
