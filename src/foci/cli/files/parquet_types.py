"""Parquet columns whose meaning lies in the Arrow or pandas metadata, which DuckDB does not read.

A duration and a pandas period are stored as plain integers. A table holds them as the text that pandas shows, and keeps
the stored values beside them for Parquet output.
"""

import base64
import json
import re
import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from foci.cli.files.workspace import Workspace

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# The microseconds in a period of less than a day, and how pandas writes it.
CLOCK_PERIODS = {
    "h": (3600 * 10**6, "%Y-%m-%d %H:%M"),
    "min": (60 * 10**6, "%Y-%m-%d %H:%M"),
    "s": (10**6, "%Y-%m-%d %H:%M:%S"),
    "ms": (10**3, "%Y-%m-%d %H:%M:%S.%g"),
    "us": (1, "%Y-%m-%d %H:%M:%S.%f"),
}
OLDER_PERIODS = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_ARROW_DURATION = 18  # its place in the union `Type` of Arrow's Schema.fbs


class CountedIndex(NamedTuple):
    """A named index of evenly spaced integers, of which pandas stores no column."""

    name: str
    start: int
    step: int
    length: int


@dataclass
class Metadata:
    stored_as: dict[int, str] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)
    """SQL for the text of each column that is stored as something else."""
    arrow_schema: bytes = b""
    counted_index: CountedIndex | None = None

    def cells(self, column: int) -> str:
        """SQL that turns the file's column into the table's."""
        if column in self.texts:
            return f"{self.texts[column]} AS c{column}, c{column} AS stored{column}"
        return f"c{column}"


def read_metadata(workspace: Workspace, pattern: str, names: list[str], types: list[str]) -> Metadata:
    entries = dict(workspace.query("SELECT key, value FROM parquet_kv_metadata(?)", pattern))
    metadata = Metadata()
    try:
        metadata.arrow_schema = base64.b64decode(entries.get(b"ARROW:schema", b""))
        dtypes = _arrow_dtypes(metadata.arrow_schema)
        frame = json.loads(entries.get(b"pandas", b"{}"))
        for described in frame.get("columns", []):
            is_category = described["pandas_type"] == "categorical"
            dtype = "category" if is_category else str(described["numpy_type"])
            dtypes.setdefault(str(described.get("field_name", described["name"])), dtype)
        indexes = frame.get("index_columns", [])
        for index in indexes:
            if isinstance(index, dict) and index["name"] is not None:
                values = range(index["start"], index["stop"], index["step"])
                metadata.counted_index = CountedIndex(str(index["name"]), values.start, values.step, len(values))
    except (ValueError, LookupError, TypeError, AttributeError, struct.error):
        raise ValueError("Its Arrow or pandas metadata is damaged.") from None
    for column, (name, kind) in enumerate(zip(names, types, strict=True)):
        dtype = dtypes.get(name, "")
        if text := _text(f"c{column}", kind, dtype):
            metadata.texts[column] = text
        if meaning := "index" if name in indexes else _meaning(kind, dtype):
            metadata.stored_as[column] = meaning
    return metadata


def _meaning(kind: str, dtype: str) -> str | None:
    if kind == "INTERVAL" or dtype.startswith(("timedelta", "interval")):
        return "duration"
    if re.fullmatch(r"(DATE|TIME)[A-Z_ ]*", kind) or dtype.startswith("period"):
        return "date"
    return "category" if dtype == "category" else None


def _text(cell: str, kind: str, dtype: str) -> str | None:
    if kind == "BIGINT" and (duration := re.fullmatch(r"timedelta64\[([mun]?s)\]", dtype)):
        return _duration_text(f"({cell}::HUGEINT * {NANOSECONDS[duration[1]]})")
    if kind == "BIGINT" and (period := re.fullmatch(r"period\[\d*(\w+)-?(\w*)\]", dtype)):
        return _period_text(cell, OLDER_PERIODS.get(period[1], period[1]), period[2])
    if kind.startswith('STRUCT("left"') and dtype.startswith("interval"):
        opening = "[" if dtype.endswith(("left]", "both]")) else "("
        closing = ")" if dtype.endswith(("left]", "neither]")) else "]"
        return f"'{opening}' || {cell}['left'] || ', ' || {cell}['right'] || '{closing}'"
    return None


