"""Compiles an Apache LogFormat, an nginx log_format or a W3C #Fields line into a layout."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from smds_cli.exceptions import ConfigError
from smds_cli.read.dialect import Dialect, Escapes
from smds_cli.read.formats.presets import fields_among, not_found, plain, presets, scale_of
from smds_cli.read.scan import operations
from smds_cli.read.scan.layout import Layout, Step, missing_fields
from smds_cli.read.scan.stamps import time_pattern
from smds_cli.schema import FIELDS

# Apache's directives go by nginx's names from here on.
DIRECTIVES = {
    "h": "remote_addr",
    "a": "remote_addr",
    "u": "remote_user",
    "r": "request",
    "U": "uri",
    "q": "args",
    "m": "request_method",
    "s": "first_status",
    "v": "server_name",
    "V": "host",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "O": "bytes_sent",
    "D": "duration_us",
}
APACHE = re.compile(r"%%|%([<>]?)!?[\d,]*[<>]?(?:\{([^}]*)\})?[<>]?(\^t[io]|[A-Za-z])")
NGINX = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""", re.DOTALL)
DIRECTIVE_LINE = re.compile(
    rf"(?:(?i:LogFormat)\s+|CustomLog\s+\S+\s+|log_format\s+\S+\s+(?:escape=\w+\s+)?)?"
    rf"(?P<strings>(?:(?:{QUOTED.pattern})\s*)+)(?:;|[\w=!-]*)",
    re.DOTALL,
)
STRING_OR_COMMENT = re.compile(rf"{QUOTED.pattern}|(?P<comment>#[^\n]*)", re.DOTALL)
MAX_FORMAT = 10_000
DECODED_PATHS = ("uri", "document_uri", "uri_args")
MAY_HOLD_SPACES = re.compile(
    r"\w*http_(?!host|referer)|cookie_|(?:request|time_local|remote_user)$"
)


class Variable(NamedTuple):
    name: str
    pattern: bytes | None = None  # for a time; empty means any usual spelling


def unquoted(setting: str) -> str:
    """The format itself, from a directive as it stands in a server's config."""
    if len(setting) > MAX_FORMAT:
        raise ConfigError(f"the log format is longer than {MAX_FORMAT:,} characters.")
    text = setting.strip().replace("\\\n", "")
    bare = STRING_OR_COMMENT.sub(lambda match: "" if match["comment"] else match[0], text).strip()
    line = DIRECTIVE_LINE.fullmatch(bare)
    strings = QUOTED.findall(line["strings"]) if line else []
    # `"%h" "%t" "%r"` is a format of quoted fields, not three strings to join.
    if strings and (len(strings) == 1 or bare[0] != '"'):
        text = "".join(double or single for double, single in strings)
    return re.sub(r"""\\(["'\\t])""", lambda match: match[1].replace("t", "\t"), text)


def compile_format(
    name: str, text: str, dialect: Dialect, key: str | None = None, with_wrapper: bool = False
) -> Layout:
    nginx = len(NGINX.findall(text)) > len(APACHE.findall(text))
    pieces = _with_whole_time(_fused(list(_nginx(text) if nginx else _apache(text))))
    names = [piece.name for piece in pieces if isinstance(piece, Variable)]
    fields = _fields(names, key)
    if missing := missing_fields(fields.values()):
        raise ConfigError(
            f"the log format `{text}` gives no {' or '.join(missing)}. Name a preset "
            f"({', '.join(preset_names())}), or paste the server's LogFormat or log_format."
        )
    decoded = any(fields.get(name) == "page" for name in DECODED_PATHS)
    steps = [Step(operations.WITH_WRAPPER)] * with_wrapper + list(_steps(pieces, fields))
    if nginx and fields.get("uri_args") == "page" and dialect.escapes == "backslash":
        steps.append(Step(operations.DROP_DASH, "page"))  # $uri$is_args$args gives /a- for /a
    if dialect.client_has_port:  # it would make every connection a distinct value
        steps.append(Step(operations.DROP_PORT, "visitor"))
    return Layout.of(name, steps, dialect._replace(decoded_path=decoded))


