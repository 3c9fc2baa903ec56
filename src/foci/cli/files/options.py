"""The options that say how to read a file. Every command that reads data takes them all."""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Annotated, Any

import typer


class Kind(StrEnum):
    VECTORS = "vectors"
    BITS = "bits"
    CATEGORIES = "categories"
    BASKETS = "baskets"
    MATRIX = "matrix"
    PAIRS = "pairs"
    EDGES = "edges"


class Missing(StrEnum):
    ERROR = "error"
    CATEGORY = "category"
    UNREACHABLE = "unreachable"


class Order(StrEnum):
    UPPER = "upper"
    LOWER = "lower"


def _meaning(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="What the file holds", show_default=False)


def _format(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="How it is written", show_default=False)


@dataclass(frozen=True)
class ReadOptions:
    kind: Annotated[
        Kind | None,
        _meaning("vectors (default), bits, categories, baskets, matrix, pairs or edges.", "--as", metavar="KIND"),
    ] = None
    metric: Annotated[
        str | None,
        _meaning("euclidean, manhattan, chebyshev, cosine, haversine; on bits hamming, tanimoto.", metavar="NAME"),
    ] = None
    columns: Annotated[
        str | None,
        _meaning("The columns to use, by name or by position from 1, as in age,income or 2-5.", metavar="A,B"),
    ] = None
    exclude: Annotated[str | None, _meaning("Columns to leave out.", metavar="A,B")] = None
    id: Annotated[str | None, _meaning("The column of row identifiers. For a matrix, 1 or none.", metavar="COL")] = None
    weights: Annotated[
        str | None, _meaning("Each point's weight: a column, or a file of identifiers and weights.", metavar="COL|FILE")
    ] = None
    scale: Annotated[bool, _meaning("Standardise each column to mean 0 and standard deviation 1.", "--scale")] = False
    missing: Annotated[
        Missing | None,
        _meaning("What a blank cell is: error (default), category, or unreachable.", metavar="WORD"),
    ] = None
    order: Annotated[
        Order | None,
        _meaning(
            "The order of a condensed matrix: upper as in SciPy (default), lower as in RDKit.", metavar="upper|lower"
        ),
    ] = None
    directed: Annotated[
        bool, _meaning("Each edge runs one way. Paths lead from a point to its centre.", "--directed")
    ] = False
    is_metric: Annotated[
        bool, _meaning("Declare that the matrix is a metric, which earns guarantees.", "--is-metric")
    ] = False
    header: Annotated[bool | None, _format("Whether the first row names the columns.", "--header/--no-header")] = None
    separator: Annotated[str | None, _format("One character, or 'tab' or 'space'.", metavar="CHAR")] = None
    decimal_comma: Annotated[
        bool | None, _format("Whether numbers are written 12,5 or 12.5.", "--decimal-comma/--decimal-point")
    ] = None
    encoding: Annotated[str | None, _format("Such as cp1252 or utf-16; by default UTF-8.", metavar="NAME")] = None
    skip_lines: Annotated[int | None, _format("How many lines to skip above the table.", metavar="N")] = None
    skip_rows: Annotated[str | None, _format("Data rows to leave out; -1 is the last.", metavar="1,-1")] = None
    sheet: Annotated[str | None, _format("The sheet of a workbook.", metavar="NAME")] = None
    packed: Annotated[bool, _format("The array holds bits packed into bytes.", "--packed")] = False

    def given(self) -> set[str]:
        return {field.name for field in fields(self) if getattr(self, field.name) is not field.default}

    def allow_only(self, allowed: set[str], what: str) -> None:
        """An option is honoured or refused, never ignored."""
        if unused := sorted(self.given() - allowed - {"kind", "weights"}):
            raise ValueError(f"--{unused[0].replace('_', '-')} does not apply to {what}. Leave it out.")

    def allow_missing(self, allowed: Missing, what: str) -> None:
        if self.missing not in (None, Missing.ERROR, allowed):
            raise ValueError(f"--missing {self.missing} does not apply to {what}. Leave it out, or say {allowed}.")


COLUMN_OPTIONS = {"columns", "exclude", "id", "skip_rows"}
