"""One nginx on loopback: a front that gives each client its address, and a site per policy.

The front takes the address from a cookie, which a browser sends with every kind of request. It
also answers the script's reports, so that they never reach a site's log.
"""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.bed.site import write_site

POLICIES = ("default", "origin", "no-referrer")
UNLOGGED = "198.19.255.1"
"""The address of an earlier visit, whose log has been rotated away."""
WITH_HEADERS = (
    """log_format headers '$remote_addr - $remote_user [$time_local] "$request" $status """
    """$body_bytes_sent "$http_referer" "$http_user_agent" "$http_sec_purpose" """
    """"$http_sec_fetch_dest" "$sent_http_content_type"';"""
)


def program(name: str) -> str | None:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def origin(policy: str) -> str:
    return f"http://{policy}.tea.example"


def _site(policy: str, folder: Path, port: int) -> str:
    header = "" if policy == "default" else f"add_header Referrer-Policy {policy} always;"
    return f"""server {{
        listen 127.0.0.1:{port}; server_name {policy}.tea.example; root {folder}/site; {header}
        access_log {folder}/{policy}.log combined if=$logged;
        access_log {folder}/{policy}.headers.log headers if=$logged;
        set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For; absolute_redirect off;
        location / {{ expires epoch; try_files $uri.html $uri =404; }}
        location = / {{ expires epoch; try_files /index.html =404; }}
        location /blog/ {{ expires 10m; try_files $uri.html =404; }}
        location /account/ {{ expires epoch; try_files /account.html =404; }}
        location /static/ {{ expires 30d; }}
        location /api/ {{ expires epoch; try_files /answer.json =404; }}
        location = /contact/send {{ return 303 /thanks; }}
    }}"""


def _configuration(folder: Path, front: int, back: int) -> str:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    return f"""daemon off; master_process off; pid {folder}/pid;
    events {{ worker_connections 1000; }}
    http {{
        {"".join(f"{kind}_temp_path {folder};" for kind in kinds)}
        types {{
            text/html html; text/css css; text/javascript js; text/plain txt;
            image/svg+xml svg; application/json json;
        }}
        map $cookie_address $logged {{ {UNLOGGED} 0; default 1; }}
        log_format seen '$host $cookie_address $msec $arg_how $arg_page';
        {WITH_HEADERS}
        server {{
            listen 127.0.0.1:{front}; access_log off; keepalive_timeout 5;
            location = /seen {{ access_log {folder}/seen.txt seen if=$logged; return 204; }}
            location / {{
                proxy_pass http://127.0.0.1:{back}; proxy_http_version 1.1;
                proxy_set_header Host $host; proxy_set_header X-Forwarded-For $cookie_address;
            }}
        }}
        {"".join(_site(policy, folder, back) for policy in POLICIES)}
    }}"""


def _free_ports() -> tuple[int, int]:
    anywhere = ("127.0.0.1", 0)
    with socket.create_server(anywhere) as one, socket.create_server(anywhere) as other:
        return one.getsockname()[1], other.getsockname()[1]


def _wait_for(port: int) -> None:
    for _ in range(500):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError("nginx did not start")


@contextmanager
def serving(folder: Path, silent_back: bool) -> Iterator[int]:
    """Gives the front's port."""
    front, back = _free_ports()
    write_site(folder / "site", silent_back)
    (folder / "nginx.conf").write_text(_configuration(folder, front, back))
    command = [program("nginx") or "nginx", "-e", "stderr", "-c", str(folder / "nginx.conf")]
    with subprocess.Popen(command) as server:
        try:
            _wait_for(front)
            yield front
        finally:
            server.terminate()
