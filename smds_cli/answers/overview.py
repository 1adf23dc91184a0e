"""How people move through the whole site: main pages, a step matrix, a flow, and errors."""

import numpy as np

from smds_cli.answers.walks import Walks
from smds_cli.model import Array, Sessions, commonest
from smds_cli.results.paths import FlowNode, MatrixRow, Overview, StepMatrix

MOST_MAIN_PAGES = 30
MATRIX_PAGES, MATRIX_STEPS = 15, 8
FLOW_PAGES, FLOW_STEPS = 6, 4


def overview(sessions: Sessions, top: int) -> Overview:
    walks, names = Walks(sessions, top), sessions.pages
    ranked = commonest(np.bincount(walks.pages), len(names))
    ranks = np.zeros(len(names), np.int32)
    ranks[ranked] = np.arange(len(ranked))
    # A step of several pages goes by the most viewed of them.
    steps, popular = walks.lowest(ranks), [names[page] for page in ranked.tolist()]
    on_a_page = np.arange(len(names) + 1) < len(names)
    return Overview(
        main_pages=[
            walks.neighbours(names[page], np.arange(len(names)) == page)
            for page in ranked[: min(top, MOST_MAIN_PAGES)].tolist()
        ],
        matrix=_matrix(steps, walks.offsets, popular[:MATRIX_PAGES]),
        flow=_flow(steps, walks.offsets, popular),
        failed_inside=walks.failed(came_from=on_a_page),
        failed_on_arrival=walks.failed(came_from=~on_a_page),
    )


def _matrix(steps: Array, offsets: Array, names: list[str]) -> StepMatrix:
    lengths = np.diff(offsets)
    table = np.zeros((len(names) + 1, min(MATRIX_STEPS, lengths.max(initial=0))), np.int64)
    for step in range(table.shape[1]):
        rows = np.minimum(steps[offsets[:-1][lengths > step] + step], len(names))
        table[:, step] = np.bincount(rows, minlength=len(table))
    *listed, elsewhere = table.tolist()
    ended = (len(lengths) - table.sum(axis=0)).tolist()
    return StepMatrix(
        [MatrixRow(*row) for row in zip(names, listed, strict=True)], elsewhere, ended
    )


def _flow(steps: Array, offsets: Array, names: list[str]) -> list[list[FlowNode]]:
    lengths = np.diff(offsets)
    at, left = offsets[:-1][lengths > 1], lengths[lengths > 1] - 1
    columns: list[list[FlowNode]] = []
    earlier = np.empty(0, np.int64)
    while len(at) and len(columns) < FLOW_STEPS:
        listed = commonest(np.bincount(steps[at]), FLOW_PAGES)
        places = np.full(len(names), len(listed))
        places[listed] = np.arange(len(listed))
        nodes = places[steps[at]]
        sizes = np.bincount(nodes).tolist()
        exits = np.bincount(nodes[left == 0], minlength=len(sizes)).tolist()
        for number, node in enumerate(columns[-1] if columns else []):
            node.onward = np.bincount(nodes[earlier == number], minlength=len(sizes)).tolist()
        labels = [*(names[rank] for rank in listed.tolist()), None]
        columns.append([FlowNode(*node, []) for node in zip(labels, sizes, exits, strict=False)])
        at, earlier, left = at[left > 0] + 1, nodes[left > 0], left[left > 0] - 1
    return columns
