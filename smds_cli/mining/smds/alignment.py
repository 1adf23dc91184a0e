"""Section 4.3: adds a sequence to a cluster's weighted alignment, at ApproxMAP's costs."""

from smds_cli.jit import helper
from smds_cli.mining.smds.workspace import (
    ALIGNED,
    COLUMNS,
    FIRST_COLUMN,
    FIRST_ITEM,
    NEXT_COLUMN,
    NEXT_ITEM,
    NONE,
    SCRATCH,
    TOTAL,
    USERS,
    WEIGHT,
)
from smds_cli.model import Array

# Costs are fixed-point numbers, and two that differ by rounding alone are a tie.
GAP, ROUNDING, OUT_OF_BAND = 1 << 44, 1 << 13, 1 << 61
PAIR, SKIP_COLUMN, NEW_COLUMN = range(3)


@helper
def _fill_moves(
    tokens: Array,
    steps: Array,
    length: int,
    nodes: Array,
    order: Array,
    count: int,
    aligned: int,
    pages: Array,
    costs: Array,
    moves: Array,
    slack: int,
) -> int:
    """The best cost among paths that stray at most `slack` from the shortest ways across."""
    below, above = max(count - length, 0) + slack, max(length - count, 0) + slack
    for step in range(length + 1):
        costs[step] = step * GAP if step <= above else OUT_OF_BAND
    for row in range(count):
        column = order[row]
        users, total, item = nodes[column, USERS], nodes[column, TOTAL], nodes[column, FIRST_ITEM]
        while item != NONE:
            pages[tokens[item] >> 1, SCRATCH] = nodes[item, WEIGHT]
            item = nodes[item, NEXT_ITEM]
        first = max(0, row - below)
        diagonal, left = costs[first], costs[first] + GAP if row < below else OUT_OF_BAND
        costs[first] = left
        for step in range(first, min(length, row + above + 1)):
            shared = 0
            for at in range(steps[step], steps[step + 1]):
                shared += pages[tokens[at] >> 1, SCRATCH]
            paired = diagonal + GAP
            if shared:
                mass = total + users * (steps[step + 1] - steps[step])
                paired -= int(2.0 * GAP * users * shared / (float(aligned) * mass))
            diagonal = costs[step + 1]
            left = min(paired, min(diagonal, left) + GAP)
            skips = SKIP_COLUMN if diagonal + GAP <= left + ROUNDING else NEW_COLUMN
            moves[row * length + step] = PAIR if paired <= left + ROUNDING else skips
            costs[step + 1] = left
        item = nodes[column, FIRST_ITEM]
        while item != NONE:
            pages[tokens[item] >> 1, SCRATCH] = 0
            item = nodes[item, NEXT_ITEM]
    return costs[length]


@helper
def _add_step(tokens: Array, start: int, stop: int, copies: int, nodes: Array, column: int) -> None:
    nodes[column, USERS] += copies
    nodes[column, TOTAL] += copies * (stop - start)
    for at in range(start, stop):
        item = nodes[column, FIRST_ITEM]
        while item != NONE and tokens[item] >> 1 != tokens[at] >> 1:
            item = nodes[item, NEXT_ITEM]
        if item == NONE:
            nodes[at, WEIGHT], nodes[at, NEXT_ITEM] = copies, nodes[column, FIRST_ITEM]
            nodes[column, FIRST_ITEM] = at
        else:
            nodes[item, WEIGHT] += copies


@helper
def align(
    tokens: Array,
    steps: Array,
    length: int,
    copies: int,
    identical: bool,
    nodes: Array,
    cluster: Array,
    pages: Array,
    order: Array,
    costs: Array,
    moves: Array,
) -> bool:
    """`identical` says that the cluster holds only this sequence. False if it is too wide."""
    row, column = 0, cluster[FIRST_COLUMN]
    if cluster[COLUMNS] + length > len(order):
        return False
    while column != NONE:
        order[row], column = column, nodes[column, NEXT_COLUMN]
        row += 1
    # Ukkonen's band: each step astray costs two gaps, so a cost found bounds how far to look.
    slack, needed = -1, 0 if length > 16 else length
    while not identical and slack < needed:
        slack = needed
        cost = _fill_moves(
            tokens, steps, length, nodes, order, row, cluster[ALIGNED], pages, costs, moves, slack
        )
        needed = ((cost + ROUNDING) // GAP - abs(row - length)) // 2
    step, following = length, NONE
    while row or step:
        move = NEW_COLUMN if row == 0 else SKIP_COLUMN if step == 0 else PAIR
        if row and step and not identical:
            move = moves[(row - 1) * length + step - 1]
        if move == NEW_COLUMN:
            column = steps[step - 1]
            nodes[column, USERS], nodes[column, TOTAL], nodes[column, FIRST_ITEM] = 0, 0, NONE
            cluster[COLUMNS] += 1
        else:
            row -= 1
            column = order[row]
        if move != SKIP_COLUMN:
            step -= 1
            _add_step(tokens, steps[step], steps[step + 1], copies, nodes, column)
        nodes[column, NEXT_COLUMN], following = following, column
    cluster[FIRST_COLUMN] = following
    cluster[ALIGNED] += copies
    return True
