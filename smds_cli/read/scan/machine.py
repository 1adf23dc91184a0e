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
_ALL = np.uint64(2**64 - 1)
_ODD, _SALT = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


def _pointer(context: Any, builder: Any, array_type: Any, args: Any, kind: Any, size: int) -> Any:
    array = context.make_array(array_type)(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], _WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), kind.as_pointer())


def _copy_vector(_: Any, text: Any, text_at: Any, target: Any, target_at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, target, args[2:], _BYTES, VECTOR)
        builder.store(_vector(context, builder, text, args), pointer, align=1)

    return types.void(text, types.int64, target, types.int64), generate


def _vector(context: Any, builder: Any, array_type: Any, args: Any) -> Any:
    return builder.load(_pointer(context, builder, array_type, args, _BYTES, VECTOR), align=1)


def _first_lane(builder: Any, lanes: Any) -> Any:
    mask = builder.bitcast(lanes, ir.IntType(VECTOR))
    return builder.zext(builder.cttz(mask, cgutils.false_bit), _WORD)


def _byte_at(_: Any, data: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, data, args, _BYTE, 1)
        return builder.zext(builder.load(pointer), _WORD)

    return types.int64(data, types.int64), generate


def _word_at(_: Any, data: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, data, args, _WORD, 8), align=1)

    return types.uint64(data, types.int64), generate


def _distance_to(_: Any, data: Any, position: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        text = _vector(context, builder, data, args)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), VECTOR), None)
        hits = []
        for byte in args[2:]:
            lanes = builder.insert_element(_BYTES(None), builder.trunc(byte, _BYTE), _WORD(0))
            lanes = builder.shuffle_vector(lanes, lanes, first_lane)
            hits.append(builder.icmp_unsigned("==", text, lanes))
        return _first_lane(builder, builder.or_(*hits))

    return types.int64(data, types.int64, types.int64, types.int64), generate


def _equal_run(_: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, other = (_vector(context, builder, signature.args[n], args[n:]) for n in (0, 2))
        return _first_lane(builder, builder.icmp_unsigned("!=", one, other))

    return types.int64(left, types.int64, right, types.int64), generate


def _folded_product(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)

    return types.uint64(types.uint64, types.uint64), generate


byte_at = intrinsic(_byte_at)
word_at = intrinsic(_word_at)
distance_to = intrinsic(_distance_to)  # to the first of two bytes, or VECTOR
equal_run = intrinsic(_equal_run)  # how many bytes agree, up to VECTOR
copy_vector = intrinsic(_copy_vector)
folded_product = intrinsic(_folded_product)


@helper
def find(data: Array, position: int, end: int, one: int, other: int) -> int:
    """Where either byte first stands, or `end`."""
    while position < end:
        distance = distance_to(data, position, one, other)
        if distance < VECTOR:
            return min(position + distance, end)
        position += VECTOR  # not `distance`: the next load then need not wait for this one
    return end


@helper
def short_word(data: Array, position: int, size: int) -> Any:
    """The first `size` bytes, up to eight, as a number."""
    half = np.uint64(4 * min(max(size, 0), 8))  # a single shift by 64 would be undefined
    return word_at(data, position) & ~(_ALL << half << half)


@helper
def hash_of(data: Array, position: int, end: int, seed: Any) -> Any:
    """Stores hold these values for lines: changing them needs a new store format."""
    one, other = seed ^ np.uint64(end - position) ^ _ODD, seed ^ _SALT
    while end - position > 32:
        one = folded_product(word_at(data, position) ^ _SALT, word_at(data, position + 8) ^ one)
        other = folded_product(
            word_at(data, position + 16) ^ _ODD, word_at(data, position + 24) ^ other
        )
        position += 32
    rest = end - position
    one ^= short_word(data, position + 8, rest - 8)
    other ^= short_word(data, position + 24, rest - 24)
    one = folded_product(short_word(data, position, rest) ^ _SALT, one)
    other = folded_product(short_word(data, position + 16, rest - 16) ^ _ODD, other)
    return folded_product(one ^ _SALT, other ^ _ODD)


@helper
def same(left: Array, left_at: int, right: Array, right_at: int, size: int) -> bool:
    done = 0
    while True:
        run = equal_run(left, left_at + done, right, right_at + done)
        if run < VECTOR or done + VECTOR >= size:
            return bool(done + run >= size)
        done += VECTOR


@helper
def copy(text: Array, start: int, end: int, target: Array, at: int) -> int:
    """May write into the padding beyond. Returns where the copy ends."""
    for done in range(0, end - start, VECTOR):
        copy_vector(text, start + done, target, at + done)
    return at + end - start


def padded(*pieces: Any) -> Array:
    """A fresh, writable copy of the bytes, with the padding behind them."""
    return np.frombuffer(bytearray().join([*pieces, bytes(PADDING)]), np.uint8)
