"""The table of fields: what a log can say of a request, under which names, and how it is kept.

It drives the scanner, the store's columns and the sessions' attributes. docs/architecture.md
shows how to add a field.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

GET, POST, OTHER_METHOD, EVENT = range(4)
"""An EVENT is a row of an event table: the application has already called it a view."""
ADDRESS_NOT_LOGGED, PUBLIC, PRIVATE, CDN = range(4)
IN_FULL, OPAQUE, CUT_SHORT, NO_ADDRESS = range(4)
"""An OPAQUE address is a hash or a name. Masking cuts one short, as in 192.0.2.0."""

NOT_LOGGED, NOT_SENT = "\x00", ""
"""The word of a field that the log lacks, and that of a header which the client left out."""
NOT_LOGGED_ID, NOT_SENT_ID = range(2)
"""Their ids in every vocabulary."""
NO_NUMBER = -1
NOT_FOUND = (404, 410)
ABANDONED = 499
"""nginx's status where the browser did not wait for the answer, and so showed no error."""
HOST_MARK = "\t"
"""A stored page or referrer is its path, after its host and this mark if the log names one."""

_MILLISECONDS = {"": 1.0, "s": 1000.0, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
# A format on the left has the names of that on the right, and then its own.
_EXTENDS = {"json-log": "json", "envoy-json": "json-log", "cloudfront": "w3c"}


class Field(NamedTuple):
    name: str
    kind: Literal["word", "number", "special"]
    """A word is stored as its id in the field's vocabulary. The reader has code for a special."""
    stored_as: str | None = None  # a NumPy type; None if the field only helps to find others
    names: Mapping[str, str] = {}
    """By format, the first present wins. A duration's name ends with its unit, as in `took:ms`."""
    normaliser: Callable[[str], str] | None = None
    """Makes the word from the logged text. Its result is then masked and cut, like a campaign."""
    of_sender: bool = False  # stored once for each client and agent of a block
    essential: bool = False  # a line must hold it wherever its format has it

    @property
    def default(self) -> int:
        """What a row holds where the field was not logged."""
        return NO_NUMBER if self.kind == "number" else 0

    def names_in(self, log_format: str) -> list[str]:
        return list(self._units(log_format))

    def scale(self, log_format: str, name: str) -> float:
        """What turns the number logged under this name into the stored unit."""
        unit = self._units(log_format).get(name, "s" if self.name == "duration" else "")
        return _MILLISECONDS[unit]

    def _units(self, log_format: str) -> dict[str, str]:
        inherited = self._units(_EXTENDS[log_format]) if log_format in _EXTENDS else {}
        own = (item.partition(":")[::2] for item in self.names.get(log_format, "").split())
        return inherited | dict(own)


def _media_type(text: str) -> str:
    return text.partition(";")[0].strip(" +").lower()


def _in_headers(name: str) -> str:
    """The keys of a request header in the objects where loggers keep all of them."""
    places = ("req.headers", "request.headers", "headers", "http.request.headers")
    return " ".join(f"{place}.{name}" for place in (*places, "http.request.header"))


def _header(name: str) -> dict[str, str]:
    """What each format calls a request header."""
    variable = "http_" + name.lower().replace("-", "_")
    return {
        "text": variable,
        "w3c": f"cs({name}) {name}",
        "caddy": f"request.headers.{name}",
        "traefik-json": f"request_{name}",
        "cloudflare": f"RequestHeaders.{name.lower()}",
        "json": f"{variable} {name}",
        "json-log": _in_headers(name),
    }


# `text` has nginx's variables, as which Apache's directives are read too. nginx has no standard
# JSON keys, so `json` has its variables and the usual short forms; event tables use them as well.
# Stores know a table's rows by those columns, so further keys of JSON logs go under `json-log`.
# Dots lead into nested objects. Letter case and punctuation do not matter.
# The scanner takes the first five together, and query with page: keep them adjacent.
_TABLE = (
    Field(
        "visitor",
        "special",
        "<u8",
        {
            "text": "remote_addr realip_remote_addr proxy_protocol_addr peer_addr",
            "w3c": "c-ip",
            "caddy": "request.client_ip request.remote_ip request.remote_addr",
            "traefik-json": "ClientHost ClientAddr",
            "cloudflare": "ClientIP",
            "json": "visitor visitor_id remote_addr client_ip remote_ip ip client c-ip source.ip "
            "httpRequest.remoteIp ip_address user_id user client_id anonymous_id distinct_id "
            "user_pseudo_id session_id session uid",
            "json-log": "remote remote_address remote_host client_addr client_address "
            "source.address src_ip ip_addr req.remoteAddress req.ip request.ip "
            "request.remote_addr request.remote_ip request.client_ip request.remoteAddress "
            "http.client_ip network.client.ip network.peer.address net.peer.ip "
            "downstream_remote_address",
            "azure-front-door": "properties.clientIp",
            "azure-gateway": "properties.clientIP",
            "google-cloud": "httpRequest.remoteIp",
            "vercel": "proxy.clientIp",
        },
        of_sender=True,
        essential=True,
    ),
    Field(
        "forwarded",
        "special",
        names={
            "text": "http_x_forwarded_for proxy_add_x_forwarded_for http_cf_connecting_ip "
            "http_true_client_ip http_x_real_ip",
            "w3c": "x-forwarded-for cs(x-forwarded-for) s-xff originalip",
            "caddy": "request.headers.X-Forwarded-For",
            "json": "http_x_forwarded_for x_forwarded_for forwarded_for xff",
            "json-log": f"request_x_forwarded_for {_in_headers('X-Forwarded-For')} x_real_ip "
            "http_cf_connecting_ip http_true_client_ip http_x_real_ip cf_connecting_ip",
        },
        essential=True,
    ),
    Field("key", "special", essential=True),  # whatever `visitor_field` names
    Field(
        "agent",
        "word",
        "<u4",
        {
            "text": "http_user_agent",
            "w3c": "cs(user-agent)",
            "caddy": "request.headers.User-Agent",
            "traefik-json": "request_User-Agent",
            "cloudflare": "ClientRequestUserAgent",
            "json": "http_user_agent user_agent agent ua user_agent.original httpRequest.userAgent",
            "json-log": f"request_user_agent req_user_agent {_in_headers('User-Agent')} "
            "client_user_agent user_agent_string cs(User-Agent)",
            "azure-front-door": "properties.userAgent",
            "azure-gateway": "properties.userAgent",
            "google-cloud": "httpRequest.userAgent",
            "vercel": "proxy.userAgent",
        },
        of_sender=True,
        essential=True,
    ),
    Field(
        "host",
        "word",
        "<u4",
        {
            "text": "host http_host server_name",
            "w3c": "x-host-header cs-host cs(host)",
            "caddy": "request.host",
            "traefik-json": "RequestHost",
            "cloudflare": "ClientRequestHost",
            "json": "http_host vhost host server_name url.domain",
            "json-log": f"authority request_host req.host req.hostname {_in_headers('Host')}",
            "azure-gateway": "properties.originalHost properties.host",
            "vercel": "proxy.host",
        },
        of_sender=True,
        essential=True,
    ),
    Field(
        "time",
        "special",
        "<u4",
        {
            "text": "time_local time_iso8601 msec",
            "caddy": "ts",
            "traefik-json": "StartUTC StartLocal",
            "cloudflare": "EdgeStartTimestamp EdgeEndTimestamp",
            "json": "time_iso8601 time_local timestamp datetime time ts msec event_time "
            "event_timestamp created_at date t",
            "json-log": "start_time time_start request_timestamp timestamp_ms time_unix_nano",
            "cloudfront": "time timestamp timestamp_ms",
            "azure-front-door": "time",
            "azure-gateway": "timeStamp time",
            "google-cloud": "timestamp",
            "vercel": "proxy.timestamp timestamp",
        },
        essential=True,
    ),
    Field(
        "query",
        "special",
        names={
            "text": "args query_string",
            "w3c": "cs-uri-query",
            "json": "args query_string request_query query url.query",
            "json-log": "uri_query request_query_string",
        },
        essential=True,
    ),
    Field(
        "page",
        "word",
        "<u4",
        {
            "text": "request_uri uri document_uri uri_args",
            "w3c": "cs-uri-stem cs-uri",
            "caddy": "request.uri",
            "traefik-json": "RequestPath",
            "cloudflare": "ClientRequestURI ClientRequestPath",
            "json": "page request_uri request_path path uri url url.original url.path "
            "httpRequest.requestUrl page_path page_url page_location screen screen_name event "
            "event_name",
            "json-log": "req.originalUrl req.url req.uri req.path request_url original_url "
            "url.full http.target http.url http.path uri_path x-envoy-origin-path",
            "azure-front-door": "properties.requestUri",
            "azure-gateway": "properties.originalRequestUriWithArgs properties.requestUri",
            "google-cloud": "httpRequest.requestUrl",
            "vercel": "proxy.path",
        },
        essential=True,
    ),
    Field(
        "request",
        "special",
        names={"text": "request", "json": "request req request_line"},
        essential=True,
    ),
    Field(
        "method",
        "special",
        "u1",
        {
            "text": "request_method",
            "w3c": "cs-method",
            "caddy": "request.method",
            "traefik-json": "RequestMethod",
            "cloudflare": "ClientRequestMethod",
            "json": "request_method method http_method verb http.request.method "
            "httpRequest.requestMethod",
            "json-log": "req.method http_verb request_verb cs-method",
            "azure-front-door": "properties.httpMethod",
            "azure-gateway": "properties.httpMethod",
            "google-cloud": "httpRequest.requestMethod",
            "vercel": "proxy.method",
        },
        essential=True,
    ),
    Field(
        "status",
        "special",
        "<u2",
        {
            "text": "status first_status",
            "w3c": "sc-status c-status",
            "caddy": "status",
            "traefik-json": "DownstreamStatus",
            "cloudflare": "EdgeResponseStatus",
            "json": "status status_code response_status http_status http.response.status_code "
            "httpRequest.status",
            "json-log": "response_code response_status_code http_status_code http_code "
            "http_response_code http_response_status res.statusCode res.status resp_status "
            "resp_code sc-status code response",
            "azure-front-door": "properties.httpStatusCode",
            "azure-gateway": "properties.httpStatus",
            "google-cloud": "httpRequest.status",
            "vercel": "proxy.statusCode statusCode",
        },
        essential=True,
    ),
    Field(
        "referrer",
        "word",
        "<u4",
        {
            "text": "http_referer",
            "w3c": "cs(Referer) cs(Referrer)",
            "caddy": "request.headers.Referer",
            "traefik-json": "request_Referer",
            "cloudflare": "ClientRequestReferer",
            "json": "http_referer http_referrer referer referrer request_referer page_referrer "
            "http.request.referrer httpRequest.referer ref",
            "json-log": f"request_referrer req_referer {_in_headers('Referer')}",
            "azure-front-door": "properties.referer properties.referrer",
            "google-cloud": "httpRequest.referer",
            "vercel": "proxy.referer",
        },
    ),
    Field(
        "bytes",
        "number",
        "<i8",
        {
            "text": "body_bytes_sent bytes_sent",
            "w3c": "sc-bytes",
            "caddy": "size",
            "traefik-json": "DownstreamContentSize",
            "cloudflare": "EdgeResponseBodyBytes EdgeResponseBytes",
            "json": "body_bytes_sent bytes_sent bytes response_size size http.response.body.bytes "
            "httpRequest.responseSize",
            "json-log": "response_body_size response_bytes http.response.body.size "
            "res.headers.content-length",
            "azure-front-door": "properties.responseBytes",
            "azure-gateway": "properties.sentBytes",
            "google-cloud": "httpRequest.responseSize",
            "vercel": "proxy.responseByteSize",
        },
    ),
    Field(
        "duration",  # in milliseconds
        "number",
        "<i8",
        {
            "text": "request_time:s duration_us:us duration_ms:ms duration_s:s",
            "w3c": "time-taken:ms",
            "cloudfront": "time-taken:s",
            "caddy": "duration:s",
            "traefik-json": "Duration:ns",
            "cloudflare": "EdgeTimeToFirstByteMs:ms",
            "json": "request_time:s duration_ms:ms response_time_ms:ms duration_us:us "
            "event.duration:ns httpRequest.latency:s",
            "envoy-json": "duration:ms",
            "azure-front-door": "properties.timeTaken:s",
            "azure-gateway": "properties.serverResponseLatency:s",
            "google-cloud": "httpRequest.latency:s",
        },
    ),
    Field(
        "content_type",
        "word",
        "<u4",
        {
            "text": "sent_http_content_type upstream_http_content_type",
            "w3c": "sc-content-type sc(Content-Type)",
            "caddy": "resp_headers.Content-Type",
            "traefik-json": "downstream_Content-Type",
            "cloudflare": "EdgeResponseContentType",
            "json": "sent_http_content_type response_content_type http.response.mime_type "
            "content_type",
            "json-log": "res.headers.content-type",
        },
        _media_type,
    ),
    Field("purpose", "word", "<u4", _header("Sec-Purpose"), str.lower),
    Field("destination", "word", "<u4", _header("Sec-Fetch-Dest"), str.lower),
    # The reader derives the rest.
    Field("millis", "special", "<u2"),  # zero except in event tables: a log's own order rules
    Field("campaign", "word", "<u4"),
    Field("lost_query", "special", "u1"),  # a failed request had more query than its page shows
    Field("client", "special", "<u8", of_sender=True),
    Field("network", "special", "<u8", of_sender=True),
    Field("address_kind", "special", "u1", of_sender=True),
    Field("address_form", "special", "u1", of_sender=True),
    Field("sender", "special", "<u4"),  # a row of the block's senders
    Field("loads", "special", "<u4"),  # the assets that a mark stands for
)
FIELDS = {field.name: field for field in _TABLE}
WORD_FIELDS = [field.name for field in _TABLE if field.kind == "word"]
