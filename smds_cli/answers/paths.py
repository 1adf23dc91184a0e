"""What comes before and after a page, and where a funnel leaks."""

from collections.abc import Callable

from smds_cli.answers.scope import NO_SESSIONS, Scope
from smds_cli.answers.walks import Walks
from smds_cli.config.settings import Settings
from smds_cli.results.paths import PathsResult
from smds_cli.visits.lookup import is_post, mask_of, no_such_page


def paths(
    scope: Scope, names: list[str], lines_of: Callable[[str], dict[str, int]], settings: Settings
) -> PathsResult:
    """`lines_of` says where a page's lines went. It is slow, so only pages with no views get it."""
    sessions = scope.sessions
    walks = Walks(sessions, settings.top)
    masks, unviewed = [mask_of(sessions, name, settings.pages.ignore_case) for name in names], {}
    for name, mask in zip(names, masks, strict=True):
        if not is_post(name) and not mask[walks.pages].any() and (lines := lines_of(name)):
            unviewed[name] = lines
        elif len(sessions) and not mask.any():
            raise no_such_page(sessions, name)
    result = PathsResult(**scope.header, unviewed=unviewed)
    if not len(sessions):
        result.note = NO_SESSIONS
        return result
    if sessions.times is None:
        result.note = "This input has no times and no failed requests."
    if len(names) == 1:
        result.page = walks.neighbours(names[0], masks[0])
    else:
        result.funnel = walks.funnel(names, masks)
    return result
