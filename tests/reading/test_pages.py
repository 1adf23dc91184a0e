"""The right page, and nothing private."""

import pytest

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
        ("/w/index.php?title=Foo_(bar)&t=1741165200", "/w/index.php?title=Foo_(bar)"),
        ("/viewtopic.php?t=7&sid=1", "/viewtopic.php?t=7"),
        ("/share/Zk3_q9XbT2-vLm8RwA4yHc7D", "/share/{token}"),
        ("/order/123e4567-e89b-12d3-a456-426614174000", "/order/{token}"),
        ("/t/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "/t/{token}"),
        ("/2016/03/top-10-spark-1-6-tips-for-2016/", "/2016/03/top-10-spark-1-6-tips-for-2016/"),
        ("/wiki/InternationalSpaceStation2016", "/wiki/InternationalSpaceStation2016"),
        ("/@ann/posts", "/@ann/posts"),
    ],
)
def test_page_names(write, target, page):
    assert pages(write([line(target)])) == [[page]]


def test_very_long_pages_are_cut_but_stay_apart(write):
    [[one, other]] = pages(write(visit(["/x" * 400 + "a", "/x" * 400 + "b"])))
    assert one != other and len(one) < 530


VISIT = visit(["/", "/item/17", "/item/42?page=2", "/docs/a/b", "/Docs/c", "/feed"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"groups": ["/item/{id}", "/docs/*"]}, ["/", "/item/{id}", "/docs/*", "/Docs/c"]),
        ({"depth": 1, "ignore_case": True}, ["/", "/item/*", "/docs/*"]),
        ({"include": ["/item/*"], "exclude": ["/item/42"]}, ["/item/17"]),
        ({"exclude": ["/item/*", "*ocs*"], "allow": ["/feed"]}, ["/", "/feed"]),
        ({"query_keys": [], "include": "/item/4*"}, ["/item/42"]),
    ],
)
def test_page_rules(write, settings, expected):
    assert pages(write(VISIT), **settings) == [expected]
    assert counts(write(VISIT), **settings).read == len(VISIT)


def test_nothing_private_reaches_results_or_the_store(smds, write, tmp_path):
    from smds_cli import zstd

    text = line("/u/ann@example.com?key=hush", client="203.0.113.77").replace("- -", "- annlee")
    lines = [text.replace('"-"', '"https://example.com/?mail=hush"'), line("/b", 9, "203.0.113.77")]
    assert smds("report", write([*lines, "203.0.113.77 hush"]), "--state", "s").code == 0
    written = [path.read_bytes() for path in [*tmp_path.glob("smds-out/*"), *tmp_path.glob("s/*")]]
    for frame in written[-1].split(b"\x28\xb5\x2f\xfd")[1:]:
        try:
            written.append(zstd.ZstdDecompressor().decompress(b"\x28\xb5\x2f\xfd" + frame))
        except zstd.ZstdError:
            continue  # one that spans pages of the file
    everything = b"".join(written)
    assert b"/u/{email}" in written[-1] + everything
    assert [s for s in (b"203.0.113.77", b"annlee", b"ann@", b"hush") if s in everything] == []
