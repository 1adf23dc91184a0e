"""Finds the lines in a chunk of bytes, and fingerprints each one."""

from dataclasses import dataclass

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array
from smds_cli.read.scan.machine import PADDING, byte_at, find, hash_of, short_word

MAX_LINE = 1 << 20

# What became of a line. Those up to NOT_A_REQUEST are lines of some known format.
REQUEST, ASSET, NOT_A_REQUEST, MALFORMED, BLANK, HEADER, OVERSIZED, CONTINUED = range(8)
REASON_NAMES = (
    *("request", "asset", "not_a_request"),
    *("malformed", "blank", "header", "oversized", "continued"),
)

LF, CR, SPACE, TAB, HASH, BRACE = b"\n\r \t#{"
BOM = 0xBFBBEF
END_OF_FILE_MARK = 0x1A


@dataclass(frozen=True)
class Lines:
    data: Array
    starts: Array
    ends: Array
    hashes: Array
    reasons: Array  # MALFORMED until some layout reads the line
    has_json: bool

    @classmethod
    def of(cls, data: Array) -> Lines:
        """`data` is padded. A last line needs no newline."""
        size = len(data) - PADDING
        room = size // 48 + 16
        while True:
            starts, ends = np.empty(room, np.int64), np.empty(room, np.int64)
            hashes, reasons = np.empty(room, np.uint64), np.empty(room, np.uint8)
            count, has_json = _split(data, size, starts, ends, hashes, reasons)
            if count <= room:
                return cls(
                    data, starts[:count], ends[:count], hashes[:count], reasons[:count], has_json
                )
            room = count

    def __len__(self) -> int:
        return len(self.starts)

    def text(self, line: int) -> bytes:
        return self.data[self.starts[line] : self.ends[line]].tobytes()

    def texts(self, chosen: Array, trimmed: bool = True) -> list[bytes]:
        if trimmed and 100 * len(chosen) < len(self):  # not worth copying the chunk
            return list(map(self.text, chosen.tolist()))
        data = self.data.tobytes()
        starts, ends = self.starts[chosen].tolist(), self.ends[chosen].tolist()
        if not trimmed:
            ends = [max(end, data.find(b"\n", end)) for end in ends]
        return [data[start:end] for start, end in zip(starts, ends, strict=True)]

    def key(self, line: int) -> bytes:
        return int(self.hashes[line]).to_bytes(8, "little")

    def short_hashes(self) -> Array:
        """Two bytes per line: enough to tell where two logs part, too little to give one back."""
        return self.hashes.astype("<u2")

    def unread(self) -> Array:
        return np.flatnonzero(self.reasons == MALFORMED)


@kernel
def _split(
    data: Array, size: int, starts: Array, ends: Array, hashes: Array, reasons: Array
) -> tuple[int, bool]:
    count, start, has_json = 0, 0, False
    while start < size:
        stop = find(data, start, size, LF, 0)
        # Truncating a file under its writer leaves NULs; a good line follows the last one.
        while stop < size and byte_at(data, stop) == 0:
            start = stop + 1
            stop = find(data, start, size, LF, 0)
        if count < len(starts):
            end, reason = min(stop, start + MAX_LINE), MALFORMED
            if stop - start > MAX_LINE + (byte_at(data, max(stop - 1, 0)) == CR):
                reason = OVERSIZED
            else:
                if end - start >= 3 and short_word(data, start, 3) == BOM:
                    start += 3
                while end > start and byte_at(data, end - 1) in (CR, SPACE, END_OF_FILE_MARK):
                    end -= 1
                while start < end and byte_at(data, start) == SPACE:
                    start += 1
                if start == end:
                    reason = BLANK
                elif byte_at(data, start) == HASH:
                    reason = HEADER
            has_json |= byte_at(data, start) == BRACE
            starts[count], ends[count], reasons[count] = start, end, reason
            hashes[count] = hash_of(data, start, end, np.uint64(0))
        count += 1
        start = stop + 1
    return count, has_json