def _divided(number: str, divisor: int) -> tuple[str, str]:
    """SQL for Python's divmod. SQL itself rounds toward zero."""
    remainder = f"(({number} % {divisor} + {divisor}) % {divisor})"
    return f"(({number} - {remainder}) // {divisor})", remainder


def _duration_text(nanoseconds: str) -> str:
    days, rest = _divided(nanoseconds, 86_400 * NANOSECONDS["s"])
    clock = f"strftime(make_timestamp_ns({rest}::BIGINT), '%H:%M:%S.%n')"
    sign = f"CASE WHEN {days} < 0 THEN '+' ELSE '' END"
    return f"{days} || ' days ' || {sign} || regexp_replace({clock}, '(\\.0{{9}}|000)$', '')"


def _period_text(cell: str, unit: str, anchor: str) -> str | None:
    """A period is stored as the count of such periods since 1970."""

    def day(number: str) -> str:
        return f"(DATE '1970-01-01' + ({number})::INTEGER)::VARCHAR"

    match unit:
        case "Y":
            return f"printf('%04d', 1970 + {cell})"
        case "Q":
            years, quarter = _divided(cell, 4)
            return f"(1970 + {years}) || 'Q' || ({quarter} + 1)"
        case "M":
            years, month = _divided(cell, 12)
            return f"printf('%d-%02d', 1970 + {years}, {month} + 1)"
        case "W" if anchor in WEEKDAYS:
            last = f"7 * {cell} - 4 + {WEEKDAYS.index(anchor)}"
            return f"{day(last + ' - 6')} || '/' || {day(last)}"
        case "B":
            weeks, weekday = _divided(f"({cell} + 3)", 5)  # 1970 began on a Thursday
            return day(f"7 * {weeks} + {weekday} - 3")
        case "D":
            return day(cell)
        case "ns":
            return f"strftime(make_timestamp_ns({cell}), '%Y-%m-%d %H:%M:%S.%n')"
    if unit in CLOCK_PERIODS:
        microseconds, form = CLOCK_PERIODS[unit]
        return f"strftime(make_timestamp({cell} * {microseconds}), '{form}')"
    return None


def _arrow_dtypes(schema: bytes) -> dict[str, str]:
    """The durations and categories of a serialized Arrow schema, under pandas's names for these types.

    Polars records them nowhere else, and pyarrow may not be installed. The schema is a FlatBuffer; the slots are those
    of Arrow's Message.fbs and Schema.fbs.
    """
    if not schema:
        return {}

    def number(form: str, place: int) -> Any:
        return struct.unpack_from("<" + form, schema, place)[0]

    def follow(place: int) -> int:
        return place + number("I", place)

    def slot(table: int, index: int) -> int:
        """Where a table keeps a field; 0 if the field has its default."""
        slots, entry = table - number("i", table), 4 + 2 * index
        offset = number("H", slots + entry) if entry < number("H", slots) else 0
        return table + offset if offset else 0

    message = follow(8 if schema.startswith(b"\xff" * 4) else 4)
    fields = follow(slot(follow(slot(message, 2)), 1))
    dtypes = {}
    for place in range(number("I", fields)):
        column = follow(fields + 4 + 4 * place)
        text = follow(slot(column, 0))
        name = schema[text + 4 : text + 4 + number("I", text)].decode()
        if slot(column, 4):
            dtypes[name] = "category"
        elif number("B", slot(column, 2)) == _ARROW_DURATION:
            unit = slot(follow(slot(column, 3)), 0)
            dtypes[name] = f"timedelta64[{list(NANOSECONDS)[number('h', unit)] if unit else 'ms'}]"
    return dtypes
