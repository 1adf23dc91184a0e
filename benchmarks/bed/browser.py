"""Acts out a person's steps in Chromium."""

import asyncio
import json
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, Page, async_playwright

from benchmarks.bed.people import Person
from benchmarks.bed.server import POLICIES, UNLOGGED, origin, program

PAUSE, TYPING = (3, 6), 5
"""Seconds."""
# With the first few, two cores load pages seconds late. The rest are from Playwright's own list,
# which this one replaces.
_UNWANTED = """WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup InitialWebUI
SpareRendererForSitePerProcess OriginKeyedProcessesByDefault HttpsUpgrades MediaRouter Translate
OptimizationHints PaintHolding HttpsFirstBalancedModeAutoEnable
NetworkTimeServiceQuerying""".split()
_CLICK = """((selector, share, inTab) => {
  const all = [...document.querySelectorAll(selector)].filter(it => it.href != location.href);
  const chosen = all[Math.floor(share * all.length)];
  if (inTab) chosen.target = "_blank";
  chosen.click();
  if (inTab) chosen.target = "";
})"""


@asynccontextmanager
async def chromium(port: int) -> AsyncIterator[Browser]:
    """A browser that can reach nothing but the front."""
    arguments = [
        f"--host-resolver-rules=MAP *.tea.example 127.0.0.1:{port}, MAP * ~NOTFOUND",
        "--no-proxy-server",
        # The Sec-* headers go to secure origins only.
        f"--unsafely-treat-insecure-origin-as-secure={','.join(map(origin, POLICIES))}",
        "--disable-gpu",
        "--process-per-site",
        f"--disable-features={','.join(_UNWANTED)}",
    ]
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(
            executable_path=program("chromium"),
            args=arguments,
            # People's browsers keep pages alive for Back, so that it sends no request.
            ignore_default_args=["--disable-back-forward-cache"],
        )


class _Tab:
    """Speaks the DevTools protocol, as Playwright loses track of a page that Back restores."""

    def __init__(self, page: Page, session: CDPSession) -> None:
        self.page, self._session = page, session

    @classmethod
    async def of(cls, page: Page) -> _Tab:
        return cls(page, await page.context.new_cdp_session(page))

    async def run(self, code: str) -> Any:
        answer = await self._session.send(
            "Runtime.evaluate", {"expression": code, "userGesture": True}
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{code} failed on {self.page.url}: {answer['result']}")
        return answer["result"].get("value")

    async def open(self, url: str, referrer: str = "") -> None:
        # A search engine's policy. The default one would hide it from a site without TLS.
        target = {"url": url, "referrer": referrer, "referrerPolicy": "origin"}
        await self._session.send("Page.navigate", target)
        await self.loaded()

    async def loaded(self) -> None:
        async with asyncio.timeout(60):
            while True:
                await asyncio.sleep(0.3)
                try:
                    if await self.run("!!location.host && document.readyState == 'complete'"):
                        return
                except Error:  # between two documents
                    continue


async def _take_address(context: BrowserContext, address: str) -> None:
    await context.add_cookies(
        [{"name": "address", "value": address, "domain": ".tea.example", "path": "/"}]
    )


async def visit(
    browser: Browser, person: Person, policies: tuple[str, ...], door: asyncio.Semaphore
) -> None:
    """The sites share no cache entry, so one profile serves for all, which spares the processor.

    Few pass the `door` at once, as opening windows is the costly part.
    """
    async with door:
        context = await browser.new_context(
            user_agent=person.agent, viewport={"width": 400, "height": 300}
        )
        tabs = {origin(policy): await _Tab.of(await context.new_page()) for policy in policies}
        if person.returning:
            await _take_address(context, UNLOGGED)
            await asyncio.gather(*(_warm(tab, site) for site, tab in tabs.items()))
        await _take_address(context, person.address)
    await asyncio.gather(*(_act(tab, person, site) for site, tab in tabs.items()))
    await context.close()


async def _warm(tab: _Tab, site: str) -> None:
    await tab.open(site + "/")
    await tab.run("location.replace('about:blank')")
    await asyncio.sleep(0.3)


async def _act(first: _Tab, person: Person, site: str) -> None:
    chance, tabs = random.Random(person.seed), [first]
    await first.open(site + person.entry, person.referrer)
    for action, selector in person.steps:
        await asyncio.sleep(chance.uniform(*PAUSE) + TYPING * (action == "submit"))
        tab = tabs[-1]
        click = f"{_CLICK}(...{json.dumps([selector, chance.random(), action == 'tab'])})"
        if action == "tab":
            async with tab.page.expect_popup() as opened:
                await tab.run(click)
            tabs.append(await _Tab.of(await opened.value))
        elif action == "close":
            await tabs.pop().page.close()
        else:
            await tab.run("history.back()" if action == "back" else click)
        await tabs[-1].loaded()
    await asyncio.sleep(1)  # for the last report
