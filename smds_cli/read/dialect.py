"""How a format spells its values."""

from typing import Literal, NamedTuple

Escapes = Literal["backslash", "json", "haproxy", "w3c", "cloudfront", "none"]


class Dialect(NamedTuple):
    """What it takes to turn a layout's raw values into visitors, pages and times."""

    escapes: Escapes = "backslash"
    loose_prefix: bool = False  # the client slot holds everything before the time
    decoded_path: bool = False  # the server has already undone percent-encoding
    host_in_url: bool = False
    client_has_port: bool = False  # always, even after an IPv6 address without brackets
    utc: bool = False  # stamps without a zone are UTC by the format's definition
    events: bool = False
