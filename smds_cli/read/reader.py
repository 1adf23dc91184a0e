"""Reads one chunk of a log, whatever formats it holds. A pure function, for any executor."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

import msgspec
import numpy as np

from smds_cli.config.settings import Reading
from smds_cli.exceptions import ConfigError
from smds_cli.model import Array
from smds_cli.read import containers
from smds_cli.read.chunks import Chunk, FileSpan
from smds_cli.read.dialect import Dialect
from smds_cli.read.formats import format_strings
from smds_cli.read.formats.json_fitting import JsonFitter
from smds_cli.read.formats.presets import plain, presets
from smds_cli.read.likeness import Unread, unread_in
from smds_cli.read.scan import operations, scanner
from smds_cli.read.scan.assets import asset_table
from smds_cli.read.scan.layout import Layout, Step
from smds_cli.read.scan.lines import (
    ASSET,
    CONTINUED,
    HEADER,
    MALFORMED,
    NOT_A_REQUEST,
    REASON_NAMES,
    Lines,
)
from smds_cli.read.scan.loose import UNTOLD
from smds_cli.read.scan.machine import PADDING, padded
from smds_cli.read.scan.scanner import Scan
from smds_cli.read.scan.stamps import time_pattern
from smds_cli.read.table_layouts import table_layout, why_unread

BAD_LINES_SHOWN = 3
LOOSE = "combined, with extra fields"
_WRAPPED_JSON = re.compile(rb'^[^{"]{16,200}?(?=\{")')


class BadLine(NamedTuple):
    number: int  # within the chunk, from 0
    text: bytes
    stopped_at: int
    in_table: bool
    advice: str = ""  # why it is unread, for a table's row or for JSON


@dataclass
class ChunkResult:
    scans: list[Scan] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    short_hashes: bytes = b""
    bad_lines: list[BadLine] = field(default_factory=list)
    unread: Unread = field(default_factory=lambda: Unread([], 0, 0, 0))
    formats: list[str] = field(default_factory=list)
    fits_first: bool = False  # the first reading read a line
    assets: list[Scan] = field(default_factory=list)  # only when explaining
    # Each name from `fields` or `visitor_field` that a JSON line may lack, and whether any had it.
    names_seen: dict[str, bool] = field(default_factory=dict)


def read_chunk(
    chunk: Chunk | FileSpan,
    readings: list[Reading],
    explain: bool = False,
    status_place: int = UNTOLD,
) -> ChunkResult:
    """Each line goes to the first of the readings that has a format for it."""
    formats = [formats_for(reading, status_place) for reading in readings]
    chunk = chunk.load() if isinstance(chunk, FileSpan) else chunk
    lines = chunk.lines()
    result = ChunkResult(short_hashes=lines.short_hashes().tobytes())
    _Pass(formats, result, explain).read(lines, np.arange(len(lines)), chunk)
    counts = np.bincount(lines.reasons, minlength=len(REASON_NAMES)).tolist()
    result.reasons = +Counter(dict(zip(REASON_NAMES, counts, strict=True)))
    if chunk.table:
        result.reasons += Counter(blank=chunk.table.blank_rows(chunk.head(chunk.size)))
    return result


def formats_for(reading: Reading, status_place: int = UNTOLD) -> Formats:
    return _formats(msgspec.json.encode(reading), status_place)


@lru_cache(32)
def _formats(reading: bytes, status_place: int) -> Formats:
    return Formats(msgspec.json.decode(reading, type=Reading), status_place)


class Formats:
    """The formats that the settings allow, compiled."""

    def __init__(self, reading: Reading, status_place: int) -> None:
        self.assets = asset_table(reading.asset_extensions)
        self.pattern = time_pattern(reading.time_format or "")
        self.key = reading.visitor_field
        self.chosen = dict(reading.fields)
        self.chosen |= {"key": self.key} if self.key else {}
        self.text: list[_TextFormat] = []
        self.json: JsonFitter | None = None
        self.header = ""
        self._names: dict[tuple[int, ...], str] = {}
        self._w3c: dict[str, Layout | None] = {}
        if reading.log_format:
            self._use_only(reading.log_format)
            return
        self.json = JsonFitter(list(presets().json), self.chosen, self.pattern)
        if self.key is None or plain(self.key) in ("remoteuser", "u"):
            self.text = [_given(_loose_layout(status_place))]
        if self.key is None:
            self.text += [
                _TextFormat(partial(_preset_layouts, name), preset.hint, preset.no_request)
                for name, preset in presets().text.items()
                if not preset.loose
            ]

    def _use_only(self, setting: str) -> None:
        name = setting.strip().lower()
        name = {"main": "nginx-main", "iis": "w3c", "cloudfront": "w3c"}.get(name, name)
        if name in presets().text:
            no_request = presets().text[name].no_request
            self.text = [_given(*_preset_layouts(name, self.key))._replace(no_request=no_request)]
        elif name in presets().json:
            self.json = JsonFitter([name], self.chosen, self.pattern)
        elif re.search(r"\bcs-uri", name):
            self.header = "#Fields: " + setting.strip().removeprefix("#Fields:")
            if self.w3c(self.header) is None:
                raise ConfigError("the W3C field list needs date, time, c-ip and cs-uri-stem.")
        elif name != "w3c":
            text = format_strings.unquoted(setting)
            dialect = Dialect("json" if "escape=json" in name or text[:1] == "{" else "backslash")
            self.text = [_given(format_strings.compile_format("custom", text, dialect, self.key))]

    def w3c(self, header: str) -> Layout | None:
        if header not in self._w3c:
            self._w3c[header] = format_strings.compile_w3c(header, self.chosen)
        return self._w3c[header]

    def name_of(self, line: bytes) -> str:
        """The preset that a line of the tolerant layout is closest to."""
        before, _, after = line.partition(b" [")
        bare_gaps = b"".join(after.split(b'"')[::2]).count(b" ")
        shape = (before.count(b" "), after.count(b'"'), after.count(b"["), bare_gaps)
        if shape not in self._names:
            lines = Lines.of(padded(line))
            fitting = (
                layout.name
                for name, preset in presets().text.items()
                if preset.loose
                for layout in _preset_layouts(name)
                if scanner.scan(lines, np.arange(1), layout, self.assets).first_line == 0
            )
            self._names[shape] = next(fitting, LOOSE)
            if self._names[shape].endswith("common") and shape[1] >= 6:
                self._names[shape] = LOOSE
        return self._names[shape]


class _TextFormat(NamedTuple):
    layouts: Callable[[], tuple[Layout, ...]]  # most are never needed, so never compiled
    hint: str = ""
    no_request: str = ""


def _loose_layout(status_place: int) -> Layout:
    steps = (
        Step(operations.UNTIL, "visitor", b" ["),
        Step(operations.STAMP, "time"),
        Step(operations.LITERAL, text=b"]"),
        Step(operations.LOOSE_TAIL, text=bytes([status_place])),
    )
    return Layout.of(LOOSE, steps, Dialect(loose_prefix=True))


def _given(*layouts: Layout) -> _TextFormat:
    return _TextFormat(lambda: layouts)


@lru_cache(64)
def _preset_layouts(name: str, key: str | None = None) -> tuple[Layout, ...]:
    preset = presets().text[name]
    dialect = Dialect(preset.escapes, client_has_port=preset.client_has_port)
    return tuple(
        format_strings.compile_format(name, text, dialect, key, preset.with_wrapper)
        for text in (preset.format, *preset.other_formats)
    )


class _Pass:
    """Offers each unread line to each format. A line reads the same whatever its neighbours."""

    def __init__(self, choices: list[Formats], result: ChunkResult, explain: bool) -> None:
        self.choices, self.formats = choices, choices[0]
        self.result, self.explain = result, explain
        self.stops: dict[int, int] = {}
        self.unread_json: list[tuple[int, JsonFitter, bytes]] = []  # how many, and one of them

    def read(self, lines: Lines, numbers: Array, chunk: Chunk, wrapped: bool = False) -> None:
        """`numbers` gives each line's place in the chunk, which differs once it is unwrapped."""
        if chunk.table:
            layout = table_layout(chunk.table)
            self._scan(lines, lines.unread(), numbers, layout)
        elif not wrapped and self._unwrap(lines, chunk):
            return
        else:
            self._offer_to_all(lines, numbers, chunk)
            self._read_shipped(lines, numbers, chunk)
        self.result.unread = unread_in(lines, bool(chunk.table))
        advice = self._json_advice(lines)
        self.result.bad_lines = [
            BadLine(
                int(numbers[line]),
                lines.text(line)[:4096],
                self.stops.get(line, 0),
                bool(chunk.table),
                why_unread(chunk.table, lines.text(line), self.stops.get(line))
                if chunk.table
                else advice,
            )
            for line in self.result.unread.examples[:BAD_LINES_SHOWN]
        ]

    def _offer_to_all(self, lines: Lines, numbers: Array, chunk: Chunk) -> None:
        for formats in self.choices:
            self.formats = formats
            self._offer(lines, numbers, chunk.header or formats.header)

    def _read_shipped(self, lines: Lines, numbers: Array, chunk: Chunk) -> None:
        """Reads the lines that a log shipper has put into its own JSON records, unparsed."""
        if not lines.has_json or not len(chosen := lines.unread()):
            return
        inner = Lines.of(padded(*map(containers.shipped_line, lines.texts(chosen))))
        stops, unread_json, self.stops, self.unread_json = self.stops, self.unread_json, {}, []
        self._offer_to_all(inner, numbers[chosen], chunk)
        self.stops, self.unread_json = stops, unread_json
        read = inner.reasons <= NOT_A_REQUEST
        lines.reasons[chosen[read]] = inner.reasons[read]

    def _json_advice(self, lines: Lines) -> str:
        total = sum(count for count, _, _ in self.unread_json)
        if not total or not 0 < len(lines.unread()) <= 2 * total:
            return ""
        _, fitter, text = max(self.unread_json, key=lambda group: group[0])
        return fitter.advice(text)

    def _offer(self, lines: Lines, numbers: Array, header: str) -> None:
        self._w3c(lines, numbers, header)
        if lines.has_json:
            self._json(lines, numbers)
        head = lines.data[:2048].tobytes()

        def lacks_hint(text: _TextFormat) -> bool:
            return not (text.hint and re.search(text.hint.encode(), head, re.MULTILINE))

        for text in sorted(self.formats.text, key=lacks_hint):
            if not len(lines.unread()):
                return
            for layout in text.layouts():
                self._scan(lines, lines.unread(), numbers, layout)
        self._wrapped_json(lines, numbers)
        for text in self.formats.text:
            if text.no_request and len(unread := lines.unread()):
                matches = map(re.compile(text.no_request.encode()).match, lines.texts(unread))
                lines.reasons[unread[list(map(bool, matches))]] = NOT_A_REQUEST

    def _scan(self, lines: Lines, chosen: Array, numbers: Array, layout: Layout) -> None:
        if not len(chosen):
            return
        endings = asset_table(()) if layout.dialect.event_names else self.formats.assets
        scan = scanner.scan(lines, chosen, layout, endings)
        if not layout.dialect.is_json or layout.name == "custom":
            for index in np.flatnonzero(scan.stops >= 0)[: 4 * BAD_LINES_SHOWN].tolist():
                self.stops.setdefault(int(chosen[index]), int(scan.stops[index]))
        if scan.first_line < 0:
            return
        name = layout.name
        name = self.formats.name_of(lines.text(scan.first_line)) if name == LOOSE else name
        self.result.formats.append(name)
        self.result.fits_first |= self.formats is self.choices[0]
        if self.explain and len(assets := chosen[lines.reasons[chosen] == ASSET]):
            self.result.assets.append(scanner.scan(lines, assets, layout, asset_table(())))
            lines.reasons[assets] = ASSET
        for rows in scan.tables.values():
            rows["line"] = numbers.take(rows["line"])
        scan.first_line = int(numbers[scan.first_line])
        self.result.scans.append(scan)

    def _w3c(self, lines: Lines, numbers: Array, header: str) -> None:
        starts = {0: header}
        for line in np.flatnonzero(lines.reasons == HEADER).tolist():
            if (text := lines.text(line)).startswith(b"#Fields:"):
                starts[line] = text.decode(errors="replace")
        if not any(starts.values()):
            return
        headers = list(dict.fromkeys(starts.values()))
        unread = lines.unread()
        in_force = np.array([headers.index(text) for text in starts.values()])
        in_force = in_force[np.searchsorted(list(starts), unread, side="right") - 1]
        for index, field_list in enumerate(headers):
            if layout := self.formats.w3c(field_list):
                self._scan(lines, unread[in_force == index], numbers, layout)

    def _json(self, lines: Lines, numbers: Array) -> None:
        if (fitter := self.formats.json) is None:
            return
        unread = lines.unread()
        for fit, chosen in fitter.groups(
            lines, unread[lines.data[lines.starts[unread]] == ord("{")]
        ):
            if fit.is_no_request:
                lines.reasons[chosen] = NOT_A_REQUEST
            elif fit.format:
                whole = len(chosen) == len(lines)
                text = lines.data[:-PADDING].tobytes() if whole else b"\n".join(lines.texts(chosen))
                inner = Lines.of(padded(fit.format.rewrite(text, len(chosen))))
                self._scan(inner, inner.unread(), numbers[chosen], fit.format.layout)
                lines.reasons[chosen] = inner.reasons
            for name, seen in fit.names_seen:
                self.result.names_seen[name] = seen or self.result.names_seen.get(name, False)
            if len(left := chosen[lines.reasons[chosen] == MALFORMED]):
                self.unread_json.append((len(left), fitter, lines.text(int(left[0]))))

    def _wrapped_json(self, lines: Lines, numbers: Array) -> None:
        """Reads JSON that stands after a syslog or CRI header."""
        unread = lines.unread()
        first, last = lines.data[lines.starts[unread]], lines.data[lines.ends[unread] - 1]
        if self.formats.json and len(chosen := unread[(first != ord("{")) & (last == ord("}"))]):
            texts = (_WRAPPED_JSON.sub(b"", text) for text in lines.texts(chosen))
            inner = Lines.of(padded(b"\n".join(texts)))
            inner.reasons[:] = MALFORMED
            self._json(inner, numbers[chosen])
            lines.reasons[chosen] = inner.reasons

    def _unwrap(self, lines: Lines, chunk: Chunk) -> bool:
        """The scanner steps over CRI headers itself, unless there are pieces to join."""
        chosen = lines.unread()
        first = lines.text(int(chosen[0])) if len(chosen) else b""
        docker = first.startswith(containers.DOCKER_START)
        cri = containers.is_cri(first) and _has_pieces(lines, chosen)
        journal = lines.has_json and containers.JOURNAL_MARK in lines.data.tobytes()
        if not (docker or cri or journal):
            return False
        whole = dict(containers.unwrap(lines.texts(chosen, trimmed=False)))
        inner, numbers = Lines.of(padded(b"\n".join([*whole.values(), b""]))), chosen[list(whole)]
        self.read(inner, numbers, chunk, wrapped=True)
        lines.reasons[chosen] = CONTINUED
        lines.reasons[numbers] = inner.reasons
        return True


def _has_pieces(lines: Lines, chosen: Array) -> bool:
    # The stamps of one file differ in length, so the tag can stand in any of these columns.
    starts = lines.starts[chosen]
    return any(
        ((lines.data[at] == ord("P")) & (lines.data[at - 1] == ord(" "))).any()
        for at in (starts + column for column in range(28, 44))
    )
