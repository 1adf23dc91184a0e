"""JSON logs: msgspec picks out the keys that matter, in a fixed order, for the scanner to read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from smds_cli.read.dialect import Dialect
from smds_cli.read.scan import operations
from smds_cli.read.scan.json_shapes import MAX_DEPTH
from smds_cli.read.scan.layout import Layout, Step

KeyPath = tuple[str, ...]


class WantedKey(NamedTuple):
    path: KeyPath
    steps: tuple[Step, ...]


Wanted = tuple[WantedKey, ...]

_STRING_OR_GAP = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|(?<=:)\s*+(?=[,}])')
_ESCAPE = re.compile(rb"\\(?:x([0-9A-Fa-f]{2})|.)")
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f]')
_decode_any = msgspec.json.Decoder(dict)


@dataclass(frozen=True, eq=False)
class JsonFormat:
    layout: Layout
    decoder: msgspec.json.Decoder[Any]

    def rewrite(self, text: bytes, count: int) -> bytes:
        """The lines, each cut down to the layout's keys; `0` stands for a line that is no JSON."""
        try:
            records = self.decoder.decode_lines(text)
        except msgspec.MsgspecError, RecursionError, UnicodeError:
            records = []
        if len(records) != count:
            records = [_decode(self.decoder, line) or 0 for line in text.split(b"\n")[:count]]
        return msgspec.json.Encoder().encode_lines(records)


def values_in(line: bytes) -> dict[KeyPath, str] | None:
    """Each key's value as text, or the first of a list. None if the line is no JSON object."""

    def walk(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
        if not isinstance(value, dict):
            value = next(iter(value), None) if isinstance(value, list) else value
            is_plain = not isinstance(value, list | dict)
            yield path, "" if value is None else str(value) if is_plain else "{}"
        elif len(path) < MAX_DEPTH:
            for key, inner in value.items():
                if not _NEEDS_ESCAPE.search(key):  # msgspec cannot pick such a key out
                    yield from walk(inner, (*path, key))

    text = _ESCAPE.sub(_as_json_escape, line).decode(errors="replace")
    record = _decode(_decode_any, text.encode())
    return None if record is None else dict(walk(record, ()))


@lru_cache(256)
def json_format(name: str, wanted: Wanted, dialect: Dialect) -> JsonFormat:
    steps: list[Step] = []
    record = _record_type(wanted, steps)
    if any(step.field == "request" for step in steps):
        steps.append(Step(operations.REQUEST_OR_PAGE))
    return JsonFormat(Layout.of(name, steps, dialect), msgspec.json.Decoder(record))


def _record_type(wanted: Wanted, steps: list[Step]) -> Any:
    """Builds the type that holds the wanted keys, and the steps that read it once encoded."""
    keys = list(dict.fromkeys(item.path[0] for item in wanted))
    members: list[Any] = []
    for number, key in enumerate(keys):
        opening = (b"," if number else b"{") + msgspec.json.encode(key) + b":"
        steps.append(Step(operations.LITERAL, text=opening))
        inner = [item._replace(path=item.path[1:]) for item in wanted if item.path[0] == key]
        if deeper := tuple(item for item in inner if item.path):
            nested = _record_type(deeper, steps)
            members.append((f"key{number}", nested, nested()))
        else:
            steps += inner[0].steps
            members.append((f"key{number}", msgspec.Raw, msgspec.Raw(b"null")))
    steps.append(Step(operations.LITERAL, text=b"}"))
    names = {f"key{number}": key for number, key in enumerate(keys)}
    return msgspec.defstruct("Record", members, rename=names, frozen=True, gc=False)


def _decode(decoder: msgspec.json.Decoder[Any], line: bytes) -> Any:
    try:
        try:
            return decoder.decode(line)
        except msgspec.DecodeError:
            # nginx writes nothing for an unset variable that is not in quotes.
            filled = _STRING_OR_GAP.sub(lambda match: match[1] or b"null", line[:65536])
            return decoder.decode(_ESCAPE.sub(_as_json_escape, filled))
    except msgspec.MsgspecError, RecursionError, UnicodeError:
        return None


def _as_json_escape(escape: re.Match[bytes]) -> bytes:
    r"""Apache and nginx write `\xhh` and `\v` in a format that only looks like JSON."""
    if not escape[1]:
        return b"\\u000b" if escape[0] == b"\\v" else escape[0]
    byte = bytes.fromhex(escape[1].decode())
    return b"\\u00" + escape[1] if byte.isascii() else byte
