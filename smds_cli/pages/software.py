"""The facts about web software in rules.toml, as types."""

from functools import cache
from pathlib import Path

import msgspec


class Kind(msgspec.Struct, forbid_unknown_fields=True):
    patterns: list[str]
    samples: list[str]


class Software(msgspec.Struct, forbid_unknown_fields=True):
    script_keys: list[str]
    route_keys: list[str]
    document_extensions: list[str]
    script_extensions: list[str]
    late_prefetcher: str
    workers: str
    cms_agents: list[str]
    article_folder: str
    name_end: str
    hints: list[str]
    kinds: dict[str, Kind]


@cache
def software() -> Software:
    return msgspec.toml.decode(Path(__file__).with_name("rules.toml").read_bytes(), type=Software)
