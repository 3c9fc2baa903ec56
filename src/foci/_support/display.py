"""Numbers and tables as a notebook or a page shows them. Whatever the user wrote stays text."""

import math
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import numpy as np

_LONGEST_CELL = 80


class Lines(list[str]):
    """A cell of several lines."""


def number(value: float, digits: int = 6) -> str:
    """Some significant digits, with thousands separated, and an exponent only at the extremes."""
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def shortened(name: Any, most: int) -> str:
    text = str(name)
    return text if len(text) <= most else text[: most - 1] + "…"


def html_table(columns: Mapping[Any, Any], most_rows: int, names: Iterable[Any] = ("center",)) -> str:
    """The columns in `names` hold identifiers, which are shown as they are even if they are numbers."""
    is_text = [name in names or np.asarray(values[:1]).dtype.kind not in "fiu" for name, values in columns.items()]
    styles = [f' style="text-align:{"left" if text else "right"}"' for text in is_text]
    head = "".join(f"<th{style}>{escape(str(name))}</th>" for name, style in zip(columns, styles, strict=True))
    lines = []
    for row in zip(*(values[:most_rows] for values in columns.values()), strict=True):
        cells = (f"<td{style}>{_cell(*cell)}</td>" for style, *cell in zip(styles, row, is_text, strict=True))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    if (hidden := len(next(iter(columns.values()))) - most_rows) > 0:
        lines.append(f'<tr><td colspan="{len(columns)}" style="text-align:left">and {hidden:,} more</td></tr>')
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n" + "\n".join(lines) + "\n</tbody></table>"


def _cell(value: Any, is_text: bool) -> str:
    if isinstance(value, Lines):
        return "<br>".join(map(escape, value))
    if is_text:
        return "" if value is None else escape(shortened(value, _LONGEST_CELL))
    return "" if math.isnan(value) else number(value, 5)


def html_summary(text: str, columns: Mapping[Any, Any], most_rows: int = 50) -> str:
    """A repr's lines above a table."""
    title, *lines = (escape(line.strip()) for line in text.splitlines())
    return f"<div><p><strong>{title}</strong><br>{'<br>'.join(lines)}</p>{html_table(columns, most_rows)}</div>"
