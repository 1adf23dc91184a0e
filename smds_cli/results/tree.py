"""The paper's pattern tree, and the result of `smds tree`."""

import msgspec

from smds_cli.results.common import Result, Steps


class TreeNode(msgspec.Struct):
    """Where no pattern ends, the fields from `steps` on are unknown."""

    id: int
    parent: int | None
    page: str
    edge: str
    steps: Steps | None = None
    k: int | None = None
    support: int | None = None  # the sessions in the clusters that gave it
    windows: list[int | None] | None = None
    sessions: int | None = None  # that hold it
    sessions_in_windows: list[int] | None = None


class BatchSpan(msgspec.Struct):
    """A tilted window. `start` and `end` are the ends of its first session and its last, in UTC."""

    first_batch: int
    last_batch: int
    all_sessions: int
    start: str | None
    end: str | None


class Tree(msgspec.Struct):
    batches: int
    windows: list[BatchSpan]
    nodes: list[TreeNode]
    evicted_patterns: int
    schema: int = 1


class TreeQuestion(msgspec.Struct):
    pages: list[str]
    whole: bool  # whether the pages are a whole pattern, rather than a prefix
    last: int | None  # batches


class Window(BatchSpan):
    support: int  # of the patterns asked for
    sessions: int | None  # that hold the pages asked for, if any are


class TreePattern(msgspec.Struct):
    """The figures are those of the windows asked for."""

    id: int
    steps: Steps
    support: int
    sessions: int
    windows: list[int | None]
    sessions_in_windows: list[int]


class TreeAnswer(Result, kw_only=True):
    """What `smds tree --json` prints."""

    question: TreeQuestion
    batches: int
    windows: list[Window]  # newest first
    found: int  # patterns, listed or not
    patterns: list[TreePattern]  # the best supported first


class TreeResult(TreeAnswer, kw_only=True):
    tree: Tree
