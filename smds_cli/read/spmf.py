"""SPMF sequence files: `1 2 -1 3 -1 -2` is the sequence <(1 2)(3)>. They are not cleaned."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from smds_cli.exceptions import InputError
from smds_cli.model import Array, Sequences, Sessions, offsets_of, run_starts
from smds_cli.pages.masking import printable
from smds_cli.read.files import OpenFile

MAX_BYTES = 1 << 29
_SEQUENCE = re.compile(rb"(?:(?:\d{1,18}+|-1)[ \t]++)*+(?:-2|-1)")
_TIME_MARK = re.compile(rb"<\d+>\s*")
_ITEM_NAME = re.compile(rb"@ITEM=(\d{1,18})=(.+)")
_LIKELY = re.compile(rb"[ \t]-1\b")
_COMMENTS = (b"#", b"%", b"@")
SEQUENCE_END = -2


def is_spmf(head: bytes) -> bool:
    if not _LIKELY.search(head, 0, 2048) and head[:1] not in b"#%@\xef":
        return False
    lines = [line for line in _lines(head)[:200] if line and not line.startswith(_COMMENTS)]
    if not lines:
        return b"@ITEM=" in head
    whole = lines[:-1] or [lines[0].rpartition(b" -1")[0] + b" -1"]
    return 2 * sum(bool(_SEQUENCE.fullmatch(line)) for line in whole) >= len(whole)


def read_all(file: OpenFile) -> bytes:
    text, buffer = bytearray(), bytearray(1 << 22)
    while count := file.read_into(memoryview(buffer)):
        text += buffer[:count]
        if len(text) > MAX_BYTES:
            raise InputError(f"{file.name}: SPMF input is limited to 512 MiB. Mine a part of it.")
    return bytes(text[: text.rfind(b"\n") + 1] if file.cut_off else text)


def parse(texts: Iterable[bytes], max_items: int | None) -> tuple[Sessions, Counter[str]]:
    """Files go in order of their content, so that the order of naming them does not matter."""
    dropped: Counter[str] = Counter()
    pieces, labels = [], []
    for text in sorted(set(texts)):
        numbers, names = _numbers(text, dropped)
        items = np.unique(numbers[numbers >= 0])
        pieces.append((numbers, items))
        labels.append([names.get(item) or str(item) for item in items.tolist()])
    pages = sorted({label for some in labels for label in some})
    rank = {page: number for number, page in enumerate(pages)}
    for (numbers, items), some in zip(pieces, labels, strict=True):
        ranks = np.array([rank[label] for label in some], np.int64)
        numbers[numbers >= 0] = ranks[np.searchsorted(items, numbers[numbers >= 0])]
    sequences = _sequences(np.concatenate([numbers for numbers, _ in pieces]), len(pages))
    too_long = sequences.lengths > (max_items or len(sequences.tokens))
    dropped["oversized"] += int(sequences.lengths[too_long].sum())
    kept = sequences.take(np.flatnonzero(~too_long))
    return Sessions(pages, kept, np.arange(len(kept), dtype=np.uint64), None, None), +dropped


def _lines(text: bytes) -> list[bytes]:
    text = text.removeprefix(b"\xef\xbb\xbf")
    return [line.strip() for line in _TIME_MARK.sub(b"", text).splitlines()]


def _numbers(text: bytes, dropped: Counter[str]) -> tuple[Array, dict[int, str]]:
    good, names = [], {}
    for line in _lines(text):
        if _SEQUENCE.fullmatch(line):
            good.append(line)
        elif name := _ITEM_NAME.fullmatch(line):
            names[int(name[1])] = printable(name[2])
        elif line and not line.startswith(_COMMENTS):
            dropped["malformed"] += 1
    return np.fromstring(b" -2 ".join([b"-2", *good, b""]), np.int64, sep=" "), names


def _sequences(numbers: Array, page_count: int) -> Sequences:
    is_item = numbers >= 0
    steps = np.cumsum(~is_item)[is_item]
    sequence_of_step = np.cumsum(numbers[~is_item] == SEQUENCE_END)
    # Within a step, pages ascend and stand once.
    keys = np.sort(steps * page_count + numbers[is_item])
    steps, pages = np.divmod(keys[run_starts(keys)], max(page_count, 1))
    tokens = (2 * pages + ~run_starts(steps)).astype(np.int32)
    lengths = np.bincount(sequence_of_step[steps - 1])
    return Sequences(tokens, offsets_of(lengths[lengths > 0]))
