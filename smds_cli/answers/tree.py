"""What the pattern tree says of a pattern or a prefix, window by window."""

import msgspec
import numpy as np

from smds_cli.answers.scope import Scope
from smds_cli.answers.walks import Walks
from smds_cli.config.settings import Settings
from smds_cli.mining.journeys import counting
from smds_cli.mining.smds.batch import Alignments, MinedBatch
from smds_cli.mining.smds.tree import grow_tree
from smds_cli.model import Sessions
from smds_cli.results.common import Steps
from smds_cli.results.tree import Tree, TreePattern, TreeQuestion, TreeResult, Window
from smds_cli.visits.lookup import pages_matching


def counted_tree(
    sessions: Sessions, mined: list[MinedBatch], alignments: Alignments, settings: Settings
) -> Tree:
    sizes = [batch.sessions for batch in mined]
    return grow_tree(alignments, sizes, settings.smds).result(sessions, counting.totals)


def tree(
    scope: Scope,
    mined: list[MinedBatch],
    alignments: Alignments,
    question: TreeQuestion,
    settings: Settings,
) -> TreeResult:
    sessions = scope.sessions
    whole = counted_tree(sessions, mined, alignments, settings)
    skipped = whole.batches - (question.last or whole.batches)
    spans = [span for span in whole.windows if span.last_batch > skipped]
    names = question.pages if len(sessions) else []
    masks = [pages_matching(sessions, name, settings.pages.ignore_case) for name in names]
    wanted = [{sessions.pages[page] for page in np.flatnonzero(mask).tolist()} for mask in masks]
    patterns = []
    for node in whole.nodes:
        supports = (node.windows or [])[: len(spans)]
        if node.steps and any(supports) and _fits(node.steps, wanted, question.whole):
            held = (node.sessions_in_windows or [])[: len(spans)]
            support = sum(filter(None, supports))
            patterns.append(TreePattern(node.id, node.steps, support, sum(held), supports, held))
    batches = Walks(sessions, 0).finishing(masks) // settings.batch_size + 1 if masks else None
    windows = [
        Window(
            **msgspec.structs.asdict(span),
            support=sum(pattern.windows[number] or 0 for pattern in patterns),
            sessions=None
            if batches is None
            else int(((batches >= span.first_batch) & (batches <= span.last_batch)).sum()),
        )
        for number, span in enumerate(spans)
    ]
    patterns.sort(key=lambda pattern: -pattern.support)
    return TreeResult(
        **scope.header,
        question=question,
        batches=whole.batches,
        windows=windows,
        found=len(patterns),
        patterns=patterns[: settings.top],
        tree=whole,
    )


def _fits(steps: Steps, wanted: list[set[str]], whole: bool) -> bool:
    if len(steps) < len(wanted) or (whole and len(steps) > len(wanted)):
        return False
    return not any(pages.isdisjoint(step) for pages, step in zip(wanted, steps, strict=False))
