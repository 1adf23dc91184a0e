import random
from itertools import groupby

import pytest
import yaml

import smds_cli
from benchmarks.sites import SCHEMES, Traffic, traffic
from smds_cli.config.settings import Pages
from smds_cli.model import Sequences
from smds_cli.pages.types import learn_types
from tests.logs import counts, full_records, spmf


def types_of(visits, **settings):
    pages = sorted({page for one in visits for page in one})
    tokens = {page: 2 * number for number, page in enumerate(pages)}
    sequences = Sequences.of([[tokens[page] for page in one] for one in visits])
    learnt = learn_types(pages, sequences, Pages(**settings))
    return {page: learnt.names[code] for page, code in zip(pages, learnt.codes, strict=True)}


def log_of(write, visits):
    return write("".join(Traffic(visits, [], []).lines()))


WORDS = "ash birch cedar elm fir oak pine yew larch".split()


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        (["/p/1", "/p/22", "/p/333"], "/p/{id}"),
        (["/t?id=1", "/t?id=2", "/t?id=3"], "/t?id={id}"),
        ([f"/tag/{word}/" for word in WORDS], "/tag/{name}/"),
        ([f"/{word}-for-the-garden.html" for word in WORDS], "/{name}.html"),
        ([f"/thread-{n}.html" for n in range(9)], "/thread-{id}.html"),
        (["/2024/03/", "/2024/11/"], "/{year}/{month}/"),
        (["/news/2024-03-05", "/news/2024-03-06"], "/news/{date}"),
        (["/p/1", "/p/2", "/p/3", "/p/3?page=2"], "/p/{id}"),
        ([f"shop.example/p/{n}" for n in range(3)], "shop.example/p/{id}"),
        ([f"/@{word}" for word in WORDS], "/@{name}"),
        (["/p/1", "/p/2"], None),
        ([f"/tag/{word}" for word in WORDS[:7]], None),
        ([f"/{word}" for word in WORDS], None),
        ([f"/?action={word}" for word in WORDS], None),
        ([f"step {n}" for n in range(9)], None),
    ],
)
def test_shapes(pages, expected):
    assert types_of([[page] for page in pages]) == {page: expected or page for page in pages}


def test_languages_share_their_pages():
    pages = [f"/{code}/{name}" for code in ("en", "de") for name in ("cart", "help")]
    found = types_of([[page] for page in [*pages, "/go/cart", *(f"/en/?p={n}" for n in range(3))]])
    assert set(found.values()) == {"/{lang}/cart", "/{lang}/help", "/go/cart", "/{lang}/?p={id}"}


@pytest.mark.parametrize("name", SCHEMES)
def test_kinds_are_types_and_hubs_stay_themselves_and_nothing_flickers(name):
    made = traffic(SCHEMES[name], 4000, seed=5)
    history = [types_of(made.visits[:count]) for count in range(1500, 4001, 500)]
    types = history[-1]
    route = made.route([{"pages": list(types), "types": list(types.values())}])
    assert len(set(route)) == len(made.planted[0])
    assert [page for page in made.fixed if types[page] != page] == []
    assert len(set(types.values())) < 20 < 1000 < len(types)
    for page in history[0]:
        turns = [kind for kind, _ in groupby(known[page] for known in history)]
        assert len(turns) == len(set(turns))


def test_types_hold_until_a_folders_views_have_doubled():
    """The use of /p/0 turns odd at once, but it is judged on the first 1,024 views until 2,048."""
    rng = random.Random(0)
    usual = [["/", f"/p/{rng.randrange(1, 50)}"] for _ in range(1020)] + [["/", "/p/0"]] * 4
    odd = [["/p/0", "/a/b/c"]]
    assert types_of(usual + odd * 1000)["/p/0"] == "/p/{id}"
    assert types_of(usual + odd * 1024)["/p/0"] == "/p/0"


def test_a_name_just_past_the_limit_keeps_the_type_that_it_had():
    rng = random.Random(0)
    usual = [["/", f"/p/{rng.randrange(1, 50) if n % 4 else 0}"] for n in range(1280)]
    assert types_of(usual + [["/p/0", "/a/b/c"]] * 768)["/p/0"] == "/p/{id}"


def test_a_folder_with_most_of_the_pages_is_not_one_among_many():
    pages = [f"/docs/{word}/{n}" for word in WORDS for n in range(30 if word == "oak" else 3)]
    found = types_of([[page] for page in pages] * 5)
    assert set(found.values()) == {"/docs/oak/{id}", "/docs/{name}/{id}"}


