"""The SMDS paper's own examples."""

from collections import Counter

import numpy as np
import pytest

from smds_cli.config.settings import Smds
from smds_cli.mining.journeys import counting
from smds_cli.mining.smds.batch import Alignments, mine_batch
from smds_cli.mining.smds.tree import PatternTree
from smds_cli.mining.smds.windows import TiltedWindows
from smds_cli.model import Sequences, Sessions, steps_of

LETTERS = "abcdefghijklmn"
EXAMPLE_2 = ["ac e mn", "ad e h mn", "ab e ij m", "b e hi m"]
ONE_CLUSTER = Smds(min_similarity=0, length_tolerance=1, k=1, refresh_rank=0)


def pattern(text):
    steps = text.split()
    return tuple(2 * LETTERS.index(x) + (at > 0) for step in steps for at, x in enumerate(step))


def alignment_of(texts):
    mined = mine_batch(Sequences.of([pattern(text) for text in texts]), ONE_CLUSTER)
    return Alignments.of([mined], [np.arange(len(LETTERS))])


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (2, "(a2 c1 d1)2 (e2)2 (h1)1 (m2 n2)2"),
        (3, "(a3 b1 c1 d1)3 (e3)3 (h1 i1 j1)2 (m3 n2)3"),
        (4, "(a3 b2 c1 d1)4 (e4)4 (h2 i2 j1)3 (m4 n2)4"),
    ],
)
def test_each_step_of_figure_2(count, expected):
    shown = [
        f"({' '.join(f'{LETTERS[item]}{weight}' for item, weight in weights.items())}){users}"
        for users, weights in alignment_of(EXAMPLE_2[:count]).columns(0)
    ]
    assert " ".join(shown) == expected


def test_figure_2_filtered_at_two():
    assert alignment_of(EXAMPLE_2).filtered(np.array([2])).pattern(0) == pattern("ab e hi mn")


def result_of(tree):
    sessions = Sessions(list(LETTERS), Sequences.of([pattern("a")] * 8), np.arange(8), None, None)
    return tree.result(sessions, counting.totals)


def test_figure_4():
    tree = PatternTree(Smds())
    texts = ["ac", "ad", "b", "cd", "c e", "d a"]
    tree.add_batch(((pattern(text), 5, 3) for text in texts), 1)
    nodes = result_of(tree).nodes
    parents = {None: "root"} | {node.id: node.page for node in nodes}
    assert [(parents[n.parent], n.edge[:4], n.page, n.support, n.k) for n in nodes] == [
        ("root", "next", "a", None, None),  # shared by two clusters, so its support is unknown
        ("a", "same", "c", 5, 3),
        ("a", "same", "d", 5, 3),
        ("root", "next", "b", 5, 3),
        ("root", "next", "c", None, None),
        ("c", "same", "d", 5, 3),
        ("c", "next", "e", 5, 3),
        ("root", "next", "d", None, None),
        ("d", "next", "a", 5, 3),
    ]
    assert [n.steps for n in nodes if n.steps] == [steps_of(pattern(t), LETTERS) for t in texts]


def layout(batches):
    windows = TiltedWindows()
    for batch in range(1, batches + 1):
        windows.add(batch, Counter(x=batch))
    return windows


@pytest.mark.parametrize(
    ("batches", "spans"),
    [
        (4, [(4, 4), (3, 3), (1, 2)]),
        (8, [(8, 8), (7, 7), (5, 6), (1, 4)]),
        (9, [(9, 9), (8, 8), (7, 7), (5, 6), (1, 4)]),  # 7 waits in a buffer
        (10, [(10, 10), (9, 9), (7, 8), (5, 6), (1, 4)]),
        (16, [(16, 16), (15, 15), (13, 14), (9, 12), (1, 8)]),
    ],
)
def test_tilted_windows(batches, spans):
    windows = layout(batches).newest_first()
    assert [(window.first, window.last) for window in windows] == spans
    assert [window.counts["x"] for window in windows] == [sum(range(a, b + 1)) for a, b in spans]


def test_windows_grow_with_the_logarithm():
    assert len(layout(100_000).newest_first()) <= 2 * 17


def test_history_before_discovery_is_unknown_and_old_patterns_are_pruned():
    tree = PatternTree(Smds(history_batches=4))
    for batch in range(1, 9):
        tree.add_batch({1: [(pattern("a b"), 9, 3)], 7: [(pattern("c d"), 6, 2)]}.get(batch, []), 1)
    result = result_of(tree)
    assert [span.first_batch for span in result.windows] == [8, 7, 5]
    assert [(n.steps, n.windows) for n in result.nodes if n.steps] == [
        ([["c"], ["d"]], [0, 6, None])
    ]


def test_a_full_tree_keeps_the_strongest_and_says_so():
    tree = PatternTree(Smds(max_patterns=2))
    tree.add_batch(((pattern(letter), size, 1) for size, letter in enumerate("abcdef", 1)), 1)
    result = result_of(tree)
    assert ([node.page for node in result.nodes], result.evicted_patterns) == (["e", "f"], 4)
