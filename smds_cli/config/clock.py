"""The settings that speak of time."""

from datetime import UTC, date, datetime, timedelta, tzinfo

from smds_cli.config.settings import Settings
from smds_cli.errors import ConfigError

END_OF_TIME = 2**32


def zone_named(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ConfigError(f"unknown timezone `{name}`. Use a name such as Europe/Paris.") from None


def period(settings: Settings) -> tuple[int, int]:
    """The first second kept, and the first one after."""
    zone = zone_named(settings.timezone)
    since = _second("since", settings.since, zone, 0) if settings.since else 0
    until = _second("until", settings.until, zone, 1) if settings.until else END_OF_TIME
    if since >= until:
        raise ConfigError("`since` must come before `until`.")
    return since, until


def _second(setting: str, text: str, zone: tzinfo, days_after_date: int) -> int:
    try:
        moment = datetime.fromisoformat(text)
        if len(text) <= len(date.min.isoformat()):
            moment += timedelta(days=days_after_date)
        return int(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    except (ValueError, OverflowError):
        raise ConfigError(
            f"bad value for `{setting}`: {text}. Write 2025-03-05 or 2025-03-05T09:30."
        ) from None
