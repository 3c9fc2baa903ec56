"""Reading delimited text, a workbook's sheet or Parquet into a `Table`."""

import re
from itertools import islice

import duckdb

from foci.files.layout import SAMPLE_ROWS, find_layout, skip_rows
from foci.files.source import PARQUET, Source, records
from foci.files.table import Table
from foci.files.wording import counted, quoted

OTHER_SEPARATORS = {";": "';'", "\t": "tab", ",": "','", "|": "'|'", " ": "space"}


def read_table(source: Source) -> Table:
    table = _read_parquet(source) if source.suffix in PARQUET else _read_text(source)
    skip_rows(table, source.options.skip_rows)
    return table


def _read_parquet(source: Source) -> Table:
    workspace, copy = source.workspace, str(source.binary_copy())
    relation, scan = workspace.new_name(), "read_parquet(?, hive_partitioning=false)"
    try:
        names = [row[0] for row in workspace.query(f"DESCRIBE FROM {scan}", copy)]
        columns = ", ".join(f"c{column}" for column in range(len(names)))
        workspace.query(f"CREATE TABLE {relation} AS FROM {scan} AS cells({columns})", copy)
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        reason = str(error).splitlines()[0].replace(copy, str(source))
        raise ValueError(f"{source} is not a whole Parquet file. {reason}") from None
    return Table(workspace, relation, names, str(source))


def _read_text(source: Source) -> Table:
    workspace, copy = source.workspace, source.text_copy()
    separator = source.separator(copy)
    sample = list(islice(records(copy, separator), SAMPLE_ROWS))
    hint = _other_reading(sample, separator)
    try:
        layout = find_layout(sample, source.options, str(source))
    except ValueError as error:
        raise ValueError(f"{error}{hint}") from None
    names = layout.names or [""] * layout.width
    relation, rejects = workspace.new_name(), workspace.new_name()
    columns = [f"c{column}" for column in range(len(names))]
    # Every cell is read as text, so that 007 and NA come back as they were. Nothing is left for DuckDB to guess.
    workspace.query(
        f"""CREATE TABLE {relation} AS FROM read_csv(
            ?, delim=?, skip=?, columns=?, auto_detect=false, header=false, quote='"', escape='"',
            hive_partitioning=false, rejects_table='{rejects}', rejects_scan='{rejects}_scan', rejects_limit=1000
        ) WHERE coalesce(trim(c0), '') <> '' OR trim(concat({", ".join(columns)})) <> ''""",
        str(copy), separator, layout.start, dict.fromkeys(columns, "VARCHAR"),
    )  # fmt: skip
    faults = workspace.query(f"SELECT line, error_type, csv_line FROM {rejects} ORDER BY line")
    for line, fault, text in faults:
        if text.strip(f" \t\n{separator}") or len(faults) >= 1000:
            number = line + (source.options.skip_lines or 0)
            raise ValueError(f"{source}, line {number}: {quoted(text.strip())} {_explain(fault, sample, names)}{hint}")
    return Table(
        workspace,
        relation,
        names,
        str(source),
        has_header=layout.names is not None,
        separator=separator,
        decimal_comma=source.options.decimal_comma,
        hint=hint,
        title_rows=layout.title_rows,
    )


def _explain(fault: str, sample: list[list[str]], names: list[str]) -> str:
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
