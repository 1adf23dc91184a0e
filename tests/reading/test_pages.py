"""The right page, and one language to name it."""

import re

import pytest

import smds_cli
from smds_cli.config.settings import Pages
from smds_cli.pages.rules import KINDS, PageRules
from smds_cli.pages.software import software
from smds_cli.pages.spelling import PageNamer
from tests.logs import counts, line, pages, visit


@pytest.mark.parametrize(
    ("target", "page"),
    [
        ("/a b", "/a b"),
        ("http://example.com/a", "/a"),
        ("http://ann:pw@example.com", "/"),
        ("//a/b", "//a/b"),
        ("http://[x/", "/"),
        (r"/caf\xc3\xa9", "/café"),
        ("/caf%C3%A9", "/café"),
        ("/caf%c3%a9#top", "/café"),
        ("/a%2fb%3F", "/a%2Fb%3F"),
        ("/a%2520b", "/a%2520b"),
        ("/100%", "/100%25"),
        ("/a/../b/./c/", "/b/c/"),
        ("/%1b[31m%0a%e2%80%ae", "/%1B[31m%0A%E2%80%AE"),
        ("/%3Cb%3Ex", "/<b>x"),
        ("/cart;jsessionid=0A1B2C", "/cart"),
        ("/?page=faq&utm_source=x", "/?page=faq"),
        ("/index.php?id=4&Itemid=9&option=com_x", "/index.php?option=com_x&id=4"),
        ("/search?q=my+illness", "/search"),
        ("/?p=ann@example.com", "/"),
        ("/?id=9f86d081884c7d659a2feaa0c55ad015", "/"),
        ("/unsubscribe/ann.lee%40example.com/x", "/unsubscribe/{email}/x"),
        ("/reset/MQ/c3x-9f86d081884c7d659a2feaa0c55ad015/", "/reset/MQ/{token}/"),
        ("/Getting-Started-9f86d081884c7d659a2feaa0c55ad015", "/Getting-Started-{token}"),
        ("/posts/my-post-1a2b3c4d5e6f", "/posts/my-post-1a2b3c4d5e6f"),
        ("/wiki/Node.js", "/wiki/Node.js"),
        ("/index.php?action=profile;u=7;sesc=a1", "/index.php?action=profile"),
        ("/w/index.php?title=Foo_(bar)&t=1741165200", "/w/index.php?title=Foo_(bar)"),
        ("/viewtopic.php?t=7&sid=1", "/viewtopic.php?t=7"),
        ("/share/Zk3_q9XbT2-vLm8RwA4yHc7D", "/share/{token}"),
        ("/order/123e4567-e89b-12d3-a456-426614174000", "/order/{token}"),
        ("/t/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "/t/{token}"),
        ("/2016/03/top-10-spark-1-6-tips-for-2016/", "/2016/03/top-10-spark-1-6-tips-for-2016/"),
        ("/wiki/InternationalSpaceStation2016", "/wiki/InternationalSpaceStation2016"),
        ("/whois/203.0.113.7", "/whois/{address}"),
        ("/whois?id=2001:db8::7", "/whois?id={address}"),
        ("/releases/4.0.2.1/notes", "/releases/4.0.2.1/notes"),
        ("/wiki/User:24.61.17.203", "/wiki/User:{address}"),
        ("/wiki/Talk:Cafe", "/wiki/Talk:Cafe"),
        ("/@ann/posts", "/@ann/posts"),
        ("/cb%3Ftoken=abc&password=hunter2", "/cb"),
        ("/cb%25253f_t%25253dabc", "/cb"),
        ("/cb%3Fhunter2", "/cb%3F"),
        ("/cb%3Fnext=/../hunter2?id=4", "/cb?id=4"),
        ("/cb&password=x", "/cb"),
        ("/cb&amp;user%5Bname%5D=ann/x", "/cb"),
        ("/cb%2526password%253Dx", "/cb"),
        ("/cb%23access_token=x", "/cb"),
        ("/cart;jsessionid=0A1B2C/pay", "/cart/pay"),
        ("/wiki/Who_Are_You%3F", "/wiki/Who_Are_You%3F"),
        ("/wiki/What%3F_(film)", "/wiki/What%3F_(film)"),
        ("/wiki/AT&T", "/wiki/AT&T"),
        ("/wiki/E=mc2", "/wiki/E=mc2"),
        ("/client_203.0.113.77", "/client_{address}"),
        ("/client_24.61.17.203.html", "/client_{address}.html"),
        ("/client_2001:db8::7", "/client_{address}"),
        ("/node-203-0-113-5", "/node-{address}"),
        ("/ip-10-0-3-5.internal", "/ip-{address}.internal"),
        ("/ip/10.0.3.5", "/ip/{address}"),
        ("/hosts/10.2.113.5", "/hosts/{address}"),
        *(
            (name, name)
            for name in (
                "/tool-1.2.40.5.zip /firefox-115.0.2.1 /app-v45.31.2.7 /chrome-120.0.6099.109 "
                "/zip-1.2.3.4 /beds-140-160-180-200 /tyre-205-55-16-91 /12-03-16-10 "
                "/part-120-05-130-7"
            ).split()
        ),
    ],
)
def test_page_names(write, target, page):
    assert pages(write([line(target)])) == [[page]]


@pytest.mark.parametrize(
    ("target", "query", "page"),
    [
        (b"/cb?token=abc", b"id=4", "/cb?id=4"),
        (b"/cb?token=abc&id=4", b"", "/cb?id=4"),
        (b"/cb%3Ftoken%3Dabc", b"", "/cb"),
        (b"/wiki/What?_(film)", b"", "/wiki/What%3F_(film)"),
        (b"/wiki/Who??id=4", b"", "/wiki/Who%3F?id=4"),
    ],
)
def test_paths_that_the_server_decoded(target, query, page):
    assert PageNamer(("id",)).name(target, query, decoded=True).page == page


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("checkout?password=x&id=4", "checkout?id=4"),
        ("checkout%3Fpassword=x", "checkout"),
        ("Signed in&password=x", "Signed in&password={token}"),
        ("Login from 203.0.113.77", "Login from {address}"),
        ("Need help? Q&A", "Need help? Q&A"),
    ],
)
def test_event_names(name, page):
    assert PageNamer(("id",)).name(name.encode(), is_event=True).page == page


