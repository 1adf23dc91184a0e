"""Combines layers of settings (remembered, YAML, flags) into one checked, frozen whole."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin
lazy from difflib import get_close_matches

import msgspec
lazy import yaml

from smds_cli.config.section import Section
from smds_cli.config.settings import Settings
from smds_cli.exceptions import ConfigError
from smds_cli.schema import FIELDS

Layer = dict[str, Any]
"""Some settings, nested as in the YAML file."""

_PATHS = ("logs", "output", "state")
_NO_UTF_8 = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Setting:
    section: str  # empty at the top level
    name: str
    kind: Any
    default: Any
    description: str

    @property
    def is_list(self) -> bool:
        return get_origin(self.kind) is tuple


@cache
def catalogue() -> list[Setting]:
    def walk(section: str, struct: type[Section]) -> Iterator[Setting]:
        defaults = struct()
        for name, annotation in struct.__annotations__.items():
            default = getattr(defaults, name)
            if isinstance(default, Section):
                yield from walk(name, type(default))
            else:
                kind, meta = get_args(annotation)[0], get_args(annotation)[-1]
                yield Setting(section, name, kind, default, meta.description)

    return list(walk("", Settings))


def find(name: str, section: str = "") -> Setting | None:
    """Of several settings with this name, the one in `section`, else the first."""
    named = [setting for setting in catalogue() if setting.name == name]
    return min(named, key=lambda setting: setting.section != section, default=None)


def layer_of(values: Mapping[str, Any], place: str = "", own_section: str = "") -> Layer:
    """Accepts each setting inside its block or, by its bare name, outside it."""
    known = {(setting.section, setting.name): setting for setting in catalogue()}
    sections = {section for section, _ in known if section}
    layer: Layer = {}
    for raw_key, value in values.items():
        key = _spelling(raw_key)
        if key in sections and not isinstance(value, Mapping | None):
            raise ConfigError(f"{place}`{key}` must hold settings, one `name: value` per line.")
        section, inner = (key, value or {}) if key in sections else ("", {key: value})
        for name, given in inner.items():
            setting = known.get((section, _spelling(name))) if section else find(name, own_section)
            if setting is None:
                raise ConfigError(place + _unknown(section, str(name), sections))
            if given is not None:
                block = layer.setdefault(setting.section, {}) if setting.section else layer
                block[setting.name] = _plain(given, setting)
                require_text(setting.name, block[setting.name])
    return layer


def read_config(path: Path) -> Layer:
    try:
        values = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config: {error.strerror}.") from None
    except yaml.reader.ReaderError:
        raise ConfigError(f"{path}: wrong encoding. Save the config as UTF-8.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict | None):
        raise ConfigError(f"{path}: the config must hold settings, one `name: value` per line.")
    layer = layer_of(values or {}, f"{path}: ")
    combine([layer], f"{path}: ")
    # Cron starts in another folder, so paths in a config are relative to the config.
    for key in layer.keys() & {"output", "state"}:
        layer[key] = _beside(path, layer[key])
    if "logs" in layer:
        layer["logs"] = [_beside(path, log) for log in layer["logs"]]
    return layer


def combine(layers: Iterable[Layer], place: str = "") -> Settings:
    """Later layers win."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    try:
        settings = msgspec.convert(merged, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, key = str(error).partition(" - at `")[0], str(error).partition("`$.")[2]
        raise ConfigError(f"{place}bad value for `{key or '`'}: {problem}.") from None
    if settings.journeys.min_length > settings.journeys.max_length:
        raise ConfigError(
            f"{place}`min_length` is above `max_length` ({settings.journeys.max_length})."
        )
    return settings


def layer_from(settings: Settings, names: Iterable[str]) -> Layer:
    return {name: msgspec.to_builtins(getattr(settings, name)) for name in names}


def still_known(stored: Layer) -> Layer:
    """What another version of smds stored, less the settings and values that this one lacks."""
    layer: Layer = {}
    for setting in catalogue():
        block = stored.get(setting.section, {}) if setting.section else stored
        if not isinstance(block, dict) or setting.name not in block:
            continue
        value = block[setting.name]
        if isinstance(value, list | tuple):
            value = [item for item in value if _is_valid(setting, [item])]
        elif isinstance(value, dict):
            value = {key: item for key, item in value.items() if _is_valid(setting, {key: item})}
        if _is_valid(setting, value):
            (layer.setdefault(setting.section, {}) if setting.section else layer)[setting.name] = (
                value
            )
    return layer


def _is_valid(setting: Setting, value: Any) -> bool:
    """On its own: a rule between two settings is no reason to drop either."""
    try:
        msgspec.convert(value, setting.kind, strict=False)
    except msgspec.ValidationError:
        return False
    return setting.name != "fields" or set(value) <= FIELDS.keys()


def home_expanded(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise ConfigError(f"{path}: there is no such user or home folder. Write it out.") from None


def _spelling(key: object) -> str:
    return re.sub(r"[- ]", "_", str(key).strip().lower())


def require_text(name: str, value: Any) -> None:
    """A shell passes any bytes, but only a path may hold those that are no UTF-8."""
    texts = [
        text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)
    ]
    if any("\0" in text or (name not in _PATHS and _NO_UTF_8.search(text)) for text in texts):
        raise ConfigError(f"bad value for `{name}`: it is not UTF-8 text. Check your locale.")


def _plain(value: Any, setting: Setting) -> Any:
    if setting.name == "where" and isinstance(value, Mapping):
        value = [f"{key}={','.join(_plain(some, setting))}" for key, some in value.items()]
    if setting.name == "channels" and isinstance(value, Mapping):
        return {key: [hosts] if isinstance(hosts, str) else hosts for key, hosts in value.items()}
    if setting.is_list:
        items = value if isinstance(value, list | tuple) else [value]
        return [item if isinstance(item, dict) else str(item) for item in items]
    # YAML reads 2025-03-05 as a date.
    return str(value) if isinstance(value, os.PathLike) or hasattr(value, "isoformat") else value


def _beside(config: Path, path: str) -> str:
    return path if path == "-" else str(config.parent / home_expanded(path))


def _unknown(section: str, name: str, sections: set[str]) -> str:
    places = {key: key for key in sections}
    for setting in sorted(catalogue(), key=lambda setting: setting.section == section):
        places[setting.name] = f"{setting.section}.{setting.name}".lstrip(".")
    [nearest] = get_close_matches(_spelling(name), places, 1, cutoff=0)
    full = f"{section}.{name}".lstrip(".")
    return f"unknown setting `{full}`. Did you mean `{places[nearest]}`?"
