"""The formats of formats.toml, as types."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import msgspec

from smds_cli.read.dialect import Escapes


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

    roles: dict[str, list[str]]
    samples: list[str]
    optional: list[str] = []
    only_if: dict[str, str] = {}
    unless: dict[str, str] = {}

    def match(self, names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
        """Which of the names fills each role. The user's choices come before the preset's."""
        present = {plain(name): name for name in reversed([*names, *self.optional])}
        found: dict[str, str] = {}
        usual = [(role, wanted) for role, wanted in self.roles.items() if role not in chosen]
        for role, wanted in [*((role, [name]) for role, name in chosen.items()), *usual]:
            name = next((present[key] for key in map(plain, wanted) if key in present), None)
            if name is not None and name not in found.values():
                found[role] = name
        return found


class Presets(msgspec.Struct):
    text: dict[str, TextPreset]
    w3c: NamedPreset
    json: dict[str, NamedPreset]


@cache
def presets() -> Presets:
    return msgspec.toml.decode(Path(__file__).with_name("formats.toml").read_bytes(), type=Presets)


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
