"""Finds the format for each shape of JSON line, or says why there is none."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array
from smds_cli.read.dialect import Dialect
from smds_cli.read.formats.json_fields import ALWAYS_LOGGED, Finding, Kinds, find_keys
from smds_cli.read.formats.json_lines import JsonFormat, KeyPath, WantedKey, json_format, values_in
from smds_cli.read.formats.likely_keys import field_like, fields_advice
from smds_cli.read.formats.presets import (
    NO_SUCH_FIELD,
    fields_among,
    plain,
    presets,
    scale_of,
    usual_names,
)
from smds_cli.read.formats.time_advice import time_advice
from smds_cli.read.scan import operations
from smds_cli.read.scan.json_shapes import shapes_of
from smds_cli.read.scan.layout import Step
from smds_cli.read.scan.lines import Lines
from smds_cli.read.scan.value_kinds import CLOCK, kind_of_text

Shape = tuple[tuple[KeyPath, int], ...]
"""The keys that could matter, each with the kind of its value."""

GENERAL = "json"
SHAPES_KEPT = 1 << 14


class Fit(NamedTuple):
    format: JsonFormat | None = None
    names_seen: tuple[tuple[str, bool], ...] = ()
    is_no_request: bool = False


class JsonFitter:
    def __init__(self, names: list[str], chosen: Mapping[str, str], pattern: bytes) -> None:
        """`names` are the presets to try, and `pattern` is the user's for times."""
        self._presets = {name: presets().json[name] for name in names}
        self._chosen, self._pattern = chosen, pattern
        self._seed = secrets.randbits(64)
        self._by_digest: dict[int, Fit] = {}
        self._fit = lru_cache(1024)(self._new_fit)

    def groups(self, lines: Lines, chosen: Array) -> Iterator[tuple[Fit, Array]]:
        """The chosen lines, in groups that are read alike."""
        if not len(chosen):
            return
        digests = shapes_of(lines, chosen, self._seed)
        order = np.argsort(digests, kind="stable")
        digests, chosen = digests[order], chosen[order]
        cuts = np.flatnonzero(digests[1:] != digests[:-1]) + 1
        groups = defaultdict(list)
        for digest, alike in zip(
            digests[np.r_[0, cuts]].tolist(), np.split(chosen, cuts), strict=True
        ):
            groups[self._by_digest.get(digest) or self._learn(digest, lines, alike)].append(alike)
        whole = [(fit, np.sort(np.concatenate(parts))) for fit, parts in groups.items()]
        yield from sorted(whole, key=lambda group: int(group[1][0]))

    def advice(self, line: bytes) -> str:
        """What to do about a line that stayed unread."""
        if not (values := values_in(line)):
            return ""
        texts = {".".join(path): text for path, text in values.items()}
        _, finding = min(self._findings(_kinds(self._shape(values))), key=lambda it: it[1].faults)
        if finding.faults:
            return fields_advice(list(texts), finding.missing, finding.likely)
        status, visitor, time = (
            finding.keys.get(name, "") for name in ("status", "visitor", "time")
        )
        if status and re.search(r"[^\d.-]|\d{4}", texts.get(status, "")):
            return (
                f"`{status}` holds no status. Name the key that does in a config, or say that "
                f"there is none: `reading: {{fields: {{status: {NO_SUCH_FIELD}}}}}`."
            )
        if not texts.get(visitor, "-"):
            return (
                f"`{visitor}` is empty. Name another key: `reading: {{fields: {{visitor: ...}}}}`."
            )
        return time_advice(time, texts.get(time, ""))

    def _learn(self, digest: int, lines: Lines, alike: Array) -> Fit:
        # A damaged line can have the shape of whole ones, so it must not stand for them.
        for line in alike.tolist():
            if (values := values_in(lines.text(line))) is not None:
                if len(self._by_digest) >= SHAPES_KEPT:
                    self._by_digest = {}
                fit = self._by_digest[digest] = self._fit(self._shape(values))
                return fit
        return Fit()

    def _shape(self, values: Mapping[KeyPath, str]) -> Shape:
        shape = {}
        for path, text in values.items():
            key, kind = ".".join(path), kind_of_text(text)
            inner = ".".join(path[1:]) if path[0] in presets().keys.envelopes else key
            if plain(key) in self._known or plain(inner) in self._known or field_like(key, kind):
                shape[path] = kind
        # Of two spellings of a name the shorter wins: `timestamp` is logged, `@timestamp` added.
        return tuple(sorted(shape.items(), key=lambda item: (len("".join(item[0])), item[0])))

    @cached_property
    def _known(self) -> set[str]:
        """Every name that plays a part in fitting."""
        names = [*self._chosen.values(), "date"]
        for name, preset in {**self._presets, GENERAL: presets().json[GENERAL]}.items():
            names += [*chain(*usual_names(preset.names or name).values())]
            names += [*preset.only_if, *preset.unless, *preset.levels]
            names += chain(*(test.has + test.lacks for test in (preset.when, *preset.no_request)))
        return set(map(plain, names))

    def _findings(self, kinds: Kinds) -> Iterator[tuple[str, Finding]]:
        """What each preset that the line may belong to makes of it."""
        for name, preset in self._presets.items():
            names = preset.names or name
            # With `fields` any preset could fit, so it must know the line by its own names.
            is_known = preset.when.passes(kinds) and (
                bool(preset.when.has) or "page" in fields_among(kinds, names, {})
            )
            if is_known or name == GENERAL or len(self._presets) == 1:
                yield name, find_keys(kinds, names, preset, self._chosen)

    def _new_fit(self, shape: Shape) -> Fit:
        kinds, paths = _kinds(shape), {".".join(path): path for path, _ in shape}
        no_request = [
            name
            for name, preset in self._presets.items()
            if any(test.passes(kinds) for test in preset.no_request)
        ]
        for name, finding in self._findings(kinds):
            if not finding.faults and name not in no_request:
                seen = tuple(
                    (key, finding.keys.get(field) in kinds)
                    for field, key in self._chosen.items()
                    if field not in ALWAYS_LOGGED and key != NO_SUCH_FIELD
                )
                return Fit(self._format(name, finding.keys, kinds, paths), seen)
        if no_request and "method" not in fields_among(kinds, "json-log", {}):
            return Fit(is_no_request=True)
        # No request can be read here, but a preset may still know the line for something else.
        for name, preset in self._presets.items():
            if preset.unless.keys() & kinds.keys():
                return Fit(self._format(name, {}, kinds, paths))
        return Fit()

    def _format(
        self, name: str, keys: Mapping[str, str], kinds: Kinds, paths: Mapping[str, KeyPath]
    ) -> JsonFormat:
        preset = self._presets[name]
        steps: dict[str, list[Step]] = defaultdict(list)
        for key, start in preset.only_if.items():
            if keys and key in kinds:
                steps[key].append(Step(operations.ONLY_IF, text=start.encode()))
        for key, starts in preset.unless.items():
            if key in kinds:
                steps[key] += [Step(operations.UNLESS, text=start.encode()) for start in starts]
        values = {key: Step(operations.JSON_VALUE) for key in steps}
        for field, key in sorted(keys.items()):
            scale = scale_of(field, preset.names or name, key)
            values[key] = Step(
                operations.JSON_VALUE, field, self._pattern * (field == "time"), scale
            )
        date = next((key for key in kinds if plain(key) == "date"), None)
        if date and date not in values and kinds.get(keys.get("time", "")) == CLOCK:
            for key, pattern in zip((date, keys["time"]), _halves(self._pattern), strict=True):
                values[key] = Step(operations.JSON_VALUE, "time", pattern)
        wanted = tuple(
            WantedKey(paths.get(key) or tuple(key.split(".")), (*steps[key], value))
            for key, value in values.items()
        )
        dialect = Dialect(preset.escapes, quoted_headers=preset.quoted_headers, utc=preset.utc)
        return json_format(name, wanted, dialect)


def _kinds(shape: Shape) -> Kinds:
    return {".".join(path): kind for path, kind in shape}


def _halves(pattern: bytes) -> tuple[bytes, bytes]:
    """The patterns for a date and a time of day that stand under two keys."""
    halves = re.fullmatch(rb"(.*?)(?:\\T|[ ,])*([HI].*)?", pattern, re.DOTALL)
    date, clock = halves.groups() if halves else (b"", b"")
    return date or b"Y~m~d", clock or b"H:Mcfpz"
