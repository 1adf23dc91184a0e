"""The stored form of a referrer: a host and a page, both masked."""

import re

from smds_cli.pages.masking import ADDRESS, masked, without_addresses
from smds_cli.pages.outside import channel_of_host
from smds_cli.pages.spelling import PageNamer, host_name
from smds_cli.schema import HOST_MARK, NOT_SENT

UNSURE = "\x01"
"""No usable referrer, in a line that does not show whether the server logs any."""

_URL = re.compile(
    rb"[A-Za-z][A-Za-z0-9+.-]*+://(?:[^/?#]*@)?([^/?#\\]*+)|([\w-]++(?:\.[\w-]++)++(?::\d+)?)(?=[/?]|$)"
)
_HOST = re.compile(r"[\w.-]+")
_PERSONAL = ("search", "email", "ai")
"""The paths of these channels' sites hold what people typed, or which mail they read."""


def referrer_word(raw: bytes, namer: PageNamer) -> str:
    if raw in (b"", b"-"):
        return NOT_SENT
    start = _URL.match(raw)
    if start is None and not raw.startswith(b"/"):
        return UNSURE
    host, rest = "", raw
    if start:
        authority, rest = start[1] or start[2], raw[start.end() :]
        if not authority:  # such as file:///home/ann/links.html
            return NOT_SENT
        host = host_name(authority)
        if host and not _HOST.fullmatch(host):
            return UNSURE
        host = without_addresses(masked(host)) or ADDRESS
        if channel_of_host(host) in _PERSONAL:
            rest = b""
    page = namer.name(rest if rest.startswith(b"/") else b"/" + rest).page
    return host + HOST_MARK + without_addresses(page)
