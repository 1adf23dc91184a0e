"""A small shop with a blog, a help centre and a single-page account, written out as files."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

SHELVES = {
    "green": ("sencha", "matcha", "gunpowder"),
    "black": ("assam", "ceylon", "keemun"),
    "herbal": ("mint", "rooibos", "chamomile"),
}
POSTS = ("water", "storage", "harvest", "teapots", "caffeine")
TOPICS = ("delivery", "returns", "payment")
ROUTES = ("orders", "addresses", "wishlist")
MENU = ("/", "/shop", "/blog", "/help", "/stores", "/contact", "/account", "/track")

SCRIPT = """
const report = how => navigator.sendBeacon(`/seen?how=${how}&page=${location.pathname}`);
const call = url => fetch(url).then(answer => answer.text());
const data = document.body.dataset;

addEventListener("pageshow", event => {
  report(event.persisted ? "restored" : "load");
  if (!event.persisted || !SILENT_BACK) call("/api/cart");
});
if (data.load) call(data.load);
if (data.poll) setInterval(() => call(data.poll), 5000);
for (const button of document.querySelectorAll("button[data-call]"))
  button.onclick = () => call(button.dataset.call);

if (data.app) {
  const show = () => call(`/api${location.pathname}`);
  const moved = () => { show(); report("route"); };
  for (const link of document.querySelectorAll("a.route"))
    link.onclick = event => {
      event.preventDefault();
      history.pushState(null, "", link.href);
      moved();
    };
  addEventListener("popstate", moved);
  show();
}
"""
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
FORM = '<form method="post" action="/contact/send"><input name="text"><button>Send</button></form>'


def _links(*paths: str, kind: str = "link") -> str:
    return "".join(f'<a class="{kind}" href="{path}">{path}</a> ' for path in paths)


def _picture(name: str) -> str:
    return f'<img src="/static/{name}.svg">'


def _page(main: str, ahead: str = "", **data: str) -> str:
    hint = f'<link rel="prefetch" href="{ahead}">' if ahead else ""
    attributes = "".join(f' data-{name}="{value}"' for name, value in data.items())
    return (
        '<!doctype html><title>Tea</title><link rel="stylesheet" href="/static/site.css">'
        f'<link rel="icon" href="/static/icon.svg">{hint}<body{attributes}>'
        f"<nav>{_picture('logo')}{_links(*MENU)}</nav><main>{main}</main>"
        '<script src="/static/site.js"></script>'
    )


def _shop() -> Iterator[tuple[str, str]]:
    yield "shop.html", _page(_links(*(f"/shop/{shelf}" for shelf in SHELVES)))
    for shelf, teas in SHELVES.items():
        cards = "".join(_picture(f"{tea}-small") + _links(f"/tea/{tea}") for tea in teas)
        yield f"shop/{shelf}.html", _page(cards)
        for tea in teas:
            button = f'<button data-call="/api/reviews/{tea}">Reviews</button>'
            others = _links(*(f"/tea/{other}" for other in teas if other != tea), "/help/delivery")
            main = _picture(tea) + button + others
            yield f"tea/{tea}.html", _page(main, load=f"/api/stock/{tea}")
            yield from ((f"static/{name}.svg", PICTURE) for name in (tea, f"{tea}-small"))


def _blog() -> Iterator[tuple[str, str]]:
    yield "blog.html", _page(_links(*(f"/blog/{post}" for post in POSTS)))
    for post, after in zip(POSTS, (*POSTS[1:], POSTS[0]), strict=True):
        main = _picture(post) + _links(f"/blog/{after}", kind="next") + _links("/shop/green")
        yield f"blog/{post}.html", _page(main, ahead=f"/blog/{after}")
        yield f"static/{post}.svg", PICTURE


def _rest() -> Iterator[tuple[str, str]]:
    yield "index.html", _page(_picture("hero") + _links("/shop", "/tea/sencha", "/blog/water"))
    topics = _links(*(f"/help/{topic}" for topic in TOPICS), "/contact")
    yield from (
        (f"{name}.html", _page(topics)) for name in ("help", *(f"help/{t}" for t in TOPICS))
    )
    yield "stores.html", _page('<iframe src="/embed/map"></iframe>' + _links("/contact", "/shop"))
    yield "embed/map.html", "<!doctype html>" + _picture("map")
    yield "contact.html", _page(FORM + _links("/help"))
    yield "thanks.html", _page(_links("/", "/shop"))
    yield "track.html", _page(_links("/shop", "/blog"), poll="/api/parcel")
    yield "account.html", _page(_links(*(f"/account/{r}" for r in ROUTES), kind="route"), app="1")
    yield from ((f"static/{name}.svg", PICTURE) for name in ("logo", "icon", "hero", "map"))
    yield "static/site.css", "nav { background: url(/static/paper.svg) }"
    yield "static/paper.svg", PICTURE
    yield "static/site.js", SCRIPT
    yield "robots.txt", "User-agent: *\nDisallow: /account\n"
    yield "answer.json", json.dumps({"ok": True})


def write_site(root: Path, silent_back: bool) -> None:
    last_week = time.time() - 7 * 86_400  # a browser judges freshness by a file's age
    for name, text in (*_shop(), *_blog(), *_rest()):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("SILENT_BACK", str(silent_back).lower()))
        os.utime(path, (last_week, last_week))
