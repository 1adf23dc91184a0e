import csv

import pytest

import smds_cli
from tests.logs import full_records, spmf
from tests.naive import answers as naive
from tests.naive.smds import holds

SIZE = 300


@pytest.fixture(scope="module")
def rows(site):
    return full_records(site.log)


def inside(rows, window):
    return rows[(window.first_batch - 1) * SIZE : window.last_batch * SIZE]


def test_each_pattern_has_its_exact_count_in_each_window(site, rows, tmp_path):
    tree = smds_cli.tree(site.log, batch_size=SIZE, output=tmp_path).tree
    assert tree == smds_cli.mine(site.log, batch_size=SIZE).tree
    nodes = [node for node in tree.nodes if node.steps]
    parts = [[[[page] for page in row["pages"]] for row in inside(rows, w)] for w in tree.windows]
    for node in nodes[::5]:
        expected = [sum(holds(one, node.steps) for one in part) for part in parts]
        assert (node.sessions_in_windows, node.sessions) == (expected, sum(expected))
    assert [window.all_sessions for window in tree.windows] == list(map(len, parts))
    for window in tree.windows:
        own = inside(rows, window)
        assert own[0]["start"] <= window.start < own[-1]["start"] <= window.end
    with (tmp_path / "tree-windows.csv").open() as file:
        table = [(row["id"], row["support"], row["sessions"]) for row in csv.DictReader(file)]
    assert table == [
        (str(node.id), "" if support is None else str(support), str(sessions))
        for node in nodes
        for support, sessions in zip(node.windows, node.sessions_in_windows, strict=True)
    ]


@pytest.mark.parametrize("whole", [False, True])
def test_a_prefix_or_a_pattern_in_the_last_batches(site, rows, whole):
    asked = ["/", "/docs/{name}"]
    result = smds_cli.tree(site.log, pages=asked, whole=whole, last=5, batch_size=SIZE, top=1000)
    spans = [(window.first_batch, window.last_batch) for window in result.windows]
    assert spans == [(14, 14), (13, 13), (11, 12), (9, 10)]
    fitting = [
        node
        for node in result.tree.nodes
        if node.steps
        and (len(node.steps) == 2 if whole else len(node.steps) >= 2)
        and all(a in map(naive.type_of, step) for a, step in zip(asked, node.steps, strict=False))
    ]
    for number, window in enumerate(result.windows):
        assert window.support == sum(node.windows[number] or 0 for node in fitting) > 0
        own = inside(rows, window)
        assert window.sessions == sum(len(naive.places(row["types"], asked)) == 2 for row in own)
    assert sum(item.support for item in result.patterns) == sum(w.support for w in result.windows)


def test_a_period_and_the_terminal(smds, site):
    outcome = smds("tree", site.log, "--page", "/sale", "--since", "7d", "--batch-size", SIZE)
    assert (outcome.code, "2025-03-31" in outcome.out, "03-30" in outcome.out) == (0, True, False)
    assert "     60     60  /sale > " in outcome.out
    assert [smds("tree", site.log, *flags).code for flags in (["--last", 0], ["--whole"])] == [2, 2]


def test_a_pattern_of_any_length_is_counted(write):
    long = list(range(1, 101))
    path = write(spmf([long] * 6 + [long[:70]] * 2 + [[7]]))
    assert {len(p.steps): p.sessions for p in smds_cli.tree(path).patterns} == {100: 6, 70: 8}


def test_no_sessions(smds, write):
    for command in ("tree", "types"):
        assert smds(command, write([])).code == 0
