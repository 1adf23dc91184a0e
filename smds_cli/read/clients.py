"""Who sent a request: one spelling per address, seen through the proxies that are trusted."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from typing import NamedTuple

from smds_cli.exceptions import ConfigError

# Python's `is_private` also covers the ranges kept for documentation, which hold no proxies.
NAMED_NETWORKS = {
    "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 127.0.0.0/8 169.254.0.0/16 100.64.0.0/10 "
    "::1/128 fc00::/7 fe80::/10",
    "cloudflare": "173.245.48.0/20 103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 141.101.64.0/18 "
    "108.162.192.0/18 190.93.240.0/20 188.114.96.0/20 197.234.240.0/22 198.41.128.0/17 "
    "162.158.0.0/15 104.16.0.0/13 104.24.0.0/14 172.64.0.0/13 131.0.72.0/22 2400:cb00::/32 "
    "2606:4700::/32 2803:f800::/32 2405:b500::/32 2405:8100::/32 2a06:98c0::/29 2c0f:f248::/32",
}
UNIX_SOCKET = "unix:"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = re.compile(rf"({_OCTET}(?:\.{_OCTET}){{3}})(?::\d+)?")
_BRACKETED = re.compile(r"\[([^\]]+)\](?::\d+)?")
_HOST_NAME = re.compile(
    r"(?:(?:[\w-]+\.)+[A-Za-z][\w-]*\.?|localhost|_)(?::\d+)?|[A-Za-z][\w-]*:\d+"
)
_USUAL_PREFIX = re.compile(
    r"(?:([A-Za-z][\w.-]*\.[A-Za-z]+(?::\d+)?) (?=[\d.]+ ))?(\w[\w.:-]*) - (\S+)"
)
_SERVER_PORT = re.compile(r"(?:\.\d+|\]):(?:80|443|8\d\d\d)$")
# Two names of which the last has two letters, such as ann.li, are as likely a person's.
_SITE = re.compile(
    r"^www\.|\.[a-z]{2}:|\.[\w-]+\.[a-z]{2}$"
    r"|\.(?:com|net|org|edu|gov|info|biz|app|dev|shop|blog|site|online|test)(?::|$)"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as in `docker compose logs`
_TOKEN = re.compile(r'"[^"]*"(?=\s|$)|(?:[^\s,]+,\s*)*[^\s,]+')


class Networks:
    def __init__(self, setting: str, names: Iterable[str]) -> None:
        names = [name.lower() for name in names]
        self._local = "private" in names
        texts = [text for name in names for text in NAMED_NETWORKS.get(name, name).split()]
        try:
            networks = [ipaddress.ip_network(text, strict=False) for text in texts]
        except ValueError as error:
            raise ConfigError(f"bad value for `{setting}`: {error}.") from None
        self._ranges = [(item.max_prefixlen, int(item[0]), int(item[-1])) for item in networks]
        # Most addresses are ruled out by their first two numbers, without being parsed.
        self._starts = {
            f"{start >> 8}.{start & 255}"
            for network in networks
            if network.version == 4
            for start in range(int(network[0]) >> 16, (int(network[-1]) >> 16) + 1)
        }

    def __contains__(self, client: str) -> bool:
        if client == UNIX_SOCKET:
            return self._local
        if ":" not in client and client.rsplit(".", 2)[0] not in self._starts:
            return False
        family, bits = (socket.AF_INET6, 128) if ":" in client else (socket.AF_INET, 32)
        try:
            number = int.from_bytes(socket.inet_pton(family, client))
        except OSError, ValueError:
            return False
        return any(first <= number <= last for size, first, last in self._ranges if size == bits)


def address_in(text: str) -> str | None:
    """The IP address in its one spelling, without port. None for a name or a hash."""
    if plain := _IPV4.fullmatch(text):
        return plain[1]
    if ":" not in text:
        return None
    bracketed, portless = _BRACKETED.fullmatch(text), text.rpartition(":")[0]
    candidates = [bracketed[1]] if bracketed else [text, portless]
    for candidate in candidates:
        try:
            address = ipaddress.IPv6Address(candidate.partition("%")[0])
        except ValueError:
            continue
        return str(address.ipv4_mapped or address)
    return None


def client_of(chain: str, forwarded: str, trusted: Networks, is_guess: bool = False) -> str:
    """Walks from the peer back through the forwarded list, to the first hop that is not trusted.

    With `is_guess`, the list was found by its look, and may be that of the upstream servers.
    """
    if len(forwarded) < 2 and (plain := _IPV4.fullmatch(chain)):
        return plain[1]
    *hops, peer = chain.split(",")
    peer = peer.strip(" +") if hops else peer.strip()  # IIS writes a plus for a space
    client = address_in(peer)
    if client is None:
        client = peer.partition(":")[0].lower() if _HOST_NAME.fullmatch(peer) else peer
    before_upstreams = None
    for hop in (hop.strip(" \t+") for hop in reversed([*forwarded.split(","), *hops][-16:])):
        address = address_in(hop)
        if client not in trusted or address is None:
            break
        if is_guess and address in trusted and hop.startswith(address + ":"):
            before_upstreams = before_upstreams or client
        client = address
    # Private addresses with ports are proxies only if they lead to a client.
    return before_upstreams if before_upstreams and client in trusted else client


def network_of(client: str) -> str:
    """The /24 or /64 of an address. A name or a hash is a network of its own."""
    if ":" not in client:
        start = client.rpartition(".")[0]
        return start if start.replace(".", "").isdigit() and start.count(".") == 2 else client
    try:
        return socket.inet_pton(socket.AF_INET6, client)[:8].hex()
    except OSError, ValueError:
        return client


class Prefix(NamedTuple):
    client: str
    forwarded: str = ""
    host: str = ""
    user: str = ""


def _site(name: str, client: str) -> str:
    """A name that holds parts of the client's address is the client's own, as in `%h %a`."""
    numbers = {number.lstrip("0") for number in re.findall(r"\d+", name.partition(":")[0])}
    shared = sum(part.lstrip("0") in numbers for part in client.split("."))
    return "" if len(numbers) > 1 and shared > 1 else name


def read_prefix(text: str) -> Prefix:
    """Finds the client among whatever stands before the time in an Apache-like line."""
    if usual := _USUAL_PREFIX.fullmatch(text):
        return Prefix(usual[2], "", _site(usual[1], usual[2]) if usual[1] else "", usual[3])
    text = _COLOUR.sub("", text[-2048:])
    tokens = [token.strip('"') for token in _TOKEN.findall(text)] or [""]
    # What follows the identity field, nearly always a dash, is a user name: anybody's text.
    ident = next(
        (at for at in range(1, len(tokens)) if tokens[at] == "-" and tokens[at - 1] != "-"),
        max(1, len(tokens) - 1),
    )
    before = tokens[:ident]
    addresses = [token for token in before if address_in(token.split(",")[-1].strip())]
    names = [token for token in before if _HOST_NAME.fullmatch(token)]
    if addresses and before[-1] in names and _SERVER_PORT.search(addresses[-1]):
        addresses, names = [], []  # 10.0.0.1:80 client.example.net - -
    no_ident = ident == len(tokens) - 1 and len(before) > 1 and tokens[ident] != "-"
    client = addresses.pop() if addresses else before[-2 if no_ident else -1]
    servers = [address for address in addresses if _SERVER_PORT.search(address)]
    forwarded = next((address for address in addresses if address not in servers), "")
    # After the client, a dotted name may be a user's, so there it must look like a public site.
    ahead = before[: before.index(client)]
    hosts = [name for name in names if name in ahead or (name != client and _SITE.search(name))]
    return Prefix(
        client, forwarded, _site(hosts[-1], client) if hosts else "", " ".join(tokens[ident + 1 :])
    )
