"""Changes and failures as headlines and sentences, for the terminal and the findings alike."""

from smds_cli.results.changes import Change, ChangesResult, TrafficChange
from smds_cli.results.common import Steps
from smds_cli.results.errors import Failure
from smds_cli.wording import CHANNELS, counted, dates, latest_period, percent, spelled

MOVES = {"new": "appeared", "rising": "rose", "falling": "fell", "gone": "stopped"}
NOUNS = {"page": "page", "asset": "file", "post": "form"}
STEPS_IN_A_SENTENCE = 2


def way(steps: Steps) -> str:
    """A long one is shown beside its sentence."""
    if len(steps) <= STEPS_IN_A_SENTENCE:
        return spelled(steps)
    return f"from {spelled(steps[:1])} to {spelled(steps[-1:])}"


def subject(row: TrafficChange) -> str:
    """What was counted, as the start of a sentence."""
    if row.what == "error":
        pages = row.name or f"several pages, such as {row.pages[0]},"
        return f"Visits with error {row.status} on {'POST ' * (row.request == 'post')}{pages}"
    return {
        "sessions": "Sessions",
        "channel": f"Sessions from the {CHANNELS.get(str(row.name), row.name)} channel",
        "entry": f"Sessions that start at {row.name}",
        "goal": f"Conversions at {row.name}",
    }[row.what]


def traffic_headline(row: TrafficChange) -> str:
    if row.what == "error":
        noun = NOUNS[row.request] if row.request else "part of the site"
        if row.rose:
            return f"A {noun} failed for a while" if row.ended else f"A {noun} has started to fail"
        return (
            "An error has stopped"
            if row.change == "gone" and not row.ended
            else "An error has eased"
        )
    noun = {
        "sessions": "Traffic",
        "channel": f"Traffic by the {CHANNELS.get(str(row.name), row.name)} channel",
        "entry": "Traffic to an entry page",
        "goal": "Conversions",
    }[row.what]
    return f"{noun} {MOVES[row.change]}" + (" for a while" if row.ended else "")


def traffic_sentence(row: TrafficChange, result: ChangesResult) -> str:
    """With the falls that it caused."""
    number = result.traffic.index(row)
    effects = (_moved(other, result) for other in result.traffic if other.cause == number)
    return " ".join([_moved(row, result), *effects])


def _moved(row: TrafficChange, result: ChangesResult) -> str:
    assert result.period and row.began and row.usual is not None and row.since is not None
    each, unit = ("an", "hour") if result.period.endswith("h") else ("a", "day")
    text = (
        f"{subject(row)} {'rose' if row.rose else 'fell'} from {_about(row.usual)} to "
        f"{_about(row.since)} {each} {unit} {_on(row.began)}"
    )
    if row.ended:
        text += f", for that {unit} alone" if row.ended == row.began else f", up to {row.ended}"
    return text + (f", mostly among the sessions with {row.segment}." if row.segment else ".")


def _on(label: str) -> str:
    return f"{'at' if ':' in label else 'on'} {label}"


def _about(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:g}"


def journey_sentence(item: Change, result: ChangesResult) -> str:
    assert result.latest
    after = f"{counted(item.after, 'session')} ({percent(item.share_after)})"
    before = f"{percent(item.share_before)} of sessions" if item.before else "none"
    when = (
        f"The change began {_on(item.began)}" if item.began else f"That was {result.latest.label}"
    )
    return (
        f"{after if item.after else 'No session'} went {way(item.steps)} in "
        f"{latest_period(result)}, against {before} before. {when}."
    )


def request(failure: Failure) -> str:
    return f"POST {failure.page}" if failure.kind == "post" else failure.page


def failure_sentence(failure: Failure, timezone: str) -> str:
    toll = failure.spell if failure.spell and failure.is_breakdown else failure
    answer = f"error {failure.status}" if failure.status >= 400 else "no answer"
    text = (
        f"{request(failure)} gave {answer} to {counted(toll.visitors, 'visitor')} "
        f"{dates(toll.first, toll.last, timezone)}"
    )
    if failure.kind != "asset" and toll.left:
        text += f", and {toll.left:,} of them left"
    source = main_link(failure)
    text += f". Most came from {source}." if source else "."
    return text if failure.current else text + " It has not happened since."


def main_link(failure: Failure) -> str | None:
    link, count = next(iter(failure.linked_from.items()), (None, 0))
    return link if 2 * count > failure.requests and link != failure.page else None
