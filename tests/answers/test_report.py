import json
import shutil
from pathlib import Path

import msgspec
import pytest

from smds_cli.answers.portrait import of_site
from smds_cli.cli import run
from smds_cli.render.html.branches import strongest_branches
from smds_cli.render.html.report import render
from tests.naive import answers as naive


@pytest.fixture
def page(site):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the browser tests need chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        address, seen = Path(site.report.file).as_uri(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: seen.append(what))
        page.on("request", lambda request: request.url == address or seen.append(request))
        page.goto(address)
        yield page
        assert seen == []


def test_search_and_folds(page, site):
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    page.locator("#journeys .more > summary").press("Enter")
    listed = len(site.report.mine.in_reading_order().journeys)
    assert page.locator("#journeys .row:visible").count() == listed > 10
    page.keyboard.press("/")
    page.keyboard.type("onerror")
    assert "img" in page.locator("#changes .found:visible").inner_text()
    assert page.locator("#routes .row:visible, #journeys .row:visible").count() == 1
    page.keyboard.press("Escape")
    assert page.locator("#journeys .row:visible").count() == listed > 10
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_shown_routes_and_journeys_are_true_and_stand_once(page, site):
    typed = [(*visit[:2], list(map(naive.type_of, visit[2]))) for visit in site.visits]
    for section, visits in (("routes", typed), ("journeys", site.visits)):
        for row in page.locator(f"#{section} .row").all():
            steps = row.locator(".funnel .page").all_text_contents()
            if "onerror" not in "".join(steps):
                counts = [len(naive.holders(visits, steps[: n + 1])) for n in range(len(steps))]
                shown = row.locator("[data-figure]").all_text_contents()
                assert shown == [f"{count:,}" for count in [counts[-1], *counts]]
    ids = [
        row.get_attribute("data-id") for row in page.locator(":is(#routes, #journeys) .row").all()
    ]
    assert len(ids) == len(set(ids)) > 20
    assert page.locator("section").nth(1).get_attribute("id") == "routes"
    page.locator("#routes .behind > summary").first.click()
    assert "/docs/a" in page.locator("#routes .behind .page:visible").all_text_contents()


def test_size_is_bounded(site):
    replace, mine = msgspec.structs.replace, site.report.mine
    huge = replace(mine.journeys[0], steps=[["/&" * 2000]] * 64, reached=[1] * 64)
    report = replace(site.report, mine=replace(mine, journeys=[huge] * 1000))
    assert len(render(report)) <= 6_000_000


@pytest.mark.parametrize(
    ("name", "text", "note"),
    [("a.log", "", "no sessions"), ("a.spmf", "1 2 -1 3 -1 -2\n" * 9, "need times")],
)
def test_input_without_times(tmp_path, capsys, name, text, note):
    (tmp_path / name).write_text(text)
    assert run(["report", str(tmp_path / name), "-o", str(tmp_path / "out")]) == 0
    assert capsys.readouterr().out.endswith("report.html\n")
    assert note in json.loads((tmp_path / "out/changes.json").read_text())["note"]


def test_the_findings_quote_true_numbers(site):
    report = site.report
    described = of_site(report.mine, report.profiles, report.overview, has_changed=True)
    texts = {finding.headline: finding for finding in report.findings + described}
    typed = [(*visit[:2], list(map(naive.type_of, visit[2]))) for visit in site.visits]
    for headline in ("A new journey has appeared", "The busiest of the main routes"):
        steps = [page for [page] in texts[headline].steps]
        count = 60 if "new" in headline else len(naive.holders(typed, steps))
        assert texts[headline].text.startswith(f"{count:,} sessions")
    for headline, status in (("Several pages are failing", 500), ("A page leads to an error", 404)):
        page = texts[headline].pages[0]
        met = [failure[1:] for failure in site.failures].count((page, status))
        assert texts[headline].text.startswith(f"{page} gave error {status} to {met} visitors")
    [[entry]] = texts["The main way in"].steps
    assert texts["The main way in"].text.startswith(
        f"{sum(v[2][0] == entry for v in site.visits):,} "
    )


def test_a_branch_totals_the_patterns_through_it(site):
    tree = site.report.mine.tree
    roots, left_out = strongest_branches(tree, 10_000)

    def check(branch):
        assert branch.total == branch.support + sum(map(check, branch.children))
        return branch.total

    assert (sum(map(check, roots)), left_out) == (sum(node.support or 0 for node in tree.nodes), 0)
