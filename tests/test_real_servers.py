"""Logs written by a real nginx and Apache on loopback, and rotated by a real logrotate."""

import http.client
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import smds_cli
from benchmarks.bed.server import program as find_program
from tests.logs import counts, pages

VISITS = {
    'Mozilla/5.0 (X11; Linux x86_64) "quoted" Firefox/140.0': [
        "/",
        "/caf%C3%A9",
        "/a%20b?id=7&x=1",
    ],
    "Mozilla/5.0 (Macintosh) Safari/605.1.15": [
        "/shop",
        "/logo.png",
        "/old",
        "/shop",
        "/gone",
        "/",
    ],
    "curl/8.5.0": ["/", "/shop"],
}
EXPECTED = [["/", "/café", "/a b?id=7"], ["/shop", "/"]]
NGINX_FORMATS = {
    "main": """'$remote_addr - $remote_user [$time_local] "$request" '
        '$status $body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for"'""",
    "json": """escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr",'
        '"request":"$request","status":$status,"up":$upstream_status,"agent":"$http_user_agent"}'""",
    "custom": "'$msec|$host|$remote_addr|$request_method $uri$is_args$args|'"
    " '$status|$http_user_agent'",
}
APACHE_FORMATS = {
    "combined": r'"%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\""',
    "vhost": r'"%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\""',
    "custom": r'"%{%F %T}t.%{msec_frac}t%{%z}t\t%a\t%m\t%U%q\t%>s\t%D\t\"%{User-Agent}i\""',
}
APACHE_MODULES = Path("/usr/lib/apache2/modules")


def program(name):
    return find_program(name) or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port):
    with subprocess.Popen(command) as server:
        try:
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            for agent, targets in VISITS.items():
                for target in targets:
                    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
                    connection.request(
                        "GET", target, headers={"User-Agent": agent, "Connection": "close"}
                    )
                    connection.getresponse().read()
                    connection.close()
                    time.sleep(0.01)  # a line is written only after its response
            yield
        finally:
            server.terminate()


def test_nginx(tmp_path):
    port, directives = free_port(), {n: f"log_format my{n} {f};" for n, f in NGINX_FORMATS.items()}
    logs = "".join(f"access_log {tmp_path}/{name}.log my{name};" for name in NGINX_FORMATS)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{"
        f"{''.join(f'{kind}_temp_path {tmp_path};' for kind in kinds)}"
        f"{' '.join(directives.values())}"
        f"access_log {tmp_path}/stock.log; {logs} server {{ listen 127.0.0.1:{port};"
        "location /old { return 301 /shop; } location /gone { return 404; }"
        "location / { return 200 ok; } } }"
    )
    with serving([program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"], port):
        for name in ("stock", "main", "json"):
            assert sorted(pages(tmp_path / f"{name}.log")) == EXPECTED
        for name, directive in directives.items():
            path = tmp_path / f"{name}.log"
            assert sorted(pages(path, log_format=directive)) == EXPECTED


def test_apache(tmp_path):
    port, apache = free_port(), program("apache2")
    directives = {name: f"LogFormat {text} {name}" for name, text in APACHE_FORMATS.items()}
    modules = ("mpm_prefork", "authz_core", "alias")
    (tmp_path / "apache.conf").write_text(
        "\n".join(
            [
                *(f"LoadModule {name}_module {APACHE_MODULES}/mod_{name}.so" for name in modules),
                *(f"ServerRoot {tmp_path}", "ServerName example.com", f"Listen 127.0.0.1:{port}"),
                *("PidFile pid", "ErrorLog error.log", "User #65534", "Group #65534"),
                *("Redirect 301 /old /shop", "Redirect 404 /gone", "Redirect 200 /"),
                *directives.values(),
                *(f"CustomLog {name}.log {name}" for name in directives),
            ]
        )
    )
    with serving([apache, "-X", "-f", tmp_path / "apache.conf"], port):
        for name, directive in directives.items():
            path = tmp_path / f"{name}.log"
            assert sorted(pages(path, log_format=directive)) == EXPECTED
            assert name == "custom" or sorted(pages(path)) == EXPECTED


@pytest.mark.parametrize("mode", ["create\ndelaycompress", "copytruncate"])
def test_logrotate(tmp_path, write, site_log, mode):
    rotate = [program("logrotate"), "-f", "-s", tmp_path / "status", tmp_path / "rotate.conf"]
    live, lines = write(b"", "logs/access.log"), site_log.splitlines(keepends=True)
    write(f"{live} {{\nrotate 2\ncompress\n{mode}\n}}\n", "rotate.conf")
    step = len(lines) // 16 + 1
    for number in range(16):
        with live.open("ab") as file:
            file.writelines(lines[number * step : (number + 1) * step])
        if number % 2:
            subprocess.run(rotate, check=True)
        result = smds_cli.mine(f"{live}*", state=tmp_path / "state")
    assert counts(f"{live}*").read < len(lines)  # most of the history is now only in the store
    assert result == smds_cli.mine(write(site_log, "whole.log"))
    assert smds_cli.status(state=tmp_path / "state").vanished == []
