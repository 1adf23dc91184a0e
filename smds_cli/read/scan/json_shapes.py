"""Sorts JSON lines by their shape, without decoding any.

A shape is a line's keys, each with the objects around it and the kind of its value. Nothing else
decides how a line is read, so one line can stand for all of its shape.
"""

from typing import Any

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array
from smds_cli.read.scan.lines import Lines
from smds_cli.read.scan.machine import byte_at, folded_product, hash_of
from smds_cli.read.scan.operations import json_value
from smds_cli.read.scan.spans import next_quote
from smds_cli.read.scan.value_kinds import value_kind

MAX_DEPTH = 4
_QUOTE, _COLON, _OPEN_BRACE, _CLOSE_BRACE, _SPACE = b'":{} '


def shapes_of(lines: Lines, chosen: Array, seed: int) -> Array:
    """A digest for each of the chosen lines. The order of the keys does not matter."""
    shapes, parents = np.zeros(len(chosen), np.uint64), np.empty(MAX_DEPTH + 1, np.uint64)
    _digest(lines.data, lines.starts[chosen], lines.ends[chosen], np.uint64(seed), parents, shapes)
    return shapes


@kernel
def _digest(
    data: Array, starts: Array, ends: Array, seed: Any, parents: Array, shapes: Array
) -> None:
    for line in range(len(starts)):
        at, end, depth, key = starts[line], ends[line], 0, seed
        while at < end:
            here = byte_at(data, at)
            at += 1
            if here == _OPEN_BRACE:
                depth += 1
                if depth <= MAX_DEPTH:
                    parents[depth] = key
            elif here == _CLOSE_BRACE:
                depth = max(depth - 1, 0)
            elif here == _QUOTE:
                opening, closing = at, next_quote(data, at, end)
                at = closing + 1
                while at < end and byte_at(data, at) <= _SPACE:
                    at += 1
                if at >= end or byte_at(data, at) != _COLON or not 0 < depth <= MAX_DEPTH:
                    continue
                key = hash_of(data, opening, closing, parents[depth])
                at += 1
                while at < end and byte_at(data, at) <= _SPACE:
                    at += 1
                if at < end and byte_at(data, at) != _OPEN_BRACE:
                    start, stop, at = json_value(data, at, end)
                    kind = np.uint64(value_kind(data, start, stop))
                    shapes[line] += folded_product(key, seed + kind)