def field_of(variable: str) -> str | None:
    return next(
        (name for name, field in FIELDS.items() if variable in field.names_in("text")), None
    )


def preset_names() -> list[str]:
    return sorted([*presets().text, *presets().json, "w3c"])


def compile_w3c(header: str, chosen: Mapping[str, str]) -> Layout | None:
    """None if the columns lack a visitor, a time or a page."""
    names = header.partition(":")[2].split()
    found = fields_among(names, "w3c", chosen)
    fields = {name: field for field, name in found.items()}
    flavour = "cloudfront" if "x-edge-location" in names else "w3c"
    patterns = {"date": b"Y~m~d", "time": b"H:M:Sf"}
    steps = []
    for name in names:
        pattern = patterns.get(name.lower().removesuffix("-local"), b"")
        field = "time" if pattern else fields.get(name, "")
        scale = scale_of(field, flavour, name)
        steps.append(Step(operations.CELL, field, pattern, scale))
    if missing_fields(step.field for step in steps) or not_found(chosen, found):
        return None
    while not steps[-1].field:
        steps.pop()
    needed = max(at for at, step in enumerate(steps) if step.field and FIELDS[step.field].essential)
    steps[needed + 1 :] = [
        each for step in steps[needed + 1 :] for each in (Step(operations.MAY_END), step)
    ]
    escapes: Escapes = "cloudfront" if flavour == "cloudfront" else "w3c"
    return Layout.of(flavour, steps, Dialect(escapes, utc="time-local" not in names))


def _nginx(text: str) -> Iterator[Variable | str]:
    for number, part in enumerate(NGINX.split(text)):
        if number % 3 == 0:
            yield part
        elif part:
            yield Variable(part.lower(), b"" if field_of(part) == "time" else None)


def _apache(text: str) -> Iterator[Variable | str]:
    position = 0
    for match in APACHE.finditer(text):
        yield text[position : match.start()]
        position, (final, argument, letter) = match.end(), match.groups()
        if letter is None:
            yield "%"
        elif letter == "t":
            yield from _apache_time(re.sub("^(begin|end):?", "", argument or ""))
        elif letter in "iC" and argument:
            prefix = "http_" if letter == "i" else "cookie_"
            yield Variable(prefix + _variable(argument))
        elif letter == "T":
            yield Variable(f"duration_{argument or 's'}")
        elif letter == "o" and field_of(header := "sent_http_" + _variable(argument or "")):
            yield Variable(header)
        elif letter in "ah" and argument == "c":
            yield Variable("peer_addr")
        elif letter == "s" and final == ">":
            yield Variable("status")
        else:
            yield Variable(DIRECTIVES.get(letter, argument or letter))
    yield text[position:]


def _variable(header: str) -> str:
    return header.lower().replace("-", "_")


def _apache_time(argument: str) -> Iterator[Variable | str]:
    if not argument:
        yield from ("[", Variable("time_local", b""), "]")
    elif argument in ("sec", "msec", "usec"):
        yield Variable("msec", b"s")
    else:
        yield Variable("time_local", b"F" if argument.endswith("_frac") else time_pattern(argument))


def _fused(pieces: list[Variable | str]) -> list[Variable | str]:
    """Joins texts that touch, and variables with no text between them."""
    fused: list[Variable | str] = []
    for piece in filter(None, pieces):
        last = fused[-1] if fused else None
        if isinstance(piece, str) and isinstance(last, str):
            fused[-1] = last + piece
        elif isinstance(piece, str) or not isinstance(last, Variable) or last.pattern is not None:
            fused.append(piece)
        elif piece.pattern is not None:
            raise ConfigError("the log format needs a space or other text before its time.")
        elif field_of(last.name) == "host" and field_of(piece.name) == "page":
            fused[-1] = piece  # a page that does not start with a slash brings its host
        elif last.name in ("uri", "document_uri") and piece.name in ("is_args", "args"):
            fused[-1] = Variable("uri_args")
        elif last.name != "uri_args":
            if any(_is_essential(variable.name) for variable in (last, piece)):
                raise ConfigError(
                    f"the log format has no text between its {last.name} and {piece.name}."
                )
            if field_of(last.name):
                fused[-1] = Variable("")  # the two cannot be told apart
    return fused