def test_a_new_page_beside_the_departments_is_none_of_them():
    visits = traffic(SCHEMES["shop of departments"], 2000).visits
    found = types_of([*visits, ["/sale"], ["/summer-sale"]])
    assert "/{section}" in found.values()
    assert (found["/sale"], found["/summer-sale"]) == ("/sale", "/summer-sale")


def test_hubs_among_items_stay_themselves():
    rng = random.Random(0)
    jobs = [f"/jobs/{a}-{b}-{c}" for a in WORDS for b in WORDS for c in WORDS]
    visits = [rng.sample([*rng.sample(jobs, 3), "/jobs/search"], 3) for _ in range(600)]
    visits += [[rng.choice(jobs), "/jobs/send-your-cv", "/jobs/thanks-a-lot"] for _ in range(90)]
    rng.shuffle(visits)
    hubs = {"/jobs/search", "/jobs/send-your-cv", "/jobs/thanks-a-lot"}
    assert set(types_of(visits).values()) == {"/jobs/{name}", *hubs}


def test_groups_win_and_learning_can_be_turned_off(write):
    path = log_of(write, [[f"/p/{n}"] for n in range(9)])

    def found(**settings):
        return [row["types"][0] for row in full_records(path, **settings)]

    assert found(groups=["/p/0", "*/1"]) == ["/p/0", "*/1", *["/p/{id}"] * 7]
    assert found(learn_types=False) == [f"/p/{n}" for n in range(9)]


def test_a_move_within_a_group_is_a_step_and_a_reload_is_not(write):
    path = log_of(write, [["/p/1", "/p/2", "/p/2", "/p/3"]] * 4)
    assert [row["pages"] for row in full_records(path, groups="/p/*")] == [["/p/*"] * 3] * 4
    assert counts(path, groups="/p/*").dropped == {"reload": 4}
    result = smds_cli.mine(path, groups="/p/*")
    assert (result.journeys, result.routes[0].steps) == ([], [["/p/*"]] * 3)


def test_the_printed_yaml_gives_the_same_types(smds, write):
    path = log_of(write, traffic(SCHEMES["shop in one folder"], 1200).visits)
    printed = smds("types", path, "--yaml").out
    assert yaml.safe_load(printed)["groups"][:2] == ["/shop/cart", "/shop/checkout"]
    learnt = full_records(path)
    grouped = full_records(path, config=write(printed, "types.yaml"))
    assert sorted(row["pages"] for row in grouped) == sorted(row["types"] for row in learnt)
    views = [pair for row in learnt for pair in zip(row["types"], row["pages"], strict=True)]
    for kind in smds("types", path, "--json").json()["types"]:
        own = [page for name, page in views if name == kind["name"]]
        assert (kind["views"], kind["pages"]) == (len(own), len(set(own)))
        assert kind["examples"] == {page: own.count(page) for page in kind["examples"]}


def test_the_yaml_puts_a_query_before_its_path(smds, write):
    visits = [[f"/{word}/list"] for word in WORDS * 9] + [[f"/x/{word}"] for word in WORDS]
    visits += [["/a/b/c", "/x/all", "/a/b/c"]] * 99 + [[f"/x/all?p={n}"] for n in range(3)]
    path = log_of(write, visits[::-1])
    config = write(smds("types", path, "--yaml").out, "types.yaml")
    learnt, grouped = (full_records(path, config=one) for one in (None, config))
    assert [row["types"] for row in grouped] == [row["types"] for row in learnt]
    assert {"/x/all", "/x/all?p={id}"} < {kind for row in learnt for kind in row["types"]}


def test_a_page_with_its_types_name_does_not_hide_the_type(write):
    path = log_of(write, [[f"/x/{word}"] for word in [*WORDS, "{name}"]])
    assert smds_cli.paths(path, pages="/x/{name}").page.views == 10


def test_itemsets_have_no_types(write):
    names = [f"@ITEM={n}=/p/{n}" for n in range(1, 6)]
    for sessions, kinds in (([[1, 2], [3, 4, 5]], 1), ([[(1, 2), 3], [4, 5]], 5)):
        rows = full_records(write(names + spmf(sessions)))
        assert len({kind for row in rows for kind in row["types"]}) == kinds
