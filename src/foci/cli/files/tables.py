"""Reading delimited text, a workbook's sheet or Parquet into a `Table`."""

import glob
import json
import re
from itertools import islice
from pathlib import Path

import numpy as np

from foci._support.text import counted, quoted
from foci.cli.files.delimited import LONGEST_ROW, StrayQuoteError, has_quotes, records
from foci.cli.files.layout import SAMPLE_ROWS, find_layout, skip_rows
from foci.cli.files.packing import is_short_and_wide, store_arrays
from foci.cli.files.parquet import read_parquet
from foci.cli.files.source import PARQUET, WORKBOOKS, Source
from foci.cli.files.table import Table

OTHER_SEPARATORS = {";": "';'", "\t": "tab", ",": "','", "|": "'|'", " ": "space"}
_MOST_FAULTS = 1000


class _FaultyLine(ValueError):
    def __init__(self, line: int, text: str, fault: str) -> None:
        """`fault` is one of DuckDB's error types."""
        self.line, self.text, self.fault = line, text, fault


def read_table(source: Source) -> Table:
    table = read_parquet(source) if source.suffix in PARQUET else _read_text(source)
    skip_rows(table, source.options.skip_rows)
    return table


def _read_text(source: Source) -> Table:
    copy = source.text_copy()
    separator = source.separator(copy)
    try:
        return _split(source, copy, separator, quotes=True)
    except StrayQuoteError as error:
        # Many programs write tabs between cells and never quote one.
        if separator == "\t" and _has_even_lines(copy, separator):
            return _split(source, copy, separator, quotes=False)
        raise ValueError(f"{source}, {error.advice(source.options.skip_lines or 0)}") from None


def _has_even_lines(copy: Path, separator: str) -> bool:
    widths = {len(cells) for cells in records(copy, separator, quotes=False) if "".join(cells).strip()}
    return len(widths) == 1


def _split(source: Source, copy: Path, separator: str, quotes: bool) -> Table:
    is_workbook = source.suffix in WORKBOOKS
    sample = list(islice(records(copy, separator, quotes=quotes, is_trusted=is_workbook), SAMPLE_ROWS))
    hint = _other_reading(sample, separator)
    try:
        layout = find_layout(sample, source.options, str(source))
    except ValueError as error:
        raise ValueError(f"{error}{hint}") from None
    names = layout.names or [""] * layout.width
    sample_size = sum(len(separator.join(cells)) + 1 for cells in sample)
    is_packed = is_short_and_wide(len(sample) * copy.stat().st_size // sample_size, len(names))
    load = _load_packed if is_packed else _load
    try:
        relation = load(source, copy, separator, quotes, layout.start, len(names))
    except _FaultyLine as faulty:
        if quotes and not is_workbook and '"' in faulty.text:
            _check_quotes(copy, separator)
            if faulty.fault == "UNQUOTED VALUE":
                raise StrayQuoteError(faulty.line, faulty.line, faulty.text) from None
        line = faulty.line + (source.options.skip_lines or 0)
        explanation = _explain(faulty.fault, sample, names)
        raise ValueError(f"{source}, line {line}: {quoted(faulty.text.strip())} {explanation}{hint}") from None
    return Table(
        source.workspace,
        relation,
        names,
        str(source),
        has_header=layout.names is not None,
        separator=separator,
        decimal_comma=False if is_workbook else source.options.decimal_comma,
        hint=hint,
        title_rows=layout.title_rows,
        packed={column: column + 1 for column in range(len(names))} if is_packed else {},
    )


def _load(source: Source, copy: Path, separator: str, quotes: bool, start: int, width: int) -> str:
    """The relation that holds the rows from `start` on, less the blank ones."""
    workspace = source.workspace
    relation, rejects = workspace.new_name(), workspace.new_name()
    columns = [f"c{column}" for column in range(width)]
    whole_row = f"concat({', '.join(columns)})"
    quote = '"' if quotes else ""
    # Every cell is read as text, so that 007 and NA come back as they were. Nothing is left for DuckDB to guess.
    workspace.query(
        f"""CREATE TABLE {relation} AS FROM read_csv(
            ?, delim=?, skip=?, columns=?, auto_detect=false, header=false, quote='{quote}', escape='{quote}',
            max_line_size={LONGEST_ROW}, buffer_size={LONGEST_ROW}, hive_partitioning=false,
            rejects_table='{rejects}', rejects_scan='{rejects}_scan', rejects_limit={_MOST_FAULTS}
        ) WHERE coalesce(trim(c0), '') <> '' OR trim({whole_row}) <> ''""",
        glob.escape(str(copy)), separator, start, dict.fromkeys(columns, "VARCHAR"),
    )  # fmt: skip
    faults = workspace.query(f"SELECT line, error_type, csv_line FROM {rejects} ORDER BY line")
    for line, fault, text in faults:
        if text.strip(f" \t\n{separator}") or len(faults) >= _MOST_FAULTS:
            raise _FaultyLine(line, text, fault)
    may_join_rows = quotes and source.suffix not in WORKBOOKS and has_quotes(copy)
    if may_join_rows and workspace.query(f"SELECT 1 FROM {relation} WHERE contains({whole_row}, chr(10)) LIMIT 1"):
        _check_quotes(copy, separator)
    return relation


def _load_packed(source: Source, copy: Path, separator: str, quotes: bool, start: int, width: int) -> str:
    """As `_load`, with each row as one list."""
    rows, line = [], 1
    for place, cells in enumerate(records(copy, separator, quotes=quotes, is_trusted=source.suffix in WORKBOOKS)):
        text = separator.join(cells)
        if place >= start and "".join(cells).strip():
            if len(cells) < width or any(cells[width:]):
                raise _FaultyLine(line, text, "MISSING COLUMNS")
            rows.append(json.dumps([cell or None for cell in cells[:width]]))
        line += 1 + text.count("\n")
    workspace = source.workspace
    texts, relation = store_arrays(workspace, [np.array(rows, object)])[0], workspace.new_name()
    workspace.query(f"CREATE TABLE {relation} AS SELECT from_json(c0::VARCHAR, ?) AS cells FROM {texts}", '["VARCHAR"]')
    return relation


def _check_quotes(copy: Path, separator: str) -> None:
    for _ in records(copy, separator):
        pass


def _explain(fault: str, sample: list[list[str]], names: list[str]) -> str:
    if "LINE SIZE" in fault:
        return f"is longer than {LONGEST_ROW:,} bytes. Shorten it, or save the table as Parquet."
    if "COLUMNS" not in fault:
        return "cannot be split into cells. Is a quotation mark left open?"
    advice = "Mend the line; for lines above the table pass --skip-lines."
    if len({len(row) for row in sample if row}) > 2:
        advice += " If each line is a list of items, pass --as baskets."
    return f"does not have the table's {counted(len(names), 'cell')}. {advice}"


def _other_reading(sample: list[list[str]], separator: str) -> str:
    """What to add to a refusal, if the file may not be the table that it was taken for."""
    rows = [row for row in sample if row]
    if len(rows) > 1 and "".join(rows[0]).strip().isdecimal() and re.match(r"\s*[^\W\d]", rows[1][0]):
        return " If it is a PHYLIP matrix, pass --as matrix."
    for other, name in OTHER_SEPARATORS.items():
        is_suspect = other in ";\t" or all(len(row) == 1 for row in rows[-5:])
        if other != separator and is_suspect and 2 * sum(other in "".join(row).strip() for row in rows) > len(rows):
            return f" If the cells are separated by {other!r}, pass --separator {name}."
    return ""