def test_very_long_pages_are_cut_but_stay_apart(write):
    [[one, other]] = pages(write(visit(["/x" * 400 + "a", "/x" * 400 + "b"])))
    assert one != other and len(one) < 530


VISIT = visit(["/", "/item/17", "/item/42?page=2", "/docs/a/b", "/Docs/c", "/feed/"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"groups": ["/item/{id}", "/docs/*"]}, ["/", *["/item/{id}"] * 2, "/docs/*", "/Docs/c"]),
        ({"depth": 1, "ignore_case": True}, ["/", *["/item/*"] * 2, *["/docs/*"] * 2]),
        ({"include": ["/item/*"], "exclude": ["/item/42"]}, ["/item/17"]),
        ({"exclude": ["/item/*", "*ocs*"], "allow": ["/feed/"]}, ["/", "/feed/"]),
        ({"query_keys": [], "include": "/item/4*"}, ["/item/42"]),
    ],
)
def test_page_rules(write, settings, expected):
    assert pages(write(VISIT), **settings) == [expected]
    assert counts(write(VISIT), **settings).read == len(VISIT)


@pytest.mark.parametrize("name", KINDS)
def test_each_rule_has_a_sample_of_its_kind(name):
    kind, rules = software().kinds[name], PageRules(Pages())
    assert all(rules.kind(sample) >> KINDS.index(name) & 1 for sample in kind.samples)
    for pattern in kind.patterns:
        pattern = pattern.replace("<end>", software().name_end)
        assert any(re.search(pattern, sample.lower()) for sample in kind.samples), pattern


SITE = ["/blog", "/blog?page=2", "/blog/a", "/café", "/o/{token}", "/o/new", "b.test/blog"]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("/blog", ["/blog", "/blog?page=2", "b.test/blog"]),
        ("/blog?page=2", ["/blog?page=2"]),
        ("/blog?", ["/blog", "b.test/blog"]),
        ("*?*", ["/blog?page=2"]),
        ("/blog/*", ["/blog/a"]),
        ("/{folder}/a", ["/blog/a"]),
        ("*/{name}*og/a", ["/blog/a"]),
        ("/o/{token}", ["/o/{token}"]),
        ("/caf%C3%A9", ["/café"]),
        ("b.test/blog", ["b.test/blog"]),
        ("a.test/blog", ["/blog", "/blog?page=2"]),
        ("https://www.b.test/blog", ["b.test/blog"]),
    ],
)
def test_a_pattern_means_the_same_wherever_it_stands(write, pattern, matched):
    lines = []
    for number, page in enumerate(SITE):
        host, _, path = page.replace("{token}", "9f86d081884c7d659a2feaa0c55ad015").partition("/")
        lines.append(f"{host or 'a.test'} {line('/' + path, number, f'192.0.2.{number}')}")
    path, rest = write(lines), [[page] for page in SITE if page not in matched]
    assert pages(path, where=f"saw={pattern}") == [[page] for page in matched]
    assert pages(path, where=f"entry!={pattern}") == rest
    assert counts(path, exclude=pattern).dropped["excluded"] == len(matched)
    assert counts(path, include=pattern).views == len(matched)
    assert smds_cli.paths(path, pages=pattern).page.views == len(matched)


def test_patterns_follow_ignore_case_and_take_a_url_where_no_host_is_logged(write):
    path = write(visit(["/Shop", "/cart"]))
    assert smds_cli.paths(path, pages="/SHOP", ignore_case=True).page.views == 1
    assert smds_cli.paths(path, pages="https://example.com/cart").page.views == 1
