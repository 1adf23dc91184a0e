"""Made-up visits whose every attribute is known, and the log that they leave."""

import random
import time

from tests.logs import T0, line

WAYS_IN = [  # referrer, query, channel, source, campaign
    ("-", "", "direct", None, None),
    ("https://www.example.com/old", "", "direct", None, None),
    ("https://www.paypal.com/", "", "direct", None, None),
    ("https://www.google.com/", "", "search", "google.com", None),
    ("https://www.google.co.uk/search?q=tea", "", "search", "google.co.uk", None),
    ("android-app://com.google.android.gm/", "", "email", "com.google.android.gm", None),
    ("https://mail.google.com/", "", "email", "mail.google.com", None),
    ("https://docs.google.com/", "", "referral", "docs.google.com", None),
    ("https://gemini.google.com/", "", "ai", "gemini.google.com", None),
    ("https://notgoogle.com/", "", "referral", "notgoogle.com", None),
    ("https://google.example.org/", "", "referral", "google.example.org", None),
    ("https://l.facebook.com/l.php?u=x", "", "social", "l.facebook.com", None),
    ("https://partner.example/a", "", "referral", "partner.example", None),
    ("https://www.google.com/", "?gclid=abc", "paid", "google.com", None),
    ("-", "?fbclid=abc", "social", None, None),
    ("-", "?utm_source=chatgpt.com", "ai", "chatgpt.com", None),
    ("-", "?utm_source=list&utm_medium=Email&utm_campaign=May+sale", "email", "list", "May sale"),
    ("https://t.co/x", "?utm_source=x&utm_medium=cpc&utm_campaign=th%C3%A9", "paid", "x", "thé"),
    ("-", "?utm_source=flyer", "referral", "flyer", None),
]
DEVICES = {
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; Tablet PC 2.0) Chrome/131.0.0.0": "desktop",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Version/18.1 Safari/605.1.15": "desktop",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) Mobile/15E148 Safari/604.1": "mobile",
    "Mozilla/5.0 (Linux; Android 10; K) Chrome/131.0.0.0 Mobile Safari/537.36": "mobile",
    "Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X) Mobile/15E148 Safari/604.1": "tablet",
    "Mozilla/5.0 (Linux; Android 10; K) Chrome/131.0.0.0 Safari/537.36": "tablet",
    "Mozilla/5.0 (SMART-TV; Linux; Tizen 6.0) SamsungBrowser/4.0 TV Safari/537.36": "unknown",
    "Demo/1.0": "unknown",
}
PAGES = ["/", "/a", "/b", "/c", "/d?page=2", "/cart"]


def stamp(at):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(T0 + at))


def crowd(seed, count=500, days=10, host=None):
    """The log's lines, and each session's record, in order of its start."""
    rng, lines, truth = random.Random(seed), [], []
    for number in range(count):
        at = start = number * days * 86400 // count
        referrer, query, channel, source, campaign = rng.choice(WAYS_IN)
        agent, device = rng.choice(list(DEVICES.items()))
        pages = rng.sample(PAGES, rng.randint(1, 4))
        who = {"client": f"198.18.{number // 250}.{number % 250}", "agent": agent}
        record = {"start": stamp(start), "pages": pages, "channel": channel, "source": source}
        record |= {"campaign": campaign, "device": device, "host": host, "entry": pages[0]}
        record |= {"referring_pages": [None, *pages[:-1]], "posts": [], "failures": []}
        record["types"] = pages
        for page in pages:
            target = page + (query.replace("?", "&") if "?" in page else query)
            lines.append((at, line(target, at, referrer=referrer, **who)))
            referrer, query = f"https://example.com{page}", ""
            lines.append((at + 1, line("/logo.png", at + 1, referrer=referrer, **who)))
            for key, method, target, status in (
                ("posts", "POST", "/order", rng.choice((303, 500))),
                ("failures", "GET", "/gone", 404),
                ("failures", "GET", "/gone.css", 404),
            ):
                if rng.random() < 0.1:
                    at += 9
                    text = line(target, at, status=status, method=method, referrer=referrer, **who)
                    lines.append((at, text))
                    action = {"time": stamp(at), "page": target, "status": status}
                    record[key].append(action | {"referring_page": page})
            at += rng.randrange(20, 900)
        truth.append(record)
    prefix = f"{host}:443 " if host else ""
    return [prefix + text for _, text in sorted(lines, key=lambda item: item[0])], truth


def by_start(records):
    return sorted(records, key=lambda record: record["start"])
