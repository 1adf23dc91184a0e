"""JSON logs: msgspec picks out the keys that matter, in a fixed order, for the scanner to read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from smds_cli.read.dialect import Dialect
from smds_cli.read.formats.presets import NamedPreset, fields_among, plain, scale_of
from smds_cli.read.scan import operations
from smds_cli.read.scan.interning import ABSENT_VALUE
from smds_cli.read.scan.layout import Layout, Step, missing_fields
from smds_cli.schema import FIELDS

KeyPath = tuple[str, ...]
Keys = dict[str, tuple[KeyPath, Any]]


class _Key(NamedTuple):
    path: KeyPath
    steps: tuple[Step, ...]
    missing: bytes  # the JSON that stands in where a line lacks the key


Wanted = tuple[_Key, ...]

MAX_DEPTH = 4
_STRING_OR_GAP = re.compile(rb'("(?:[^"\\]|\\.)*+")|(?<=:)\s*(?=[,}])')


@dataclass(frozen=True)
class JsonFormat:
    layout: Layout
    decoder: "msgspec.json.Decoder[Any]"

    def rewrite(self, text: bytes, count: int) -> bytes:
        """The lines, each cut down to the layout's keys; `0` stands for a line that is no JSON."""
        try:
            records = self.decoder.decode_lines(text)
        except (msgspec.MsgspecError, RecursionError, UnicodeError):
            records = []
        if len(records) != count:
            records = [_decode(self.decoder, line) or 0 for line in text.split(b"\n")[:count]]
        return msgspec.json.Encoder().encode_lines(records)


def keys_in(lines: list[bytes]) -> Keys:
    """Each dotted key in the lines, with its path and a value."""

    def walk(record: Any, path: KeyPath) -> Iterator[tuple[str, tuple[KeyPath, Any]]]:
        if not isinstance(record, dict):
            yield ".".join(path), (path, record)
        elif len(path) < MAX_DEPTH:
            for key, value in record.items():
                yield from walk(value, (*path, key))

    decoder = msgspec.json.Decoder(dict)
    records = (_decode(decoder, line.decode(errors="replace").encode()) for line in lines)
    return dict(pair for record in records if record for pair in walk(record, ()))


def optional_keys_in(lines: list[bytes], chosen: Mapping[str, str]) -> Keys:
    """Those that name a field which a line may lack, such as a referrer that was not sent."""
    names = {
        plain(name)
        for field in FIELDS.values()
        if not field.essential or field.name in ("query", "forwarded")
        for name in (chosen.get(field.name, ""), *chain(*map(field.names_in, field.names)))
    }
    return {key: found for key, found in keys_in(lines).items() if plain(key) in names}


def json_format(
    name: str,
    preset: NamedPreset,
    keys: Keys,
    chosen: Mapping[str, str],
    pattern: bytes,
) -> JsonFormat | None:
    """How to read lines with these keys by this preset, if it fits them."""
    found = fields_among([*keys, *preset.optional], name, chosen)
    if "request" in found and found["request"] in keys:
        if " " not in str(keys[found["request"]][1]):  # a bare path, or an id
            found.setdefault("page", found.pop("request"))
        elif "page" in chosen:
            del found["request"]
        else:
            found = {field: key for field, key in found.items() if field not in ("page", "method")}
    if missing_fields(found) or not set(chosen) <= set(found):
        return None
    steps = {
        key: [
            Step(
                operations.JSON_VALUE,
                field,
                pattern * (field == "time"),
                scale_of(field, name, key),
            )
        ]
        for field, key in found.items()
    }
    guards = {}
    for operation, rules in (
        (operations.ONLY_IF, preset.only_if),
        (operations.UNLESS, preset.unless),
    ):
        for key in rules.keys() & keys.keys():
            guards[key] = [Step(operation, text=rules[key].encode()), Step(operations.JSON_VALUE)]
    # Where a line lacks a key that its format need not have, the field was not logged.
    unsure = {key for field, key in found.items() if not FIELDS[field].essential}
    unsure.difference_update(preset.optional)
    wanted = tuple(
        _Key(
            keys[key][0] if key in keys else tuple(key.split(".")),
            tuple(its_steps),
            b'"%b"' % ABSENT_VALUE if key in unsure else b"null",
        )
        for key, its_steps in (guards | steps).items()
    )
    return _compiled(name, wanted)


@lru_cache(64)
def _compiled(name: str, wanted: Wanted) -> JsonFormat:
    steps: list[Step] = []
    record = _record_type(wanted, steps)
    layout = Layout.of(name, steps, Dialect("json"))
    return JsonFormat(layout, msgspec.json.Decoder(record))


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
            members.append((f"key{number}", msgspec.Raw, msgspec.Raw(inner[0].missing)))
    steps.append(Step(operations.LITERAL, text=b"}"))
    names = {f"key{number}": key for number, key in enumerate(keys)}
    return msgspec.defstruct("Record", members, rename=names, frozen=True, gc=False)


def _decode(decoder: "msgspec.json.Decoder[Any]", line: bytes) -> Any:
    try:
        try:
            return decoder.decode(line)
        except msgspec.DecodeError:
            # nginx writes nothing for an unset variable that is not in quotes.
            return decoder.decode(
                _STRING_OR_GAP.sub(lambda match: match[1] or b"null", line[:65536])
            )
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None
