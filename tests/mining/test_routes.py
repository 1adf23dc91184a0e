import random
from pathlib import Path

import pytest

import smds_cli
from benchmarks import walks
from benchmarks.ablation import flat, without_smds
from benchmarks.sites import SCHEMES, Traffic, traffic
from tests.logs import full_records
from tests.naive import answers as naive
from tests.naive.smds import holds

SAMPLE = Path(__file__).parents[2] / "sample_logs"
PURCHASE = ["/", "/shop", "/shop/{name}", "/cart", "/checkout", "/checkout/payment", "/thanks"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "access.log"
    path.write_text("".join(traffic(SCHEMES["shop in one folder"], 2000).lines()))
    return path


@pytest.mark.parametrize("name", ["shop with marks", "blog", "forum", "job board"])
def test_a_route_of_one_session_in_ten_is_one_row_at_the_top(write, name):
    made = traffic(SCHEMES[name], 3000, seed=2)
    path = write("".join(made.lines()))
    route, found = made.route(full_records(path)), flat(smds_cli.mine(path).routes)
    assert route in found[:5]
    assert [row for row in found if holds([[step] for step in row], [[s] for s in route])] == [
        route
    ]


def test_a_large_route_is_not_buried_by_its_parts(write):
    rng = random.Random(0)

    def page(kind):
        return f"/{kind}.php?id={rng.randrange(500)}"

    kinds = ["abcd", "abc", "efg", "hij", "klm", "nop", "qrs", "tuv", "w" * 9]
    weights = [10, 40, *[8] * 6, 2]
    visits = [list(map(page, route)) for route in rng.choices(kinds, weights, k=1500)]
    found = flat(smds_cli.mine(write("".join(Traffic(visits, [], []).lines()))).routes)
    assert found[0] == [f"/{kind}.php?id={{id}}" for kind in "abcd"]
    assert max(row.count(step) for row in found for step in row) == 4


def test_every_figure_equals_a_plain_recount(shop):
    sessions = [(row["pages"], row["types"]) for row in full_records(shop)]
    typed, routes = (
        [[[name] for name in types] for _, types in sessions],
        smds_cli.mine(shop).routes,
    )
    assert len(routes) == 20
    for route in routes:
        prefixes = (route.steps[: n + 1] for n in range(len(route.steps)))
        assert route.reached == [sum(holds(one, steps) for one in typed) for steps in prefixes]
        assert route.sessions == route.reached[-1] == sum(route.timeline)
        assert route.direct == sum(holds(one, route.steps, gaps=False) for one in typed)
        behind, straying, between = naive.weighted_sequence(sessions, *flat([route]))
        assert route.pages == [naive.commonest(counts, 5) for counts in behind]
        assert [detour.sessions for detour in route.detours] == straying
        assert [d.types for d in route.detours] == [naive.commonest(c, 3) for c in between]


def test_the_samples_purchase_stands_once_and_takes_smds_to_find(smds):
    result = smds_cli.mine(SAMPLE)
    assert [row for row in flat(result.routes[:10]) if "/thanks" in row] == [PURCHASE]
    assert ["/blog/{name}"] * 3 in flat(result.routes)
    assert result.routes[flat(result.routes).index(PURCHASE)].origin == "cluster"
    text = smds("mine", SAMPLE).out
    assert text.index("Routes") < text.index("Journeys")
    assert text.count("/account > /account/orders > /help/delivery\n") == 1


def test_journeys_lead_where_all_pages_are_of_one_type(write):
    visits = [[f"/p/{page}" for page in walk] for walk in walks.random_walk(1500, 0, links=20)]
    lists = smds_cli.mine(write("".join(Traffic(visits, [], []).lines()))).in_reading_order()
    assert (lists.routes_lead, len(lists.journeys)) == (False, 20)


def test_no_journey_of_a_log_has_a_page_twice_in_a_row(write):
    visits = [["/", f"/a{n}x", "/", f"/b{n}x", "/"] for n in range(30)]
    result = smds_cli.mine(write("".join(Traffic(visits, [], []).lines())), learn_types=False)
    for row in flat(result.journeys + result.routes):
        assert all(row[at] != row[at + 1] for at in range(len(row) - 1))
    assert result.journeys


def test_filters_and_paths_take_a_type_without_its_hubs(shop):
    kind, rows = "/shop/{name}", full_records(shop)
    holders = sum(kind in row["types"] for row in rows)
    assert holders < sum(any(page.count("/") == 2 for page in row["pages"]) for row in rows)
    assert smds_cli.paths(shop, pages=kind).page.sessions == holders
    chosen = smds_cli.mine(shop, where=f"saw={kind}", starts_at=kind)
    assert (chosen.sessions, {row[0] for row in flat(chosen.routes)}) == (holders, {kind})
    assert {row[0] for row in flat(chosen.journeys)}.isdisjoint({"/shop/cart", "/shop/checkout"})
    assert smds_cli.mine(shop, through=chosen.journeys[0].steps[0][0]).routes == []


def test_cron_equals_one_run(shop, write, state):
    lines = shop.read_text().splitlines()
    for count in (300, 1500, len(lines)):
        result = smds_cli.report(write(lines[:count]), state=state, batch_size=400)
    assert result == smds_cli.report(shop, batch_size=400)


@pytest.mark.parametrize("links", [2, 5])
def test_a_random_walk_has_no_long_journeys(tmp_path, links):
    path = walks.write_spmf(walks.random_walk(10_000, 0, links=links), tmp_path / "walk.spmf")
    assert len(smds_cli.mine(path).long_journeys) <= 1


@pytest.mark.parametrize("pages", [100, 5000])
def test_rare_journeys_are_on_the_long_list_thanks_to_smds(tmp_path, pages):
    """Among 100 pages their moves are common, and among 5,000 they are nearly their own."""
    sessions, planted = walks.with_rare_journeys(walks.random_walk(8000, 1, pages), 1, 0.004)
    path = walks.write_spmf(sessions, tmp_path / "planted.spmf")
    wanted = [list(map(str, journey)) for journey in planted]
    result = smds_cli.mine(path, top=12)
    assert sum(one in flat(result.journeys + result.long_journeys) for one in wanted) >= 9
    assert sum(one in flat(result.long_journeys) for one in wanted) >= 5
    with without_smds():
        assert smds_cli.mine(path, top=12).long_journeys == []
