"""Numbers and changes in words."""

from smds_cli.results.changes import ChangesResult
from smds_cli.results.profiles import Profile

CHANNELS = {"ai": "AI"}
UNITS = {"h": "hour", "d": "day"}


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.00995 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def habits(profile: Profile) -> list[str]:
    """What a kind of visitor does, besides where it starts."""
    parts = ["one page" if profile.depth == 1 else f"{profile.depth:,} pages"]
    if profile.channel != "unknown":
        parts.append(
            f"{profile.channel_share:.0%} {CHANNELS.get(profile.channel, profile.channel)} traffic"
        )
    if profile.device != "unknown":
        parts.append(f"{profile.device_share:.0%} on {profile.device}")
    if profile.conversion is not None:
        parts.append(f"{percent(profile.conversion)} convert")
    return parts


def latest_period(result: ChangesResult) -> str:
    """Such as "the latest week"."""
    assert result.period
    count, unit = int(result.period[:-1]), UNITS[result.period[-1]]
    if unit == "day" and count % 7 == 0:
        count, unit = count // 7, "week"
    return f"the latest {unit if count == 1 else counted(count, unit)}"


def comparison(result: ChangesResult) -> str:
    assert result.latest and result.baseline
    latest, baseline = (
        f"{period.label} ({counted(period.sessions, 'session')})"
        for period in (result.latest, result.baseline)
    )
    return f"{latest_period(result).capitalize()}, {latest}, is compared with {baseline}."


def no_change(result: ChangesResult) -> str:
    if not result.tested:
        return "Too few sessions have several pages for any journey to be tested."
    return f"Of {counted(result.tested, 'journey')} tested, none moved clearly enough to report."
