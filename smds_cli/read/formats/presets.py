"""The formats of formats.toml, as types."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from smds_cli.read.dialect import Escapes
from smds_cli.schema import FIELDS

NO_SUCH_FIELD = "none"
"""In `fields`, says that the log lacks a field, whatever its keys look like."""


class TextPreset(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    samples: list[str]
    other_formats: list[str] = []
    hint: str = ""
    loose: bool = False
    escapes: Escapes = "backslash"
    client_has_port: bool = False
    with_wrapper: bool = False
    no_request: str = ""


class KeyTest(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()

    def passes(self, keys: Container[str]) -> bool:
        return all(key in keys for key in self.has) and not any(key in keys for key in self.lacks)


class NamedPreset(msgspec.Struct, forbid_unknown_fields=True):
    """A format whose lines, or whose header, name their fields."""

    samples: list[str]
    names: str = ""
    when: KeyTest = KeyTest()
    optional: list[str] = []
    ignored: list[str] = []
    levels: list[str] = []
    only_if: dict[str, str] = {}
    unless: dict[str, list[str]] = {}
    no_request: list[KeyTest] = []
    escapes: Escapes = "json"
    quoted_headers: bool = False
    utc: bool = False


class KeyHabits(msgspec.Struct, forbid_unknown_fields=True):
    envelopes: list[str]
    only_with_method: list[str]
    last_with_method: list[str]


class Sign(msgspec.Struct, forbid_unknown_fields=True):
    """What makes a key likely to hold a field."""

    field: str
    kinds: list[str]
    name: str = ""
    not_name: str = ""


class Presets(msgspec.Struct):
    text: dict[str, TextPreset]
    w3c: NamedPreset
    json: dict[str, NamedPreset]
    keys: KeyHabits
    likely: list[Sign]


@cache
def presets() -> Presets:
    return msgspec.toml.decode(Path(__file__).with_name("formats.toml").read_bytes(), type=Presets)


@lru_cache(4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@cache
def usual_names(log_format: str) -> dict[str, list[str]]:
    """Each field's names in a format, in plain spelling."""
    return {name: list(map(plain, field.names_in(log_format))) for name, field in FIELDS.items()}


def fields_among(
    names: Iterable[str], log_format: str, chosen: Mapping[str, str]
) -> dict[str, str]:
    """Which of the names holds each field. The user's choices come before the usual names."""
    present = {plain(name): name for name in reversed(list(names))}
    usual = usual_names(log_format)
    found: dict[str, str] = {}
    for field in dict.fromkeys([*chosen, *usual]):
        if chosen.get(field) == NO_SUCH_FIELD:
            continue
        wanted = [plain(chosen[field])] if field in chosen else usual[field]
        name = next((present[key] for key in wanted if key in present), None)
        if name is not None and name not in found.values():
            found[field] = name
    return found


def not_found(chosen: Mapping[str, str], found: Container[str]) -> list[str]:
    """The fields for which the user gave a name that is not there."""
    return [field for field, name in chosen.items() if name != NO_SUCH_FIELD and field not in found]


def scale_of(field: str, log_format: str, logged_name: str) -> float:
    if field not in FIELDS or FIELDS[field].kind != "number":
        return 1
    usual = {plain(name): name for name in FIELDS[field].names_in(log_format)}
    return FIELDS[field].scale(log_format, usual.get(plain(logged_name), ""))
