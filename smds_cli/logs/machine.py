"""The few machine operations that the scanner needs and numba lacks.

They read whole words and vectors, so every buffer ends with PADDING spare bytes.
Under NUMBA_BOUNDSCHECK=1 they check their bounds as indexing does.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from smds_cli.jit import helper
from smds_cli.model import Array

PADDING = 64
VECTOR = 32
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, VECTOR)
_ODD, _SALT = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, kind: Any, size: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], _WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), kind.as_pointer())


def _byte_at(_: Any, data: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, signature, args, _BYTE, 1)
        return builder.zext(builder.load(pointer), _WORD)

    return types.int64(data, types.int64), generate


def _word_at(_: Any, data: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _WORD, 8), align=1)

    return types.uint64(data, types.int64), generate


def _distance_to(_: Any, data: Any, position: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        text = builder.load(_pointer(context, builder, signature, args, _BYTES, VECTOR), align=1)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), VECTOR), None)
        hits = []
        for byte in args[2:]:
            lanes = builder.insert_element(_BYTES(None), builder.trunc(byte, _BYTE), _WORD(0))
            lanes = builder.shuffle_vector(lanes, lanes, first_lane)
            hits.append(builder.icmp_unsigned("==", text, lanes))
        mask = builder.bitcast(builder.or_(*hits), ir.IntType(VECTOR))
        return builder.zext(builder.cttz(mask, cgutils.false_bit), _WORD)

    return types.int64(data, types.int64, types.int64, types.int64), generate


def _folded_product(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)

    return types.uint64(types.uint64, types.uint64), generate


byte_at = intrinsic(_byte_at)
word_at = intrinsic(_word_at)
distance_to = intrinsic(_distance_to)  # to the first of two bytes, or VECTOR
folded_product = intrinsic(_folded_product)


@helper
def find(data: Array, position: int, end: int, one: int, other: int) -> int:
    """Where either byte first stands, or `end`."""
    while position < end:
        distance = distance_to(data, position, one, other)
        position += distance
        if distance < VECTOR:
            break
    return min(position, end)


@helper
def short_word(data: Array, position: int, size: int) -> Any:
    """The first `size` bytes, up to eight, as a number."""
    if size >= 8:
        return word_at(data, position)
    return word_at(data, position) & ((np.uint64(1) << np.uint64(8 * max(size, 0))) - np.uint64(1))


@helper
def hash_of(data: Array, position: int, end: int, seed: Any) -> Any:
    """Stores hold these values for lines: changing them needs a new store format."""
    state = seed ^ np.uint64(end - position)
    while end - position > 16:
        left, right = word_at(data, position), word_at(data, position + 8)
        state = folded_product(left ^ _SALT, right ^ state ^ _ODD)
        position += 16
    left = short_word(data, position, end - position)
    right = short_word(data, position + 8, end - position - 8)
    return folded_product(folded_product(left ^ _SALT, right ^ state ^ _ODD), _ODD)


@helper
def same(left: Array, left_at: int, right: Array, right_at: int, size: int) -> bool:
    done = 0
    while size - done > 8:
        if word_at(left, left_at + done) != word_at(right, right_at + done):
            return False
        done += 8
    rest = size - done
    return bool(short_word(left, left_at + done, rest) == short_word(right, right_at + done, rest))


def padded(*pieces: Any) -> Array:
    """A fresh, writable copy of the bytes, with the padding behind them."""
    return np.frombuffer(bytearray().join([*pieces, bytes(PADDING)]), np.uint8)
