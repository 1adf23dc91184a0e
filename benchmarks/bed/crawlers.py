"""Crawlers that claim to be browsers, with the same agents as the people."""

import asyncio
import http.client
import re
import tempfile
import time
from collections.abc import Callable

from benchmarks.bed.people import AGENTS
from benchmarks.bed.server import origin

_WGETS = {
    "wget": [],
    "wget, no robots.txt": ["--execute=robots=off", "--reject-regex=/static/"],
    "wget, requisites": ["--execute=robots=off", "--page-requisites"],
    "wget, slow": ["--execute=robots=off", "--reject-regex=/static/", "--wait=3", "--random-wait"],
}
NAMES = (*_WGETS, "client", "client, rotating")
"""A crawler's place here is the third number of its addresses, or of the first of them."""


def crawler_at(address: str) -> str | None:
    _, second, third, _ = map(int, address.split("."))
    return NAMES[min(third, len(NAMES) - 1)] if second == 19 else None


async def _wget(name: str, site: str, port: int, seconds: float) -> None:
    number = NAMES.index(name)
    with tempfile.TemporaryDirectory() as folder:
        process = await asyncio.create_subprocess_exec(
            *("wget", "--no-config", "--quiet", "--recursive", "--no-cookies", *_WGETS[name]),
            "--adjust-extension",  # or the file /shop is in the way of the folder
            f"--execute=http_proxy=127.0.0.1:{port}",
            "--execute=no_proxy=",
            f"--user-agent={AGENTS[number % len(AGENTS)]}",
            f"--header=Cookie: address=198.19.{number}.7",
            site + "/",
            cwd=folder,
        )
        try:
            await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            process.terminate()
            await process.wait()


def _client(address: Callable[[int], str], site: str, port: int, seconds: float) -> None:
    """Takes every link once, breadth first, and sends no referrer."""
    paths, end = ["/"], time.monotonic() + seconds
    for number, path in enumerate(paths):
        headers = {
            "Host": site.removeprefix("http://"),
            "User-Agent": AGENTS[0],
            "Cookie": f"address={address(number)}",
        }
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", path, headers=headers)
        links = re.findall(r'<a [^>]*href="([^"]+)"', connection.getresponse().read().decode())
        connection.close()
        paths += [link for link in dict.fromkeys(links) if link not in paths]
        if time.monotonic() > end:
            return
        time.sleep(seconds / 40)


async def crawl(policy: str, port: int, seconds: float) -> None:
    """Each crawler stops when it has seen the site, or after `seconds`."""
    site, first = origin(policy), NAMES.index("client")
    addresses = (lambda _: f"198.19.{first}.7", lambda number: f"198.19.{first + 1 + number}.7")
    await asyncio.gather(
        *(_wget(name, site, port, seconds) for name in _WGETS),
        *(asyncio.to_thread(_client, address, site, port, seconds) for address in addresses),
    )