def _with_whole_time(pieces: list[Variable | str]) -> list[Variable | str]:
    """Fits together the parts of a time that is spread over several directives."""
    whole: list[Variable | str] = []
    last, last_at, letters = Variable("", b""), 0, b""
    for piece in pieces:
        if isinstance(piece, Variable) and piece.pattern:
            if piece.pattern == b"F" and last.pattern == b"s" and whole[last_at + 1 :] == ["."]:
                whole.pop()  # seconds since 1970 are read with their dot and fraction
                continue
            is_fraction = piece.pattern == b"F" and last.name
            last, last_at = piece._replace(name=last.name) if is_fraction else piece, len(whole)
            letters += re.sub(rb"\\.", b"", piece.pattern)
            whole.append(last)
        else:
            whole.append(piece)
    if b"I" in letters and b"p" not in letters:
        raise ConfigError("the log format has a 12-hour clock without AM or PM. Add `%p`.")
    if last.pattern:
        whole[last_at] = last._replace(pattern=last.pattern + b"e")
    return whole


def _is_essential(variable: str) -> bool:
    field = field_of(variable)
    return field is not None and FIELDS[field].essential


def _fields(names: list[str], key: str | None) -> dict[str, str]:
    """The field that each variable fills, if it fills one."""
    found = {}
    for field in FIELDS.values():
        if name := next((name for name in field.names_in("text") if name in names), None):
            found[field.name] = name
    if "visitor" not in found and "forwarded" in found:
        found["visitor"] = found.pop("forwarded")
    if "request" in found:
        found = {field: name for field, name in found.items() if field not in ("page", "method")}
    if "request" in found or found.get("page") in ("request_uri", "uri_args"):
        found.pop("query", None)
    fields = {name: field for field, name in found.items()}
    if key:
        asked = _apache(key) if key.startswith("%") else [Variable(key)]
        wanted_keys = {plain(piece.name) for piece in asked if isinstance(piece, Variable)}
        matches = [name for name in names if plain(name) in wanted_keys]
        if not matches:
            raise ConfigError(f"`visitor_field` is `{key}`, which is not in the log format.")
        fields[matches[0]] = "key"
    return fields


def _steps(pieces: list[Variable | str], fields: dict[str, str]) -> Iterator[Step]:
    delimited = False
    for at, (piece, following) in enumerate(zip(pieces, [*pieces[1:], None], strict=True)):
        if isinstance(piece, str):
            if not delimited and (following or piece.strip()):
                yield Step(
                    operations.LITERAL, text=(piece if following else piece.rstrip()).encode()
                )
            continue
        field = fields.get(piece.name, "")
        scale = scale_of(field, "text", piece.name)
        delimited = piece.pattern is None and isinstance(following, str)
        if piece.pattern is not None and field == "time":
            yield Step(operations.STAMP, field, piece.pattern)
        elif piece.name in DECODED_PATHS and (words := _words_after(pieces[at + 1 :])):
            yield Step(operations.SPACED, field, words)
        elif isinstance(following, str):
            delimited = True
            yield Step(operations.UNTIL, field, following.encode(), scale)
        else:
            spaced = field in ("agent", "request") or piece.name in DECODED_PATHS
            in_quotes = at > 0 and str(pieces[at - 1]).endswith('"')  # the line may be cut short
            yield Step(
                operations.REST if spaced else operations.WORD, field, b'"' * in_quotes, scale
            )


def _words_after(pieces: list[Variable | str]) -> bytes:
    """The text of a SPACED step for the field before these pieces, if they allow one."""
    words = 0
    while pieces[:1] == [" "] and len(pieces) > 1 and words < 255:
        if not isinstance(word := pieces[1], Variable) or MAY_HOLD_SPACES.match(word.name):
            return b""
        words, pieces = words + 1, pieces[2:]
    if not words or (pieces and not isinstance(pieces[0], str)):
        return b""
    return bytes([words]) + (str(pieces[0]).encode() if pieces else b"")
