"""Writes what a browser leaves in a log, one visitor at a time."""

from tests.logs import line

SITE = "https://example.com"
CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/{}.0.0.0 Safari/537.36"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
GOOGLE = "https://www.google.com/"
USUAL = ["/", "/pricing", "/signup"]


class Browser:
    def __init__(self, number=0, at=None, referrer="-", agent=None, policy="default"):
        self.client, self.agent = f"198.18.{number}.7", agent or CHROME.format(140)
        self.now = 4000 * number if at is None else at
        self.referrer, self.policy, self.timed = referrer, policy, []

    def _sent(self, page):
        return {"default": SITE + page, "origin": SITE + "/", "no-referrer": "-"}[self.policy]

    def ask(self, target, after=0, on=None, **fields):
        """A request that leaves the browser where it is. `on` is another page that sent it."""
        self.now += after
        who = {"client": self.client, "agent": self.agent}
        who["referrer"] = self._sent(on) if on else self.referrer
        self.timed.append((self.now, line(target, self.now, **who | fields)))
        return self

    def show(self, page, after=0):
        """Moves to a page without asking the server for it."""
        self.now, self.referrer = self.now + after, self._sent(page)
        return self

    def open(self, page, after=20, assets=1, **fields):
        self.ask(page, after, **fields).show(page)
        for number in range(assets):
            self.ask(f"/img/{number}.png")
        return self

    def tour(self, pages=USUAL, **options):
        for page in pages:
            self.open(page, **options)
        return self


def people(count=12, first=100, **options):
    return [Browser(first + n, at=3000 * n, **options).tour() for n in range(count)]


def log_of(*browsers):
    timed = [item for some in browsers for item in some.timed]
    return [text for _, text in sorted(timed, key=lambda item: item[0])]
