"""The formats of formats.toml, as types."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from smds_cli.read.dialect import Escapes
from smds_cli.schema import FIELDS


class TextPreset(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    samples: list[str]
    hint: str = ""
    loose: bool = False
    escapes: Escapes = "backslash"
    host_in_url: bool = False
    client_has_port: bool = False


class NamedPreset(msgspec.Struct, forbid_unknown_fields=True):
    """A format whose lines, or whose header, name their fields."""

    samples: list[str]
    optional: list[str] = []
    only_if: dict[str, str] = {}
    unless: dict[str, str] = {}


class Presets(msgspec.Struct):
    text: dict[str, TextPreset]
    w3c: NamedPreset
    json: dict[str, NamedPreset]


@cache
def presets() -> Presets:
    return msgspec.toml.decode(Path(__file__).with_name("formats.toml").read_bytes(), type=Presets)


@lru_cache(4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def fields_among(
    names: Iterable[str], log_format: str, chosen: Mapping[str, str]
) -> dict[str, str]:
    """Which of the names holds each field. The user's choices come before the usual names."""
    present = {plain(name): name for name in reversed(list(names))}
    usual = {name: field.names_in(log_format) for name, field in FIELDS.items()}
    found: dict[str, str] = {}
    for field in dict.fromkeys([*chosen, *usual]):
        wanted = [chosen[field]] if field in chosen else usual[field]
        name = next((present[key] for key in map(plain, wanted) if key in present), None)
        if name is not None and name not in found.values():
            found[field] = name
    return found


def scale_of(field: str, log_format: str, logged_name: str) -> float:
    if field not in FIELDS or FIELDS[field].kind != "number":
        return 1
    usual = {plain(name): name for name in FIELDS[field].names_in(log_format)}
    return FIELDS[field].scale(log_format, usual.get(plain(logged_name), ""))
