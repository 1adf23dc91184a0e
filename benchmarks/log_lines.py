"""Writes requests as the lines of each log format."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple


class Request(NamedTuple):
    second: int
    client: str
    agent: str
    target: str
    status: int = 200
    method: str = "GET"
    referrer: str = "-"

    @property
    def line(self) -> str:
        return f"{self.method} {self.target} HTTP/1.1"

    def stamp(self, layout: str) -> str:
        return _stamp(self.second, layout)


CLF, ISO = "%d/%b/%Y:%H:%M:%S", "%Y-%m-%dT%H:%M:%S"
HEADERS = {
    "w3c": "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port c-ip cs(User-Agent) "
    "cs(Referer) sc-status time-taken\n",
    "cloudfront": "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes c-ip cs-method "
    "cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query\n",
}


@lru_cache(64)
def _stamp(second: int, layout: str) -> str:
    return time.strftime(layout, time.gmtime(second))


def common(r: Request) -> str:
    size = 300 + r.second * 7919 % 9000
    return f'{r.client} - - [{r.stamp(CLF)} +0000] "{r.line}" {r.status} {size}'


def combined(r: Request) -> str:
    return f'{common(r)} "{r.referrer}" "{r.agent}"'


def _w3c(r: Request) -> str:
    path, _, query = r.target.partition("?")
    return (
        f"{r.stamp('%Y-%m-%d %H:%M:%S')} 10.0.0.5 {r.method} {path} {query or '-'} 443 {r.client} "
        f"{r.agent.replace(' ', '+')} {r.referrer} {r.status} 12"
    )


def _cloudfront(r: Request) -> str:
    path, _, query = r.target.partition("?")
    cells = (r.stamp("%Y-%m-%d\t%H:%M:%S"), "FRA2", "512", r.client, r.method, "cdn.example.com")
    rest = (path, str(r.status), r.referrer, r.agent.replace(" ", "%20"), query or "-")
    return "\t".join(cells + rest)


def _alb(r: Request) -> str:
    return (
        f"https {r.stamp(ISO)}.120000Z app/shop/01ab {r.client}:{1024 + r.second % 60000} "
        f'10.0.0.5:80 0.001 0.010 0.000 {r.status} {r.status} 88 512 "{r.method} '
        f'https://example.com:443{r.target} HTTP/1.1" "{r.agent}" - - - "Root=1-0-0" "example.com"'
    )


def _haproxy(r: Request) -> str:
    return (
        f"{r.stamp('%b %e %H:%M:%S')} lb haproxy[41]: {r.client}:{1024 + r.second % 60000} "
        f"[{r.stamp(CLF)}.123] web~ app/s1 0/0/1/10/11 {r.status} 512 - - ---- 1/1/0/0/0 0/0 "
        f'"{r.line}"'
    )


def _compact(record: dict) -> str:
    return json.dumps(record, separators=(",", ":"))


def _caddy(r: Request) -> str:
    request = {"remote_ip": r.client, "client_ip": r.client, "method": r.method, "uri": r.target}
    request |= {"host": "example.com", "headers": {"User-Agent": [r.agent], "Accept": ["*/*"]}}
    if r.referrer != "-":
        request["headers"]["Referer"] = [r.referrer]
    record = {"level": "info", "ts": r.second + 0.25, "logger": "http.log.access"}
    return _compact(record | {"request": request, "duration": 0.012, "status": r.status})


def _nginx_json(r: Request) -> str:
    record = {"time_iso8601": r.stamp(ISO) + "+00:00", "remote_addr": r.client, "request": r.line}
    return _compact(record | {"status": r.status, "referer": r.referrer, "user_agent": r.agent})


FORMATS: dict[str, Callable[[Request], str]] = {
    "combined": combined,
    "common": common,
    "vhost_combined": lambda r: f"example.com:443 {combined(r)}",
    "nginx-main": lambda r: f'{combined(r._replace(client="10.0.0.2"))} "{r.client}"',
    "ingress-nginx": lambda r: f"{combined(r)} 88 0.031 [web] [] 10.0.0.5:80 512 0.010 200 7c1e",
    "traefik": lambda r: f'{combined(r)} {r.second} "web@docker" "http://10.0.0.5:80" 12ms',
    "haproxy": _haproxy,
    "alb": _alb,
    "w3c": _w3c,
    "cloudfront": _cloudfront,
    "syslog": lambda r: f"{r.stamp('%b %e %H:%M:%S')} web1 nginx: {combined(r)}",
    "cri": lambda r: f"{r.stamp(ISO)}.123456789Z stdout F {combined(r)}",
    "docker": lambda r: _compact({"log": combined(r) + "\n", "stream": "stdout", "time": "-"}),
    "caddy": _caddy,
    "nginx-json": _nginx_json,
}
JSON_FORMATS = ("docker", "caddy", "nginx-json")


def render(requests: Iterable[Request], log_format: str) -> Iterator[str]:
    if log_format in HEADERS:
        yield HEADERS[log_format]
    write = FORMATS[log_format]
    yield from (write(request) + "\n" for request in requests)
