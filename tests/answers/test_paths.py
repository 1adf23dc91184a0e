import pytest
from msgspec import to_builtins

import smds_cli
from tests.logs import line, spmf
from tests.naive import answers as naive


@pytest.mark.parametrize("glob", ["/", "/docs/*", "/docs/old1"])
def test_one_page(site, glob):
    found = smds_cli.paths(site.log, pages=glob, top=4).page
    assert to_builtins(found) == naive.neighbours(site.visits, site.failures, glob, 4)


@pytest.mark.parametrize("globs", [["/", "/docs/*", "/shop/a"], ["/", "/"], ["/pay", "/", "/"]])
def test_funnel(site, globs):
    found = smds_cli.paths(site.log, pages=globs, top=4).funnel
    assert to_builtins(found) == list(naive.funnel(site.visits, site.failures, globs, 4))


def test_unknown_page_suggests_the_nearest(site):
    with pytest.raises(smds_cli.SmdsError, match="nearest: /sale"):
        smds_cli.paths(site.log, pages="/sael")


def test_main_pages_and_errors(site):
    overview = site.report.overview
    assert len(overview.main_pages) == 20
    for page in overview.main_pages:
        assert to_builtins(page) == naive.neighbours(site.visits, site.failures, page.page, 20)
    assert to_builtins(overview.failed_inside) == naive.failed(site.failures, 20)


def test_step_matrix(site):
    matrix = site.report.overview.matrix
    listed = [row.page for row in matrix.rows]
    assert len(matrix.ended) == 6
    for step, ended in enumerate(matrix.ended):
        pages = [visit[2][step] for visit in naive.at_step(site.visits, step, bool)]
        assert [row.sessions[step] for row in matrix.rows] == list(map(pages.count, listed))
        assert matrix.elsewhere[step] == sum(page not in listed for page in pages)
        assert ended == len(site.visits) - len(pages)


def test_flow(site):
    flow = site.report.overview.flow

    def at(visits, step, node):
        listed = [other.page for other in flow[step]]
        return naive.at_step(visits, step, lambda p: (p if p in listed else None) == node.page)

    assert len(flow) == 4
    for step, nodes in enumerate(flow):
        for node in nodes:
            here = at(naive.at_step(site.visits, 1, bool), step, node)
            assert node.sessions == len(here)
            assert node.exits == sum(len(visit[2]) == step + 1 for visit in here)
            targets = flow[step + 1] if step < 3 else []
            assert node.onward == [len(at(here, step + 1, target)) for target in targets]


def test_failures_that_open_a_visit(write):
    lines = [line("/old", client=f"192.0.2.{n}", status=404) for n in range(3)]
    lines += [line("/a", client="x"), line("/late", 1801, "x", 500), line("/a", 1802, "x")]
    arrivals = smds_cli.report(write(lines)).overview.failed_on_arrival
    assert to_builtins(arrivals) == naive.failed([("", "/old", 404)] * 3 + [("", "/late", 500)], 20)


def test_itemsets_are_not_each_others_neighbours(write):
    page = smds_cli.paths(write(spmf([[1, (2, 3), 4], [(2, 5)]])), pages="2").page
    assert (page.sessions, page.entries, page.exits) == (2, 1, 1)
    assert [[item.page for item in side.pages] for side in (page.before, page.after)] == [
        ["1"],
        ["4"],
    ]


def test_the_link_followed_is_not_the_page_before_after_back(write):
    site = "https://shop.example"
    steps = [("/list", "-"), ("/a", f"{site}/list"), ("/b", f"{site}/list")]
    lines = [
        line(page, 20 * step + 900 * client, f"192.0.2.{client}", referrer=referrer)
        for client in range(8)
        for step, (page, referrer) in enumerate(steps)
    ]
    page = smds_cli.paths(write(lines), pages="/b").page
    assert [to_builtins(side.pages) for side in (page.before, page.linked_from)] == [
        [{"page": "/a", "count": 8}],
        [{"page": "/list", "count": 8}],
    ]


def test_a_page_with_no_views_says_where_its_lines_went(write, smds):
    lines = [line("/a"), line("/x", 9, status=301), line("/x", 20, method="HEAD"), line("/x", 9000)]
    lines += [line("/x", n, "192.0.2.9", agent="curl/8.0") for n in range(2)]
    result = smds_cli.paths(log := write(lines), pages="/x", where="entry=/a")
    assert result.unviewed == {
        "/x": {"bot.named": 2, "method": 1, "not_selected": 1, "redirect": 1}
    }
    assert "redirect" in smds("paths", log, "--page", "/x", "--where", "entry=/a").out
    assert "is an asset" in smds("paths", log, "--page", "/a.png").err
