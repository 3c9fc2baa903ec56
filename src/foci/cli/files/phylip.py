"""PHYLIP's distance matrices, square and lower-triangular."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from foci._support.arrays import Floats
from foci._support.text import counted
from foci.cli.files.cells import is_number_like, is_plain_number
from foci.cli.files.matrix_cells import MatrixCells, distances_in
from foci.cli.files.source import Source

_NAME_WIDTH = 10


def _phylip_records(copy: Path) -> Iterator[str]:
    """Each row's text. A line that begins with a space and a number continues the row above."""
    with copy.open(encoding="utf-8") as text:
        record = ""
        for line in islice(filter(str.strip, text), 1, None):
            if record and not (line[0].isspace() and is_plain_number(line.split(maxsplit=1)[0])):
                yield record
                record = ""
            record += line
        yield record


def read_phylip(source: Source, copy: Path, count: int) -> MatrixCells:
    """The number of rows, then each row's name and its distances: all, or those up to the diagonal or before it."""
    names, rows = list[str](), list[Floats]()
    for record in _phylip_records(copy):
        # A name ends at a tab; else at a space, unless it has spaces within the format's ten characters.
        spaced = record[:_NAME_WIDTH].split()
        if "\t" in record:
            name, rest = record.strip(" ").split("\t", 1)
        elif len(spaced) > 1 and not is_number_like(spaced[1]):
            name, rest = record[:_NAME_WIDTH], record[_NAME_WIDTH:]
        else:
            name, rest = (*record.split(maxsplit=1), "")[:2]
        names.append(name.strip())
        rows.append(distances_in(source, rest.split(), len(rows)))
    if len(rows) != count:
        raise ValueError(f"{source} announces {counted(count, 'row')} on its first line, but has {len(rows)}.")
    first = len(rows[0])
    is_square = first > 1
    for row, distances in enumerate(rows):
        if len(distances) != (expected := count if is_square else row + first):
            raise ValueError(f"{source}, row {row + 1}: there are {len(distances)} distances, not {expected}.")
    if is_square:
        return MatrixCells(np.array(rows), names, form=", PHYLIP")
    square = np.zeros((count, count))
    for row, distances in enumerate(rows):
        square[row, : len(distances)] = square[: len(distances), row] = distances
    return MatrixCells(square, names, form=", PHYLIP lower triangle")
