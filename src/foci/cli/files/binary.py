"""Binary data: tables and arrays of bits, categories, baskets and FPS fingerprints."""

import re
from typing import Any

import numpy as np

import foci
from foci._support.arrays import Array
from foci._support.text import counted, quoted
from foci.cli.files import selection
from foci.cli.files.array_files import as_table, is_used_whole, numbered_rows
from foci.cli.files.cells import look_alikes
from foci.cli.files.dataset import Dataset, describe_rows
from foci.cli.files.names import Names
from foci.cli.files.options import COLUMN_OPTIONS, Missing
from foci.cli.files.references import read_weights
from foci.cli.files.source import Source, records
from foci.cli.files.table import Table

FINGERPRINT_METRIC = "tanimoto"
UNANSWERED = ("", "?")


def _dataset(source: Source, space: Any, points: Names, description: str, **details: Any) -> Dataset:
    dataset = Dataset(space, points, description, **details)
    read_weights(source, dataset)
    return dataset


def _from_table(source: Source, space: Any, table: Table, chosen: selection.Selection, **details: Any) -> Dataset:
    points = Names(table, chosen.identifier)
    return _dataset(source, space, points, describe_rows(table), selection=chosen, selected_from=table, **details)


def read_bits(source: Source, array: Any, claims: dict[str, str]) -> Dataset:
    source.allow_only(COLUMN_OPTIONS | {"metric"}, "bits")
    if is_used_whole(source, array, claims):
        return _dataset(source, foci.Bits(array, source.options.metric), *numbered_rows(source, array))
    table = as_table(source, array)
    chosen = selection.select_bit_columns(table, source.options, claims)
    bits = table.flags(chosen.features, blank_is_no=False)
    names = selection.feature_names(table, chosen.features)
    return _from_table(source, foci.Bits(bits, source.options.metric), table, chosen, values=bits, feature_names=names)


def read_packed(source: Source, packed: Any, n_bits: int | None) -> Dataset:
    source.options.allow_only({"metric", "packed"}, "packed bits")
    space = foci.Bits(packed, source.options.metric or FINGERPRINT_METRIC, packed=True, n_bits=n_bits)
    points = Names.numbered(source.workspace, "row", len(packed), str(source))
    description = f"{counted(len(packed), 'row')} of {n_bits or 8 * packed.shape[1]:,} bits"
    return _dataset(source, space, points, description, is_packed=True)


def read_categories(source: Source, array: Any, claims: dict[str, str]) -> Dataset:
    source.allow_only(COLUMN_OPTIONS | {"metric", "missing"}, "categories")
    source.options.allow_missing(Missing.CATEGORY, "categories")
    table = as_table(source, array)
    chosen = selection.select_columns(table, source.options, claims, numeric=False)
    cells = [table.word(column) for column in chosen.features]
    if source.options.missing != Missing.CATEGORY:
        is_answered = np.stack(table.arrays([f"{cell} NOT IN {UNANSWERED}" for cell in cells]), axis=1)
        table.require(is_answered, chosen.features, "is missing. Pass --missing category to keep it as a category.")
    columns = table.arrays([f"coalesce(nullif({cell}, ''), '?')" for cell in cells])
    names = [table.title(column) for column in chosen.features]
    if len(set(names)) < len(names):
        names = [f"{name} ({column + 1})" for name, column in zip(names, chosen.features, strict=True)]
    space = foci.Bits.from_table(dict(zip(names, columns, strict=True)), source.options.metric, missing="category")
    levels = space.categories.levels if space.categories else {}
    notes = [
        f"In column {name!r}, {twins} count as different categories."
        for name, values in levels.items()
        if (twins := look_alikes(values))
    ]
    return _from_table(source, space, table, chosen, notes=notes, feature_names=list(map(str, space.columns or [])))


def read_baskets(source: Source) -> Dataset:
    """One basket a line. Items are separated by tabs, semicolons or commas if the file has any, and else by spaces."""
    from scipy import sparse

    source.options.allow_only({"metric", "separator", "encoding", "skip_lines", "sheet"}, "baskets")
    copy = source.text_copy()
    content = copy.read_bytes()
    separator = source.given_separator() or next((mark for mark in "\t;," if mark.encode() in content), " ")
    numbers: dict[str, int] = {}
    items: list[int] = []
    starts = [0]
    for cells in records(copy, separator, line_breaks=False):
        if basket := [item for item in dict.fromkeys(map(str.strip, cells)) if item]:
            items += [numbers.setdefault(item, len(numbers)) for item in basket]
            starts.append(len(items))
    if not items:
        raise ValueError(f"{source} is empty.")
    baskets = sparse.csr_array((np.ones(len(items), bool), items, starts))
    points = Names.numbered(source.workspace, "basket", len(starts) - 1, str(source))
    description = f"{counted(len(starts) - 1, 'basket')} over {counted(len(numbers), 'item')}"
    return _dataset(source, foci.Bits(baskets, source.options.metric), points, description, feature_names=list(numbers))


def read_fps(source: Source) -> Dataset:
    source.options.allow_only({"metric", "encoding"}, "an FPS file")
    packed, n_bits, names = read_fingerprints(source)
    space = foci.Bits(packed, source.options.metric or FINGERPRINT_METRIC, packed=True, n_bits=n_bits)
    description = f"{counted(len(packed), 'fingerprint')} of {n_bits:,} bits"
    return _dataset(source, space, names, description, is_packed=True)


def read_fingerprints(source: Source) -> tuple[Array, int, Names]:
    """An FPS file's packed rows, their number of bits, and their names.

    It has lines of hexadecimal digits, a tab and an identifier, below header lines that begin with #.
    """
    content, names, n_bits, width = bytearray(), list[str](), None, None
    with source.text_copy().open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            if declared := re.fullmatch(r"#num_bits=(\d+)\s*", line):
                n_bits = int(declared[1])
                width = -(-n_bits // 8)
            if line.startswith("#") or line.isspace():
                continue
            digits, name, *_ = [*line.rstrip("\n").split("\t"), ""]
            try:
                fingerprint = bytes.fromhex(digits)
            except ValueError:
                fingerprint = b""
            width = width or len(fingerprint)
            if (
                not fingerprint
                or len(fingerprint) != width
                or int.from_bytes(fingerprint, "little") >> (n_bits or 8 * width)
            ):
                size = f" of {n_bits or 8 * width} bits" if width else ""
                raise ValueError(f"{source}, line {number}: {quoted(digits)} is no hexadecimal fingerprint{size}.")
            content += fingerprint
            names.append(name.strip() or str(len(names) + 1))
    if not names:
        raise ValueError(f"{source} has no fingerprints.")
    # FPS puts the lowest bit of each byte first, and NumPy the highest.
    mirrored = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little").tobytes()
    packed = np.frombuffer(content.translate(mirrored), np.uint8).reshape(len(names), -1)
    return packed, n_bits or 8 * packed.shape[1], Names.of(source.workspace, "id", names, str(source))
