"""The first pass. It counts the rows of each chunk and checks them, and names a bad row by its place in the whole."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from foci._support.arrays import Array
from foci.spaces.blocks.chunks import Chunks, Merge, block_slices, merge_given

_ROW_IN_MESSAGE = re.compile(r"(^Row | at row )(\d+)")


class _Finding(NamedTuple):
    """What was learnt of some chunks."""

    lengths: list[int]
    reply: Any
    fault: Exception | None


def survey(chunks: Chunks, look: Callable[[Array], Any], merge: Merge[Any]) -> tuple[list[int], Any]:
    """Each chunk's length, and what `look` finds in all blocks. The first refusal by `look` is raised."""
    lengths, reply, fault = chunks.gather(partial(_look_over, look, merge), partial(_merged, merge))
    if fault:
        raise fault
    return lengths, reply


def _look_over(look: Callable[[Array], Any], merge: Merge[Any], rows: Array, *_: Any) -> _Finding:
    replies = []
    for part in block_slices(rows):
        try:
            replies.append(look(rows[part]))
        except (ValueError, TypeError) as fault:
            return _Finding([len(rows)], None, _further_on(fault, part.start))
    return _Finding([len(rows)], merge_given(merge, replies), None)


def _merged(merge: Merge[Any], findings: list[_Finding]) -> _Finding:
    lengths: list[int] = []
    fault = None
    for finding in findings:
        if finding.fault and not fault:
            fault = _further_on(finding.fault, sum(lengths))
        lengths += finding.lengths
    return _Finding(lengths, merge_given(merge, [finding.reply for finding in findings]), fault)


def _further_on(fault: Exception, rows: int) -> Exception:
    """The same refusal, of a row so many further on."""
    kind = TypeError if isinstance(fault, TypeError) else ValueError
    return kind(_ROW_IN_MESSAGE.sub(lambda found: f"{found[1]}{int(found[2]) + rows}", str(fault), count=1))
