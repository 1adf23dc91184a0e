"""Lays out the flow diagram. Each page gets a box large enough for its name, so none overlap."""

import re
from dataclasses import dataclass
from itertools import pairwise

from smds_cli.results.paths import FlowNode

BOX_WIDTH, COLUMN_GAP, BOX_GAP, TOP = 196, 78, 10, 26
LINE_HEIGHT, PADDING, LINE_LENGTH, MOST_LINES = 15, 8, 25, 12
ALL_SESSIONS_HEIGHT = 300


@dataclass
class Box:
    key: str
    node: FlowNode
    lines: list[str]
    x: int
    y: float
    height: float
    filled: float  # the height that stands for its sessions


@dataclass
class Ribbon:
    left_box: Box
    target: Box
    sessions: int
    path: str


@dataclass
class Diagram:
    columns: list[list[Box]]
    ribbons: list[Ribbon]
    width: int
    height: float


def pieces(name: str) -> list[str]:
    """A page's name, cut where a line may break."""
    return re.findall(r"[^/?&\-]+[/?&\-]*|[/?&\-]+", name)


def lay_out(flow: list[list[FlowNode]]) -> Diagram:
    scale = ALL_SESSIONS_HEIGHT / sum(node.sessions for node in flow[0])
    columns = []
    for number, nodes in enumerate(flow):
        boxes: list[Box] = []
        y = float(TOP)
        for node in nodes:
            lines = _wrapped(node.page or "Other pages")
            filled = round(max(1, node.sessions * scale), 1)
            height = max(filled, LINE_HEIGHT * (len(lines) + 1) + 2 * PADDING)
            key, x = f"{number}.{len(boxes)}", number * (BOX_WIDTH + COLUMN_GAP)
            boxes.append(Box(key, node, lines, x, y, height, filled))
            y = round(y + height + BOX_GAP, 1)
        columns.append(boxes)
    ribbons = [
        ribbon for lefts, targets in pairwise(columns) for ribbon in _ribbons(lefts, targets, scale)
    ]
    bottom = max(boxes[-1].y + boxes[-1].height for boxes in columns)
    return Diagram(columns, ribbons, columns[-1][0].x + BOX_WIDTH, round(bottom + 2))


def _ribbons(lefts: list[Box], targets: list[Box], scale: float) -> list[Ribbon]:
    arrivals = [box.y + (box.height - box.filled) / 2 for box in targets]
    ribbons = []
    for left_box in lefts:
        y = left_box.y + (left_box.height - left_box.filled) / 2
        for number, (target, count) in enumerate(zip(targets, left_box.node.onward, strict=True)):
            if count:
                left, right, thick = left_box.x + BOX_WIDTH, target.x, max(0.6, count * scale)
                middle, end = (left + right) // 2, arrivals[number]
                path = (
                    f"M{left} {y:.1f}C{middle} {y:.1f} {middle} {end:.1f} {right} {end:.1f}"
                    f"v{thick:.1f}C{middle} {end + thick:.1f} {middle} {y + thick:.1f} "
                    f"{left} {y + thick:.1f}z"
                )
                ribbons.append(Ribbon(left_box, target, count, path))
                y += count * scale
                arrivals[number] += count * scale
    return ribbons


def _wrapped(name: str) -> list[str]:
    # Characters beyond Latin, Greek and Cyrillic may be twice as wide.
    length = LINE_LENGTH if max(name) < "\u1100" else LINE_LENGTH // 2
    lines = [""]
    for piece in pieces(name[: length * (MOST_LINES + 1)]):
        if lines[-1] and len(lines[-1] + piece) > length >= len(piece):
            lines.append("")
        rest = lines.pop() + piece
        lines += [rest[at : at + length] for at in range(0, len(rest), length)]
    return lines if len(lines) <= MOST_LINES else [*lines[: MOST_LINES - 1], "…"]
